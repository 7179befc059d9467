//! The time of a step, by its parts.

use super::Named;
use profiler_model::rules::sum;

/// The most scopes and operations outside the layers that a step is split by. The rest share one more.
pub(crate) const MAX_NAMED_PARTS: usize = 28;

/// A step that has ended.
#[derive(Debug, Clone)]
pub(crate) struct Lap {
    pub start_ns: u64,
    pub end_ns: u64,
    pub parts: Parts,
}

/// The time of a step, or of several.
#[derive(Debug, Clone, Default)]
pub(crate) struct Parts {
    pub total_ns: u64,
    pub forward_ns: u64,
    pub backward_ns: u64,
    pub named: Named<u64>,
}

impl Parts {
    pub fn add_named(&mut self, name: &str, ns: u64) {
        sum(self.named.entry_within(name, MAX_NAMED_PARTS), ns);
    }

    pub fn merge(&mut self, other: &Self) {
        sum(&mut self.total_ns, other.total_ns);
        sum(&mut self.forward_ns, other.forward_ns);
        sum(&mut self.backward_ns, other.backward_ns);
        for (name, &ns) in other.named.iter() {
            self.add_named(name, ns);
        }
    }
}
