//! A row's time for a call in one run, and on one side, with its uncertainty.

use profiler_model::histogram::{bucket_of, middle_of, percentile};
use profiler_model::profile::{Latency, Pass};

use crate::runs::halves::outer_calls;
use crate::runs::stats::median;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Statistic {
    /// The mean of the faster half of the calls. Interruptions and warm-up only ever add time, so they
    /// end up in the other half.
    FasterHalf,
    /// The mean without the first call, which sees a slowdown of only some calls.
    Mean,
    /// The 5th percentile. It is too jumpy to judge by, but shows how far the others were held up.
    Fastest,
}

/// A time and its standard error.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) ns: f64,
    pub(super) error_ns: f64,
}

impl Statistic {
    pub(super) const ALL: [Self; 3] = [Self::FasterHalf, Self::Mean, Self::Fastest];

    pub(super) fn read(self, pass: &Pass) -> Reading {
        let calls = outer_calls(pass);
        match (self, pass.latency.as_ref().filter(|_| calls > 1.0)) {
            (Self::FasterHalf, Some(latency)) if !latency.histogram.is_empty() => faster_half(latency, calls),
            (Self::Fastest, Some(latency)) => {
                fastest(latency).unwrap_or_else(|| mean_without_first(latency, calls))
            }
            (_, Some(latency)) => mean_without_first(latency, calls),
            (_, None) => Reading { ns: pass.total_ns as f64 / calls, error_ns: 0.0 },
        }
    }
}

fn fastest(latency: &Latency) -> Option<Reading> {
    let ns = percentile(&latency.histogram, 0.05)?;
    Some(Reading { ns: ns.max(latency.min_ns).min(latency.max_ns) as f64, error_ns: 0.0 })
}

fn faster_half(latency: &Latency, calls: f64) -> Reading {
    let half = (calls / 2.0).ceil();
    let (mut wanted, mut sum, mut squares, mut cut_ns) = (half, 0.0, 0.0, 0.0);
    for &(lowest_ns, count) in &latency.histogram {
        let taken = wanted.min(count as f64);
        if taken > 0.0 {
            cut_ns = middle_of(bucket_of(lowest_ns)).max(latency.min_ns).min(latency.max_ns) as f64;
            (wanted, sum, squares) =
                (wanted - taken, sum + taken * cut_ns, squares + taken * cut_ns * cut_ns);
        }
    }
    // A trimmed mean's error comes from the variance with the trimmed calls set to the cut.
    let trimmed = calls - half;
    let mean = (sum + trimmed * cut_ns) / calls;
    let variance = ((squares + trimmed * cut_ns * cut_ns) / calls - mean * mean).max(0.0);
    Reading { ns: sum / half, error_ns: (variance * calls).sqrt() / half }
}

fn mean_without_first(latency: &Latency, calls: f64) -> Reading {
    let (first_gap, rest) = (latency.first_ns as f64 - latency.mean_ns, calls - 1.0);
    let squares = latency.std_dev_ns.powi(2) * calls - first_gap * first_gap * calls / rest;
    Reading {
        ns: (latency.mean_ns - first_gap / rest).max(latency.min_ns as f64),
        error_ns: (squares.max(0.0) / rest / (rest - 1.0).max(1.0)).sqrt(),
    }
}

/// The readings of one side's runs. Slowdowns multiply, so spreads are of logarithms.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The median over the runs.
    pub(super) ns: f64,
    /// The variance of its logarithm that the scatter of calls causes.
    pub(super) variance: f64,
    pub(super) runs: f64,
    /// The sum of the runs' squared deviations from their mean.
    pub(super) squares: f64,
}

impl Level {
    pub(super) fn of(readings: &[Reading]) -> Option<Self> {
        let runs = readings.len() as f64;
        let logs = || readings.iter().map(|reading| reading.ns.max(1.0).ln());
        let mean = logs().sum::<f64>() / runs;
        let variances = readings.iter().map(|reading| (reading.error_ns / reading.ns.max(1.0)).powi(2));
        Some(Self {
            ns: median(logs())?.exp(),
            variance: median(variances)? / runs,
            runs,
            squares: logs().map(|log| (log - mean).powi(2)).sum(),
        })
    }
}
