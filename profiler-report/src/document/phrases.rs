//! Wording that several documents share.

use profiler_model::profile::{NonFinite, Source, TensorRole};

use crate::redact::paths::in_download;
use crate::units;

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
