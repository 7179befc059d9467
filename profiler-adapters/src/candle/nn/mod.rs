//! The adapter for candle-nn. The module around it has `candle_core`, `candle_nn` and the adapter's `core`.

mod layers;
mod older;
mod states;
#[cfg(any(feature = "enabled", layer_profiler_run))]
mod table;

use super::core::{bytes, number_of};
use super::{candle_core, candle_nn};
