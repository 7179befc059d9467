//! The recording side of layer-profiler. Use it through the `layer-profiler` crate.
//!
//! The attributes' code calls [`expansion`], which drives the thread's `recorder`. That adds to a
//! `bank`, `collect` drains the banks into ledgers, and `build` makes a profile of a ledger.

/// A record of the profile with these fields set. Records are non-exhaustive, so they have no literal.
macro_rules! record {
    ($type:ty { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut record = <$type>::default();
        $(record.$field = $value;)*
        record
    }};
}

mod bank;
mod build;
mod calibration;
mod clock;
mod collect;
mod control;
mod devices;
pub mod exit;
pub mod expansion;
mod heap;
mod injection;
mod listing;
pub mod machine;
mod marks;
mod memory;
mod pauses;
mod place;
mod recorder;
mod registry;
mod site;
mod startup;
mod steps;
mod sync;
mod tally;
mod thread;
mod timing;
mod trace;
mod training;

pub use build::{add_peaks, calibrate};
pub use collect::{Account, flush, is_flushed, snapshot};
pub use control::{
    Callback, configure, now_ns, reset_options, set_callback, set_clock, set_device_wait, set_paused,
    settings, warn,
};
pub use heap::Allocator;
pub use injection::Injection;
pub use inventory::submit;
pub use marks::{Context, Region, gradients, metric, supply};
pub use memory::{end_checkpoint, start_checkpoint, supply_memory};
pub use startup::Service;
pub use steps::step;
pub use thread::{aside, unrecorded};
