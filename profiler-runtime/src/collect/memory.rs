//! What happened to the process's heap in some period.

use crate::heap::peak::{self, Peak};
use crate::heap::{Held, Totals, lifetimes};
use crate::tree::places;
use profiler_model::profile::LifetimeClass;
use profiler_model::rules::sum;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct HeapSums {
    pub traffic: Totals,
    pub peak: Option<Arc<HeapPeak>>,
    /// In rising order.
    pub lifetimes: Vec<LifetimeClass>,
}

pub(crate) struct HeapPeak {
    pub moment: Peak,
    /// The innermost open layer, and whether it was in its backward pass.
    pub layer: Option<(Arc<str>, bool)>,
    /// The large blocks, each with its layer and whether that was in its backward pass.
    pub holders: Vec<(Arc<str>, bool, Held)>,
}

impl HeapSums {
    /// Adds the time since the heap was last read, whose peak must not have been restarted yet.
    pub(super) fn add(&mut self, traffic: &Totals, moment: Peak) {
        self.traffic = self.traffic.plus(traffic);
        if self.is_below(moment.bytes) {
            self.peak =
                Some(Arc::new(HeapPeak { moment, layer: layer_of(moment.owner), holders: holders() }));
        }
        for (from_ns, count, bytes) in lifetimes::take() {
            self.add_lifetimes(&record!(LifetimeClass { from_ns: from_ns, count: count, bytes: bytes }));
        }
    }

    pub(super) fn merge(&mut self, later: &Self) {
        self.traffic = self.traffic.plus(&later.traffic);
        if later.peak.as_ref().is_some_and(|peak| self.is_below(peak.moment.bytes)) {
            self.peak.clone_from(&later.peak);
        }
        later.lifetimes.iter().for_each(|class| self.add_lifetimes(class));
    }

    fn is_below(&self, bytes: u64) -> bool {
        self.peak.as_ref().is_none_or(|known| known.moment.bytes < bytes)
    }

    fn add_lifetimes(&mut self, class: &LifetimeClass) {
        match self.lifetimes.binary_search_by_key(&class.from_ns, |known| known.from_ns) {
            Ok(position) => {
                sum(&mut self.lifetimes[position].count, class.count);
                sum(&mut self.lifetimes[position].bytes, class.bytes);
            }
            Err(position) => self.lifetimes.insert(position, class.clone()),
        }
    }
}

pub(super) fn layer_of(owner: u64) -> Option<(Arc<str>, bool)> {
    places::find(owner)?.layer.clone()
}

fn holders() -> Vec<(Arc<str>, bool, Held)> {
    peak::blocks()
        .filter_map(|held| layer_of(held.owner).map(|(path, backward)| (path, backward, held)))
        .collect()
}
