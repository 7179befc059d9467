//! Takes a report of what has been recorded.

use crate::Report;

/// Takes a report with [`flush`], prints it to standard error and saves it in a new folder.
///
/// A folder that cannot be written gives one warning. With profiling off, nothing is printed or saved.
#[allow(clippy::must_use_candidate, reason = "printing is the point")]
pub fn report() -> Report {
    #[cfg(feature = "enabled")]
    return crate::live::report();
    #[cfg(not(feature = "enabled"))]
    Report::off()
}

/// Every call that has finished since the last flush, on any thread. Calls that are still open go to
/// a later report.
#[allow(clippy::must_use_candidate, reason = "discarding is a use")]
pub fn flush() -> Report {
    #[cfg(feature = "enabled")]
    return crate::live::finish(profiler_runtime::flush);
    #[cfg(not(feature = "enabled"))]
    Report::off()
}

/// What [`flush`] would give, without taking it away.
#[must_use]
pub fn snapshot() -> Report {
    #[cfg(feature = "enabled")]
    return crate::live::finish(profiler_runtime::snapshot);
    #[cfg(not(feature = "enabled"))]
    Report::off()
}

/// Calls [`report`] when it is dropped, unless nothing was recorded since the last report or flush.
#[derive(Debug)]
#[must_use = "it reports when it is dropped; keep it with `let _report = …`"]
#[non_exhaustive]
pub struct ReportGuard;

/// A guard for the top of `main`, which reports when that returns or panics.
///
/// While it lives, `std::process::exit` reports too, and so do SIGINT, SIGTERM and SIGHUP on Linux and
/// macOS before they end the program. A signal that the program handles or ignores is left to it. For
/// SIGKILL and crashes there is the `save_interval` setting.
pub fn report_on_exit() -> ReportGuard {
    #[cfg(feature = "enabled")]
    crate::live::ending::open_guard();
    ReportGuard
}

impl Drop for ReportGuard {
    fn drop(&mut self) {
        #[cfg(feature = "enabled")]
        crate::live::ending::close_guard();
    }
}
