//! The global allocator that feeds the counters.

#![allow(unsafe_code)]

use super::{counters, events};
use crate::inside;
use once_cell::race::OnceBool;
use std::alloc::{GlobalAlloc, Layout, System};
use std::any::TypeId;

/// Counts what passes through to `A`.
#[derive(Debug, Default)]
pub struct Allocator<A>(pub A);

static WRAPS_SYSTEM: OnceBool = OnceBool::new();

// SAFETY: every method hands its arguments to `A` and returns what `A` returned. The counting
// neither allocates nor unwinds: it stays within this folder and the clock, in which there is no
// collection and no lock that it waits for, and the folder's lints refuse what could panic.
//
// A small block is counted first, so that the call of `A` is a jump. A block is always forgotten
// before it is freed, since another thread may be given its address at once.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract, which is `A`'s too.
        Self::counted(layout, |layout| unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        Self::counted(layout, |layout| unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as for `alloc`.
        let free = |block, layout| unsafe { self.0.dealloc(block, layout) };
        if counters::try_count_free(layout.size()) {
            free(block, layout)
        } else {
            free_as_event(block, layout, free)
        }
    }

    /// Counts as freeing the old block and allocating the new one, or the old one again on failure.
    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if !counters::try_count_free(layout.size()) {
            events::on_free(block.addr(), layout.size() as u64);
        }
        // SAFETY: as for `alloc`.
        let moved = unsafe { self.0.realloc(block, layout, new_size) };
        let (live, size) = if moved.is_null() { (block, layout.size()) } else { (moved, new_size) };
        if !counters::try_count_allocation(size) {
            events::on_allocation(live.addr(), size as u64);
        }
        moved
    }
}

impl<A> Allocator<A> {
    #[inline]
    fn counted(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
        if counters::try_count_allocation(layout.size()) {
            allocate(layout)
        } else {
            Self::allocate_as_event(layout, allocate)
        }
    }

    #[cold]
    #[inline(never)]
    fn allocate_as_event(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
        // The program's first allocation comes this way.
        WRAPS_SYSTEM.get_or_init(|| typeid::of::<A>() == TypeId::of::<System>());
        let block = allocate(layout);
        if !block.is_null() {
            events::on_allocation(block.addr(), layout.size() as u64);
        }
        block
    }
}

#[cold]
#[inline(never)]
fn free_as_event(block: *mut u8, layout: Layout, free: impl FnOnce(*mut u8, Layout)) {
    events::on_free(block.addr(), layout.size() as u64);
    free(block, layout);
}

/// Whether the counting allocator is the global one, found by allocating a byte once.
pub(crate) fn is_counted() -> bool {
    static IS_COUNTED: OnceBool = OnceBool::new();
    IS_COUNTED.get_or_init(|| {
        let before = counters::allocations();
        inside::hosted(|| drop(std::hint::black_box(Box::new(0u8))));
        counters::allocations() != before
    })
}

/// Whether the global allocator is the counting one around the system's.
pub(crate) fn wraps_system() -> bool {
    is_counted() && WRAPS_SYSTEM.get() == Some(true)
}
