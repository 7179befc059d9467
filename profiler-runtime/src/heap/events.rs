//! What happens at a large block, at the end of a batch of small ones, and near the peak.

use super::mode::{self, Mode};
use super::slots::Slot;
use super::{LARGE_BYTES, counters, large, level, lifetimes, peak, unowned, watch};
use crate::place::Place;
use crate::thread::{self, Checkout, InLane};
use crate::{clock, registry};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The batch of a thread that records. It publishes none, so only the process's level needs its events.
const UNPUBLISHED_BATCH: u64 = 16 * LARGE_BYTES;

/// The thread that has an event.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    /// Its innermost open call.
    pub place: Option<&'static Place>,
    /// It has no span open while another thread has, so its bytes are that one's.
    pub is_orphan: bool,
    /// Such a thread's batch may hold bytes that its own spans were charged already.
    is_recording: bool,
}

impl Caller {
    #[inline(always)]
    fn now() -> Self {
        let look = |recorder: InLane| (recorder.open_place(), recorder.is_behind_other_threads());
        let seen = InLane::take().map(look);
        // Others' bytes come first, so that a span's peak sees the two in the order in which they happened.
        if let Some((_, true)) = seen {
            absorb_unowned();
        }
        match seen {
            Some((Some(place), _)) => Self { place, is_orphan: false, is_recording: true },
            _ => Self { place: None, is_orphan: is_orphan(), is_recording: seen.is_some() },
        }
    }
}

#[cold]
fn absorb_unowned() {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.absorb_unowned();
    }
}

#[inline(always)]
fn is_orphan() -> bool {
    registry::has_open_call() && !thread::is_hosting()
}

#[cold]
pub(super) fn now_ns() -> u64 {
    InLane::take().map_or_else(clock::real_ns, |recorder| recorder.peek_clock())
}

#[inline(never)]
pub(super) fn on_allocation(address: usize, size: u64) {
    let mode = Mode::now();
    if mode.has(Mode::OFF) {
        return mode::silence(counters::count_allocation(size));
    }
    let caller = Caller::now();
    let slot = counters::count_allocation(size);
    let is_single = size >= LARGE_BYTES || mode.has(Mode::WATCH);
    if is_single {
        follow(address, size, caller, mode);
    }
    let batch = advance(slot, &slot.allocated, &slot.allocated_limit, size, caller, mode);
    let blocks = counters::advance_batch(is_single, batch.is_some());
    level::take_baton(slot);
    if !caller.is_orphan {
        peak::observe(slot, caller);
    } else if is_single {
        peak::observe(slot, caller);
        unowned::publish_block(address, size);
    } else if let Some(bytes) = batch.filter(|&bytes| bytes > 0 && !caller.is_recording) {
        peak::observe(slot, caller);
        unowned::publish_batch(bytes, blocks);
    } else {
        // A peak finds its layer with the bytes that made it, so it has to wait for those.
        slot.ceiling.store(i64::MAX, Relaxed);
    }
}

#[inline(always)]
fn follow(address: usize, size: u64, caller: Caller, mode: Mode) {
    let place = caller.place;
    let is_held = place.is_some() || caller.is_orphan;
    if size >= LARGE_BYTES && (is_held || mode.has(Mode::LIFETIMES)) {
        large::insert(address, size, place, is_held, mode.has(Mode::LIFETIMES).then(now_ns));
    }
    if mode.has(Mode::WATCH) {
        watch::insert(address, size, place);
    }
}

#[inline(never)]
pub(super) fn on_free(address: usize, size: u64) {
    let mode = Mode::now();
    if mode.has(Mode::OFF) {
        return mode::silence(counters::count_free(size));
    }
    let caller = Caller::now();
    let slot = counters::count_free(size);
    if size >= LARGE_BYTES
        && let Some(born_ns) = large::remove(address)
    {
        lifetimes::add(now_ns().saturating_sub(born_ns), size);
    }
    if mode.has(Mode::WATCH) {
        watch::remove(address, size, caller.place);
    }
    let batch = advance(slot, &slot.freed, &slot.freed_limit, size, caller, mode);
    level::take_baton(slot);
    if caller.is_orphan {
        let single = (size >= LARGE_BYTES || mode.has(Mode::WATCH)).then_some(size);
        if let Some(bytes) = single.or(batch.filter(|_| !caller.is_recording)) {
            unowned::publish_freed(bytes);
        }
    }
}

/// Moves the limit on past a block that has been counted, and gives the bytes of the batch if it is full.
#[inline(always)]
fn advance(
    slot: &Slot,
    total: &AtomicU64,
    limit: &AtomicU64,
    size: u64,
    caller: Caller,
    mode: Mode,
) -> Option<u64> {
    if mode.has(Mode::WATCH) || slot.is_shared() {
        return Some(size);
    }
    let (total, end) = (total.load(Relaxed), limit.load(Relaxed));
    let length = if caller.is_recording { UNPUBLISHED_BATCH } else { LARGE_BYTES };
    let (next, batch) = match end {
        // The mode has changed, and the start of the batch is lost.
        0 | u64::MAX => (total.wrapping_add(length), Some(0)),
        _ if size >= LARGE_BYTES => (end.wrapping_add(size), None),
        _ if total >= end => (total.wrapping_add(length), Some(total - end + LARGE_BYTES)),
        _ => return None,
    };
    limit.store(next, Relaxed);
    batch
}
