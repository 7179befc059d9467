//! One thread's running totals, which its calls read. They only rise and they wrap, so a block freed
//! on another thread than its own makes a difference negative and breaks nothing.

use super::events::Caller;
use super::others::{self, Seen};
use super::slots::{self, Slot};
use super::{LARGE_BYTES, NO_OWNER, Owner};
use crate::inside::Side;
use profiler_model::stats::Stats;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes include those of other threads that were charged to this one's calls.
#[repr(C)]
struct Counters {
    allocated: Cell<u64>,
    freed: Cell<u64>,
    allocations: Cell<u64>,
    by_others: Cell<u64>,
    /// The highest level since the innermost open call began.
    peak: Cell<i64>,
    /// The innermost open call.
    owner: Cell<Owner>,
    slot: Cell<&'static Slot>,
    seen: Cell<Seen>,
    /// What `allocations` was when the current batch began.
    batch_start: Cell<u64>,
    is_recording: Cell<bool>,
}

thread_local! {
    /// It has no destructor, so `with` cannot fail.
    static COUNTERS: Counters = const {
        Counters {
            allocated: Cell::new(0),
            freed: Cell::new(0),
            allocations: Cell::new(0),
            by_others: Cell::new(0),
            peak: Cell::new(0),
            owner: Cell::new(NO_OWNER),
            slot: Cell::new(&slots::UNCLAIMED),
            seen: Cell::new(Seen::NOTHING),
            batch_start: Cell::new(0),
            is_recording: Cell::new(false),
        }
    };
}

/// `LocalKey::with` is not inlined around a large closure, whose results then pass through memory.
#[inline(always)]
#[allow(unsafe_code)]
fn with_counters<R>(work: impl FnOnce(&Counters) -> R) -> R {
    // SAFETY: without a destructor they last as long as this thread, and `work` cannot keep the reference.
    work(unsafe { &*COUNTERS.with(std::ptr::from_ref) })
}

impl Counters {
    #[inline]
    fn level(&self) -> i64 {
        self.allocated.get().wrapping_sub(self.freed.get()) as i64
    }

    #[inline]
    fn raise_peak(&self, level: i64) {
        self.peak.set(self.peak.get().max(level));
    }

    #[inline]
    fn claimed_slot(&self) -> &'static Slot {
        if std::ptr::eq(self.slot.get(), &slots::UNCLAIMED) {
            self.slot.set(slots::claim(std::ptr::from_ref(self).addr()));
        }
        self.slot.get()
    }

    #[inline]
    fn keep_up_with_others(&self) {
        if self.seen.get().changes != others::changes() {
            self.catch_up();
        }
    }

    /// Charges the open calls with what threads without any have allocated.
    #[cold]
    fn catch_up(&self) {
        let (now, highest) = Seen::now();
        let before = self.seen.replace(now);
        if self.owner.get() != NO_OWNER {
            let used = now.charge(before, highest, self.owner.get());
            self.raise_peak(self.level().saturating_add_unsigned(used.peak));
            add(&self.allocated, used.allocated);
            add(&self.allocations, used.allocations);
            add(&self.by_others, used.by_others);
            add(&self.freed, used.freed());
        }
    }
}

#[inline]
fn add(counter: &Cell<u64>, amount: u64) {
    counter.set(counter.get().wrapping_add(amount));
}

pub(crate) fn note_recording_thread() {
    with_counters(|counters| counters.is_recording.set(true));
}

/// Others' bytes come first, so that a call's peak sees the two in the order in which they happened.
#[inline]
pub(super) fn caller() -> Caller {
    with_counters(|counters| {
        let owner = counters.owner.get();
        if owner != NO_OWNER {
            counters.keep_up_with_others();
        }
        Caller { owner, is_recording: counters.is_recording.get() }
    })
}

