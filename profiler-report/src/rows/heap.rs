//! Tells the bytes that a layer allocated from those that other threads did while it was open.

use profiler_model::profile::{HeapPeak, Totals};

use super::{Row, Rows};
use crate::slices::{pick, sort_falling, sum};

/// From this share on, other threads' bytes change what a figure means.
const NOTABLE: f64 = 0.1;
/// In a single row, fewer are not worth a sentence.
const LEAST_BYTES_IN_A_ROW: u64 = 1_000_000;

/// A part of the heap's peak.
#[cfg_attr(feature = "enabled", derive(serde::Serialize))]
pub(crate) struct Held<'a> {
    pub layer: Option<&'a str>,
    pub backward: bool,
    /// Threads with no open call allocated it, so it has no layer.
    pub by_other_threads: bool,
    pub bytes: u64,
}

/// Each holder's own bytes, and all those of other threads as one more part. The largest is first.
pub(crate) fn held(peak: &HeapPeak) -> Vec<Held<'_>> {
    let mut parts = pick(&peak.holders, |of| {
        let bytes = of.bytes.saturating_sub(of.other_thread_bytes);
        let part = Held { layer: of.layer.as_deref(), backward: of.backward, by_other_threads: false, bytes };
        (bytes > 0).then_some(part)
    });
    let bytes = sum(&peak.holders, |of| of.other_thread_bytes);
    if bytes > 0 {
        parts.push(Held { layer: None, backward: false, by_other_threads: true, bytes });
    }
    sort_falling(&mut parts, |part| part.bytes as f64);
    parts
}

/// Whether threads with no open call allocated a notable share of the peak.
pub(crate) fn is_shared(peak: &HeapPeak) -> bool {
    is_notable(sum(&peak.holders, |of| of.other_thread_bytes), peak.bytes)
}

/// What threads with no open call allocated, if that is a notable share of the total or of some row.
pub(crate) fn other_thread_bytes(totals: &Totals, rows: &Rows) -> Option<u64> {
    let bytes = totals.other_thread_bytes?;
    let is_notable_in = |row: &Row| {
        let part = row.pass.other_thread_bytes.unwrap_or(0);
        part >= LEAST_BYTES_IN_A_ROW && is_notable(part, row.pass.allocated_bytes.unwrap_or(0))
    };
    (is_notable(bytes, totals.allocated_bytes?) || rows.all.iter().any(is_notable_in)).then_some(bytes)
}

fn is_notable(part: u64, whole: u64) -> bool {
    part > 0 && part as f64 >= NOTABLE * whole as f64
}
