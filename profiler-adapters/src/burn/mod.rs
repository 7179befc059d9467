//! burn's tensors and modules, and burn-nn's layers.

mod device;
mod layers;
mod parameters;
mod queue;
#[cfg(feature = "enabled")]
mod table;
mod tensors;
mod values;
mod weights;

pub use burn_core::module::Module;
pub use parameters::module_parameters;
pub use values::ModuleGradients;
