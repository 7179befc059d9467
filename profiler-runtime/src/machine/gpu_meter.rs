//! Turns one GPU's readings into its usage.

use profiler_model::profile::{GpuUsage, ThrottleCause, Throttling};

use super::meter::{Gauge, Ratio, Step, entry};
use super::nvml::GpuReading;

#[derive(Debug, Clone, Default)]
pub struct GpuMeter {
    utilization: Gauge,
    memory_busy: Gauge,
    memory: Gauge,
    process_memory: Gauge,
    temperature: Gauge,
    power: Gauge,
    clock: Gauge,
    millijoules: Ratio,
    /// The samples that told whether it was throttled, and those in which it was.
    throttle_samples: u64,
    throttled_samples: u64,
    causes: Vec<(ThrottleCause, u64)>,
}

impl GpuMeter {
    pub fn add(&mut self, gpu: &GpuReading) {
        self.utilization.add(gpu.utilization);
        self.memory_busy.add(gpu.memory_busy);
        self.memory.add(gpu.memory_bytes);
        self.process_memory.add(gpu.process_memory_bytes);
        self.temperature.add(gpu.temperature_celsius);
        self.power.add(gpu.power_watts);
        self.clock.add(gpu.clock_mhz);
        if let Some(causes) = &gpu.throttling {
            self.throttle_samples += 1;
            self.throttled_samples += u64::from(!causes.is_empty());
            for &cause in causes {
                *entry(&mut self.causes, cause) += 1;
            }
        }
    }

    pub fn add_energy(&mut self, millijoules: Option<u64>, step: Step) {
        self.millijoules.add_against_time(millijoules, step);
    }

    pub fn usage(&self) -> GpuUsage {
        let share = |samples: u64| samples as f64 / self.throttle_samples as f64;
        let cause = |&(cause, samples)| record!(Throttling { cause: cause, share: share(samples) });
        // A powered GPU never uses nothing: its counter has not been updated yet.
        let millijoules = self.millijoules.total().filter(|&total| total > 0);
        record!(GpuUsage {
            utilization: self.utilization.level(),
            memory_busy: self.memory_busy.level(),
            memory_bytes: self.memory.level(),
            process_memory_bytes: self.process_memory.level(),
            temperature_celsius: self.temperature.level(),
            power_watts: self.power.level(),
            clock_mhz: self.clock.level(),
            energy_joules: millijoules.map(|total| total as f64 / 1e3),
            energy_ns: millijoules.and(self.millijoules.base()),
            throttled: (self.throttle_samples > 0).then(|| share(self.throttled_samples)),
            throttling: self.causes.iter().map(cause).collect(),
        })
    }
}
