//! The burn adapter, tested here because it takes a backend to make a tensor.

mod layers;
#[cfg(feature = "profile")]
mod operations;
mod parameters;
#[cfg(feature = "profile")]
mod report;
#[cfg(feature = "profile")]
mod sketches;
mod support;
mod tensors;
