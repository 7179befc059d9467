//! The crate as its users see it.

mod models;
mod queries;
#[cfg(feature = "enabled")]
mod screen;
mod support;
#[cfg(feature = "enabled")]
mod views;
