//! The timeline of single calls.

use crate::tree::PlaceId;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many events a thread asks for at once, so that threads rarely meet at the counter.
const BATCH: usize = 256;

/// The events that threads have been allowed since the last drain.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Event {
    pub place: PlaceId,
    /// 0 for a call that shows no tensors.
    pub signature_hash: u64,
    pub thread: u32,
    pub is_detached: bool,
    pub start: u64,
    pub duration_ns: u64,
    pub allocated: u64,
    pub net: i64,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Events {
    pub kept: Vec<Event>,
    pub dropped: u64,
    pub thread_names: BTreeMap<u32, Arc<str>>,
}

/// How many more events the calling thread may write.
pub(crate) fn claim_events(capacity: usize) -> usize {
    if ALLOWED.load(Relaxed) >= capacity {
        return 0;
    }
    BATCH.min(capacity.saturating_sub(ALLOWED.fetch_add(BATCH, Relaxed)))
}

pub(super) fn renew_allowance() {
    ALLOWED.store(0, Relaxed);
}

impl Events {
    /// Adds events, of which those past `capacity` are only counted.
    pub(super) fn append(&mut self, other: &Self, capacity: usize) {
        let room = capacity.saturating_sub(self.kept.len());
        let (fitting, rest) = other.kept.split_at(other.kept.len().min(room));
        self.kept.extend_from_slice(fitting);
        self.dropped += other.dropped + rest.len() as u64;
        if !fitting.is_empty() {
            self.thread_names.extend(other.thread_names.clone());
        }
    }
}
