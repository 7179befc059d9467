//! Regions between two named points, which need not nest or stay on one thread.

use super::Collector;
use crate::heap::{HeapUse, Totals};
use crate::options::{self, Stage};
use profiler_model::distribution::Distribution;
use profiler_model::stats::{Missing, Stats};
use std::collections::VecDeque;

/// Past this many, the oldest is forgotten.
const MAX_OPEN: usize = 1 << 14;
const MAX_NAMES: usize = 1024;

/// One end of a region.
pub(crate) struct Point {
    pub name: String,
    pub thread: usize,
    pub at_ns: u64,
    pub cpu_ns: Option<u64>,
    pub is_recorded: bool,
    /// A device may have had work queued.
    pub is_launch: bool,
}

struct Started {
    point: Point,
    totals: Totals,
    peak_bytes: u64,
}

/// The oldest first.
#[derive(Default)]
pub(super) struct Open(VecDeque<Started>);

impl Open {
    pub fn raise_peaks(&mut self, bytes: u64) {
        // An older region has seen all that a newer one has.
        let lower = self.0.iter_mut().rev().take_while(|started| started.peak_bytes < bytes);
        lower.for_each(|started| started.peak_bytes = bytes);
    }

    fn take(&mut self, end: &Point) -> Option<Started> {
        let is_named = |started: &Started| started.point.name == end.name;
        let own = self.0.iter().rposition(|started| started.point.thread == end.thread && is_named(started));
        self.0.remove(own.or_else(|| self.0.iter().position(is_named))?)
    }
}

/// All the finished regions of one name.
#[derive(Clone, Default)]
pub(crate) struct Passage {
    pub stats: Stats,
    pub times: Distribution,
}

impl Collector {
    /// The region is kept while recording is paused too, so that ending it is no error.
    pub fn start_checkpoint(&mut self, point: Point) {
        self.read_heap(point.at_ns);
        let open = &mut self.checkpoints.0;
        open.drain(..open.len().saturating_sub(MAX_OPEN - 1));
        open.push_back(Started { point, totals: self.totals.clone().unwrap_or_default(), peak_bytes: 0 });
    }

    /// Says `false` if no region of that name is open.
    pub fn end_checkpoint(&mut self, end: &Point) -> bool {
        self.read_heap(end.at_ns);
        let Some(started) = self.checkpoints.take(end) else { return false };
        if started.point.is_recorded && options::now().stage() != Stage::WarmUp {
            let stats = started.until(end, &self.totals.clone().unwrap_or_default());
            for consumer in self.consumers.values_mut() {
                let passage = consumer.checkpoints.entry_within(&end.name, MAX_NAMES);
                passage.stats.merge(&stats);
                passage.times.add(started.point.at_ns, stats.total_ns);
            }
        }
        true
    }
}

impl Started {
    fn until(&self, end: &Point, totals: &Totals) -> Stats {
        let traffic = totals.since(&self.totals);
        let heap = HeapUse {
            allocated: traffic.allocated_bytes,
            allocations: traffic.allocations(),
            by_others: 0,
            net: traffic.net_bytes(),
            peak: self.peak_bytes.saturating_sub(self.totals.net_bytes().max(0) as u64),
        };
        let total_ns = end.at_ns.saturating_sub(self.point.at_ns);
        let cpu_ns = self.point.cpu_ns.zip(end.cpu_ns).map(|(start, end)| end.saturating_sub(start));
        Stats {
            missing: Missing::HEAP_SHARES,
            calls: 1,
            total_ns,
            launch_time: end.is_launch,
            ..heap.stats()
        }
        .with_cpu(cpu_ns)
    }
}
