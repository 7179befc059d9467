//! The list of all recorders. One is made for each thread that records at the same time as others,
//! and an exited thread's is used again, so short-lived threads add no memory.

use crate::bank::{Bank, BankSize};
use crate::recorder::{Recorder, lane};
use crate::sync::{Exchange, Parking, PushList};
use once_cell::race::OnceBox;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What the rest of the process can reach of one recorder.
pub(crate) struct Entry {
    pub bank: Arc<Exchange<Bank>>,
    pub size: Arc<BankSize>,
    parked: Parking<Recorder>,
}

static LIST: OnceBox<PushList<Entry>> = OnceBox::new();

/// Every entry, the newest first. The allocator calls it, so it must not allocate.
pub(crate) fn entries() -> impl Iterator<Item = &'static Entry> {
    LIST.get().into_iter().flat_map(PushList::iter)
}

pub(crate) fn lend_recorder() -> Box<Recorder> {
    let mut recorder = entries().find_map(|entry| entry.parked.take()).unwrap_or_else(|| {
        let (bank, writer) = Exchange::new(Bank::default());
        let entry = LIST.get_or_init(Box::default).push(Entry {
            bank,
            size: Arc::default(),
            parked: Parking::default(),
        });
        Box::new(Recorder::new(writer, entry.size.clone(), Some(entry)))
    });
    recorder.change_hands();
    recorder
}

pub(crate) fn return_recorder(recorder: Box<Recorder>) {
    if let Some(entry) = recorder.home {
        entry.parked.park(recorder);
    }
}

/// Whether any thread is in a recorded call.
pub(crate) fn has_open_call() -> bool {
    entries().any(|entry| lane::is_open(entry.size.lane.load(Relaxed)) || entry.size.depth.load(Relaxed) > 1)
}
