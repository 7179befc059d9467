//! candle's tensors and candle-nn's layers.

#[cfg(feature = "enabled")]
mod join;
mod layers;
#[cfg(feature = "enabled")]
mod table;
#[cfg(feature = "enabled")]
mod taps;
mod tensors;
#[cfg(test)]
mod tests;
mod values;
