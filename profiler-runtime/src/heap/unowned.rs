//! The bytes of threads that have no span open.

use super::counters::{self, HeapUse};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

#[repr(align(128))]
struct Published {
    allocated: AtomicU64,
    freed: AtomicU64,
    /// The highest level since some thread last looked.
    peak: AtomicI64,
    /// How far `allocated` has been charged to some span.
    charged: AtomicU64,
    shared: AtomicBool,
}

static PUBLISHED: Published = Published {
    allocated: AtomicU64::new(0),
    freed: AtomicU64::new(0),
    peak: AtomicI64::new(0),
    charged: AtomicU64::new(0),
    shared: AtomicBool::new(false),
};

#[derive(Clone, Copy)]
pub(super) enum Traffic {
    Allocated,
    Freed,
}

pub(super) fn publish(bytes: u64, traffic: Traffic) {
    match traffic {
        Traffic::Freed => drop(PUBLISHED.freed.fetch_add(bytes, Relaxed)),
        Traffic::Allocated => {
            let allocated = PUBLISHED.allocated.fetch_add(bytes, Relaxed).wrapping_add(bytes);
            let level = Unowned { allocated, freed: PUBLISHED.freed.load(Relaxed) }.level();
            if level > PUBLISHED.peak.load(Relaxed) {
                PUBLISHED.peak.fetch_max(level, Relaxed);
            }
        }
    }
}

/// Whether the same bytes were charged to spans on several threads since this was last asked.
pub(crate) fn was_shared() -> bool {
    PUBLISHED.shared.swap(false, Relaxed)
}

/// The published totals at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Unowned {
    allocated: u64,
    freed: u64,
}

impl Unowned {
    #[inline(always)]
    pub fn now() -> Self {
        Self { allocated: PUBLISHED.allocated.load(Relaxed), freed: PUBLISHED.freed.load(Relaxed) }
    }

    fn level(self) -> i64 {
        self.allocated.wrapping_sub(self.freed) as i64
    }

    /// Moves on to the present, and gives what happened meanwhile.
    pub fn catch_up(&mut self) -> HeapUse {
        let before = std::mem::replace(self, Self::now());
        let peak = PUBLISHED.peak.swap(self.level(), Relaxed).max(self.level());
        let allocated = self.allocated.wrapping_sub(before.allocated);
        let rise = peak.wrapping_sub(before.level()).max(0) as u64;
        HeapUse { allocated, net: self.level().wrapping_sub(before.level()), peak: rise.min(allocated) }
    }

    /// Charges what happened since the last look to this thread's open spans.
    pub fn charge(&mut self) -> HeapUse {
        let from = self.allocated;
        let used = self.catch_up();
        counters::charge(used);
        if used.allocated > 0 && PUBLISHED.charged.fetch_max(self.allocated, Relaxed) > from {
            PUBLISHED.shared.store(true, Relaxed);
        }
        used
    }
}
