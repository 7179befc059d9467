//! The tensor and layer traits of layer-profiler, and their impls for the frameworks' own types. The
//! orphan rule puts the two in one crate. Use it through the `layer-profiler` crate.
//!
//! Only this crate depends on a framework. The recorder gets trait objects and function pointers, and
//! what it must find without a bound is registered in [`profiler_model`]'s table of adapters.
//!
//! `layer-profiler run` compiles `candle/core`, `candle/nn` and `ndarray` inside copies of those crates, with
//! the cfg `layer_profiler_run`, and `layer_profiler_patched` if the copy has its patches. So those sources
//! name this crate as `profiler_adapters` and the framework through `super`, and keep to its edition.

#![allow(unexpected_cfgs, reason = "inventory's macro names systems that the compiler may not know")]

extern crate self as profiler_adapters;

#[cfg(feature = "enabled")]
mod known_types;

#[cfg(feature = "burn")]
pub mod burn;
mod candle;
mod containers;
#[cfg(feature = "enabled")]
pub mod frameworks;
mod layer;
mod ndarray;
mod tensor;
#[cfg(test)]
#[allow(dead_code, reason = "each adapter's tests use a part of it")]
mod testing;

pub use layer::{LayerLike, as_dyn};
pub use tensor::{TensorLike, Tensors, describe};
