//! One thread's running totals. They only rise and they wrap, so a block freed on another thread
//! than its own makes a difference negative and breaks nothing.

use super::unowned::{self, Traffic};
use crate::thread::{self, Checkout};
use std::cell::Cell;

/// A block this large is published at once, and smaller ones once they add up to it.
const BATCH_BYTES: u64 = 16 * 1024;

struct Counters {
    allocated: Counter,
    freed: Counter,
    /// The highest level since the innermost open span began.
    peak: Cell<i64>,
}

struct Counter {
    total: Cell<u64>,
    /// The total at which the current batch is full.
    batch_end: Cell<u64>,
}

thread_local! {
    static COUNTERS: Counters =
        const { Counters { allocated: Counter::new(), freed: Counter::new(), peak: Cell::new(0) } };
}

impl Counter {
    const fn new() -> Self {
        Self { total: Cell::new(0), batch_end: Cell::new(BATCH_BYTES) }
    }

    #[inline(always)]
    fn add(&self, bytes: u64, traffic: Traffic) {
        let total = self.total.get().wrapping_add(bytes);
        if total < self.batch_end.get() {
            self.total.set(total)
        } else {
            self.add_and_publish(bytes, traffic)
        }
    }

    fn add_outside_batch(&self, bytes: u64) {
        self.total.set(self.total.get().wrapping_add(bytes));
        self.batch_end.set(self.batch_end.get().wrapping_add(bytes));
    }

    #[cold]
    fn add_and_publish(&self, bytes: u64, traffic: Traffic) {
        // Others' bytes come first, so that the peak sees the two in the order in which they happened.
        let has_open_span = Checkout::existing().map(|mut recorder| recorder.absorb_unowned());
        if bytes >= BATCH_BYTES {
            self.add_outside_batch(bytes);
            if has_open_span != Some(true) {
                unowned::publish(bytes, traffic);
            }
            return;
        }
        let total = self.total.get().wrapping_add(bytes);
        self.total.set(total);
        let batch_start = self.batch_end.replace(total.wrapping_add(BATCH_BYTES)).wrapping_sub(BATCH_BYTES);
        // A recording thread's batch may hold bytes that its own spans were charged already.
        if has_open_span.is_none() {
            unowned::publish(total.wrapping_sub(batch_start), traffic);
        }
    }
}

impl Counters {
    #[inline(always)]
    fn level(&self) -> i64 {
        self.allocated.total.get().wrapping_sub(self.freed.total.get()) as i64
    }

    #[inline(always)]
    fn raise_peak(&self, level: i64) {
        self.peak.set(self.peak.get().max(level));
    }
}

#[inline(always)]
pub(super) fn on_allocation(size: usize) {
    if !thread::is_inside_profiler() {
        COUNTERS.with(|counters| {
            counters.allocated.add(size as u64, Traffic::Allocated);
            counters.raise_peak(counters.level());
        });
    }
}

#[inline(always)]
pub(super) fn on_free(size: usize) {
    if !thread::is_inside_profiler() {
        COUNTERS.with(|counters| counters.freed.add(size as u64, Traffic::Freed));
    }
}

/// Counts other threads' bytes as this thread's own.
pub(super) fn charge(others: HeapUse) {
    COUNTERS.with(|counters| {
        counters.raise_peak(counters.level().saturating_add_unsigned(others.peak));
        counters.allocated.add_outside_batch(others.allocated);
        counters.freed.add_outside_batch(others.allocated.wrapping_sub(others.net as u64));
    });
}

/// Whether the counting allocator is the global one, found by allocating a byte.
pub(crate) fn is_counted() -> bool {
    let probe = |counters: &Counters| {
        let each = [&counters.allocated, &counters.freed];
        let (saved, peak) =
            (each.map(|counter| (counter.total.get(), counter.batch_end.get())), counters.peak.get());
        each.iter().for_each(|counter| counter.batch_end.set(u64::MAX));
        drop(std::hint::black_box(Box::new(0u8)));
        let counted = counters.allocated.total.get() != saved[0].0;
        for (counter, (total, batch_end)) in each.into_iter().zip(saved) {
            counter.total.set(total);
            counter.batch_end.set(batch_end);
        }
        counters.peak.set(peak);
        counted
    };
    thread::as_if_outside(|| COUNTERS.with(probe))
}

/// The counters as a span found them.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct HeapMark {
    allocated: u64,
    level: i64,
    outer_peak: i64,
}

/// What happened to the heap during a span.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct HeapUse {
    pub allocated: u64,
    pub net: i64,
    pub peak: u64,
}

impl HeapMark {
    #[inline(always)]
    pub fn begin() -> Self {
        Self::resume(HeapUse::default())
    }

    /// Goes on with a span that has already used `so_far`, perhaps on another thread.
    #[inline(always)]
    pub fn resume(so_far: HeapUse) -> Self {
        COUNTERS.with(|counters| {
            let level = counters.level().wrapping_sub(so_far.net);
            let allocated = counters.allocated.total.get().wrapping_sub(so_far.allocated);
            Self { allocated, level, outer_peak: counters.peak.replace(counters.level()) }
        })
    }

    /// Whether nothing has been allocated or freed since.
    #[inline(always)]
    pub fn is_untouched(&self) -> bool {
        COUNTERS.with(|counters| {
            counters.allocated.total.get() == self.allocated && counters.level() == self.level
        })
    }

    /// What [`end`](Self::end) comes to in that case.
    #[inline(always)]
    pub fn end_untouched(&self) {
        COUNTERS.with(|counters| counters.peak.set(self.outer_peak));
    }

    #[inline(always)]
    pub fn end(self) -> HeapUse {
        COUNTERS.with(|counters| {
            let peak = counters.peak.get();
            counters.raise_peak(self.outer_peak);
            HeapUse {
                allocated: counters.allocated.total.get().wrapping_sub(self.allocated),
                net: counters.level().wrapping_sub(self.level),
                peak: peak.wrapping_sub(self.level).max(0) as u64,
            }
        })
    }
}
