//! Takes one sample. This runs in a signal handler, so it only reads and writes atomics.

#![deny(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use super::queue::{Open, Queue, Sample};
use super::symbols;
use crate::fork::PerProcess;
use crate::inside::Side;
use crate::machine;
use crate::record::registry;
use crate::stamp::Stamp;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static QUEUE: PerProcess<Queue> = PerProcess::new(|_| Queue::new());
static IS_ON: AtomicBool = AtomicBool::new(false);
/// In a shared library, the first reading of a thread-local may allocate.
static MAY_READ_LOCALS: AtomicBool = AtomicBool::new(false);

/// Makes all that a sample needs, or else has samples ignored.
pub(super) fn switch(is_on: bool) {
    if is_on && queue().is_none() {
        MAY_READ_LOCALS.store(symbols::is_in_executable((take_sample as *const ()).addr()), Relaxed);
        QUEUE.get();
    }
    IS_ON.store(is_on, Relaxed);
}

/// `None` unless this process has had sampling on.
pub(super) fn queue() -> Option<&'static Queue> {
    QUEUE.existing()
}

/// Notes that this thread has spent `cpu_ns` at `address`. Tests call it in place of the timer.
pub fn take_sample(address: usize, cpu_ns: u64) {
    let Some(queue) = queue().filter(|_| IS_ON.load(Relaxed) && !Stamp::now().is_paused()) else { return };
    let is_profilers = MAY_READ_LOCALS.load(Relaxed) && Side::now() == Side::Profiler;
    queue.push(Sample { address, cpu_ns, open: if is_profilers { Open::PROFILER } else { open_places() } });
}

/// This thread's own, or else those of the others.
fn open_places() -> Open {
    let own = machine::thread_id();
    let mut elsewhere = Open::NONE;
    for (thread, place) in registry::open_places() {
        if thread == own {
            return Open::NONE.and(place);
        }
        elsewhere = elsewhere.and(place);
    }
    elsewhere
}
