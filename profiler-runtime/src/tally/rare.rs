//! What most calls leave alone.

use super::{Named, PlaceWork, add_functions};
use profiler_model::profile::NativeFunction;
use profiler_model::rules::{sum, sum_known};
use profiler_model::stats::Stats;
use profiler_model::work::Counts;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rare {
    /// What the `flops` and `bytes` options gave.
    pub given: Counts,
    /// The work and the time of calls that were counted one by one, having no signature to count by.
    pub unsigned: Counts,
    pub unsigned_ns: u64,
    /// The time of an `async fn` between its polls.
    pub idle_ns: Option<u64>,
    /// The heap use of other threads that worked under this place's path.
    pub carried: Stats,
    pub metrics: Named<MetricTally>,
    /// Where CPU time went while this place was the innermost.
    pub functions: Vec<NativeFunction>,
    pub device: Option<Box<PlaceWork>>,
}

impl Rare {
    /// All but the metrics, whose limit is on all rows together.
    pub(super) fn merge(&mut self, other: &Self) {
        self.given.merge(other.given);
        self.add_unsigned(other.unsigned, other.unsigned_ns);
        sum_known(&mut self.idle_ns, other.idle_ns);
        self.carried.merge(&other.carried);
        add_functions(&mut self.functions, &other.functions);
        if let Some(work) = &other.device {
            self.device.get_or_insert_default().merge(work);
        }
    }

    pub(super) fn add_unsigned(&mut self, work: Counts, ns: u64) {
        self.unsigned.merge(work);
        sum(&mut self.unsigned_ns, ns);
    }
}

/// The values given to `metric` under one name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MetricTally {
    pub count: u64,
    pub non_finite: u64,
    pub sum: f64,
    pub min: f64,
    pub max: f64,
}

impl Default for MetricTally {
    fn default() -> Self {
        Self { count: 0, non_finite: 0, sum: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY }
    }
}

impl MetricTally {
    pub fn of(value: f64) -> Self {
        if value.is_finite() {
            Self { count: 1, non_finite: 0, sum: value, min: value, max: value }
        } else {
            Self { non_finite: 1, ..Self::default() }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.non_finite += other.non_finite;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}
