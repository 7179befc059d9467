//! What was measured elsewhere, such as by a foreign library or a device's timer.

use crate::{Measured, Number};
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

/// Records the present level of some memory that the profiler cannot see, such as a device's or a C
/// library's. The report has the latest and the highest level of each name.
///
/// ```
/// profiler::record_memory("workspace", 48 << 20);
/// ```
pub fn record_memory(name: impl Display, bytes: impl Number) {
    #[cfg(feature = "enabled")]
    profiler_runtime::supply_memory(&name, bytes.to_f64());
}
