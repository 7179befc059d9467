//! Regions that do not nest, between two named points.

use std::fmt::{self, Display};

/// Starts a region that [`end_checkpoint`] ends, on any thread and at any depth.
///
/// The report lists it among the scopes, marked, with its time and with what happened to the whole
/// process's heap meanwhile. It is part of no other row and of no total.
///
/// ```
/// profiler::start_checkpoint("request");
/// std::thread::spawn(|| profiler::end_checkpoint("request")).join().unwrap()?;
/// # Ok::<(), profiler::UnknownCheckpoint>(())
/// ```
pub fn start_checkpoint(name: impl Display) {
    #[cfg(feature = "enabled")]
    profiler_runtime::start_checkpoint(&name);
}

/// Ends a region that [`start_checkpoint`] started. Of several with this name it ends the latest that
/// this thread started, or else the oldest.
///
/// # Errors
/// If none is open. With profiling off there is never an error.
pub fn end_checkpoint(name: impl Display) -> Result<(), UnknownCheckpoint> {
    #[cfg(feature = "enabled")]
    if !profiler_runtime::end_checkpoint(&name) {
        return Err(UnknownCheckpoint { name: name.to_string() });
    }
    Ok(())
}

/// The error of ending a checkpoint that is not open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownCheckpoint {
    /// The name that was given.
    pub name: String,
}

impl Display for UnknownCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "no checkpoint named {:?} is open: it was never started, or has been ended already",
            self.name
        )
    }
}

impl std::error::Error for UnknownCheckpoint {}
