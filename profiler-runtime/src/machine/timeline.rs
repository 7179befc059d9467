//! A history of bounded size. When it is full, neighbours merge, and each keeps the higher peak.

use std::sync::Arc;

use profiler_model::history::{self, History};
use profiler_model::profile::{GpuMoment, Moment};

use super::meter::{Gauge, float};
use super::nvml::GpuReading;
use super::reading::Sample;
use super::usage_meter::Interval;

const MOST_STRETCHES: usize = 512;

#[derive(Debug, Clone, Default)]
pub struct Timeline(History<Stretch>);

#[derive(Debug, Clone, Default)]
struct Stretch {
    start_ns: u64,
    end_ns: u64,
    samples: u64,
    phase: Option<Arc<str>>,
    cpu: Gauge,
    heap: Gauge,
    rss: Gauge,
    gpus: Vec<GpuStretch>,
}

#[derive(Debug, Clone, Default)]
struct GpuStretch {
    utilization: Gauge,
    memory: Gauge,
    power: Gauge,
}

impl Timeline {
    /// `window_ns` is the sample's time since the window opened, where the first stretch begins.
    pub fn add(&mut self, sample: &Sample, interval: Interval, window_ns: u64) {
        let start_ns =
            self.0.stretches().last().map_or(sample.profile_ns.saturating_sub(window_ns), |last| last.end_ns);
        self.0.add(Stretch::of(sample, interval, start_ns), MOST_STRETCHES);
    }

    pub fn moments(&self) -> Vec<Moment> {
        self.0.stretches().iter().map(Stretch::moment).collect()
    }
}

fn gauge(value: Option<f64>) -> Gauge {
    let mut gauge = Gauge::default();
    gauge.add(value);
    gauge
}

impl Stretch {
    fn of(sample: &Sample, interval: Interval, start_ns: u64) -> Self {
        let gpu = |gpu: &GpuReading| GpuStretch {
            utilization: gauge(gpu.utilization),
            memory: gauge(gpu.memory_bytes),
            power: gauge(gpu.power_watts),
        };
        let mut rss = gauge(float(sample.reading.rss_bytes));
        rss.raise_peak(float(interval.rss_spike_bytes));
        Self {
            start_ns,
            end_ns: sample.profile_ns.max(start_ns),
            samples: 1,
            phase: sample.phase.clone(),
            cpu: gauge(interval.cpu_cores),
            heap: gauge(float(sample.heap_bytes)),
            rss,
            gpus: sample.gpus.iter().map(gpu).collect(),
        }
    }

    fn moment(&self) -> Moment {
        let gpu = |gpu: &GpuStretch| {
            record!(GpuMoment {
                utilization: gpu.utilization.level(),
                memory_bytes: gpu.memory.level(),
                power_watts: gpu.power.level(),
            })
        };
        record!(Moment {
            start_ns: self.start_ns,
            end_ns: self.end_ns,
            samples: self.samples,
            phase: self.phase.as_deref().map(String::from),
            cpu_cores: self.cpu.level(),
            heap_bytes: self.heap.level(),
            rss_bytes: self.rss.level(),
            gpus: self.gpus.iter().map(gpu).collect(),
        })
    }
}

impl history::Stretch for Stretch {
    fn count(&self) -> u64 {
        self.samples
    }

    fn join(&mut self, next: Self) {
        self.end_ns = next.end_ns;
        self.samples += next.samples;
        self.phase.take_if(|phase| Some(&*phase) != next.phase.as_ref());
        self.cpu.merge(next.cpu);
        self.heap.merge(next.heap);
        self.rss.merge(next.rss);
        for (gpu, next) in self.gpus.iter_mut().zip(next.gpus) {
            gpu.utilization.merge(next.utilization);
            gpu.memory.merge(next.memory);
            gpu.power.merge(next.power);
        }
    }
}
