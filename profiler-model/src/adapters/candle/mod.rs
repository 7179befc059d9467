//! candle's tensors and candle-nn's layers.

mod join;
mod layers;
mod taps;
mod tensors;
#[cfg(test)]
mod tests;
mod values;

pub(super) use layers::visit_layer_types;
pub use taps::{attach, next_tensor_id};
pub(super) use tensors::visit_tensor_types;
