//! The adapter for candle-core. The module around it gives that crate the name `candle_core`.

mod devices;
#[cfg(any(feature = "enabled", layer_profiler_run))]
mod join;
mod quantized;
#[cfg(any(feature = "enabled", layer_profiler_run))]
mod table;
#[cfg(any(feature = "enabled", layer_profiler_run))]
mod taps;
mod tensors;
#[cfg(layer_profiler_patched)]
pub mod tracing;
mod values;

use super::candle_core;
pub use tensors::{bytes, number_of};
