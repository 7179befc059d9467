//! Wording that several documents share.

use profiler_model::profile::{NonFinite, Source, TensorRole};

use crate::redact::paths::in_download;
use crate::units;

/// Follows a list of the peak's holders.
pub(crate) const OTHER_HOLDERS: &str =
    "The other threads had no open call: they may be the layers' workers, or unrelated.";

/// Follows the total of allocated bytes.
pub(crate) fn other_threads(bytes: u64) -> String {
    format!(
        "The total and the rows include {} from threads with no open call: the layers' workers, or unrelated ones.",
        units::bytes(bytes as f64)
    )
}

/// Such as `src/model.rs:12`. A file that Cargo downloaded starts at its package.
pub(crate) fn place(source: &Source) -> String {
    format!("{}:{}", in_download(&source.file).as_ref().unwrap_or(&source.file), source.line)
}

pub(crate) fn first_non_finite(first: &NonFinite) -> String {
    let tensor = match first.tensor {
        TensorRole::Gradient => "a gradient",
        TensorRole::Parameter => "a parameter",
        _ => "the output",
    };
    let value = if first.is_nan { "NaN" } else { "infinity" };
    format!("The first {value} was in {tensor} of `{}`, in step {}.", first.path, units::exact(first.step))
}

pub(crate) const LAUNCH_TIMES: &str = "Work was queued on a device and not waited for. Times marked » cover only its \
    launch, and whichever call next reads a result holds the wait, so they do not say which layer is slow.";
