//! The process's level, as an event sees it without adding up all threads.
//!
//! The thread that had the last event has the turn, and it alone may be more than a batch away from
//! its share of the settled level. While only one thread allocates, no shared word is written.

use super::slots::{self, Slot};
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

const FEW_THREADS: usize = 16;

#[repr(align(128))]
struct Level {
    settled: AtomicI64,
    /// The position of a slot.
    turn: AtomicUsize,
}

static LEVEL: Level = Level { settled: AtomicI64::new(0), turn: AtomicUsize::new(0) };

#[inline]
pub(super) fn take_turn(slot: &Slot) {
    let position = slots::position_of(slot);
    if LEVEL.turn.load(Relaxed) != position {
        take_over(position);
    }
}

#[cold]
fn take_over(position: usize) {
    if let Some(previous) = slots::all().get(LEVEL.turn.swap(position, Relaxed)) {
        settle(previous);
    }
}

/// What the process's level is above that of the slot whose turn it is.
#[inline]
pub(super) fn of_others(slot: &Slot) -> i64 {
    LEVEL.settled.load(Relaxed).wrapping_sub(slot.settled.load(Relaxed))
}

/// The level at a new peak. Among many threads it leaves out what each has allocated since its last event,
/// so that no allocation costs more for their number.
pub(super) fn closely(slot: &Slot) -> i64 {
    if slots::all().len() <= FEW_THREADS { exact() } else { of_others(slot).wrapping_add(slot.level()) }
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
