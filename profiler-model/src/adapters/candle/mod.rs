//! candle's tensors and candle-nn's layers.

mod layers;
mod tensors;
#[cfg(test)]
mod tests;

pub(super) use layers::visit_layer_types;
pub(super) use tensors::visit_tensor_types;
