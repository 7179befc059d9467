//! One thread's part in the timeline of single calls.

use crate::inside::shielded;
use crate::tally::{Event, Events, claim_events};
use profiler_model::config::Settings;
use profiler_model::stats::Stats;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Timeline {
    /// 0 while there is no trace.
    capacity: usize,
    allowance: usize,
    thread: Option<(u32, Arc<str>)>,
}

#[inline(always)]
pub(super) fn event(start: u64, duration_ns: u64, stats: &Stats) -> Event {
    Event { start, duration_ns, allocated: stats.allocated_bytes, net: stats.net_bytes, ..Event::default() }
}

impl Timeline {
    pub fn follow(&mut self, settings: &Settings) {
        self.capacity = if settings.trace { settings.max_trace_events } else { 0 };
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.capacity != 0
    }

    pub fn forget_thread(&mut self) {
        self.thread = None;
    }

    #[inline(never)]
    pub fn write(&mut self, event: Event, events: &mut Events) {
        if self.allowance == 0 {
            self.allowance = claim_events(self.capacity);
        }
        let Some(allowance) = self.allowance.checked_sub(1) else { return events.dropped += 1 };
        self.allowance = allowance;
        let (thread, name) = self.thread.get_or_insert_with(this_thread);
        if events.kept.last().is_none_or(|last| last.thread != *thread) {
            events.thread_names.insert(*thread, name.clone());
        }
        events.kept.push(Event { thread: *thread, ..event });
    }
}

#[cold]
fn this_thread() -> (u32, Arc<str>) {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    let number = THREADS.fetch_add(1, Relaxed);
    let name = shielded(|| std::thread::current().name().map(Arc::from)).flatten();
    (number, name.unwrap_or_else(|| format!("thread {}", number.wrapping_add(1)).into()))
}
