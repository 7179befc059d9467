//! Gives each thread a recorder, and takes it back when the thread exits.

#![allow(unsafe_code)]

use super::{Recorder, registry};
use crate::heap;
use crate::inside::{Side, unrecorded};
use crate::stamp::Stamp;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

thread_local! {
    /// A box. It has no destructor, so other destructors can still record.
    static RECORDER: Cell<Option<NonNull<Recorder>>> = const { Cell::new(None) };
    static ON_EXIT: ReturnRecorder = const { ReturnRecorder };
}

struct ReturnRecorder;

impl Drop for ReturnRecorder {
    fn drop(&mut self) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.is_exiting = true;
            recorder.overhead.attend();
        }
    }
}

/// Sole access to this thread's recorder. One begins only on the program's [`Side`], and the thread is
/// not on that side again until it ends, so user code that the profiler calls cannot re-enter it.
pub(crate) struct Checkout(NonNull<Recorder>);

impl Checkout {
    /// For a call that is about to begin: `None` if it is not to be recorded.
    #[inline(always)]
    pub fn recording() -> Option<Self> {
        let stamp = Stamp::now();
        if stamp.is_paused() {
            return None;
        }
        let mut recorder = Self::begin()?;
        (recorder.stack.stamp == stamp || recorder.refresh()).then_some(recorder)
    }

    /// `None` inside the profiler.
    #[inline(always)]
    pub fn begin() -> Option<Self> {
        Self::existing().or_else(Self::first)
    }

    /// `None` inside the profiler, and on a thread that has not recorded.
    #[inline(always)]
    pub fn existing() -> Option<Self> {
        if Side::now() != Side::Program {
            return None;
        }
        let recorder = RECORDER.try_with(Cell::get).ok()??;
        Side::Profiler.enter();
        let mut checkout = Self(recorder);
        let Recorder { overhead, stack, .. } = &mut *checkout;
        overhead.enter(stack);
        Some(checkout)
    }

    #[cold]
    fn first() -> Option<Self> {
        if Side::now() != Side::Program {
            return None;
        }
        Side::Profiler.enter();
        heap::note_recording_thread();
        let mut checkout = Self(NonNull::from(Box::leak(registry::lend_recorder())));
        RECORDER.set(Some(checkout.0));
        if ON_EXIT.try_with(|_| ()).is_err() {
            checkout.is_exiting = true;
            checkout.overhead.attend();
        }
        Some(checkout)
    }

    /// Ends a sample of the overhead. On an exiting thread, hands the recorder back once no call is open.
    #[cold]
    fn end_with_care(mut recorder: NonNull<Recorder>) {
        // SAFETY: the checkout that is ending has sole access, and uses the pointer no more.
        let Recorder { overhead, stack, is_exiting, .. } = unsafe { recorder.as_mut() };
        overhead.leave(stack);
        if *is_exiting && stack.has_open_call() {
            overhead.attend();
        } else if *is_exiting {
            RECORDER.set(None);
            // SAFETY: the pointer came from a box, and the thread's cell held the only other copy.
            registry::return_recorder(unsafe { Box::from_raw(recorder.as_ptr()) });
        }
    }
}

impl Drop for Checkout {
    #[inline(always)]
    fn drop(&mut self) {
        if self.overhead.needs_attention() {
            Self::end_with_care(self.0);
        }
        Side::Program.enter();
    }
}

impl Deref for Checkout {
    type Target = Recorder;

    #[inline(always)]
    fn deref(&self) -> &Recorder {
        // SAFETY: the pointer is this thread's live box, and a thread has one checkout at a time.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Checkout {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Recorder {
        // SAFETY: as for `deref`.
        unsafe { self.0.as_mut() }
    }
}

/// Runs the profiler's own work, whose time, allocations and calls belong to no row or step.
pub fn aside<R>(work: impl FnOnce() -> R) -> R {
    match Checkout::existing() {
        Some(mut recorder) => recorder.discount(work),
        None => unrecorded(work),
    }
}
