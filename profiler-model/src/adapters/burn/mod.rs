//! burn's tensors and modules, and burn-nn's layers.

mod device;
mod layers;
mod parameters;
mod tensors;
mod values;
mod weights;

pub use burn_core::module::Module;
pub(super) use layers::visit_layer_types;
pub use parameters::module_parameters;
pub(super) use tensors::visit_tensor_types;
pub use values::ModuleGradients;
