//! The recording side of layer-profiler. Use it through the `layer-profiler` crate.
//!
//! The attributes' code calls [`expansion`], which drives the thread's recorder (`record`). That adds to a
//! buffer (`tally`), `collect` drains the buffers into ledgers, and `build` makes a profile of a ledger.

#![allow(unexpected_cfgs, reason = "inventory's macro names systems that the compiler may not know")]

/// A record of the profile with these fields set. Records are non-exhaustive, so they have no literal.
macro_rules! record {
    ($type:ty { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut record = <$type>::default();
        $(record.$field = $value;)*
        record
    }};
}

// From the ground up: each module uses only those before it.
mod stamp;

mod clock;
mod fork;
mod inside;
mod sync;

mod calibration;
mod heap;
pub mod machine;
mod options;
mod site;
mod training;
mod weights;

pub mod exit;
mod tree;

mod tally;

mod device;

mod record;

mod native;

mod collect;
pub mod expansion;
mod regions;

mod build;
mod marks;
mod startup;

mod account;
mod control;

pub use account::{Account, flush, is_flushed, snapshot};
pub use build::{add_peaks, calibrate};
pub use clock::now_ns;
pub use control::{configure, reset_options, set_callback, set_clock, set_device_wait, set_paused};
pub use fork::PerProcess;
pub use heap::Allocator;
pub use inside::unrecorded;
pub use inventory::submit;
pub use marks::{
    end_checkpoint, gradients, metric, start_checkpoint, step, supply, supply_memory, text_of,
    wait_for_devices,
};
pub use native::take_sample;
pub use options::{settings, warn};
pub use record::aside;
pub use regions::{Context, Region, RegionKind};
pub use site::Injection;
pub use startup::Service;
