//! The lock-free pieces that threads share. All of the registry's unsafe code is here, and loom
//! checks it: `RUSTFLAGS="--cfg loom" cargo test -p layer-profiler-runtime --lib sync`.

#![allow(unsafe_code)]

mod barrier;
mod exchange;
mod list;
#[cfg(all(test, loom))]
mod loom_tests;
mod parking;

pub use barrier::Barrier;
pub use exchange::{Exchange, Retired, Writer};
pub use list::PushList;
pub use parking::Parking;

#[cfg(all(test, loom))]
use loom::sync::atomic;
#[cfg(not(all(test, loom)))]
use std::sync::atomic;
