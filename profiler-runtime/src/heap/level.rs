//! The process's level, as an event sees it without adding up all threads.
//!
//! The thread that had the last event holds the baton, and it alone may be more than a batch away from
//! its share of the settled level. While only one thread allocates, no shared word is written.

use super::slots::{self, Slot};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

#[repr(align(128))]
struct Level {
    settled: AtomicI64,
    /// The position of a slot.
    baton: AtomicUsize,
}

static LEVEL: Level = Level { settled: AtomicI64::new(0), baton: AtomicUsize::new(0) };

#[inline(always)]
pub(super) fn take_baton(slot: &Slot) {
    let position = slots::position_of(slot);
    if LEVEL.baton.load(Relaxed) != position {
        take_over(position);
    }
}

#[cold]
fn take_over(position: usize) {
    slots::all().get(LEVEL.baton.swap(position, Relaxed)).map(settle);
}

/// What the process's level is above that of the slot that holds the baton.
#[inline(always)]
pub(super) fn of_others(slot: &Slot) -> i64 {
    LEVEL.settled.load(Relaxed).wrapping_sub(slot.settled.load(Relaxed))
}

/// The sum over all threads, which also puts right what races have left in the settled level.
pub(super) fn exact() -> i64 {
    slots::all().iter().map(settle).fold(0, i64::wrapping_add)
}

fn settle(slot: &Slot) -> i64 {
    let level = slot.level();
    if slot.settled.load(Relaxed) != level {
        LEVEL.settled.fetch_add(level.wrapping_sub(slot.settled.swap(level, Relaxed)), Relaxed);
    }
    level
}
