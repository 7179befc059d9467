//! Queries, analysis, rendering and saving of layer-profiler profiles.
//!
//! Everything here is a function of a [`Profile`](profiler_model::profile::Profile), so a saved run
//! renders exactly as the live one did. Use it through the `layer-profiler` crate.

mod analysis;
mod choice;
#[cfg(feature = "enabled")]
mod document;
mod error;
#[cfg(feature = "enabled")]
mod export;
#[cfg(feature = "enabled")]
mod findings;
mod format;
#[cfg(feature = "enabled")]
mod json;
#[cfg(feature = "enabled")]
mod page;
mod phase;
#[cfg(feature = "enabled")]
mod redact;
mod report;
#[cfg_attr(not(feature = "enabled"), allow(dead_code, unused_imports))]
mod rows;
#[cfg(feature = "enabled")]
mod run_folder;
#[cfg(feature = "runs")]
pub mod runs;
#[cfg(feature = "enabled")]
mod save;
#[cfg(feature = "enabled")]
mod sections;
mod shared_profile;
#[cfg_attr(not(feature = "enabled"), allow(dead_code))]
mod slices;
#[cfg(feature = "enabled")]
mod terminal;
#[cfg_attr(not(feature = "enabled"), allow(dead_code))]
mod units;
mod view;

pub use analysis::analyse;
pub use choice::UnknownName;
pub use error::Error;
pub use format::Format;
#[cfg(feature = "runs")]
#[doc(hidden)]
pub use phase::no_such_phase;
pub use report::Report;
pub use rows::{CallEdge, Callee};
#[cfg(feature = "enabled")]
#[doc(hidden)]
pub use run_folder::RunFolder;
#[cfg(feature = "runs")]
#[doc(hidden)]
pub use save::atomic::write_atomically;
#[cfg(feature = "enabled")]
#[doc(hidden)]
pub use save::prune::prune_history;
pub use view::{Group, Sort, View};

const PROFILING_OFF: &str =
    "Nothing was recorded: profiling is off. Build with the `layer-profiler/enabled` feature.";
