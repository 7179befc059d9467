//! What a program marks by hand.

use crate::Number;
#[cfg(feature = "enabled")]
use profiler_runtime::{Region, RegionKind};
use std::fmt::Display;
use std::marker::PhantomData;

/// An open scope, phase or context. Dropping it ends the region. It stays on its thread.
#[derive(Debug)]
#[must_use = "the region ends when the guard is dropped; keep it with `let _guard = …`"]
pub struct Guard {
    #[cfg(feature = "enabled")]
    _region: Region,
    on_this_thread: PhantomData<*const ()>,
}

/// So that borrows and lints are the same with profiling on and off.
impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {}
}

/// Measures a region of this thread until the guard is dropped. Layers in it keep their paths.
///
/// For a region that spans an `await`, use [`in_scope`](crate::in_scope).
#[inline]
#[track_caller]
pub fn scope(name: impl Display) -> Guard {
    Guard {
        #[cfg(feature = "enabled")]
        _region: Region::open(RegionKind::Scope, &name, std::panic::Location::caller()),
        on_this_thread: PhantomData,
    }
}

/// Puts this thread's calls in a phase, such as `prefill` or `decode`, until the guard is dropped.
/// The report then has every row for each phase as well as for the whole.
///
/// For a phase that spans an `await`, use [`in_phase`](crate::in_phase).
#[inline]
#[track_caller]
pub fn phase(name: impl Display) -> Guard {
    Guard {
        #[cfg(feature = "enabled")]
        _region: Region::open(RegionKind::Phase, &name, std::panic::Location::caller()),
        on_this_thread: PhantomData,
    }
}

/// Marks the end of one iteration on this thread, which handled `samples` items.
#[inline]
pub fn step(samples: impl Number) {
    #[cfg(feature = "enabled")]
    profiler_runtime::step(samples.to_f64() as u64);
}

/// Adds a number of the program's own to the innermost open row, or else to the report as a whole.
#[inline]
pub fn metric(name: impl Display, value: impl Number) {
    #[cfg(feature = "enabled")]
    profiler_runtime::metric(&name, value.to_f64());
}

/// A thread's path and phase, for work that it hands to other threads.
///
/// ```
/// let context = profiler::context();
/// std::thread::scope(|threads| {
///     threads.spawn(|| context.run(|| { /* layers here are children of the caller */ }));
/// });
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
#[non_exhaustive]
pub struct Context {
    #[cfg(feature = "enabled")]
    inner: profiler_runtime::Context,
}

/// Where this thread is among the open calls.
#[inline]
pub fn context() -> Context {
    Context {
        #[cfg(feature = "enabled")]
        inner: profiler_runtime::Context::current(),
    }
}

impl Context {
    /// Makes this thread's calls children of the context until the guard is dropped, or roots if it was
    /// taken outside every row. Their time is taken off any other layer that is open on this thread.
    #[inline]
    pub fn enter(self) -> Guard {
        Guard {
            #[cfg(feature = "enabled")]
            _region: self.inner.enter(),
            on_this_thread: PhantomData,
        }
    }

    /// Runs `work` in the context.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        let _guard = self.enter();
        work()
    }
}
