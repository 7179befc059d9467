//! The tensor and layer traits of layer-profiler, and their impls for the frameworks' own types. The
//! orphan rule puts the two in one crate. Use it through the `layer-profiler` crate.
//!
//! Only this crate depends on a framework. The recorder gets trait objects and function pointers, and
//! what it must find without a bound is registered in [`profiler_model`]'s table of adapters.

#![allow(unexpected_cfgs, reason = "inventory's macro names systems that the compiler may not know")]

#[cfg(feature = "enabled")]
#[macro_use]
mod known_types;

#[cfg(feature = "burn")]
pub mod burn;
#[cfg(feature = "candle")]
mod candle;
mod containers;
#[cfg(feature = "enabled")]
pub mod frameworks;
mod layer;
#[cfg(feature = "ndarray")]
mod ndarray;
mod tensor;
#[cfg(all(test, any(feature = "candle", feature = "ndarray")))]
mod testing;

pub use layer::{LayerLike, as_dyn};
pub use tensor::{TensorLike, Tensors, describe};
