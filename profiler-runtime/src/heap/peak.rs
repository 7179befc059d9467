//! The highest level of the process's heap since it was last restarted.

use super::large::{self, Held};
use super::slots::{self, Slot};
use super::{LARGE_BYTES, NO_OWNER, Owner, level, others};
use crate::clock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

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
    /// If a thread with no open call set it, the call that is charged with that thread's bytes takes it.
    owner: AtomicU64,
    /// The count of other threads' publications at the peak, and when that call last looked before it.
    published: AtomicU64,
    adopted_since: AtomicU64,
}

static RECORD: Record = Record {
    threshold: AtomicI64::new(i64::MAX),
    start_bytes: AtomicI64::new(0),
    bytes: AtomicI64::new(0),
    at_ns: AtomicU64::new(0),
    step: AtomicU64::new(0),
    owner: AtomicU64::new(NO_OWNER),
    published: AtomicU64::new(0),
    adopted_since: AtomicU64::new(u64::MAX),
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Peak {
    pub bytes: u64,
    pub at_ns: u64,
    /// The step that was under way.
    pub step: u64,
    pub owner: Owner,
}

/// Looks for a new peak, and tells the thread how far it may rise before it looks again.
#[inline]
pub(super) fn observe(slot: &Slot, owner: Owner) {
    let ceiling = || RECORD.threshold.load(Relaxed).saturating_sub(level::of_others(slot));
    let mut allowed = ceiling();
    if slot.level() > allowed {
        confirm(slot, owner);
        allowed = ceiling();
    }
    slot.ceiling.store(allowed, Relaxed);
}

#[cold]
fn confirm(slot: &Slot, owner: Owner) {
    let bytes = level::closely(slot);
    if bytes > RECORD.threshold.load(Relaxed) && RECORD.bytes.fetch_max(bytes, Relaxed) < bytes {
        let rise = bytes.saturating_sub(RECORD.start_bytes.load(Relaxed));
        let slack = (rise / PRECISION).min(LARGE_BYTES as i64 - 1);
        RECORD.threshold.fetch_max(bytes.saturating_add(slack), Relaxed);
        describe(clock::peek_ns(), owner, others::changes().wrapping_add(1));
    }
}

fn describe(at_ns: u64, owner: Owner, published: u64) {
    large::on_peak();
    RECORD.at_ns.store(at_ns, Relaxed);
    RECORD.step.store(clock::steps_ended() + 1, Relaxed);
    RECORD.owner.store(owner, Relaxed);
    RECORD.published.store(published, Relaxed);
    RECORD.adopted_since.store(u64::MAX, Relaxed);
}

/// Takes a peak that has no owner and came after the publication `seen`.
pub(super) fn adopt(seen: u64, owner: Owner) {
    if RECORD.published.load(Relaxed) > seen
        && RECORD.owner.load(Relaxed) == NO_OWNER
        && RECORD.owner.compare_exchange(NO_OWNER, owner, Relaxed, Relaxed).is_ok()
    {
        RECORD.adopted_since.store(seen, Relaxed);
    }
}

/// Makes the present level the peak.
pub(crate) fn restart(now_ns: u64) {
    describe(now_ns, NO_OWNER, 0);
    let bytes = level::exact();
    for level in [&RECORD.start_bytes, &RECORD.bytes, &RECORD.threshold] {
        level.store(bytes, Relaxed);
    }
    for slot in slots::all() {
        slot.ceiling.store(i64::MIN, Relaxed);
    }
}

pub(crate) fn read() -> Peak {
    Peak {
        bytes: (RECORD.bytes.load(Relaxed).max(0) as u64).max(slots::live_bytes()),
        at_ns: RECORD.at_ns.load(Relaxed),
        step: RECORD.step.load(Relaxed),
        owner: RECORD.owner.load(Relaxed),
    }
}

/// The large blocks that were live at the peak.
pub(crate) fn blocks() -> impl Iterator<Item = Held> {
    large::live_at_peak(RECORD.owner.load(Relaxed), RECORD.adopted_since.load(Relaxed))
}
