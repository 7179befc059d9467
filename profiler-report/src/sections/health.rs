//! The values of gradients, outputs and parameters.

use profiler_model::profile::{Health, Values};

use super::{Context, cells, lists};
use crate::document::{Document, Style, Table, Text};
use crate::rows::readings;
use crate::slices::{pick, sort_falling, sum};
use crate::units;

const LAYERS: usize = 6;
const PATH_COLUMNS: usize = 30;

/// A layer's path, and its values.
type Row<'a> = (&'a str, &'a Health);

pub(super) fn write(context: &Context, out: &mut Document) {
    let rows: Vec<Row> = pick(&context.profile.layers, |layer| {
        Some((&*layer.path, layer.health.as_ref().filter(|health| readings(health).len() > 0)?))
    });
    if context.view.full {
        write_all(&rows, out);
        write_norms(&rows, out);
    } else {
        write_extremes(context, &rows, out);
    }
}

fn non_finite(health: &Health) -> u64 {
    sum(readings(health).as_slice(), |(_, values)| values.nans.saturating_add(values.infinities))
}

fn zeros(values: &Option<Values>) -> Option<String> {
    values.as_ref()?.sparsity.map(units::percent)
}

/// Ranks the layers: those with a NaN, then the smallest and the largest gradients in turns, then the
/// sparsest outputs.
fn urgencies(rows: &[Row]) -> Vec<u64> {
    const WHOLE: u64 = 1 << 20;
    let magnitude = |health: &Health| health.gradients.as_ref()?.mean_magnitude;
    let mut magnitudes = pick(rows, |(_, health)| magnitude(health));
    sort_falling(&mut magnitudes, |magnitude| -magnitude);
    let urgency = |health: &Health| match magnitude(health) {
        _ if non_finite(health) > 0 => u64::MAX,
        Some(own) => {
            let smaller = magnitudes.partition_point(|other| other.total_cmp(&own).is_lt());
            WHOLE + 1 + (2 * smaller).abs_diff(magnitudes.len() - 1) as u64
        }
        None => {
            let sparsity = health.activations.as_ref().and_then(|values| values.sparsity);
            (sparsity.unwrap_or(0.0).clamp(0.0, 1.0) * WHOLE as f64) as u64
        }
    };
    pick(rows, |(_, health)| Some(urgency(health)))
}

fn write_extremes(context: &Context, all: &[Row], out: &mut Document) {
    let urgencies = urgencies(all);
    let shown = context.shown_positions(all.len(), LAYERS, &|row| (all[row].0, urgencies[row]));
    let mut table = Table::new("layer", PATH_COLUMNS);
    for &row in &shown {
        let (path, health) = all[row];
        let gradients = health.gradients.clone().unwrap_or_default();
        table.row(Text::path(path));
        table.right("mean |g|", gradients.mean_magnitude.map(units::number));
        table.right("std dev", gradients.std_dev.map(units::number)).rank(3);
        table.right("L2 norm", gradients.l2_norm.map(units::number)).rank(1);
        table.right("g = 0", zeros(&health.gradients)).rank(2);
        table.right("out = 0", zeros(&health.activations)).rank(1);
        table.right("param = 0", zeros(&health.parameters)).rank(4);
        table.right("NaN or ∞", cells::faults(non_finite(health)));
    }
    out.section(
        "Tensor health",
        "gradients; the share of zeros in them, in outputs and in parameters",
        table,
    );
    lists::write_cut(all.len() - shown.len(), "less extreme layer", out);
}

fn write_all(rows: &[Row], out: &mut Document) {
    let mut table = Table::new("tensors", PATH_COLUMNS);
    for (path, health) in rows {
        for (tensors, values) in readings(health) {
            table.row(Text::path(path).then(Style::Faint, format!(" {tensors}")));
            table.right("mean |x|", values.mean_magnitude.map(units::number));
            table.right("std dev", values.std_dev.map(units::number));
            table.right("min", values.min.map(units::number));
            table.right("max", values.max.map(units::number));
            table.right("L2 norm", values.l2_norm.map(units::number));
            table.right("sparsity", values.sparsity.map(units::percent));
            table.right("NaN", cells::faults(values.nans));
            table.right("∞", cells::faults(values.infinities));
            table.right("zeros", units::exact(values.zeros));
            table.right("elements", units::exact(values.elements));
            table.right("readings", units::exact(values.readings));
        }
    }
    out.section("Tensor health", "over all readings; the norm is of the last", table);
}

fn write_norms(rows: &[Row], out: &mut Document) {
    let mut table = Table::new("layer", PATH_COLUMNS);
    for (path, health) in rows.iter().filter(|(_, health)| health.gradient_norms.len() > 1) {
        let norms = pick(&health.gradient_norms, |at| at.l2_norm);
        let norm = |keep: fn(f64, f64) -> f64| norms.iter().copied().reduce(keep).map(units::number);
        table.row(Text::path(path));
        table.right("first", norm(|first, _| first));
        table.right("last", norm(|_, last| last));
        table.right("lowest", norm(f64::min));
        table.right("highest", norm(f64::max));
    }
    out.section("Gradient norms", "the finite ones over the run", table);
}
