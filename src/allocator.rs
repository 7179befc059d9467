//! The counting allocator.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

#[cfg(all(feature = "enabled", not(feature = "own-allocator")))]
#[global_allocator]
static GLOBAL: Allocator = Allocator::new(System);

/// Counts heap bytes on their way to another allocator. With profiling off it only passes them on.
///
/// The `enabled` feature installs one around the system's allocator. A program that has its own
/// turns on `own-allocator` and installs `Allocator::new(its_own)` as its `#[global_allocator]`.
#[derive(Debug, Default)]
pub struct Allocator<A = System>(Inner<A>);

#[cfg(feature = "enabled")]
type Inner<A> = profiler_runtime::Allocator<A>;
#[cfg(not(feature = "enabled"))]
type Inner<A> = A;

impl<A> Allocator<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        #[cfg(feature = "enabled")]
        let inner = profiler_runtime::Allocator(inner);
        Self(inner)
    }
}

/// Lets `layer-profiler run` count a program's own allocator, which stays in its static for the program to use.
#[cfg(feature = "enabled")]
#[derive(Debug)]
pub struct Borrowed<A: 'static>(pub &'static A);

macro_rules! forward_to_inner {
    ($wrapper:ident) => {
        // SAFETY: every method hands its arguments to the inner allocator and returns what that returned.
        unsafe impl<A: GlobalAlloc> GlobalAlloc for $wrapper<A> {
            #[inline]
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                // SAFETY: the caller keeps the contract, which is the inner allocator's too.
                unsafe { self.0.alloc(layout) }
            }

            #[inline]
            unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
                // SAFETY: as for `alloc`.
                unsafe { self.0.alloc_zeroed(layout) }
            }

            #[inline]
            unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
                // SAFETY: as for `alloc`.
                unsafe { self.0.dealloc(block, layout) }
            }

            #[inline]
            unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
                // SAFETY: as for `alloc`.
                unsafe { self.0.realloc(block, layout, new_size) }
            }
        }
    };
}

forward_to_inner!(Allocator);
#[cfg(feature = "enabled")]
forward_to_inner!(Borrowed);
