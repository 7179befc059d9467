//! What happens at a large block, at the end of a batch of small ones, and near the peak.

use super::mode::{self, Mode};
use super::slots::Slot;
use super::{LARGE_BYTES, NO_OWNER, Owner, counters, large, level, lifetimes, others, peak, watch};
use crate::clock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The batch of a thread that records. It publishes none, so only the process's level needs its events.
const UNPUBLISHED_BATCH: u64 = 16 * LARGE_BYTES;

/// The thread that has an event.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub owner: Owner,
    /// Such a thread's batch may hold bytes that its own calls were charged already.
    pub is_recording: bool,
}

#[inline(never)]
pub(super) fn on_allocation(address: usize, size: u64) {
    let mode = Mode::now();
    if mode.has(Mode::OFF) {
        return mode::silence(counters::count_allocation(size));
    }
    let caller = counters::caller();
    let slot = counters::count_allocation(size);
    if size >= LARGE_BYTES {
        large::insert(address, size, caller.owner, mode.has(Mode::LIFETIMES).then(clock::peek_ns));
    }
    if mode.has(Mode::WATCH) {
        watch::insert(address, size, caller.owner);
    }
    let is_single = size >= LARGE_BYTES || mode.has(Mode::WATCH);
    let batch = advance(slot, &slot.allocated, &slot.allocated_limit, size, caller, mode);
    let blocks = counters::advance_batch(is_single, batch.is_some());
    let batch = batch.filter(|&bytes| bytes > 0 && !caller.is_recording);
    level::take_turn(slot);
    if !caller.is_recording && !is_single && batch.is_none() {
        // A peak finds its layer with the bytes that made it, so it has to wait for those.
        return slot.ceiling.store(i64::MAX, Relaxed);
    }
    peak::observe(slot, caller.owner);
    match batch {
        _ if caller.owner != NO_OWNER => {}
        _ if is_single => others::publish_block(address, size),
        Some(bytes) => others::publish_batch(bytes, blocks),
        None => {}
    }
}

#[inline(never)]
pub(super) fn on_free(address: usize, size: u64) {
    let mode = Mode::now();
    if mode.has(Mode::OFF) {
        return mode::silence(counters::count_free(size));
    }
    let caller = counters::caller();
    let slot = counters::count_free(size);
    if size >= LARGE_BYTES
        && let Some(born_ns) = large::remove(address)
    {
        lifetimes::add(clock::peek_ns().saturating_sub(born_ns), size);
    }
    if mode.has(Mode::WATCH) {
        watch::remove(address, size, caller.owner);
    }
    let batch = advance(slot, &slot.freed, &slot.freed_limit, size, caller, mode);
    level::take_turn(slot);
    let single = (size >= LARGE_BYTES || mode.has(Mode::WATCH)).then_some(size);
    if caller.owner == NO_OWNER
        && let Some(bytes) = single.or(batch.filter(|_| !caller.is_recording))
    {
        others::publish_freed(bytes);
    }
}

/// Moves the limit on past a block that has been counted, and gives the bytes of the batch if it is full.
#[inline]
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
    let total = total.load(Relaxed);
    let end = limit.load(Relaxed);
    let length = if caller.is_recording { UNPUBLISHED_BATCH } else { LARGE_BYTES };
    let (next, batch) = match end {
        // The mode has changed, and the start of the batch is lost.
        0 | u64::MAX => (total.wrapping_add(length), Some(0)),
        _ if size >= LARGE_BYTES => (end.wrapping_add(size), None),
        _ if total >= end => (total.wrapping_add(length), Some((total - end).wrapping_add(LARGE_BYTES))),
        _ => return None,
    };
    limit.store(next, Relaxed);
    batch
}
