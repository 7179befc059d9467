//! The capture of a CUDA graph, in which launches are noted and nothing runs.
//!
//! A thread that captures must not wait for the device. Neither may any other, unless it has opted out.

#![allow(unsafe_code)]

use super::libraries::{self, CUDA_DRIVER, HIP};
use crate::tally::EndedCall;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// `CU_STREAM_CAPTURE_MODE_RELAXED`, and HIP's equivalent.
const RELAXED: c_int = 2;

const DRIVERS: [(&str, &str); 2] =
    [(CUDA_DRIVER, "cuThreadExchangeStreamCaptureMode"), (HIP, "hipThreadExchangeStreamCaptureMode")];

/// The captures that CUPTI has told of, and how often they have all ended.
static UNDER_WAY: AtomicU32 = AtomicU32::new(0);
static ROUND: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Those that this thread has begun, and in which round. Another thread may end them.
    static BEGUN: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
}

/// A call during a capture, which each replay of the graph repeats.
pub(crate) struct Captured {
    /// `None` for an outermost one of the capture.
    pub parent: Option<Arc<Self>>,
    pub ended: OnceLock<EndedCall>,
}

fn begun_here() -> u32 {
    let (count, round) = BEGUN.get();
    if round == ROUND.load(Relaxed) { count } else { 0 }
}

pub(super) fn begin() {
    UNDER_WAY.fetch_add(1, Relaxed);
    BEGUN.set((begun_here() + 1, ROUND.load(Relaxed)));
}

pub(super) fn end() {
    BEGUN.set((begun_here().saturating_sub(1), ROUND.load(Relaxed)));
    if UNDER_WAY.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)) == Ok(1) {
        ROUND.fetch_add(1, Relaxed);
    }
}

pub(super) fn is_on_any_thread() -> bool {
    UNDER_WAY.load(Relaxed) > 0
}

pub(crate) fn is_on_this_thread() -> bool {
    begun_here() > 0
}

/// Runs `work`, which must not unwind, with this thread opted out of other threads' captures.
pub(crate) fn sparing_others<R>(work: impl FnOnce() -> R) -> R {
    let earlier = exchange_modes([RELAXED; 2]);
    let result = work();
    if earlier != [RELAXED; 2] {
        exchange_modes(earlier);
    }
    result
}

/// Sets the thread's mode with each driver that the program has loaded, and gives the earlier ones.
fn exchange_modes(mut modes: [c_int; 2]) -> [c_int; 2] {
    type Exchange = unsafe extern "system" fn(*mut c_int) -> c_int;
    static FOUND: [once_cell::race::OnceBox<Exchange>; 2] = [const { once_cell::race::OnceBox::new() }; 2];
    static CALLS: AtomicU64 = AtomicU64::new(1);
    // A search reads the disk, and a program loads its driver early if at all.
    let searches = CALLS.fetch_add(1, Relaxed).is_power_of_two();
    for ((found, (file, name)), mode) in FOUND.iter().zip(DRIVERS).zip(&mut modes) {
        if found.get().is_none()
            && searches
            && let Some(library) = libraries::loaded(file)
            // SAFETY: both drivers declare the function so, and the library is never closed.
            && let Ok(exchange) = unsafe { libraries::function(Box::leak(Box::new(library)), name) }
        {
            let _ = found.set(Box::new(exchange));
        }
        if let Some(exchange) = found.get() {
            // SAFETY: it only swaps the mode with the thread's.
            unsafe { exchange(mode) };
        }
    }
    modes
}
