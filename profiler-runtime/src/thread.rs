//! Gives each thread a recorder, and takes it back when the thread exits.

#![allow(unsafe_code)]

use crate::recorder::Recorder;
use crate::registry;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null_mut, without_provenance_mut};

/// The thread is inside the profiler: its calls are not recorded and its allocations not counted.
const INSIDE: *mut Recorder = without_provenance_mut(1);

thread_local! {
    /// Null, [`INSIDE`], or a box. It has no destructor, so other destructors can still record.
    static RECORDER: Cell<*mut Recorder> = const { Cell::new(null_mut()) };
    /// The profiler is running the program's code; see [`host`].
    static IS_HOSTING: Cell<bool> = const { Cell::new(false) };
    static ON_EXIT: ReturnRecorder = const { ReturnRecorder };
}

// Not `get` and `set`, which go through a function that is not always inlined.
#[inline(always)]
fn current() -> *mut Recorder {
    RECORDER.try_with(Cell::get).unwrap_or(INSIDE)
}

#[inline(always)]
fn set_current(recorder: *mut Recorder) {
    let _ = RECORDER.try_with(|cell| cell.set(recorder));
}

struct ReturnRecorder;

impl Drop for ReturnRecorder {
    fn drop(&mut self) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.is_exiting = true;
        }
    }
}

/// Sole access to this thread's recorder. While it lasts, the thread is inside the profiler, so
/// user code that the profiler calls cannot re-enter it.
pub(crate) struct Checkout(NonNull<Recorder>);

impl Checkout {
    /// `None` inside the profiler.
    #[inline(always)]
    pub fn begin() -> Option<Self> {
        Self::existing().or_else(Self::first)
    }

    /// `None` inside the profiler, and on a thread that has not recorded.
    #[inline(always)]
    pub fn existing() -> Option<Self> {
        let mut checkout = Self(take()?);
        checkout.settle();
        Some(checkout)
    }

    #[cold]
    fn first() -> Option<Self> {
        if is_inside_profiler() || is_hosting() {
            return None;
        }
        set_current(INSIDE);
        let mut checkout = Self(NonNull::from(Box::leak(registry::lend_recorder())));
        checkout.is_exiting = ON_EXIT.try_with(|_| ()).is_err();
        Some(checkout)
    }
}

impl Drop for Checkout {
    #[inline(always)]
    fn drop(&mut self) {
        self.publish_depth();
        set_current(if self.is_exiting { keep_if_in_use(self.0) } else { self.0.as_ptr() });
    }
}

#[inline(always)]
fn take() -> Option<NonNull<Recorder>> {
    let recorder = NonNull::new(current()).filter(|recorder| recorder.as_ptr() > INSIDE)?;
    set_current(INSIDE);
    Some(recorder)
}

/// Sole access to the recorder with its lane as it is, so nothing but the lane may be used.
pub(crate) struct InLane(ManuallyDrop<Checkout>);

impl InLane {
    #[inline(always)]
    pub fn take() -> Option<Self> {
        Some(Self(ManuallyDrop::new(Checkout(take()?))))
    }
}

impl Drop for InLane {
    #[inline(always)]
    fn drop(&mut self) {
        set_current(self.0.0.as_ptr());
    }
}

impl Deref for InLane {
    type Target = Recorder;

    #[inline(always)]
    fn deref(&self) -> &Recorder {
        &self.0
    }
}

impl DerefMut for InLane {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Recorder {
        &mut self.0
    }
}

/// On an exiting thread, hands the recorder back once no call is open.
#[cold]
fn keep_if_in_use(recorder: NonNull<Recorder>) -> *mut Recorder {
    // SAFETY: the pointer came from a box, and the checkout that is ending held the only copy.
    let recorder = unsafe { Box::from_raw(recorder.as_ptr()) };
    if recorder.has_open_call() {
        return Box::into_raw(recorder);
    }
    registry::return_recorder(recorder);
    null_mut()
}

impl Deref for Checkout {
    type Target = Recorder;

    #[inline(always)]
    fn deref(&self) -> &Recorder {
        // SAFETY: the pointer is a live box that was taken out of the thread's cell for this checkout.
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

#[inline(always)]
pub(crate) fn is_inside_profiler() -> bool {
    current() == INSIDE
}

/// Runs the profiler's own work, whose allocations and calls belong to no row.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let _restore = Restore(RECORDER.replace(INSIDE));
    work()
}

/// The same, and its time belongs to no open call or step either.
pub fn aside<R>(work: impl FnOnce() -> R) -> R {
    match Checkout::existing() {
        Some(mut recorder) => recorder.discount(|_| work()),
        None => unrecorded(work),
    }
}

/// Counts the allocations of `work` for the open calls, wherever the thread is, and records none of its
/// calls. It must not unwind.
pub(crate) fn host<R>(work: impl FnOnce() -> R) -> R {
    let (_restore, was_hosting) = (Restore(RECORDER.replace(null_mut())), IS_HOSTING.replace(true));
    let result = work();
    IS_HOSTING.set(was_hosting);
    result
}

pub(crate) fn is_hosting() -> bool {
    IS_HOSTING.get()
}

/// Runs `work` with `recorder` in place of the thread's own.
pub(crate) fn with_recorder<R>(recorder: &mut Recorder, work: impl FnOnce() -> R) -> R {
    // Only an exiting recorder is ever taken for a box, and only the thread's own is marked so.
    recorder.is_exiting = false;
    let _restore = Restore(RECORDER.replace(recorder));
    work()
}

struct Restore(*mut Recorder);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        set_current(self.0);
    }
}
