//! Counts heap bytes, at a few instructions an allocation. Nothing here locks or allocates.
//!
//! Each thread counts for its own spans (`counters`) and for the process (`slots`). A large block, or
//! a batch of small ones, is an event (`events`), at which the rest happens: the process's `level`
//! and `peak` are followed, `large` blocks get an owner, and a thread with no open span publishes its
//! bytes (`unowned`) for those that have one. During a `watch` every block is an event.

mod allocator;
mod counters;
mod events;
mod large;
mod level;
pub(crate) mod lifetimes;
mod mode;
pub(crate) mod peak;
mod slots;
mod unowned;
pub(crate) mod watch;

pub use allocator::Allocator;
pub(crate) use allocator::{is_counted, wraps_system};
pub(crate) use counters::{HeapMark, HeapUse};
pub(crate) use mode::{configure, is_on};
pub(crate) use slots::{Totals, live_bytes};
pub(crate) use unowned::{Adoption, Unowned, was_shared};

use crate::place::Place;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A block is large from this size on, and smaller ones make a batch once they add up to it.
pub(crate) const LARGE_BYTES: u64 = 16 * 1024;

/// Spreads addresses, whose low bits are all alike, over the high bits. No two give the same word.
#[inline(always)]
fn spread(address: usize) -> u64 {
    (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The place in the call tree that some bytes belong to, if any.
struct Owner(AtomicPtr<Place>);

impl Owner {
    const fn none() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    #[allow(unsafe_code)]
    fn get(&self) -> Option<&'static Place> {
        // SAFETY: only null and pointers from `&'static Place` are ever stored, with release order.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline(always)]
    fn set(&self, place: Option<&'static Place>) {
        self.0.store(place.map_or(std::ptr::null_mut(), Self::pointer), Ordering::Release);
    }

    /// Sets it unless it is set, and says whether it is now `place`.
    fn claim(&self, place: &'static Place) -> bool {
        let (none, place) = (std::ptr::null_mut(), Self::pointer(place));
        let known = self.0.load(Ordering::Relaxed);
        if !known.is_null() {
            return known == place;
        }
        self.0
            .compare_exchange(none, place, Ordering::Release, Ordering::Relaxed)
            .err()
            .is_none_or(|won| won == place)
    }

    fn pointer(place: &'static Place) -> *mut Place {
        std::ptr::from_ref(place).cast_mut()
    }
}
