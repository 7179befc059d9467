//! The phases side by side, and in the full view the rows of each.

use profiler_model::profile::{Pass, Phase};

use super::cells::{self, maybe};
use super::figures::Figure;
use super::layout::{Column, Page, Style, Table, Text};
use super::{Context, lists, ops, units};
use crate::graph::directions;

const PHASES: usize = 4;

pub(super) fn write(context: &Context, page: &mut Page) {
    let all = &context.profile.phases;
    let (phases, cut) = context.keep_heaviest(all, PHASES, |phase| (&phase.name, phase.totals.total_ns));
    if phases.is_empty() {
        return;
    }
    let column =
        |header, cell: &dyn Fn(&Phase) -> Text| Column::right(header, phases.iter().map(|phase| cell(phase)));
    let of_pass = |header, cell: &dyn Fn(&Pass) -> Text| {
        column(header, &|phase| phase.pass.as_ref().map(cell).unwrap_or_default())
    };
    let time = |ns: u64| maybe(Some(ns).filter(|&ns| ns > 0), units::time);
    let percentiles = |pass: &Pass| pass.latency.as_ref().map(|latency| (latency.p50_ns, latency.p99_ns));
    page.heading("Phases", "`layer-profiler show --phase NAME` reports on one");
    Table::new(Column::left("phase", phases.iter().map(|phase| cells::name(&phase.name))), 16)
        .with([
            of_pass("times", &|pass| cells::calls(context, pass.calls)),
            of_pass("wall", &|pass| time(pass.total_ns)),
            of_pass("p50", &|pass| maybe(percentiles(pass), |(p50, _)| units::time(p50))).rank(1),
            of_pass("p99", &|pass| maybe(percentiles(pass), |(_, p99)| units::time(p99))).rank(6),
            column("in calls", &|phase| Text::plain(units::time(phase.totals.total_ns))),
            column("bwd", &|phase| time(phase.totals.backward_ns)).rank(2),
            column("alloc", &|phase| cells::bytes(phase.totals.allocated_bytes)).rank(5),
            column("peak", &|phase| cells::bytes(peak_bytes(phase))).rank(3),
            column("FLOPs", &|phase| maybe(flops(phase), units::amount)).rank(2),
            column("FLOP/s", &|phase| maybe(flops_per_second(phase), units::amount)).rank(4),
        ])
        .write(page);
    lists::write_cut(cut.len(), "shorter phase", page);
    if context.full {
        write_rows(context, page);
    }
}

/// The highest rise of the heap within the phase or, if it is still open, within one of its calls.
pub(crate) fn peak_bytes(phase: &Phase) -> Option<u64> {
    phase.pass.as_ref().and_then(|pass| pass.peak_bytes).or(phase.totals.peak_bytes)
}

/// Forward and backward together.
pub(crate) fn flops(phase: &Phase) -> Option<f64> {
    let both = phase.totals.flops.into_iter().chain(phase.totals.backward_flops);
    both.reduce(u128::saturating_add).map(|flops| flops as f64)
}

fn flops_per_second(phase: &Phase) -> Option<f64> {
    Some(flops(phase)? * 1e9 / phase.totals.total_ns as f64).filter(|rate| rate.is_normal())
}

fn write_rows(context: &Context, page: &mut Page) {
    let (mut banners, mut rows) = (Vec::new(), Vec::new());
    for phase in &context.profile.phases {
        let first = rows.len();
        rows.extend(phase.layers.iter().flat_map(|layer| {
            directions(layer).map(|(backward, pass)| (cells::path(&layer.path, backward), pass))
        }));
        rows.extend(phase.ops.iter().map(|op| (ops::label(op), &op.pass)));
        rows.extend(phase.scopes.iter().map(|scope| (cells::name(&scope.name), &scope.pass)));
        banners.extend((rows.len() > first).then(|| (first, Text::styled(Style::Strong, &phase.name))));
    }
    if rows.is_empty() {
        return;
    }
    let (labels, passes): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|(label, pass)| (Text::plain("  ").join(label), pass)).unzip();
    let times = [Figure::Calls, Figure::Total, Figure::SelfTime, Figure::P50, Figure::P99];
    let figures = times.into_iter().chain([Figure::Allocated, Figure::Peak, Figure::Flops]);
    page.heading("By phase", "");
    Table::new(Column::left("layer, operation or scope", labels), 40)
        .with(figures.map(|figure| figure.column(context, &passes)))
        .banners(banners)
        .write(page);
    page.legend();
}
