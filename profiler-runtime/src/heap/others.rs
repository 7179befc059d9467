//! The bytes of threads that have no call open, which those that have one are charged with.

use super::counters::HeapUse;
use super::{LARGE_BYTES, Owner, large, peak};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};

/// Of more large blocks than this in one call, the earlier ones get no owner.
const MAX_WAITING: u64 = 4096;

#[repr(align(128))]
struct Published {
    /// Rises after `allocated` or `freed` has.
    changes: AtomicU64,
    allocated: AtomicU64,
    freed: AtomicU64,
    blocks: AtomicU64,
    large_blocks: AtomicU64,
    /// The highest level since some thread last looked.
    peak: AtomicI64,
    /// How far `allocated` has been charged to some call.
    charged: AtomicU64,
    shared: AtomicBool,
}

static PUBLISHED: Published = Published {
    changes: AtomicU64::new(0),
    allocated: AtomicU64::new(0),
    freed: AtomicU64::new(0),
    blocks: AtomicU64::new(0),
    large_blocks: AtomicU64::new(0),
    peak: AtomicI64::new(0),
    charged: AtomicU64::new(0),
    shared: AtomicBool::new(false),
};

/// The addresses of the latest large blocks, which wait for an owner.
static WAITING: [AtomicUsize; MAX_WAITING as usize] = [const { AtomicUsize::new(0) }; MAX_WAITING as usize];

fn waiting(number: u64) -> Option<&'static AtomicUsize> {
    WAITING.get((number % MAX_WAITING) as usize)
}

pub(super) fn publish_block(address: usize, bytes: u64) {
    if bytes >= LARGE_BYTES
        && let Some(entry) = waiting(PUBLISHED.large_blocks.fetch_add(1, Relaxed))
    {
        entry.store(address, Release);
    }
    publish_batch(bytes, 1);
}

pub(super) fn publish_batch(bytes: u64, blocks: u64) {
    PUBLISHED.blocks.fetch_add(blocks, Relaxed);
    let allocated = PUBLISHED.allocated.fetch_add(bytes, Release).wrapping_add(bytes);
    let level = allocated.wrapping_sub(PUBLISHED.freed.load(Relaxed)) as i64;
    if level > PUBLISHED.peak.load(Relaxed) {
        PUBLISHED.peak.fetch_max(level, Relaxed);
    }
    PUBLISHED.changes.fetch_add(1, Release);
}

pub(super) fn publish_freed(bytes: u64) {
    PUBLISHED.freed.fetch_add(bytes, Relaxed);
    PUBLISHED.changes.fetch_add(1, Release);
}

/// How often anything has been published.
#[inline]
pub(super) fn changes() -> u64 {
    PUBLISHED.changes.load(Relaxed)
}

/// Whether the same bytes were charged to calls on several threads since this was last asked.
pub(crate) fn was_shared() -> bool {
    PUBLISHED.shared.swap(false, Relaxed)
}

/// What had been published at one moment.
#[derive(Debug, Clone, Copy)]
pub(super) struct Seen {
    pub changes: u64,
    allocated: u64,
    freed: u64,
    blocks: u64,
    large_blocks: u64,
}

impl Seen {
    pub const NOTHING: Self = Self { changes: 0, allocated: 0, freed: 0, blocks: 0, large_blocks: 0 };

    /// With the highest level since some thread last looked.
    pub fn now() -> (Self, i64) {
        let now = Self {
            changes: PUBLISHED.changes.load(Acquire),
            allocated: PUBLISHED.allocated.load(Acquire),
            freed: PUBLISHED.freed.load(Relaxed),
            blocks: PUBLISHED.blocks.load(Relaxed),
            large_blocks: PUBLISHED.large_blocks.load(Relaxed),
        };
        (now, PUBLISHED.peak.swap(now.level(), Relaxed).max(now.level()))
    }

    fn level(self) -> i64 {
        self.allocated.wrapping_sub(self.freed) as i64
    }

    /// What happened since `before`. Its large blocks go to `owner`, unless another thread was first.
    pub fn charge(self, before: Self, highest: i64, owner: Owner) -> HeapUse {
        peak::adopt(before.changes, owner);
        // The newest first, since an address may have been used again.
        let numbers = (before.large_blocks..self.large_blocks).rev().take(MAX_WAITING as usize);
        for entry in numbers.filter_map(waiting) {
            // It is taken out, so that nobody finds it there in a later round of the ring.
            large::adopt(entry.swap(0, Acquire), owner);
        }
        let allocated = self.allocated.wrapping_sub(before.allocated);
        if allocated > 0 && PUBLISHED.charged.fetch_max(self.allocated, Relaxed) > before.allocated {
            PUBLISHED.shared.store(true, Relaxed);
        }
        HeapUse {
            allocated,
            allocations: self.blocks.wrapping_sub(before.blocks),
            by_others: allocated,
            net: self.level().wrapping_sub(before.level()),
            peak: (highest.wrapping_sub(before.level()).max(0) as u64).min(allocated),
        }
    }
}
