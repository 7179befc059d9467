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
mod format;
mod graph;
mod held;
mod phase;
#[cfg(feature = "enabled")]
mod redact;
mod report;
mod rows;
#[cfg(feature = "runs")]
pub mod runs;
#[cfg(feature = "enabled")]
mod save;
#[cfg(feature = "enabled")]
mod terminal;
#[cfg(feature = "enabled")]
mod units;
mod view;

pub use analysis::analyse;
pub use choice::UnknownName;
pub use error::Error;
pub use format::Format;
pub use graph::{CallEdge, Callee};
#[cfg(feature = "runs")]
#[doc(hidden)]
pub use phase::no_such_phase;
pub use report::Report;
#[cfg(feature = "runs")]
#[doc(hidden)]
pub use save::atomic::write_atomically;
#[cfg(feature = "enabled")]
#[doc(hidden)]
pub use save::{folder::RunFolder, prune::prune_history};
pub use view::{Group, Sort, View};

const PROFILING_OFF: &str =
    "Nothing was recorded: profiling is off. Build with the `layer-profiler/enabled` feature.";
