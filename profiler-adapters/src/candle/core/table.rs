//! candle-core's entry in the table of adapters.

use super::candle_core::quantized::QMatMul;
use super::candle_core::{Result, Tensor, Var};
use super::taps::{attach, next_tensor_id};
use profiler_adapters::{layer_types, tensor_types};
use profiler_model::adapters::{Adapter, submit};
use profiler_model::autograd::{Backward, Taps};
use std::sync::Arc;

submit! {
    Adapter {
        framework: Some(&profiler_adapters::frameworks::CANDLE),
        types: &[
            tensor_types![Tensor, &Tensor, &&Tensor, &mut Tensor, Arc<Tensor>, Var, &Var],
            tensor_types![Option<Tensor>, Option<&Tensor>, Vec<Tensor>, &Vec<Tensor>, &[Tensor], &[&Tensor]],
            tensor_types![Result<Tensor>, Result<Vec<Tensor>>],
            layer_types![QMatMul],
        ],
        backward: Backward::Tapped(Taps {
            next_tensor_id,
            attach,
            untracked_advice: "candle's fused layer norm, RMS norm and `softmax_last_dim` have no backward pass; \
                `layer_norm_slow`, `rms_norm_slow` and `softmax` do.",
        }),
    }
}
