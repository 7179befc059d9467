//! What was recorded, cut wherever a consumer begins or is read.
//!
//! A drain adds to the current period alone. Reading sums the periods since the consumer began, and keeps
//! each partial sum on the way, as a union-find compresses a path. So sessions that overlap cost in
//! proportion to their number, and not to its square.

use super::memory::HeapSums;
use crate::tally::Ledger;
use crate::tree::Place;
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use std::sync::Arc;

/// Periods are numbered in order.
pub(super) type Period = u64;

#[derive(Default)]
pub(crate) struct Recorded {
    pub ledger: Ledger,
    /// The calls of warm-up steps.
    pub warmup: Ledger,
    pub heap: HeapSums,
    /// Other threads' bytes were charged to more than one thread's calls.
    pub has_shared_bytes: bool,
}

impl Recorded {
    fn merge(&mut self, later: &Self, settings: &Settings) {
        self.ledger.merge(&later.ledger, settings);
        self.warmup.merge(&later.warmup, settings);
        self.heap.merge(&later.heap);
        self.has_shared_bytes |= later.has_shared_bytes;
    }
}

#[derive(Default)]
pub(super) struct Periods {
    /// By the first period that a sum covers: the sum, and the first period that it does not.
    sums: FastMap<Period, (Box<Recorded>, Period)>,
    current: Period,
}

impl Periods {
    fn sum_from(&mut self, first: Period) -> &mut (Box<Recorded>, Period) {
        self.sums.entry(first).or_insert_with(|| (Box::default(), first + 1))
    }

    pub fn current(&mut self) -> &mut Recorded {
        &mut self.sum_from(self.current).0
    }

    /// Begins a period, unless nothing has been added to the current one.
    pub fn cut(&mut self) -> Period {
        self.current += u64::from(self.sums.contains_key(&self.current));
        self.current
    }

    pub fn len(&self) -> usize {
        self.sums.len()
    }

    /// Everything from `first` until now.
    pub fn since(&mut self, first: Period, settings: &Settings) -> &Recorded {
        self.join(first, settings);
        &self.sum_from(first).0
    }

    fn join(&mut self, first: Period, settings: &Settings) {
        let end = self.cut();
        let chain: Vec<_> = std::iter::successors(Some(first), |at| Some(self.sums.get(at)?.1))
            .take_while(|&at| at < end)
            .collect();
        for pair in chain.windows(2).rev() {
            if let [Some((earlier, until)), Some((later, _))] =
                self.sums.get_disjoint_mut([&pair[0], &pair[1]])
            {
                earlier.merge(later, settings);
                *until = end;
            }
        }
    }

    /// Drops the sums at which no consumer begins.
    pub fn keep_only(&mut self, starts: impl Iterator<Item = Period>, settings: &Settings) {
        let starts: FastMap<_, _> = starts.map(|start| (start, ())).collect();
        for &start in starts.keys() {
            self.join(start, settings);
        }
        self.sums.retain(|first, _| starts.contains_key(first));
    }

    pub fn places(&self) -> impl Iterator<Item = &Arc<Place>> {
        let ledgers = self.sums.values().flat_map(|(recorded, _)| [&recorded.ledger, &recorded.warmup]);
        ledgers.flat_map(|ledger| ledger.rows.values()).map(|sums| &sums.place)
    }
}
