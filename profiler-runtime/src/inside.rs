//! Whether a thread is running the program or the profiler, and whether it is building a model.

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Program,
    /// Calls are not recorded, and allocations are not counted.
    Profiler,
    /// The profiler runs the program's work, whose allocations count and whose calls do not.
    Hosted,
}

thread_local! {
    /// It has no destructor, so the allocator and other destructors can always read it.
    static SIDE: Cell<Side> = const { Cell::new(Side::Program) };
}

impl Side {
    #[inline]
    pub fn now() -> Self {
        SIDE.try_with(Cell::get).unwrap_or(Self::Profiler)
    }

    #[inline]
    pub fn enter(self) {
        let _ = SIDE.try_with(|side| side.set(self));
    }

    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(Side);

        impl Drop for Restore {
            fn drop(&mut self) {
                self.0.enter();
            }
        }

        let _restore = Restore(Self::now());
        self.enter();
        work()
    }
}

/// Runs the profiler's own work, whose allocations and calls belong to no row.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    Side::Profiler.run(work)
}

/// Counts the allocations of `work` for the open calls, and records none of its calls.
pub(crate) fn hosted<R>(work: impl FnOnce() -> R) -> R {
    Side::Hosted.run(work)
}

/// Runs the user's code on the profiler's behalf. Its panic would not have happened without the
/// profiler, so it must not reach the program.
#[inline(always)]
pub(crate) fn shielded<R>(work: impl FnOnce() -> R) -> Option<R> {
    // The payload's own destructor could panic.
    catch_unwind(AssertUnwindSafe(work)).map_err(std::mem::forget).ok()
}

thread_local! {
    static CONSTRUCTORS: Cell<u32> = const { Cell::new(0) };
}

/// Lives while a function that builds a model runs.
pub struct Loading(PhantomData<*const ()>);

impl Loading {
    /// The function begins.
    #[inline]
    pub fn begin() -> Self {
        CONSTRUCTORS.set(CONSTRUCTORS.get().wrapping_add(1));
        Self(PhantomData)
    }

    pub(crate) fn is_under_way() -> bool {
        CONSTRUCTORS.get() > 0
    }
}

impl Drop for Loading {
    #[inline]
    fn drop(&mut self) {
        CONSTRUCTORS.set(CONSTRUCTORS.get().wrapping_sub(1));
    }
}
