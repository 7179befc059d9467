//! The highest level of the process's heap since it was last restarted.

use super::events::{self, Caller};
use super::slots::{self, Slot};
use super::{LARGE_BYTES, Owner, large, level};
use crate::place::Place;
use crate::steps;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

/// A peak is recorded anew once it has grown by this part of its rise, so that a heap which grows in
/// small blocks is not held up at each of them.
const PRECISION: i64 = 4096;

/// Two threads that set a record at the same moment may leave the details of either.
#[repr(align(128))]
struct Record {
    /// The level above which there is a new peak.
    threshold: AtomicI64,
    start_bytes: AtomicI64,
    bytes: AtomicI64,
    at_ns: AtomicU64,
    step: AtomicU64,
    place: Owner,
    /// A thread with no open span set it, and the span that takes that thread's bytes will take this.
    is_orphan: AtomicBool,
}

static RECORD: Record = Record {
    threshold: AtomicI64::new(i64::MAX),
    start_bytes: AtomicI64::new(0),
    bytes: AtomicI64::new(0),
    at_ns: AtomicU64::new(0),
    step: AtomicU64::new(0),
    place: Owner::none(),
    is_orphan: AtomicBool::new(false),
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Peak {
    pub bytes: u64,
    pub at_ns: u64,
    /// The step that was under way.
    pub step: u64,
    pub place: Option<&'static Place>,
}

/// Looks for a new peak, and tells the thread how far it may rise before it looks again.
#[inline(always)]
pub(super) fn observe(slot: &Slot, caller: Caller) {
    let ceiling = || RECORD.threshold.load(Relaxed).saturating_sub(level::of_others(slot));
    let mut allowed = ceiling();
    if slot.level() > allowed {
        confirm(caller);
        allowed = ceiling();
    }
    slot.ceiling.store(allowed, Relaxed);
}

#[cold]
fn confirm(caller: Caller) {
    let bytes = level::exact();
    if bytes > RECORD.threshold.load(Relaxed) && RECORD.bytes.fetch_max(bytes, Relaxed) < bytes {
        let rise = bytes.saturating_sub(RECORD.start_bytes.load(Relaxed));
        let slack = (rise / PRECISION).min(LARGE_BYTES as i64 - 1);
        RECORD.threshold.fetch_max(bytes.saturating_add(slack), Relaxed);
        describe(events::now_ns(), caller.place, caller.is_orphan);
    }
}

fn describe(at_ns: u64, place: Option<&'static Place>, is_orphan: bool) {
    large::on_peak();
    RECORD.at_ns.store(at_ns, Relaxed);
    RECORD.step.store(steps::ended() + 1, Relaxed);
    RECORD.place.set(place);
    RECORD.is_orphan.store(is_orphan, Relaxed);
}

pub(super) fn adopt(place: Option<&'static Place>) {
    if RECORD.is_orphan.load(Relaxed) && RECORD.is_orphan.swap(false, Relaxed) {
        RECORD.place.set(place);
    }
}

/// Makes the present level the peak.
pub(crate) fn restart(now_ns: u64) {
    describe(now_ns, None, false);
    let bytes = level::exact();
    [&RECORD.start_bytes, &RECORD.bytes, &RECORD.threshold]
        .iter()
        .for_each(|level| level.store(bytes, Relaxed));
    slots::all().iter().for_each(|slot| slot.ceiling.store(i64::MIN, Relaxed));
}

pub(crate) fn read() -> Peak {
    Peak {
        bytes: (RECORD.bytes.load(Relaxed).max(0) as u64).max(slots::live_bytes()),
        at_ns: RECORD.at_ns.load(Relaxed),
        step: RECORD.step.load(Relaxed),
        place: RECORD.place.get(),
    }
}

/// The owner and the size of each large block that was live at the peak.
pub(crate) fn blocks() -> impl Iterator<Item = (&'static Place, u64)> {
    large::live_at_peak(RECORD.place.get())
}