/// Counts a block that is no event. Otherwise it changes nothing, and says so.
#[inline]
pub(super) fn try_count_allocation(size: usize) -> bool {
    Side::now() == Side::Profiler
        || with_counters(|counters| {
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
#[inline]
pub(super) fn try_count_free(size: usize) -> bool {
    Side::now() == Side::Profiler
        || with_counters(|counters| {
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
#[inline]
pub(super) fn count_allocation(size: u64) -> &'static Slot {
    with_counters(|counters| {
        add(&counters.allocated, size);
        add(&counters.allocations, 1);
        counters.raise_peak(counters.level());
        let slot = counters.claimed_slot();
        slot.add([(&slot.allocated, size), (slot.class_of(size), 1)]);
        slot
    })
}

#[inline]
pub(super) fn count_free(size: u64) -> &'static Slot {
    with_counters(|counters| {
        add(&counters.freed, size);
        let slot = counters.claimed_slot();
        slot.add([(&slot.freed, size), (&slot.frees, 1)]);
        slot
    })
}

pub(super) fn allocations() -> u64 {
    with_counters(|counters| counters.allocations.get())
}

/// The blocks in the current batch. A block that `is_single` is no part of it.
#[inline]
pub(super) fn advance_batch(is_single: bool, is_full: bool) -> u64 {
    with_counters(|counters| {
        add(&counters.batch_start, is_single.into());
        let blocks = counters.allocations.get().wrapping_sub(counters.batch_start.get());
        add(&counters.batch_start, if is_full { blocks } else { 0 });
        blocks
    })
}

/// The counters as a call found them.
// Not in their order, in which they would be read two at a time. That stalls if one has just been written.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct HeapMark {
    allocated: u64,
    allocations: u64,
    outer_peak: i64,
    freed: u64,
    by_others: u64,
    pub outer_owner: Owner,
}

/// What happened to the heap during a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct HeapUse {
    pub allocated: u64,
    pub allocations: u64,
    pub by_others: u64,
    pub net: i64,
    pub peak: u64,
}

impl HeapUse {
    #[inline]
    fn freed(self) -> u64 {
        self.allocated.wrapping_sub(self.net as u64)
    }

    #[inline]
    pub fn stats(self) -> Stats {
        Stats {
            allocated_bytes: self.allocated,
            allocations: self.allocations,
            other_thread_bytes: self.by_others,
            net_bytes: self.net,
            peak_bytes: self.peak,
            ..Stats::default()
        }
    }
}

impl HeapMark {
    #[inline(always)]
    pub fn begin(owner: Owner) -> Self {
        with_counters(Counters::keep_up_with_others);
        with_counters(|counters| Self {
            allocated: counters.allocated.get(),
            freed: counters.freed.get(),
            allocations: counters.allocations.get(),
            by_others: counters.by_others.get(),
            outer_peak: counters.peak.replace(counters.level()),
            outer_owner: counters.owner.replace(owner),
        })
    }

    /// Goes on with a call that has already used `so_far`, perhaps on another thread.
    pub fn resume(owner: Owner, so_far: HeapUse) -> Self {
        let mut mark = Self::begin(owner);
        mark.shift(so_far, u64::wrapping_sub);
        mark
    }

    /// Gives the innermost open call's blocks another owner.
    pub fn hand_to(owner: Owner) {
        with_counters(|counters| counters.owner.set(owner));
    }

    /// Ends the innermost open call.
    pub fn end(&self) -> HeapUse {
        self.end_if_used().unwrap_or_default()
    }

    /// The same. `None` if it has neither allocated nor freed.
    #[inline(always)]
    pub fn end_if_used(&self) -> Option<HeapUse> {
        with_counters(Counters::keep_up_with_others);
        with_counters(|counters| {
            let level = self.allocated.wrapping_sub(self.freed) as i64;
            let peak = counters.peak.get();
            counters.raise_peak(self.outer_peak);
            counters.owner.set(self.outer_owner);
            let is_used = counters.allocated.get() != self.allocated || counters.freed.get() != self.freed;
            is_used.then(|| HeapUse {
                allocated: counters.allocated.get().wrapping_sub(self.allocated),
                allocations: counters.allocations.get().wrapping_sub(self.allocations),
                by_others: counters.by_others.get().wrapping_sub(self.by_others),
                net: counters.level().wrapping_sub(level),
                peak: peak.wrapping_sub(level).max(0) as u64,
            })
        })
    }

    /// The same for work that is no part of the calls in `around`, the outermost first, which were open
    /// meanwhile. Their levels move with what it has kept.
    pub fn end_apart<'a>(&self, mut around: impl Iterator<Item = &'a mut Self>) -> HeapUse {
        let used = self.end();
        let Some(outermost) = around.next() else { return used };
        let highest = (self.allocated.wrapping_sub(self.freed) as i64).saturating_add_unsigned(used.peak);
        outermost.outer_peak = outermost.outer_peak.max(highest);
        outermost.shift(used, u64::wrapping_add);
        for mark in around {
            mark.shift(used, u64::wrapping_add);
            mark.outer_peak = mark.outer_peak.saturating_add(used.net);
        }
        with_counters(|counters| counters.peak.set(self.outer_peak.saturating_add(used.net)));
        used
    }

    /// Takes the place of `outer`, the call around it, which has ended out of turn.
    pub fn replace(&mut self, outer: &Self) {
        self.outer_peak = self.outer_peak.max(outer.outer_peak);
        self.outer_owner = outer.outer_owner;
    }

    #[inline]
    fn shift(&mut self, used: HeapUse, by: fn(u64, u64) -> u64) {
        self.allocated = by(self.allocated, used.allocated);
        self.freed = by(self.freed, used.freed());
        self.allocations = by(self.allocations, used.allocations);
        self.by_others = by(self.by_others, used.by_others);
    }
}
