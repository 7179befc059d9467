//! The lock-free list of all threads' buffers. An exited thread's entry and recorder go to the next new
//! thread, so short-lived threads add no memory and start warm.

use super::Recorder;
use crate::fork::PerProcess;
use crate::machine;
use crate::stamp::Stamp;
use crate::sync::{PushList, Slot};
use crate::tally::{self, Buffer};
use crate::tree::PlaceId;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long to wait for a thread that lost its core in the middle of a write. Its buffer is then left for
/// the next drain.
const PATIENCE: Duration = Duration::from_millis(200);

/// What the rest of the process can reach of one thread.
// On a cache line of its own, so that two threads' writes do not slow each other.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Entry {
    pub buffer: Slot<Buffer>,
    /// The place of the innermost open call, or 0.
    pub open: AtomicU64,
    thread: AtomicUsize,
    is_free: AtomicBool,
    idle: Slot<Recorder>,
}

static ENTRIES: PerProcess<PushList<Entry>> = PerProcess::new(|_| PushList::default());

pub(super) fn claim_entry() -> &'static Entry {
    let take = |entry: &&Entry| entry.is_free.load(Relaxed) && entry.is_free.swap(false, Acquire);
    let entry = ENTRIES.get().iter().find(take).unwrap_or_else(|| ENTRIES.get().push(Entry::default()));
    entry.thread.store(machine::thread_id(), Relaxed);
    entry
}

pub(super) fn lend_recorder() -> Box<Recorder> {
    let entry = claim_entry();
    let mut recorder = entry.idle.take().ok().flatten().unwrap_or_else(|| Box::new(Recorder::new(entry)));
    recorder.change_hands();
    recorder
}

pub(super) fn return_recorder(recorder: Box<Recorder>) {
    let entry = recorder.stack.entry;
    if let Ok(mut loan) = entry.idle.borrow() {
        loan.value = Some(recorder);
    }
    entry.is_free.store(true, Release);
}

/// Whether any thread is in a recorded call.
pub(crate) fn has_open_call() -> bool {
    open_places().next().is_some()
}

/// Each thread that is in a recorded call, with the innermost one's place. A signal handler may ask.
pub(crate) fn open_places() -> impl Iterator<Item = (usize, PlaceId)> {
    let entries = ENTRIES.existing().into_iter().flat_map(PushList::iter);
    entries
        .map(|entry| (entry.thread.load(Relaxed), entry.open.load(Relaxed)))
        .filter(|&(_, place)| place != 0)
}

/// Takes every thread's buffer, the oldest thread's first. An idle thread is never waited for, and a
/// recording one never waits.
pub(crate) fn drain(mut receive: impl FnMut(Buffer)) {
    let entries: Vec<_> = ENTRIES.get().iter().collect();
    let start = Instant::now();
    let take = |entry: &Entry| loop {
        match entry.buffer.take() {
            Ok(buffer) => break buffer,
            Err(_) if start.elapsed() > PATIENCE => break None,
            Err(_) => std::thread::yield_now(),
        }
    };
    // All are taken before any is read, so that they end at nearly one moment.
    let buffers: Vec<_> = entries.iter().rev().filter_map(|entry| take(entry)).collect();
    Stamp::invalidate();
    tally::renew_allowances();
    for buffer in buffers {
        receive(*buffer);
    }
}

/// Frees the recorders of threads that have exited. Their hooks' destructors are the user's code.
pub(crate) fn drop_idle_recorders() {
    for entry in ENTRIES.get().iter() {
        crate::inside::shielded(|| drop(entry.idle.take()));
    }
}
