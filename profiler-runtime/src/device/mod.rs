//! Device time, which arrives after the call that it belongs to has ended.
//!
//! While a source is on, each open call is an [`Origin`]. The source keeps the innermost one with whatever it
//! has yet to hear of, and later hands both to [`add`]. So a place gets only its own work, and `build` sums the
//! tree. The sources are `windows`, which any [`Queue`](profiler_model::tensor::Queue) may offer, and `cupti`,
//! which records every launch. A drain takes what is `pending`.

pub(crate) mod capture;
pub(crate) mod cupti;
mod libraries;
mod nvtx;
mod origin;
mod pending;
pub(crate) mod windows;

pub(crate) use capture::{Captured, sparing_others};
pub(crate) use libraries::gpu_api_in_use;
pub(crate) use nvtx::Nvtx;
pub(crate) use origin::Origin;
pub(crate) use pending::{Kind, Work, add, add_allocation, forget_latest_work, lose, note_method};

use crate::fork::PerProcess;
use crate::stamp::Stamp;
use crate::tally::Ledger;
use profiler_model::config::Settings;
use profiler_model::profile::DeviceMethod;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FOLLOWS_ALL_CALLS: PerProcess<AtomicBool> = PerProcess::new(|_| AtomicBool::new(false));

/// For a source that records every launch on CUDA: each thread keeps [`Origin::current`] up to date from its next
/// call on, and waits for those devices no more.
pub(crate) fn follow_all_calls(is_on: bool) {
    if FOLLOWS_ALL_CALLS.get().swap(is_on, Relaxed) != is_on {
        Stamp::invalidate();
    }
}

pub(crate) fn follows_all_calls() -> bool {
    FOLLOWS_ALL_CALLS.existing().is_some_and(|follows| follows.load(Relaxed))
}

/// Waits for the answers that the sources are still owed. Each must then let go of the origins that it has
/// heard all of, since only that ends their calls.
pub(crate) fn resolve() {
    windows::resolve();
    cupti::resolve();
}

/// Adds the work of the places that have a row in `ledger`. That of the others waits for their calls to end.
pub(crate) fn drain(ledger: &mut Ledger, settings: &Settings) {
    if follows_all_calls() {
        note_method(DeviceMethod::Cupti);
    }
    cupti::drain(ledger, settings);
    pending::hand_to(ledger, settings);
}
