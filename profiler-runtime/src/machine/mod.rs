//! What the process, the machine and its GPUs are doing.
//!
//! One background thread takes samples and adds each to every open [`Window`]. A window also reads
//! the kernel's counters itself at both ends, so its totals do not depend on that thread.

mod cgroup;
mod fragmentation;
mod gaps;
mod gpu_meter;
mod meter;
mod nvml;
mod os;
mod portable;
mod procfs;
mod reading;
mod sampler;
mod shared;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod usage_meter;
mod visible;
mod window;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use cgroup::memory_limit;
pub use os::{process_cpu_ns, spawn_without_signals, thread_cpu_ns};
pub(crate) use os::{thread_id, without_signals};
pub use portable::{Identity, identity};
pub use window::Window;

static SHARED: shared::Shared = shared::Shared::new();

/// How to sample, and how to ask the recorder for what only it knows.
#[derive(Debug, Clone)]
pub struct Options {
    /// The time between samples. Zero turns sampling off.
    pub interval: Duration,
    /// NVML's library: empty for the system's, or `off`.
    pub nvml_path: PathBuf,
    /// Runs the whole body of the sampling thread, so that its allocations can be hidden.
    pub wrap: fn(&mut dyn FnMut()),
    /// The time on the profile's axis. Only the sampling thread calls it.
    pub now_ns: fn() -> u64,
    /// The live heap, where it is counted.
    pub live_heap_bytes: fn() -> Option<u64>,
    /// Whether the global allocator is known to be the system's, wrapped or not.
    pub uses_system_allocator: fn() -> bool,
    /// The phase that the program is in. Only the sampling thread calls it.
    pub phase: fn() -> Option<Arc<str>>,
}

/// Starts the sampling thread, unless it is running or sampling is off. A later call changes only
/// the interval. All set-up happens on that thread, and a failure becomes a note.
pub fn start(options: Options) {
    SHARED.start(options);
}
