//! The figures that the tree has no room for: of the slowest layers, or of all in the full view.

use std::cmp::Reverse;
use std::collections::HashSet;

use profiler_model::profile::{Layer, Pass};

use super::cells::{self, maybe};
use super::figures::Figure;
use super::layout::{Column, Page, Style, Table, Text};
use super::{Context, Room, ops, units};

const SLOWEST: usize = 4;
const PATH_COLUMNS: usize = 34;

/// One direction of one layer.
#[derive(Clone, Copy)]
pub(super) struct LayerPass<'a> {
    pub(super) layer: &'a Layer,
    pub(super) pass: &'a Pass,
    pub(super) backward: bool,
    own_ns: u64,
}

impl LayerPass<'_> {
    pub(super) fn label(&self) -> Text {
        cells::path(&self.layer.path, self.backward)
    }
}

pub(super) fn all_layers<'a>(context: &Context<'a>) -> impl Iterator<Item = LayerPass<'a>> {
    context.profile.layers.iter().zip(&context.own_times).flat_map(|(layer, own)| {
        [(&layer.forward, false, own.forward_ns), (&layer.backward, true, own.backward_ns)]
            .into_iter()
            .filter_map(move |(pass, backward, own_ns)| {
                Some(LayerPass { layer, pass: pass.as_ref()?, backward, own_ns })
            })
    })
}

/// The layers to show in detail. Twins would fill the table with one story, so the slowest tells it.
pub(super) fn layers<'a>(context: &Context<'a>) -> Vec<LayerPass<'a>> {
    let mut rows: Vec<_> = all_layers(context).collect();
    if !context.full {
        rows.sort_by_key(|row| Reverse(row.own_ns));
        let mut seen = HashSet::new();
        let is_first_twin = |row: &LayerPass<'a>| {
            seen.insert((
                ops::without_indexes(&row.layer.path),
                &row.layer.kind,
                row.layer.params,
                row.backward,
            ))
        };
        rows = rows.into_iter().filter(is_first_twin).take(context.limit(SLOWEST)).collect();
    }
    rows
}

pub(super) fn write(context: &Context, rows: &[LayerPass], page: &mut Page) {
    if !rows.is_empty() {
        write_times(context, rows, page);
    }
    if !context.full && context.room != Room::Least {
        write_rates(context, rows, page);
    }
}

fn write_times(context: &Context, rows: &[LayerPass], page: &mut Page) {
    let passes: Vec<_> = rows.iter().map(|row| row.pass).collect();
    let column = |figure: Figure| figure.column(context, &passes);
    let own = Column::right("own", rows.iter().map(|row| cells::time_of(row.own_ns, row.pass)));
    let source = Column::left("source", rows.iter().map(|row| cells::source(row.layer.source.as_ref())));
    let table = Table::new(Column::left("layer", rows.iter().map(LayerPass::label)), PATH_COLUMNS);
    let table = if context.full {
        page.heading("Layers in detail", "own time is self time plus the layer's operations and scopes");
        let param_bytes = |row: &LayerPass| cells::bytes(row.layer.param_bytes);
        table
            .with([Figure::Calls, Figure::Total, Figure::SelfTime].map(column))
            .with([own])
            .with(Figure::DETAILS.map(column))
            .with([
                Column::right("own params", rows.iter().map(|row| maybe(row.layer.params, units::exact))),
                Column::right("their size", rows.iter().map(param_bytes)),
                source,
            ])
    } else {
        page.heading("Slowest layers", "by own time (self, operations and scopes); of twins, the slowest");
        table.with([
            own,
            column(Figure::Busy),
            column(Figure::Cores),
            column(Figure::Mean),
            column(Figure::StdDev).rank(3),
            column(Figure::P50).rank(1),
            column(Figure::P95).rank(4),
            column(Figure::P99).rank(1),
            column(Figure::First).rank(2),
            column(Figure::Peak).spare(),
            column(Figure::Net).spare(),
            source.spare(),
        ])
    };
    table.write(page);
    page.legend();
}

fn write_rates(context: &Context, layers: &[LayerPass], page: &mut Page) {
    let layers = layers.iter().map(|row| (row.label(), row.pass));
    let ops = ops::top(context).into_iter().map(|op| (ops::label(op), &op.pass));
    let has_work = |pass: &Pass| {
        let rates = pass.rates.iter().flat_map(|rates| [rates.flops_per_second, rates.bytes_per_second]);
        rates.flatten().any(|rate| rate > 0.0)
    };
    let (labels, passes): (Vec<_>, Vec<_>) = layers.chain(ops).filter(|(_, pass)| has_work(pass)).unzip();
    let figures = [Figure::FlopRate, Figure::ByteRate, Figure::Intensity, Figure::Roofline, Figure::Bound];
    let table = Table::new(Column::left("layer or operation", labels), PATH_COLUMNS)
        .with(figures.map(|figure| figure.column(context, &passes)));
    if !table.has_figures() {
        return;
    }
    page.heading("Rates", "of the slowest layers and operations");
    table.write(page);
    page.legend();
    let system = &context.profile.system;
    if system.peak_flops.is_none() || system.peak_bandwidth.is_none() {
        let hint =
            "For the roofline, set PROFILER_CALIBRATE=1, or PROFILER_PEAK_FLOPS and PROFILER_PEAK_BANDWIDTH.";
        page.paragraph(Text::styled(Style::Faint, hint));
    }
}
