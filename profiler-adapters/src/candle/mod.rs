//! candle's tensors and candle-nn's layers, once for each version whose feature is on.

#![allow(clippy::duplicate_mod, reason = "one source serves every version")]

macro_rules! versions {
    ($($feature:literal => $module:ident($core:ident, $nn:ident),)*) => {$(
        #[cfg(feature = $feature)]
        #[path = "."]
        mod $module {
            use ::$core as candle_core;
            use ::$nn as candle_nn;

            mod core;
            mod nn;
            #[cfg(test)]
            mod tests;
        }
    )*};
}

versions! {
    "candle-08" => v0_8(candle_core_08, candle_nn_08),
    "candle-09" => v0_9(candle_core_09, candle_nn_09),
    "candle-010" => v0_10(candle_core_010, candle_nn_010),
    "candle" => v0_11(candle_core, candle_nn),
}
