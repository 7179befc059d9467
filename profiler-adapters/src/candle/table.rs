//! candle's entry in the table of adapters.

use super::taps::{attach, next_tensor_id};
use candle_core::quantized::QMatMul;
use candle_core::{Result, Tensor, Var};
use candle_nn::ops::Identity;
use candle_nn::rnn::{GRUState, LSTMState};
use candle_nn::{Activation, BatchNorm, Dropout, Embedding, GroupNorm, LayerNorm, Linear, PReLU, RmsNorm};
use candle_nn::{Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, GRU, LSTM};
use profiler_model::adapters::{Adapter, submit};
use profiler_model::autograd::{Backward, Taps};
use std::sync::Arc;

submit! {
    Adapter {
        framework: Some(&crate::frameworks::CANDLE),
        types: &[
            tensor_types![Tensor, &Tensor, &&Tensor, &mut Tensor, Arc<Tensor>, Var, &Var],
            tensor_types![Option<Tensor>, Option<&Tensor>, Vec<Tensor>, &Vec<Tensor>, &[Tensor], &[&Tensor]],
            tensor_types![Result<Tensor>, Result<Vec<Tensor>>],
            // What a generic `RNN` takes and gives.
            tensor_types![&LSTMState, Result<LSTMState>, Result<Vec<LSTMState>>],
            tensor_types![&GRUState, Result<GRUState>, Result<Vec<GRUState>>],
            layer_types![Linear, QMatMul, Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, Embedding, LSTM, GRU],
            layer_types![LayerNorm, RmsNorm, BatchNorm, GroupNorm, PReLU, Activation, Dropout, Identity],
        ],
        backward: Backward::Tapped(Taps {
            next_tensor_id,
            attach,
            untracked_advice: "candle's fused layer norm, RMS norm and `softmax_last_dim` have no backward pass; \
                `layer_norm_slow`, `rms_norm_slow` and `softmax` do.",
        }),
    }
}
