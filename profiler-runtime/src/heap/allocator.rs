//! The global allocator that feeds the counters.

#![allow(unsafe_code)]

use super::counters;
use std::alloc::{GlobalAlloc, Layout};

/// Counts what passes through to `A`.
#[derive(Debug, Default)]
pub struct Allocator<A>(pub A);

// SAFETY: every method hands its arguments to `A` and returns what `A` returned. The counting
// neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract, which is `A`'s too.
        counted(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        counters::on_free(layout.size());
        // SAFETY: as for `alloc`.
        unsafe { self.0.dealloc(block, layout) }
    }

    /// Counts as freeing the old block and allocating the new one.
    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as for `alloc`.
        let moved = unsafe { self.0.realloc(block, layout, new_size) };
        if !moved.is_null() {
            counters::on_free(layout.size());
        }
        counted(moved, new_size)
    }
}

#[inline(always)]
fn counted(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        counters::on_allocation(size);
    }
    block
}
