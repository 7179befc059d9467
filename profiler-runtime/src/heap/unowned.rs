//! The bytes of threads that have no span open, while others have.

use super::counters::{self, HeapUse};
use super::mode::Mode;
use super::{LARGE_BYTES, large, peak, watch};
use crate::place::Place;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize};

/// Of more blocks than this in one call, the earlier ones get no owner.
const MAX_ORPHANS: u64 = 4096;

#[repr(align(128))]
struct Published {
    /// Rises after `allocated` or `freed` has.
    changes: AtomicU64,
    allocated: AtomicU64,
    freed: AtomicU64,
    /// The blocks in batches. The others are among the orphans.
    batched_blocks: AtomicU64,
    orphans: AtomicU64,
    /// The highest level since some thread last looked.
    peak: AtomicI64,
    /// How far `allocated` has been charged to some span.
    charged: AtomicU64,
    shared: AtomicBool,
}

static PUBLISHED: Published = Published {
    changes: AtomicU64::new(0),
    allocated: AtomicU64::new(0),
    freed: AtomicU64::new(0),
    batched_blocks: AtomicU64::new(0),
    orphans: AtomicU64::new(0),
    peak: AtomicI64::new(0),
    charged: AtomicU64::new(0),
    shared: AtomicBool::new(false),
};

/// The address and the size of the latest blocks that wait for an owner.
static ORPHANS: [(AtomicUsize, AtomicU64); MAX_ORPHANS as usize] =
    [const { (AtomicUsize::new(0), AtomicU64::new(0)) }; MAX_ORPHANS as usize];

fn orphan(number: u64) -> &'static (AtomicUsize, AtomicU64) {
    &ORPHANS[(number % MAX_ORPHANS) as usize]
}

pub(super) fn publish_block(address: usize, bytes: u64) {
    let entry = orphan(PUBLISHED.orphans.fetch_add(1, Relaxed));
    entry.1.store(bytes, Relaxed);
    entry.0.store(address, Release);
    publish_allocated(bytes);
}

pub(super) fn publish_batch(bytes: u64, blocks: u64) {
    PUBLISHED.batched_blocks.fetch_add(blocks, Relaxed);
    publish_allocated(bytes);
}

fn publish_allocated(bytes: u64) {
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

/// Whether the same bytes were charged to spans on several threads since this was last asked.
pub(crate) fn was_shared() -> bool {
    PUBLISHED.shared.swap(false, Relaxed)
}

/// The published bytes at one moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unowned {
    changes: u64,
    allocated: u64,
    freed: u64,
}

/// The published blocks at one moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Adoption {
    batched_blocks: u64,
    orphans: u64,
}

impl Unowned {
    pub fn now() -> Self {
        let changes = PUBLISHED.changes.load(Acquire);
        Self { changes, allocated: PUBLISHED.allocated.load(Relaxed), freed: PUBLISHED.freed.load(Relaxed) }
    }

    #[inline(always)]
    pub fn is_stale(&self) -> bool {
        self.changes != PUBLISHED.changes.load(Relaxed)
    }

    fn level(self) -> i64 {
        self.allocated.wrapping_sub(self.freed) as i64
    }

    /// Charges what happened since the last look to this thread's open spans, of which `place` is the
    /// innermost.
    pub fn charge(&mut self, adoption: &mut Adoption, place: Option<&'static Place>) -> HeapUse {
        let before = std::mem::replace(self, Self::now());
        std::sync::atomic::fence(Acquire);
        let peak = PUBLISHED.peak.swap(self.level(), Relaxed).max(self.level());
        let allocated = self.allocated.wrapping_sub(before.allocated);
        let used = HeapUse {
            allocated,
            allocations: adoption.catch_up(place),
            net: self.level().wrapping_sub(before.level()),
            peak: (peak.wrapping_sub(before.level()).max(0) as u64).min(allocated),
        };
        counters::charge(used);
        if allocated > 0 && PUBLISHED.charged.fetch_max(self.allocated, Relaxed) > before.allocated {
            PUBLISHED.shared.store(true, Relaxed);
        }
        used
    }
}

impl Adoption {
    pub fn now() -> Self {
        Self {
            batched_blocks: PUBLISHED.batched_blocks.load(Relaxed),
            orphans: PUBLISHED.orphans.load(Relaxed),
        }
    }

    /// Gives `place` the blocks since the last look that no other thread has taken, and counts them all.
    fn catch_up(&mut self, place: Option<&'static Place>) -> u64 {
        let before = std::mem::replace(self, Self::now());
        peak::adopt(place);
        if let Some(place) = place {
            // The newest first, since an address may have been used again.
            (before.orphans..self.orphans)
                .rev()
                .take(MAX_ORPHANS as usize)
                .for_each(|number| adopt(number, place));
        }
        let batched = self.batched_blocks.wrapping_sub(before.batched_blocks);
        batched.wrapping_add(self.orphans.wrapping_sub(before.orphans))
    }
}

fn adopt(number: u64, place: &'static Place) {
    let (address, bytes) = orphan(number);
    // It is taken out, so that nobody finds it there in a later round of the ring.
    let address = address.swap(0, Acquire);
    let Some(bytes) = (address != 0).then(|| bytes.load(Relaxed)) else { return };
    if bytes >= LARGE_BYTES {
        large::adopt(address, place);
    }
    if Mode::now().has(Mode::WATCH) {
        watch::adopt(address, bytes, place);
    }
}
