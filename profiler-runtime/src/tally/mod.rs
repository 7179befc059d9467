//! Running sums, as plain data: a thread's [`Buffer`], and the [`Ledger`] that a drain makes of it.

mod buffer;
mod device_time;
mod devices;
mod events;
mod generation;
mod ledger;
mod named;
mod octaves;
mod rare;
mod samples;
mod sketches;
mod steps;

pub(crate) use buffer::{Buffer, MAX_SIGNATURES_OF_THREADS, RowId, renew_allowances};
pub(crate) use device_time::{Activity, PlaceWork, QueueEvent};
pub(crate) use events::{Event, Events, claim_events};
pub(crate) use generation::{Duty, Requests};
pub(crate) use ledger::{EndedCall, Ledger, MAX_SIGNATURES_IN_ALL, SignatureSums, Sums};
pub(crate) use named::Named;
pub(crate) use rare::MetricTally;
pub(crate) use samples::{Coverage, add_functions};
pub(crate) use sketches::{PassId, Sketched, SketchedCalls};
pub(crate) use steps::{Lap, MAX_NAMED_PARTS, Parts};

/// The signatures that a row gets in each report, however many the others have.
const ALWAYS_KEPT: usize = 2;
/// The most pairs of row and metric's name.
const MAX_METRICS: usize = 1 << 16;

/// Which limits have folded signatures.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Folded {
    pub in_a_row: bool,
    pub in_all: bool,
    pub in_threads: bool,
}

impl Folded {
    /// Whether a row that has `kept` signatures may have another. All rows have `in_all`.
    fn admits(&mut self, kept: usize, most_in_a_row: usize, in_all: usize) -> bool {
        let is_row_full = kept >= most_in_a_row;
        let is_all_full = !is_row_full && kept >= ALWAYS_KEPT && in_all >= MAX_SIGNATURES_IN_ALL;
        self.in_a_row |= is_row_full;
        self.in_all |= is_all_full;
        !is_row_full && !is_all_full
    }
}
