//! The lock-free pieces that threads share. Loom checks every line of them:
//! `RUSTFLAGS="--cfg loom" cargo test -p layer-profiler-runtime --lib sync`.

#![allow(unsafe_code)]

mod list;
#[cfg(all(test, loom))]
mod loom_tests;
mod slot;

pub(crate) use list::PushList;
pub(crate) use slot::Slot;

#[cfg(all(test, loom))]
use loom::sync::atomic;
#[cfg(not(all(test, loom)))]
use std::sync::atomic;
