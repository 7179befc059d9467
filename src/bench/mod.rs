//! Runs a closure many times, and gives its latency, throughput, memory and layers.

mod progress;

use crate::Report;
use crate::profile::{Latency, Pass};
#[cfg(feature = "enabled")]
use profiler_runtime::{now_ns, wait_for_devices};
use progress::Progress;
use std::hint::black_box;

/// The scope around each timed iteration.
const SCOPE: &str = "iteration";

/// How to benchmark a closure, which may run a forward pass or a whole training step.
///
/// ```
/// let result = profiler::Bench::new().warmup(2).iterations(10).samples(32).run(|| vec![0f32; 32]);
/// println!("{:?} samples a second\n{}", result.samples_per_second, result.report);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Bench {
    warmup: usize,
    iterations: usize,
    samples: usize,
}

/// What [`Bench::run`] measured in the timed iterations. Times are measured with profiling off too.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BenchResult {
    /// The times of the iterations. Its percentiles are exact.
    pub latency: Latency,
    /// Samples over the iterations' time. `None` if the clock did not move.
    pub samples_per_second: Option<f64>,
    /// The heap bytes that an iteration allocates, on average.
    pub allocated_bytes: Option<u64>,
    /// The highest rise of the heap within an iteration.
    pub peak_bytes: Option<u64>,
    /// The layers and operations.
    pub report: Report,
}

impl Default for Bench {
    fn default() -> Self {
        Self::new()
    }
}

impl Bench {
    /// 3 warm-up iterations and 20 timed ones, of one sample each.
    pub const fn new() -> Self {
        Self { warmup: 3, iterations: 20, samples: 1 }
    }

    /// The iterations that run first and are left out of the result.
    pub const fn warmup(self, warmup: usize) -> Self {
        Self { warmup, ..self }
    }

    /// The timed iterations, at least one.
    pub const fn iterations(self, iterations: usize) -> Self {
        Self { iterations: if iterations == 0 { 1 } else { iterations }, ..self }
    }

    /// The items that one iteration handles.
    pub const fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    /// Runs `iteration`, with a progress bar if standard error is a terminal. The calls also go to the
    /// next `flush`.
    ///
    /// An iteration lasts until the devices have done what it queued. With profiling off no device is known, so
    /// there `iteration` must wait for its own, as reading a result does.
    #[track_caller]
    pub fn run<R>(&self, mut iteration: impl FnMut() -> R) -> BenchResult {
        let mut progress = Progress::new(self.warmup.saturating_add(self.iterations));
        for _ in 0..self.warmup {
            black_box(iteration());
            progress.advance("warm-up");
        }
        wait_for_devices();
        #[cfg(feature = "enabled")]
        let account = profiler_runtime::Account::open();
        let mut times = Vec::new();
        for _ in 0..self.iterations {
            let (scope, start) = (crate::scope(SCOPE), now_ns());
            black_box(iteration());
            wait_for_devices();
            let ns = now_ns().saturating_sub(start);
            drop(scope);
            times.push(ns);
            progress.advance("timing");
        }
        #[cfg(feature = "enabled")]
        let report = crate::live::finish(|| account.snapshot());
        #[cfg(not(feature = "enabled"))]
        let report = Report::off();
        self.result(times, report)
    }

    fn result(&self, times: Vec<u64>, report: Report) -> BenchResult {
        let latency = Latency::of(times);
        let pass: Option<&Pass> = report.scope(SCOPE).map(|scope| &scope.pass);
        BenchResult {
            samples_per_second: (latency.mean_ns > 0.0).then(|| self.samples as f64 * 1e9 / latency.mean_ns),
            allocated_bytes: pass.and_then(|pass| pass.allocated_bytes?.checked_div(pass.calls)),
            peak_bytes: pass.and_then(|pass| pass.peak_bytes),
            latency,
            report,
        }
    }
}

#[cfg(not(feature = "enabled"))]
fn wait_for_devices() {}

#[cfg(not(feature = "enabled"))]
fn now_ns() -> u64 {
    static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    ORIGIN.get_or_init(std::time::Instant::now).elapsed().as_nanos() as u64
}
