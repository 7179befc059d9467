//! One RFC 4180 table. What was not measured is an empty field.

use std::io::{self, Write};

use profiler_model::profile::{Health, Values};

use crate::redact::Redacted;
use crate::rows::{Row, Rows, bound};

type Column = (&'static str, fn(&Row) -> Option<String>);

/// Scripts may count columns, so new ones go at the end.
const COLUMNS: &[Column] = &[
    ("type", |row| text(row.type_name())),
    ("name", |row| text(row.name())),
    ("kind", |row| text(row.kind()?)),
    ("pass", |row| text(row.direction()?)),
    ("parent", |row| text(row.layer()?.parent.as_ref()?)),
    ("calls", |row| number(row.pass.calls)),
    ("total_ns", |row| number(row.pass.total_ns)),
    ("self_ns", |row| number(row.pass.self_ns).filter(|_| !row.pass.interleaved)),
    ("busy_ns", |row| number(row.pass.busy_ns?)),
    ("mean_ns", |row| number(row.pass.latency.as_ref()?.mean_ns)),
    ("std_dev_ns", |row| number(row.pass.latency.as_ref()?.std_dev_ns)),
    ("first_ns", |row| number(row.pass.latency.as_ref()?.first_ns)),
    ("min_ns", |row| number(row.pass.latency.as_ref()?.min_ns)),
    ("p50_ns", |row| number(row.pass.latency.as_ref()?.p50_ns)),
    ("p95_ns", |row| number(row.pass.latency.as_ref()?.p95_ns)),
    ("p99_ns", |row| number(row.pass.latency.as_ref()?.p99_ns)),
    ("max_ns", |row| number(row.pass.latency.as_ref()?.max_ns)),
    ("too_short", |row| number(row.pass.too_short)),
    ("input_shapes", |row| shapes(&row.pass.input_shapes)),
    ("output_shapes", |row| shapes(&row.pass.output_shapes)),
    ("params", |row| number(row.layer()?.params?)),
    ("param_bytes", |row| number(row.layer()?.param_bytes?)),
    ("total_params", |row| number(row.layer()?.total_params?)),
    ("flops", |row| number(row.pass.flops?)),
    ("elementwise_flops", |row| number(row.pass.elementwise_flops?)),
    ("bytes_moved", |row| number(row.pass.bytes_moved?)),
    ("counted_ns", |row| number(row.pass.counted_ns)),
    ("flops_per_second", |row| number(row.pass.rates.as_ref()?.flops_per_second?)),
    ("bytes_per_second", |row| number(row.pass.rates.as_ref()?.bytes_per_second?)),
    ("flops_per_byte", |row| number(row.pass.rates.as_ref()?.flops_per_byte?)),
    ("roofline_share", |row| number(row.pass.rates.as_ref()?.roofline_share?)),
    ("bound", |row| text(bound(row.pass)?)),
    ("allocated_bytes", |row| number(row.pass.allocated_bytes?)),
    ("self_allocated_bytes", |row| number(row.pass.self_allocated_bytes?)),
    ("other_thread_bytes", |row| number(row.pass.other_thread_bytes?)),
    ("net_bytes", |row| number(row.pass.net_bytes?)),
    ("peak_bytes", |row| number(row.pass.peak_bytes?)),
    ("file", |row| text(&row.layer()?.source.as_ref()?.file)),
    ("line", |row| number(row.layer()?.source.as_ref()?.line)),
    ("allocations", |row| number(row.pass.allocations?)),
    ("cpu_ns", |row| number(row.pass.cpu_ns?)),
    ("supplied_calls", |row| number(row.pass.supplied_calls)),
    ("launch_time", |row| number(row.pass.launch_time)),
    ("activation_bytes", |row| number(row.layer()?.activation_bytes?)),
    ("gradient_bytes", |row| number(row.layer()?.gradient_bytes?)),
    ("gradient_mean_magnitude", |row| number(gradients(row)?.mean_magnitude?)),
    ("gradient_std_dev", |row| number(gradients(row)?.std_dev?)),
    ("gradient_min", |row| number(gradients(row)?.min?)),
    ("gradient_max", |row| number(gradients(row)?.max?)),
    ("gradient_l2_norm", |row| number(gradients(row)?.l2_norm?)),
    ("gradient_nans", |row| number(gradients(row)?.nans)),
    ("gradient_infinities", |row| number(gradients(row)?.infinities)),
    ("gradient_sparsity", |row| number(gradients(row)?.sparsity?)),
    ("activation_sparsity", |row| number(health(row)?.activations.as_ref()?.sparsity?)),
    ("parameter_sparsity", |row| number(health(row)?.parameters.as_ref()?.sparsity?)),
    ("flops_complete", |row| number(row.pass.flops_complete?)),
    ("params_complete", |row| number(row.layer()?.params_complete?)),
    ("checkpoint_name", |row| text(row.layer()?.checkpoint_name.as_ref()?)),
    ("device_ns", |row| number(row.pass.device_ns?)),
    ("device_self_ns", |row| number(row.pass.device.as_ref()?.self_ns)),
    ("device_partial", |row| number(row.pass.device.as_ref()?.partial)),
    ("device_idle_ns", |row| number(row.pass.device.as_ref()?.idle_ns)),
    ("launches", |row| number(row.pass.device.as_ref()?.launches?)),
];

#[inline]
pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let mut write_record = |fields: Vec<String>| write!(out, "{}\r\n", fields.join(","));
    write_record(COLUMNS.iter().map(|&(header, _)| header.into()).collect())?;
    for row in &Rows::of(profile).all {
        write_record(COLUMNS.iter().map(|(_, field)| field(row).unwrap_or_default()).collect())?;
    }
    Ok(())
}

#[inline]
fn health<'a>(row: &Row<'a>) -> Option<&'a Health> {
    row.layer()?.health.as_ref()
}

#[inline]
fn gradients<'a>(row: &Row<'a>) -> Option<&'a Values> {
    health(row)?.gradients.as_ref()
}

#[inline]
fn number(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

#[inline]
fn shapes(shapes: &[Vec<u64>]) -> Option<String> {
    text(&format!("{shapes:?}").replace(' ', ""))
}

#[inline]
fn text(text: &str) -> Option<String> {
    // A spreadsheet runs such a field as a formula, even in quotes. Guarding a leading apostrophe too
    // lets a script undo the guard.
    let guarded =
        text.starts_with(['\'', '\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if guarded { "'" } else { "" };
    // Some spreadsheets also split at semicolons and tabs.
    Some(if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    })
}
