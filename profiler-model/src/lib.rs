//! The profile types, cost formulas and adapter table of layer-profiler.
//!
//! Use it through the `layer-profiler` crate, which re-exports what is stable.

// Here, since nothing that depends on this crate is then compiled, and so this stays the only error.
#[cfg(all(feature = "reflect", target_family = "wasm"))]
compile_error!(
    "layer-profiler cannot record on WebAssembly. Build for this target without the `enabled` feature, and \
     profile a native build."
);

#[cfg(feature = "reflect")]
pub mod adapters;
#[cfg(feature = "reflect")]
pub mod autograd;
mod call;
pub mod config;
pub mod distribution;
pub mod flops;
pub mod hash;
pub mod histogram;
pub mod history;
mod layer;
mod measured;
mod number;
pub mod population;
pub mod profile;
#[cfg(feature = "reflect")]
pub mod reflect;
pub mod rules;
pub mod sequence;
pub mod signature;
pub mod sketch;
pub mod sort;
pub mod stats;
pub mod tensor;
pub mod work;

pub use call::{FinishedCall, RowKind};
pub use layer::DynLayer;
pub use measured::Measured;
pub use number::Number;
pub use tensor::{DType, Device, TensorInfo, Tensors};
