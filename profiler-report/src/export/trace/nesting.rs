//! Perfetto drops a slice that only partly overlaps another on its track, so those are set apart.

use std::cmp::Reverse;

use crate::slices::{order, pick};

/// When the clock moves from `Instant` to the cycle counter, the two may disagree by this much.
const CLOCK_SLACK_NS: u64 = 200;

#[derive(Debug, Clone, Copy)]
pub(super) struct Interval {
    pub track: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    /// It goes on a track of its own.
    pub is_apart: bool,
}

impl Interval {
    pub fn new(track: u64, start_ns: u64, duration_ns: u64, is_apart: bool) -> Self {
        Self { track, start_ns, end_ns: start_ns.saturating_add(duration_ns), is_apart }
    }
}

/// Each interval with its position, an outer one before those in it. Those that are not apart nest.
pub(super) fn nest(all: &[Interval]) -> Vec<(usize, Interval)> {
    // Of two equal intervals, the outer call finished later.
    let key = |at: usize| (all[at].track, all[at].start_ns, Reverse(all[at].end_ns), Reverse(at));
    let order = order(all.len(), &|one, other| key(one).cmp(&key(other)));
    let mut intervals = pick(&order, |&position| Some((position, all[position])));
    let mut open: Vec<Interval> = Vec::new();
    for (_, next) in intervals.iter_mut().filter(|(_, each)| !each.is_apart) {
        while open.pop_if(|outer| outer.track != next.track || outer.end_ns <= next.start_ns).is_some() {}
        match open.last().filter(|outer| next.end_ns > outer.end_ns) {
            Some(outer) if next.end_ns - outer.end_ns > CLOCK_SLACK_NS => next.is_apart = true,
            Some(outer) => next.end_ns = outer.end_ns,
            None => {}
        }
        if !next.is_apart {
            open.push(*next);
        }
    }
    intervals
}
