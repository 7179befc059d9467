//! The profile types, cost formulas and framework adapters of layer-profiler.
//!
//! Use it through the `layer-profiler` crate, which re-exports what is stable.

pub mod flops;
pub mod profile;
