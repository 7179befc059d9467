//! Running sums that merge: across calls, across threads and across drains.

use crate::heap::HeapUse;
use crate::site::Line;
use profiler_model::tensor::Parameter;
use profiler_model::work::Counted;

/// The calls of one node that had one signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SignatureTally {
    pub calls: u64,
    pub total_ns: u64,
}

impl SignatureTally {
    pub fn merge(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
    }
}

/// A sum of counts that knows whether it has any, and whether one was missing or too large.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Count {
    #[default]
    Empty,
    Known(u128),
    Unknown,
}

impl Count {
    pub fn get(self) -> Option<u128> {
        if let Self::Known(count) = self { Some(count) } else { None }
    }

    pub fn merge(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Known(one), Self::Known(other)) => one.checked_add(other).into(),
            _ => Self::Unknown,
        };
    }

    /// `self`, unless nothing was added to it.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Empty { other } else { self }
    }
}

impl From<Option<u128>> for Count {
    fn from(count: Option<u128>) -> Self {
        count.map_or(Self::Unknown, Self::Known)
    }
}

/// FLOPs and traffic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct WorkTally {
    pub flops: Count,
    pub elementwise_flops: Count,
    pub bytes: Count,
}

impl WorkTally {
    pub fn of(counted: Counted, calls: u64) -> Self {
        let times = |count: u128| Count::from(count.checked_mul(calls.into()));
        let bytes = counted.bytes.map_or(Count::Empty, times);
        Self { flops: times(counted.flops), elementwise_flops: times(counted.elementwise_flops), bytes }
    }

    pub fn merge(&mut self, other: Self) {
        self.flops.merge(other.flops);
        self.elementwise_flops.merge(other.elementwise_flops);
        self.bytes.merge(other.bytes);
    }
}

/// What was found at both ends of calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct BoundaryTally {
    pub cpu_ns: u64,
    /// The calls that `cpu_ns` covers.
    pub cpu_calls: u64,
    /// Some call may have left work queued on a device.
    pub is_launch: bool,
}

impl BoundaryTally {
    pub fn of(cpu_ns: Option<u64>, is_launch: bool) -> Self {
        Self { cpu_ns: cpu_ns.unwrap_or(0), cpu_calls: cpu_ns.is_some().into(), is_launch }
    }

    pub fn merge(&mut self, other: Self) {
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
        self.cpu_calls += other.cpu_calls;
        self.is_launch |= other.is_launch;
    }
}

/// What most calls leave alone.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RareTally {
    /// When the earliest call began, and how long it took.
    pub first: Option<(u64, u64)>,
    pub recursive_calls: u64,
    pub supplied_calls: u64,
    /// What the `flops` and `bytes` options gave.
    pub given: WorkTally,
    /// The work and the time of calls that were counted one by one, having no signature to count by.
    pub unsigned: WorkTally,
    pub unsigned_ns: u64,
    /// The time of an `async fn` between its polls.
    pub idle_ns: Option<u64>,
    pub other_thread_bytes: u64,
    /// The heap use of other threads that worked under this node's path.
    pub carried: HeapUse,
    pub carried_self_allocated: u64,
    pub boundary: BoundaryTally,
}

impl RareTally {
    pub fn merge(&mut self, other: &Self) {
        self.first = [self.first, other.first].into_iter().flatten().min();
        self.recursive_calls = self.recursive_calls.saturating_add(other.recursive_calls);
        self.supplied_calls = self.supplied_calls.saturating_add(other.supplied_calls);
        self.given.merge(other.given);
        self.unsigned.merge(other.unsigned);
        self.unsigned_ns = self.unsigned_ns.saturating_add(other.unsigned_ns);
        self.add_idle(other.idle_ns);
        self.other_thread_bytes = self.other_thread_bytes.saturating_add(other.other_thread_bytes);
        self.carried.merge(other.carried);
        self.boundary.merge(other.boundary);
        self.carried_self_allocated =
            self.carried_self_allocated.saturating_add(other.carried_self_allocated);
    }

    pub fn add_idle(&mut self, ns: Option<u64>) {
        self.idle_ns = [self.idle_ns, ns].into_iter().flatten().reduce(u64::saturating_add);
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

/// What a layer said of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Description {
    pub kind: Box<str>,
    pub parameters: Option<Vec<Parameter>>,
    /// The layer's own annotated function.
    pub defined_at: Option<Line>,
}
