//! burn's entry in the table of adapters.

use super::tensors::SAW_AUTODIFF;
use burn_core::tensor::{Bool, Float, Int, Tensor};
use profiler_model::adapters::{Adapter, submit};
use profiler_model::autograd::Backward;
use std::sync::atomic::Ordering::Relaxed;

macro_rules! ranks {
    ($kind:ty: $($rank:literal)*) => {
        crate::tensor_types![$(Tensor<$rank, $kind>, &Tensor<$rank, $kind>, Option<Tensor<$rank, $kind>>,)*]
    };
}

submit! {
    Adapter {
        framework: Some(&crate::frameworks::BURN),
        types: &[ranks!(Float: 1 2 3 4 5 6), ranks!(Int: 1 2 3 4), ranks!(Bool: 1 2 3 4), super::layers::TYPES],
        backward: Backward::Interleaved { is_in_use: || SAW_AUTODIFF.load(Relaxed) },
    }
}
