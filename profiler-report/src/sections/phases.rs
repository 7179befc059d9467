//! The phases side by side, and in the full view the rows of each.

use super::figures::Figure::*;
use super::{Context, cells, lists};
use crate::document::{Document, Style, Table, Text};
use crate::rows::{Rows, Sums};
use crate::units;

const PHASES: usize = 4;

pub(super) fn write(context: &Context, out: &mut Document) {
    let all = &context.profile.phases;
    let phases = context.shown(all, PHASES, |phase| (&phase.name, phase.totals.total_ns));
    let time = |ns: u64| (ns > 0).then(|| units::time(ns));
    let mut table = Table::new("phase", 16);
    for phase in &phases {
        let pass = phase.pass.as_ref();
        let latency = pass.and_then(|pass| pass.latency.as_ref());
        let sums = Sums::of_phase(phase);
        table.row(Text::name(&phase.name));
        table.right("times", pass.map(|pass| cells::calls(context, pass.calls)));
        table.right("wall", pass.and_then(|pass| time(pass.total_ns)));
        table.right("p50", latency.map(|latency| units::time(latency.p50_ns))).rank(1);
        table.right("p99", latency.map(|latency| units::time(latency.p99_ns))).rank(6);
        table.right("in calls", cells::time(sums.total_ns, &sums));
        table.right("bwd", time(phase.totals.backward_ns)).rank(2);
        table.right("alloc", cells::bytes(phase.totals.allocated_bytes)).rank(5);
        table.right("peak", cells::bytes(sums.peak_bytes)).rank(3);
        table.right("FLOPs", cells::phase_flops(&sums)).rank(2);
        table.right("FLOP/s", cells::flop_rate(&sums)).rank(4);
    }
    out.section("Phases", "`layer-profiler show --phase NAME` reports on one", table);
    lists::write_cut(all.len() - phases.len(), "shorter phase", out);
    if context.view.full {
        write_rows(context, out);
    }
}

fn write_rows(context: &Context, out: &mut Document) {
    let mut table = Table::new("layer, operation or scope", 40);
    for phase in &context.profile.phases {
        let rows = Rows::of_phase(phase);
        let joined = (!context.view.unfold).then(|| rows.joined(&rows.twins(), &context.profile.system));
        let rows = joined.as_ref().map_or(rows, Rows::of_phase);
        if !rows.all.is_empty() {
            table.banner(Text::styled(Style::Strong, &*phase.name));
        }
        for row in &rows.all {
            table.row(cells::indented(cells::label(row)));
            context.figures(
                &mut table,
                row.pass,
                &[Calls, Total, SelfTime, P50, P99, Allocated, Peak, Flops],
            );
        }
    }
    out.section("By phase", "", table);
}
