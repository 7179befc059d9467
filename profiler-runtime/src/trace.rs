//! The timeline of single calls: what a thread writes of it, and what a consumer keeps.

use crate::heap::HeapUse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many events a thread asks for at once, so that threads rarely meet at the counter.
const BATCH: usize = 256;

/// The events that threads have been allowed since the last drain.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Event {
    pub node: u32,
    /// In a bank the recorder's number for the signature, and in a ledger the tree's for its words.
    pub signature: Option<u32>,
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

/// One thread's part in the timeline.
#[derive(Debug, Default)]
pub(crate) struct Tracer {
    /// 0 while there is no trace.
    pub capacity: usize,
    allowance: usize,
    thread: Option<(u32, Arc<str>)>,
}

impl Event {
    #[inline(always)]
    pub fn new(node: u32, signature: Option<u32>, start: u64, duration_ns: u64, heap: HeapUse) -> Self {
        Self {
            node,
            signature,
            thread: 0,
            is_detached: false,
            start,
            duration_ns,
            allocated: heap.allocated,
            net: heap.net,
        }
    }
}

impl Tracer {
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.capacity != 0
    }

    pub fn forget_thread(&mut self) {
        self.thread = None;
    }

    #[inline(always)]
    pub fn write(&mut self, event: Event, events: &mut Events) {
        if self.allowance == 0 && !self.ask_for_more() {
            events.dropped += 1;
            return;
        }
        self.allowance -= 1;
        let (thread, name) = self.thread.get_or_insert_with(this_thread);
        if events.kept.last().is_none_or(|last| last.thread != *thread) {
            events.thread_names.insert(*thread, name.clone());
        }
        events.kept.push(Event { thread: *thread, ..event });
    }

    fn ask_for_more(&mut self) -> bool {
        if ALLOWED.load(Relaxed) < self.capacity {
            self.allowance = BATCH.min(self.capacity.saturating_sub(ALLOWED.fetch_add(BATCH, Relaxed)));
        }
        self.allowance > 0
    }
}

#[cold]
fn this_thread() -> (u32, Arc<str>) {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let number = THREADS.fetch_add(1, Relaxed) as u32;
    let name = crate::recorder::shielded(|| std::thread::current().name().map(Arc::from)).flatten();
    (number, name.unwrap_or_else(|| format!("thread {}", number.wrapping_add(1)).into()))
}

/// Lets the threads fill the banks that a drain has just given them.
pub(crate) fn renew_allowance() {
    ALLOWED.store(0, Relaxed);
}

impl Events {
    /// Adds events, of which those past `capacity` are only counted.
    pub fn append(&mut self, other: &Self, capacity: usize, translate: impl Fn(&Event) -> Event) {
        let (fitting, rest) =
            other.kept.split_at(other.kept.len().min(capacity.saturating_sub(self.kept.len())));
        self.kept.extend(fitting.iter().map(translate));
        self.dropped += other.dropped + rest.len() as u64;
        if !fitting.is_empty() {
            self.thread_names.extend(other.thread_names.clone());
        }
    }
}
