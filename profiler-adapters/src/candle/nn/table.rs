//! candle-nn's entry in the table of adapters.

use super::candle_core::Result;
use super::candle_nn::ops::Identity;
use super::candle_nn::rnn::{GRUState, LSTMState};
use super::candle_nn::{Activation, BatchNorm, Dropout, Embedding, GroupNorm, LayerNorm, Linear, PReLU};
use super::candle_nn::{Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, GRU, LSTM, RmsNorm};
use profiler_adapters::{layer_types, tensor_types};
use profiler_model::adapters::{Adapter, submit};
use profiler_model::autograd::Backward;

submit! {
    Adapter {
        framework: Some(&profiler_adapters::frameworks::CANDLE),
        types: &[
            // What a generic `RNN` takes and gives.
            tensor_types![&LSTMState, Result<LSTMState>, Result<Vec<LSTMState>>],
            tensor_types![&GRUState, Result<GRUState>, Result<Vec<GRUState>>],
            layer_types![Linear, Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, Embedding, LSTM, GRU],
            layer_types![LayerNorm, RmsNorm, BatchNorm, GroupNorm, PReLU, Activation, Dropout, Identity],
        ],
        backward: Backward::ByHand,
    }
}
