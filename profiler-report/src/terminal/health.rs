//! The values of gradients, outputs and parameters.

use profiler_model::profile::{Health, Layer, Values};

use super::cells::{self, maybe};
use super::layout::{Column, Page, Style, Table, Text};
use super::{Context, lists, units};
use crate::rows::readings;

const LAYERS: usize = 6;
const PATH_COLUMNS: usize = 30;

type Row<'a> = (&'a Layer, &'a Health);

pub(super) fn write(context: &Context, page: &mut Page) {
    let layers = context.profile.layers.iter();
    let mut rows: Vec<Row> = layers.filter_map(|layer| Some((layer, layer.health.as_ref()?))).collect();
    rows.retain(|(_, health)| readings(health).next().is_some());
    if rows.is_empty() {
        return;
    }
    if context.full { write_all(&rows, page) } else { write_extremes(context, &rows, page) }
}

fn non_finite(health: &Health) -> u64 {
    super::sum(readings(health).flat_map(|(_, values)| [values.nans, values.infinities]))
}

/// Ranks the layers: those with a NaN, then the smallest and the largest gradients in turns, then the
/// sparsest outputs.
fn urgency(rows: &[Row]) -> Vec<u64> {
    const WHOLE: u64 = 1 << 20;
    let magnitude = |health: &Health| health.gradients.as_ref()?.mean_magnitude;
    let mut magnitudes: Vec<f64> = rows.iter().filter_map(|(_, health)| magnitude(health)).collect();
    magnitudes.sort_by(f64::total_cmp);
    let of_row = |(_, health): &Row| match magnitude(health) {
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
    rows.iter().map(of_row).collect()
}

fn write_extremes(context: &Context, all: &[Row], page: &mut Page) {
    let ranked = all.iter().zip(urgency(all));
    let (rows, cut) = context.keep_heaviest(ranked, LAYERS, |((layer, _), urgency)| (&layer.path, *urgency));
    let column = |header, cell: &dyn Fn(&Health) -> Text| {
        Column::right(header, rows.iter().map(|((_, health), _)| cell(health)))
    };
    let gradient = |header, pick: fn(&Values) -> Option<f64>| {
        column(header, &|health| maybe(health.gradients.as_ref().and_then(pick), units::number))
    };
    let zeros = |header, pick: fn(&Health) -> &Option<Values>| {
        column(header, &|health| maybe(pick(health).as_ref().and_then(|of| of.sparsity), units::percent))
    };
    page.heading("Tensor health", "gradients; the share of zeros in them, in outputs and in parameters");
    let paths = rows.iter().map(|((layer, _), _)| cells::path(&layer.path, false));
    Table::new(Column::left("layer", paths), PATH_COLUMNS)
        .with([
            gradient("mean |g|", |values| values.mean_magnitude),
            gradient("std dev", |values| values.std_dev).rank(3),
            gradient("L2 norm", |values| values.l2_norm).rank(1),
            zeros("g = 0", |health| &health.gradients).rank(2),
            zeros("out = 0", |health| &health.activations).rank(1),
            zeros("param = 0", |health| &health.parameters).rank(4),
            column("NaN or ∞", &|health| cells::faults(non_finite(health))),
        ])
        .write(page);
    lists::write_cut(cut.len(), "less extreme layer", page);
}

fn write_all(layers: &[Row], page: &mut Page) {
    let rows = layers
        .iter()
        .flat_map(|(layer, health)| readings(health).map(|(tensors, values)| (&layer.path, tensors, values)));
    let rows: Vec<_> = rows.collect();
    let labels = rows
        .iter()
        .map(|(path, tensors, _)| cells::path(path, false).then(Style::Faint, format!(" {tensors}")));
    let column = |header, cell: &dyn Fn(&Values) -> Text| {
        Column::right(header, rows.iter().map(|(.., values)| cell(values)))
    };
    let number = |header, pick: fn(&Values) -> Option<f64>| {
        column(header, &|values| maybe(pick(values), units::number))
    };
    page.heading("Tensor health", "over all readings; the norm is of the last");
    Table::new(Column::left("tensors", labels), PATH_COLUMNS)
        .with([
            number("mean |x|", |values| values.mean_magnitude),
            number("std dev", |values| values.std_dev),
            number("min", |values| values.min),
            number("max", |values| values.max),
            number("L2 norm", |values| values.l2_norm),
            column("sparsity", &|values| maybe(values.sparsity, units::percent)),
            column("NaN", &|values| cells::faults(values.nans)),
            column("∞", &|values| cells::faults(values.infinities)),
            column("zeros", &|values| Text::plain(units::exact(values.zeros))),
            column("elements", &|values| Text::plain(units::exact(values.elements))),
            column("readings", &|values| Text::plain(units::exact(values.readings))),
        ])
        .write(page);
    write_norms(layers, page);
}

fn write_norms(layers: &[Row], page: &mut Page) {
    let rows: Vec<_> = layers.iter().filter(|(_, health)| health.gradient_norms.len() > 1).collect();
    if rows.is_empty() {
        return;
    }
    let column = |header, keep: fn(f64, f64) -> f64| {
        let norm = |health: &Health| health.gradient_norms.iter().filter_map(|at| at.l2_norm).reduce(keep);
        Column::right(header, rows.iter().map(|(_, health)| maybe(norm(health), units::number)))
    };
    page.heading("Gradient norms", "the finite ones over the run");
    let paths = rows.iter().map(|(layer, _)| cells::path(&layer.path, false));
    Table::new(Column::left("layer", paths), PATH_COLUMNS)
        .with([column("first", |first, _| first), column("last", |_, last| last)])
        .with([column("lowest", f64::min), column("highest", f64::max)])
        .write(page);
}
