//! Counts heap bytes, at a few instructions an allocation.
//!
//! Each thread counts for itself. A thread with no open span, such as a pool's worker, also
//! publishes its bytes, and the threads that have spans open charge them to those.

mod allocator;
mod counters;
mod unowned;

pub use allocator::Allocator;
pub(crate) use counters::{HeapMark, HeapUse, is_counted};
pub(crate) use unowned::{Unowned, was_shared};
