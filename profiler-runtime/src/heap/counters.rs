//! One thread's running totals, which its spans read. They only rise and they wrap, so a block freed
//! on another thread than its own makes a difference negative and breaks nothing.

use super::LARGE_BYTES;
use super::slots::{self, Slot};
use crate::thread;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes include those of other threads that were charged to this one's spans.
#[repr(C)]
pub(super) struct Counters {
    allocated: Cell<u64>,
    freed: Cell<u64>,
    allocations: Cell<u64>,
    /// The highest level since the innermost open span began.
    peak: Cell<i64>,
    /// What `allocations` was when the current batch began.
    batch_start: Cell<u64>,
    slot: Cell<&'static Slot>,
}

thread_local! {
    static COUNTERS: Counters = const {
        Counters {
            allocated: Cell::new(0),
            freed: Cell::new(0),
            allocations: Cell::new(0),
            batch_start: Cell::new(0),
            peak: Cell::new(0),
            slot: Cell::new(&slots::UNCLAIMED),
        }
    };
}

impl Counters {
    #[inline(always)]
    fn level(&self) -> i64 {
        self.allocated.get().wrapping_sub(self.freed.get()) as i64
    }

    #[inline(always)]
    fn raise_peak(&self, level: i64) {
        self.peak.set(self.peak.get().max(level));
    }

    #[inline(always)]
    fn claimed_slot(&self) -> &'static Slot {
        if std::ptr::eq(self.slot.get(), &slots::UNCLAIMED) {
            self.slot.set(slots::claim(std::ptr::from_ref(self).addr()));
        }
        self.slot.get()
    }
}

#[inline(always)]
fn add(counter: &Cell<u64>, amount: u64) {
    counter.set(counter.get().wrapping_add(amount));
}

/// Counts a block that is no event. Otherwise it changes nothing, and says so.
#[inline(always)]
pub(super) fn try_count_allocation(size: usize) -> bool {
    thread::is_inside_profiler()
        || COUNTERS.with(|counters| {
            let (slot, size) = (counters.slot.get(), size as u64);
            let total = slot.allocated.load(Relaxed).wrapping_add(size);
            if size >= LARGE_BYTES || total >= slot.allocated_limit.load(Relaxed) {
                return false;
            }
            let allocated = counters.allocated.get().wrapping_add(size);
            let level = allocated.wrapping_sub(counters.freed.get()) as i64;
            if level > counters.peak.get() {
                if total.wrapping_sub(slot.freed.load(Relaxed)) as i64 > slot.ceiling.load(Relaxed) {
                    return false;
                }
                counters.peak.set(level);
            }
            counters.allocated.set(allocated);
            add(&counters.allocations, 1);
            slot.allocated.store(total, Relaxed);
            slots::add_alone(slot.class_of(size), 1);
            true
        })
}

/// As [`try_count_allocation`].
#[inline(always)]
pub(super) fn try_count_free(size: usize) -> bool {
    thread::is_inside_profiler()
        || COUNTERS.with(|counters| {
            let (slot, size) = (counters.slot.get(), size as u64);
            let total = slot.freed.load(Relaxed).wrapping_add(size);
            if size >= LARGE_BYTES || total >= slot.freed_limit.load(Relaxed) {
                return false;
            }
            add(&counters.freed, size);
            slot.freed.store(total, Relaxed);
            slots::add_alone(&slot.frees, 1);
            true
        })
}

/// Counts a block that is an event.
#[inline(always)]
pub(super) fn count_allocation(size: u64) -> &'static Slot {
    COUNTERS.with(|counters| {
        add(&counters.allocated, size);
        add(&counters.allocations, 1);
        counters.raise_peak(counters.level());
        let slot = counters.claimed_slot();
        slot.add([(&slot.allocated, size), (slot.class_of(size), 1)]);
        slot
    })
}

#[inline(always)]
pub(super) fn count_free(size: u64) -> &'static Slot {
    COUNTERS.with(|counters| {
        add(&counters.freed, size);
        let slot = counters.claimed_slot();
        slot.add([(&slot.freed, size), (&slot.frees, 1)]);
        slot
    })
}

pub(super) fn allocations() -> u64 {
    COUNTERS.with(|counters| counters.allocations.get())
}

/// The blocks in the current batch. A block that `is_single` is no part of it.
#[inline(always)]
pub(super) fn advance_batch(is_single: bool, is_full: bool) -> u64 {
    COUNTERS.with(|counters| {
        add(&counters.batch_start, is_single.into());
        let blocks = counters.allocations.get().wrapping_sub(counters.batch_start.get());
        add(&counters.batch_start, if is_full { blocks } else { 0 });
        blocks
    })
}

/// Counts other threads' bytes as this thread's own.
pub(super) fn charge(others: HeapUse) {
    COUNTERS.with(|counters| {
        counters.raise_peak(counters.level().saturating_add_unsigned(others.peak));
        add(&counters.allocated, others.allocated);
        add(&counters.allocations, others.allocations);
        add(&counters.freed, others.allocated.wrapping_sub(others.net as u64));
    });
}

/// The counters as a span found them, and in their order, so that they are copied two at a time.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct HeapMark {
    allocated: u64,
    freed: u64,
    allocations: u64,
    outer_peak: i64,
}

/// What happened to the heap during a span.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct HeapUse {
    pub allocated: u64,
    pub allocations: u64,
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
        COUNTERS.with(|counters| Self {
            allocated: counters.allocated.get().wrapping_sub(so_far.allocated),
            allocations: counters.allocations.get().wrapping_sub(so_far.allocations),
            freed: counters.freed.get().wrapping_sub(so_far.allocated.wrapping_sub(so_far.net as u64)),
            outer_peak: counters.peak.replace(counters.level()),
        })
    }

    /// Whether nothing has been allocated or freed since.
    #[inline(always)]
    pub fn is_untouched(&self) -> bool {
        COUNTERS
            .with(|counters| counters.allocated.get() == self.allocated && counters.freed.get() == self.freed)
    }

    /// What [`end`](Self::end) comes to in that case.
    #[inline(always)]
    pub fn end_untouched(&self) {
        COUNTERS.with(|counters| counters.peak.set(self.outer_peak));
    }

    #[inline(always)]
    pub fn end(self) -> HeapUse {
        COUNTERS.with(|counters| {
            let (peak, level) = (counters.peak.get(), self.allocated.wrapping_sub(self.freed) as i64);
            counters.raise_peak(self.outer_peak);
            HeapUse {
                allocated: counters.allocated.get().wrapping_sub(self.allocated),
                allocations: counters.allocations.get().wrapping_sub(self.allocations),
                net: counters.level().wrapping_sub(level),
                peak: peak.wrapping_sub(level).max(0) as u64,
            }
        })
    }
}
