//! Calls that were measured elsewhere, such as by a foreign library or a device's timer.

use crate::Measured;
use std::fmt::Display;

/// Records one call of a layer, as a child of the innermost open one. The report marks it as supplied.
///
/// ```
/// # use std::time::Duration;
/// let measured = profiler::Measured::new(Duration::from_micros(840)).kind("Attention").flops(1 << 30);
/// profiler::record_layer("fused_attention", measured);
/// ```
#[track_caller]
pub fn record_layer(name: impl Display, measured: Measured<'_>) {
    #[cfg(feature = "enabled")]
    profiler_runtime::supply(crate::RowKind::Layer, &name, &measured, std::panic::Location::caller());
}

/// Records one call of an operation. The report marks it as supplied.
#[track_caller]
pub fn record_op(name: impl Display, measured: Measured<'_>) {
    #[cfg(feature = "enabled")]
    profiler_runtime::supply(crate::RowKind::Op, &name, &measured, std::panic::Location::caller());
}
