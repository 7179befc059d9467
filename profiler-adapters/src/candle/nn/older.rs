//! Stand-ins for the accessors that came in candle-nn 0.10. Where a type has the method itself, that wins.

#![allow(dead_code, reason = "a version that has the accessors needs no stand-ins")]

use super::candle_core::Tensor;
use super::candle_nn::{LayerNorm, RmsNorm};

pub(super) trait LayerNormAccessors {
    fn remove_mean(&self) -> bool;
}

impl LayerNormAccessors for LayerNorm {
    #[cfg(layer_profiler_patched)]
    fn remove_mean(&self) -> bool {
        self.remove_mean
    }

    /// `LayerNorm::rms_norm` has no bias. A mistake changes only the element-wise estimate.
    #[cfg(not(layer_profiler_patched))]
    fn remove_mean(&self) -> bool {
        self.bias().is_some()
    }
}

pub(super) trait RmsNormAccessors {
    fn weight(&self) -> Tensor;
}

impl RmsNormAccessors for RmsNorm {
    /// A clone shares its storage and its id, and allocates nothing.
    fn weight(&self) -> Tensor {
        self.clone().into_inner().weight().clone()
    }
}
