//! Cost formulas for hand-written layers, for use as `flops = profiler::flops::dense(..)`.
//!
//! A multiply-add is 2 FLOPs and biases are left out, as in PyTorch's `FlopCounterMode`. Only
//! matrix products and convolutions count as [`Cost::flops`]. Norms, softmax and activations give
//! an estimate in [`Cost::elementwise_flops`], where every arithmetic step or function of one
//! element, `exp` included, counts as 1.
//!
//! No formula wraps, panics or allocates: an overflow or impossible arguments give a count of
//! `None`. Costs combine with `+`, and repeat with `*`.

mod convolution;
mod cost;
mod elementwise;
mod matrix;
#[cfg(test)]
mod tests;

pub use convolution::{Conv, conv_transpose1d, conv_transpose2d, conv1d, conv2d};
pub use cost::Cost;
pub use elementwise::{batch_norm, elementwise, layer_norm, rms_norm, softmax};
pub use matrix::{attention, dense, embedding, gru, lstm, matmul};
