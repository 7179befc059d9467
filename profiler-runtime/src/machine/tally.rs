//! Everything that one window has gathered: the run, its phases and its timeline.

use std::sync::Arc;
use std::time::{Duration, Instant};

use profiler_model::profile::{Gpu, OTHER, PhaseUsage, System};

use super::gpu_meter::GpuMeter;
use super::meter::Step;
use super::reading::{Reading, Sample};
use super::timeline::Timeline;
use super::usage_meter::{Interval, UsageMeter};

/// Further phases share one entry.
const MOST_PHASES: usize = 64;

#[derive(Debug, Clone)]
pub struct Tally {
    opened: Instant,
    run: Meters,
    phases: Vec<(Arc<str>, Meters)>,
    /// Where in `phases` the previous sample went.
    last_phase: Option<usize>,
    timeline: Timeline,
}

#[derive(Debug, Clone, Default)]
struct Meters {
    usage: UsageMeter,
    gpus: Vec<GpuMeter>,
}

impl Meters {
    fn add(&mut self, sample: &Sample, step: Step) -> Interval {
        for (meter, gpu) in self.gpus(sample.gpus.len()).iter_mut().zip(&sample.gpus) {
            meter.add(gpu);
            meter.add_energy(gpu.millijoules, step);
        }
        self.usage.add_sample(sample, step)
    }

    fn gpus(&mut self, count: usize) -> &mut [GpuMeter] {
        self.gpus.resize_with(count.max(self.gpus.len()), GpuMeter::default);
        &mut self.gpus
    }
}

impl Tally {
    pub fn open(first: &Reading) -> Self {
        let (run, timeline) = (Meters::default(), Timeline::default());
        let mut tally = Self { opened: first.at, run, phases: Vec::new(), last_phase: None, timeline };
        tally.run.usage.add_reading(first, tally.step(first.at, Duration::MAX));
        tally
    }

    pub fn is_sampled(&self) -> bool {
        self.run.usage.samples() > 0
    }

    fn step(&self, at: Instant, interval: Duration) -> Step {
        let ns = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        Step { ns: ns(at.duration_since(self.opened)), shortest_ns: ns(interval / 2), continues: true }
    }

    pub fn add(&mut self, sample: &Sample, interval: Duration) {
        let step = self.step(sample.reading.at, interval);
        // A sample this early describes what went on before the window. It can still start the energy.
        if step.ns < step.shortest_ns {
            let millijoules: Vec<_> = sample.gpus.iter().map(|gpu| gpu.millijoules).collect();
            return self.add_energy(sample.reading.at, &millijoules);
        }
        let since_previous = self.run.add(sample, step);
        self.timeline.add(sample, since_previous, step.ns);
        let phase = sample.phase.as_ref().map(|name| self.phase_position(name));
        let continues = std::mem::replace(&mut self.last_phase, phase) == phase;
        if let Some(position) = phase {
            self.phases[position].1.add(sample, Step { continues, ..step });
        }
    }

    fn phase_position(&mut self, name: &Arc<str>) -> usize {
        let position = self.phases.iter().position(|(known, _)| known == name);
        position.unwrap_or_else(|| {
            if self.phases.len() <= MOST_PHASES {
                let name = if self.phases.len() < MOST_PHASES { name.clone() } else { OTHER.into() };
                self.phases.push((name, Meters::default()));
            }
            self.phases.len() - 1
        })
    }

    /// Takes the GPUs' energy counters as they were read between two samples.
    pub fn add_energy(&mut self, at: Instant, millijoules: &[Option<u64>]) {
        if at >= self.opened {
            let step = self.step(at, Duration::MAX);
            for (meter, &counter) in self.run.gpus(millijoules.len()).iter_mut().zip(millijoules) {
                meter.add_energy(counter, step);
            }
        }
    }

    /// The usage from the first reading to `last`, with that of `gpus` filled in.
    pub fn close(mut self, last: &Reading, interval: Duration, mut gpus: Vec<Gpu>) -> System {
        let step = self.step(last.at, if self.is_sampled() { interval } else { Duration::MAX });
        self.run.usage.add_reading(last, step);
        for (gpu, meter) in gpus.iter_mut().zip(&self.run.gpus) {
            gpu.usage = meter.usage();
        }
        let phase = |(name, meters): &(Arc<str>, Meters)| {
            record!(PhaseUsage {
                name: name.to_string(),
                usage: meters.usage.usage(),
                gpus: meters.gpus.iter().map(GpuMeter::usage).collect(),
            })
        };
        record!(System {
            gpus: gpus,
            usage: self.run.usage.usage(),
            phases: self.phases.iter().map(phase).collect(),
            timeline: self.timeline.moments(),
        })
    }
}
