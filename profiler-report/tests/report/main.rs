//! The crate as its users see it.

#[cfg(feature = "enabled")]
mod exports;
#[cfg(feature = "enabled")]
mod machine;
mod models;
#[cfg(feature = "enabled")]
mod names;
mod queries;
#[cfg(feature = "enabled")]
mod screen;
mod support;
#[cfg(feature = "enabled")]
mod views;
