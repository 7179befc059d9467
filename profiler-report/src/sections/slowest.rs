//! The figures that the tree has no room for: of the slowest layers, or of all in the full view.

use super::figures::DETAILS;
use super::figures::Figure::*;
use super::{Context, Room, cells, ops};
use crate::document::{Document, SPARE, Style, Table, Text};
use crate::rows::{Row, any_accelerator, is_partial};
use crate::slices::sort_falling;
use crate::units;

const SLOWEST: usize = 4;
const PATH_COLUMNS: usize = 44;

/// The layers to show in detail.
pub(super) fn layers<'a>(context: &Context<'a>) -> Vec<Row<'a>> {
    let mut all = context.joined.layer_passes().to_vec();
    if !context.view.full {
        all.retain(|row| !context.joined.is_whole_backward(row) && !row.sums().launch_time);
        sort_falling(&mut all, |row| row.own_ns as f64);
        all.truncate(context.limit(SLOWEST));
    }
    all
}

pub(super) fn write<'a>(context: &Context<'a>, rows: &[Row<'a>], out: &mut Document) {
    let mut table = Table::new("layer", PATH_COLUMNS);
    for row in rows.iter().filter(|_| context.view.full || !context.rows.is_blurred()) {
        let Some(layer) = row.layer() else { continue };
        let own = cells::time(row.own_ns, &row.sums());
        let source = cells::source(layer.source.as_ref());
        table.row(cells::label(row));
        if context.view.full {
            context.figures(&mut table, row.pass, &[Calls, Total, SelfTime]);
            table.right("own", own);
            context.figures(&mut table, row.pass, DETAILS);
            table.right(
                "own params",
                cells::at_least(layer.params.map(units::exact), is_partial(layer.params_complete)),
            );
            table.right("their size", cells::bytes(layer.param_bytes));
        } else {
            table.right("own", own);
            table.right("share", units::percent(context.rows.share(row.own_ns)));
            context.figures(&mut table, row.pass, &[Busy, Cores, Mean]);
            let spread = [(StdDev, 3), (P50, 1), (P95, 4), (P99, 1), (First, 2), (Peak, SPARE), (Net, SPARE)];
            context.ranked_figures(&mut table, row.pass, &spread);
        }
        table.left("source", source).rank(SPARE);
        table.left("in checkpoint", layer.checkpoint_name.as_deref().map(Text::path)).rank(SPARE);
    }
    if context.view.full {
        out.section(
            "Layers in detail",
            "own time is self time plus the layer's operations and scopes",
            table,
        );
        return;
    }
    out.section("Slowest layers", "by own time, with the spread of their whole calls", table);
    if context.room < Room::Short {
        write_rates(context, &[rows, &ops::top(context)].concat(), out);
    }
}

fn write_rates(context: &Context, rows: &[Row], out: &mut Document) {
    let mut table = Table::new("layer or operation", PATH_COLUMNS);
    for row in rows {
        if row.sums().flops_per_second().or(row.sums().bytes_per_second()).is_some() {
            table.row(cells::label(row));
            context.figures(&mut table, row.pass, &[FlopRate, ByteRate, Intensity, Roofline, BoundBy]);
        }
    }
    let system = &context.profile.system;
    let needs_peaks =
        !table.columns.is_empty() && (system.peak_flops.is_none() || system.peak_bandwidth.is_none());
    out.section("Rates", "of the slowest layers and operations", table);
    if needs_peaks {
        // A calibration measures only the CPU.
        let on_device = any_accelerator(&context.profile.layers, &context.profile.ops);
        let calibrate = if on_device { "" } else { "PROFILER_CALIBRATE=1, or " };
        let hint =
            format!("For the roofline, set {calibrate}PROFILER_PEAK_FLOPS and PROFILER_PEAK_BANDWIDTH.");
        out.paragraph(Style::Faint, hint);
    }
}
