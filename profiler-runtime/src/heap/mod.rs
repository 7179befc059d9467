//! Counts heap bytes, at a few instructions an allocation. Nothing here locks, allocates or unwinds,
//! and it knows nothing of the recorder, which only tells it who the [`Owner`] is.
//!
//! Each thread counts for its own calls (`counters`) and for the process (`slots`). A large block, or
//! a batch of small ones, is an event (`events`), at which the rest happens: the process's `level`
//! and `peak` are followed, `large` blocks get an owner, and a thread with no open call publishes its
//! bytes (`others`) for those that have one. During a `watch` every block is an event.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod allocator;
mod counters;
mod events;
mod large;
mod level;
pub(crate) mod lifetimes;
mod mode;
mod others;
pub(crate) mod peak;
mod slots;
pub(crate) mod watch;

pub use allocator::Allocator;
pub(crate) use allocator::{is_counted, wraps_system};
pub(crate) use counters::{HeapMark, HeapUse, note_recording_thread};
pub(crate) use large::Held;
pub(crate) use mode::{configure, is_on};
pub(crate) use others::was_shared;
pub(crate) use slots::{Totals, live_bytes};

/// A block is large from this size on, and smaller ones make a batch once they add up to it.
pub(crate) const LARGE_BYTES: u64 = 16 * 1024;

/// The number of the call that bytes belong to. Only the tree knows what it stands for.
pub(crate) type Owner = u64;

/// Lower numbers are free for the tables' own use.
pub(crate) const FIRST_OWNER: Owner = 1 << 63;
/// No call is open.
const NO_OWNER: Owner = 0;

/// Spreads addresses, whose low bits are all alike, over the high bits. No two give the same word.
#[inline]
fn spread(word: u64) -> u64 {
    word.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
