//! Per-layer time, shapes, memory, parameters and FLOPs for neural networks.
//!
//! 1. Put [`#[profile_layer]`](profile_layer) on forward and backward functions.
//! 2. Call [`report()`] at exit.
//! 3. Build with this crate's `enabled` feature.
//!
//! ```
//! use profiler::profile_layer;
//!
//! struct Scale(f32);
//!
//! #[profile_layer]
//! impl Scale {
//!     fn forward(&self, x: &[f32]) -> Vec<f32> {
//!         x.iter().map(|value| value * self.0).collect()
//!     }
//! }
//!
//! # profiler::configure(profiler::Config::new().dir("off"));
//! Scale(2.0).forward(&[1.0, 2.0]);
//! profiler::report();
//! ```
//!
//! Without `enabled` every item still exists, the attributes return their input, and nothing is
//! recorded.
//!
//! | Feature | Adds |
//! |---|---|
//! | `enabled` | Recording, and the counting allocator |
//! | `candle`, `ndarray`, `burn` | That framework's shapes, parameters and FLOPs |
//! | `candle-08`, `candle-09`, `candle-010`, `ndarray-016` | The same for an older version |
//! | `own-allocator` | Leaves the global allocator to the program, which wraps its own in [`Allocator`] |
//! | `serde` | `Serialize` and `Deserialize` for the [`profile`] records; `enabled` implies it |
//! | `msgpack`, `pprof` | Those export [`Format`]s |
//! | `runs` | Loading, comparing, gating and merging saved runs |

// Each function is declared once, and with profiling off its body is empty.
#![cfg_attr(not(feature = "enabled"), allow(unused_variables))]
#![allow(unexpected_cfgs, reason = "inventory's macro names systems that the compiler may not know")]

mod allocator;
mod bench;
mod checkpoints;
mod control;
#[cfg(feature = "enabled")]
mod expansion;
mod health;
#[cfg(feature = "enabled")]
mod live;
mod marks;
mod reports;
mod session;
mod supplied;
mod tasks;

pub use allocator::Allocator;
pub use bench::{Bench, BenchResult};
pub use checkpoints::{UnknownCheckpoint, end_checkpoint, start_checkpoint};
pub use control::{clear_device_wait, clear_on_call, configure, on_call, pause, resume, set_device_wait};
pub use health::gradients;
#[cfg(feature = "burn")]
pub use health::module_gradients;
pub use marks::{Context, Guard, context, metric, phase, scope, step};
pub use profiler_adapters::{LayerLike, TensorLike, Tensors};
pub use profiler_macros::{Weights, profile_layer, profile_op};
pub use profiler_model::config::Config;
pub use profiler_model::{DType, Device, TensorInfo};
pub use profiler_model::{FinishedCall, Measured, Number, RowKind, flops, profile};
#[cfg(feature = "runs")]
pub use profiler_report::runs;
pub use profiler_report::{CallEdge, Callee, Error, Format, Group, Report, Sort, UnknownName, View};
pub use reports::{ReportGuard, flush, report, report_on_exit, snapshot};
pub use session::{ActiveSession, Session, SessionStatus, sessions};
pub use supplied::{record_layer, record_memory, record_op};
pub use tasks::{InRegion, in_phase, in_scope};

/// For the attributes' expansions, `layer-profiler run` and the project's own tests. It may change in any release.
#[cfg(feature = "enabled")]
#[doc(hidden)]
pub mod __private {
    pub use crate::allocator::Borrowed;
    pub use crate::expansion::*;
    pub use crate::live::ending::report_at_exit;
    pub use profiler_macros::profile_closure;
    pub use profiler_model::tensor::{Answer, Queue, Window};
    pub use profiler_runtime::{Injection, before_main, reset_options, set_clock, take_sample};
}
