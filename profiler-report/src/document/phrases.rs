//! Sentences that several documents share.

use profiler_model::profile::{NonFinite, TensorRole};

use crate::units;

pub(crate) fn first_non_finite(first: &NonFinite) -> String {
    let tensor = match first.tensor {
        TensorRole::Gradient => "a gradient",
        TensorRole::Parameter => "a parameter",
        _ => "the output",
    };
    let value = if first.is_nan { "NaN" } else { "infinity" };
    format!("The first {value} was in {tensor} of `{}`, in step {}.", first.path, units::exact(first.step))
}
