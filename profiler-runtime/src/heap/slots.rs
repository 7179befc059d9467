//! Each thread's totals, where any thread can read them.
//!
//! A slot belongs to the address of a thread's local storage. No two live threads share one, and a
//! new thread is usually given that of an exited one, so slots are reused without a destructor, whose
//! registration would lock and allocate.

use profiler_model::histogram::logarithm;
use std::sync::atomic::{AtomicI64, AtomicU64, AtomicUsize, Ordering::Relaxed};

const MAX_SLOTS: usize = 4096;
/// One for each power of two.
const SIZE_CLASSES: usize = 64;

#[repr(C, align(128))]
pub(super) struct Slot {
    pub allocated: AtomicU64,
    pub freed: AtomicU64,
    pub frees: AtomicU64,
    /// The totals at which the next event is due.
    pub allocated_limit: AtomicU64,
    pub freed_limit: AtomicU64,
    /// The level above which the process may be at a new peak.
    pub ceiling: AtomicI64,
    /// The level as far as it is part of the process's settled one.
    pub settled: AtomicI64,
    thread: AtomicUsize,
    sizes: [AtomicU64; SIZE_CLASSES],
}

/// Its limits of 0 make a thread's first block an event.
pub(super) static UNCLAIMED: Slot = Slot::new();
/// The first is shared by the threads that find none free. Its limits stay at 0 too.
static SLOTS: [Slot; MAX_SLOTS] = [const { Slot::new() }; MAX_SLOTS];
static CLAIMED: AtomicUsize = AtomicUsize::new(1);

impl Slot {
    const fn new() -> Self {
        Self {
            allocated: AtomicU64::new(0),
            freed: AtomicU64::new(0),
            frees: AtomicU64::new(0),
            allocated_limit: AtomicU64::new(0),
            freed_limit: AtomicU64::new(0),
            ceiling: AtomicI64::new(0),
            settled: AtomicI64::new(0),
            thread: AtomicUsize::new(0),
            sizes: [const { AtomicU64::new(0) }; SIZE_CLASSES],
        }
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        std::ptr::eq(self, shared())
    }

    /// Frees are read last, so that a reader that is held up between the two sees too little.
    #[inline]
    pub fn level(&self) -> i64 {
        let allocated = self.allocated.load(std::sync::atomic::Ordering::Acquire);
        allocated.wrapping_sub(self.freed.load(Relaxed)) as i64
    }

    #[inline]
    #[expect(clippy::indexing_slicing, reason = "the remainder is in range")]
    pub fn class_of(&self, size: u64) -> &AtomicU64 {
        &self.sizes[logarithm::<0>(size) % SIZE_CLASSES]
    }

    /// Adds to some of this slot's counters.
    #[inline]
    pub fn add<const N: usize>(&self, changes: [(&AtomicU64, u64); N]) {
        if self.is_shared() {
            changes.into_iter().for_each(|(counter, amount)| _ = counter.fetch_add(amount, Relaxed));
        } else {
            changes.into_iter().for_each(|(counter, amount)| add_alone(counter, amount));
        }
    }
}

/// Adds to a counter that no other thread writes.
#[inline]
pub(super) fn add_alone(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(amount), Relaxed);
}

#[cold]
pub(super) fn claim(thread: usize) -> &'static Slot {
    let fresh = || {
        let next = |claimed: usize| (claimed < MAX_SLOTS).then_some(claimed + 1);
        let slot = SLOTS.get(CLAIMED.fetch_update(Relaxed, Relaxed, next).ok()?)?;
        slot.thread.store(thread, Relaxed);
        Some(slot)
    };
    all().iter().find(|slot| slot.thread.load(Relaxed) == thread).or_else(fresh).unwrap_or(shared())
}

#[inline]
fn shared() -> &'static Slot {
    &SLOTS[0]
}

pub(super) fn all() -> &'static [Slot] {
    SLOTS.get(..CLAIMED.load(Relaxed)).unwrap_or_default()
}

pub(super) fn position_of(slot: &Slot) -> usize {
    (std::ptr::from_ref(slot).addr() - SLOTS.as_ptr().addr()) / size_of::<Slot>()
}

/// The bytes that are live in the whole process.
pub(crate) fn live_bytes() -> u64 {
    all().iter().map(Slot::level).fold(0, i64::wrapping_add).max(0) as u64
}

/// What all threads have done since the process started. The sums wrap.
#[derive(Debug, Clone)]
pub(crate) struct Totals {
    pub allocated_bytes: u64,
    pub freed_bytes: u64,
    pub frees: u64,
    /// The allocations by the logarithm of their size.
    pub sizes: [u64; SIZE_CLASSES],
}

impl Default for Totals {
    fn default() -> Self {
        Self { allocated_bytes: 0, freed_bytes: 0, frees: 0, sizes: [0; SIZE_CLASSES] }
    }
}

impl Totals {
    pub fn now() -> Self {
        let read = |slot: &Slot| Self {
            allocated_bytes: slot.allocated.load(Relaxed),
            freed_bytes: slot.freed.load(Relaxed),
            frees: slot.frees.load(Relaxed),
            sizes: slot.sizes.each_ref().map(|count| count.load(Relaxed)),
        };
        all().iter().map(read).fold(Self::default(), |sum, slot| sum.plus(&slot))
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.join(other, u64::wrapping_add)
    }

    pub fn since(&self, earlier: &Self) -> Self {
        self.join(earlier, u64::wrapping_sub)
    }

    fn join(&self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        let mut sizes = self.sizes;
        for (count, &more) in sizes.iter_mut().zip(&other.sizes) {
            *count = join(*count, more);
        }
        Self {
            allocated_bytes: join(self.allocated_bytes, other.allocated_bytes),
            freed_bytes: join(self.freed_bytes, other.freed_bytes),
            frees: join(self.frees, other.frees),
            sizes,
        }
    }

    pub fn allocations(&self) -> u64 {
        self.sizes.iter().copied().fold(0, u64::wrapping_add)
    }

    pub fn net_bytes(&self) -> i64 {
        self.allocated_bytes.wrapping_sub(self.freed_bytes) as i64
    }

    pub fn net_blocks(&self) -> i64 {
        self.allocations().wrapping_sub(self.frees) as i64
    }
}
