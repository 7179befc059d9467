//! Every figure of a pass as a column, for the tables whose rows are single passes.

use profiler_model::profile::{Latency, Pass};

use self::Figure::*;
use super::{Context, cells};
use crate::document::{Column, Style, Table, Text};
use crate::rows::{Sums, bound};
use crate::units;

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(super) enum Figure {
    Calls, RecursiveCalls, SuppliedCalls,
    Total, TotalShare, SelfTime, SelfShare, Busy, Cores,
    Mean, StdDev, First, Min, P50, P95, P99, Max,
    Allocated, Allocations, SelfAllocated, OtherThreads, Net, Peak,
    Flops, Elementwise, Moved, FlopRate, ByteRate, Intensity, Roofline, BoundBy,
}

/// Everything but the calls, total and self time, which each table orders in its own way.
#[rustfmt::skip]
pub(super) const DETAILS: &[Figure] = &[
    RecursiveCalls, SuppliedCalls, Busy, Cores,
    Mean, StdDev, First, Min, P50, P95, P99, Max,
    Allocated, Allocations, SelfAllocated, OtherThreads, Net, Peak,
    Flops, Elementwise, Moved, FlopRate, ByteRate, Intensity, Roofline, BoundBy,
];

impl Context<'_> {
    /// Adds figures of a pass to the table's last row.
    pub(super) fn figures(&self, table: &mut Table, pass: &Pass, figures: &[Figure]) {
        for &figure in figures {
            self.figure(table, pass, figure);
        }
    }

    /// The same, each with its column's rank.
    pub(super) fn ranked_figures(&self, table: &mut Table, pass: &Pass, figures: &[(Figure, u8)]) {
        for &(figure, rank) in figures {
            self.figure(table, pass, figure).rank(rank);
        }
    }

    #[inline(never)]
    fn figure<'t>(&self, table: &'t mut Table, pass: &Pass, figure: Figure) -> &'t mut Column {
        let sums = &Sums::of(pass);
        let latency = |pick: fn(&Latency) -> u64| pass.latency.as_ref().map(pick).map(units::time);
        match figure {
            Calls => table.right("calls", cells::calls(self, pass.calls)),
            RecursiveCalls => table.right("recursive", cells::count(pass.recursive_calls)),
            SuppliedCalls => table.right("supplied", cells::count(pass.supplied_calls)),
            Total => table.right("total", cells::time(pass.total_ns, sums)),
            TotalShare => table.left("share", cells::bar(self.rows.share(pass.total_ns))),
            SelfTime if pass.interleaved => table.right("self", "?"),
            SelfTime => table.right("self", cells::time(pass.self_ns, sums)),
            SelfShare => table.left("share", cells::bar(self.rows.share(pass.self_ns))),
            Busy => {
                let busy = Text::from(pass.busy_ns.map(units::time));
                table.right("busy", busy.legend("busy: async time spent inside polls"))
            }
            Cores => table.right("cores", cells::cores(sums)),
            Mean => table.right("mean", latency(|latency| latency.mean_ns.round() as u64)),
            StdDev => table.right("std dev", latency(|latency| latency.std_dev_ns.round() as u64)),
            First => table.right("first", latency(|latency| latency.first_ns)),
            Min => table.right("min", latency(|latency| latency.min_ns)),
            P50 => table.right("p50", latency(|latency| latency.p50_ns)),
            P95 => table.right("p95", latency(|latency| latency.p95_ns)),
            P99 => table.right("p99", latency(|latency| latency.p99_ns)),
            Max => table.right("max", latency(|latency| latency.max_ns)),
            Allocated => table.right("alloc", cells::bytes(pass.allocated_bytes)),
            Allocations => table.right("blocks", pass.allocations.map(units::exact)),
            SelfAllocated => table.right("self alloc", cells::bytes(pass.self_allocated_bytes)),
            OtherThreads => table.right("other threads", cells::bytes(pass.other_thread_bytes)),
            Net => table.right("net", pass.net_bytes.map(units::signed_bytes)),
            Peak => table.right("peak", cells::bytes(pass.peak_bytes)),
            Flops => table
                .right("FLOPs", if self.view.full { cells::flops(sums) } else { flops_or_estimate(sums) }),
            Elementwise => {
                table.right("element-wise", pass.elementwise_flops.map(|flops| units::amount(flops as f64)))
            }
            Moved => table.right("moved", pass.bytes_moved.map(|bytes| units::bytes(bytes as f64))),
            FlopRate => table.right("FLOP/s", cells::flop_rate(sums)),
            ByteRate => table.right(
                "bytes/s",
                cells::at_least(sums.bytes_per_second().map(units::bytes), sums.flops_partial),
            ),
            Intensity => table
                .right("FLOP/B", sums.flops_per_second().and(sums.per_byte(sums.flops)).map(units::amount)),
            Roofline => table.right("roofline", roofline(pass, sums)),
            BoundBy => table.left("bound", bound(pass)),
        }
    }
}

fn flops_or_estimate(sums: &Sums) -> Text {
    match (sums.flops, cells::amount(sums.elementwise_flops)) {
        (None | Some(0), Some(estimate)) if !sums.flops_partial => {
            Text::styled(Style::Faint, format!("({estimate})"))
                .legend("(n) an estimate of element-wise FLOPs")
        }
        _ => cells::flops(sums),
    }
}

fn roofline(pass: &Pass, sums: &Sums) -> Option<Text> {
    let rates = pass.rates.as_ref()?;
    let share = units::percent(rates.roofline_share.filter(|&share| share > 0.0)?);
    Some(if rates.above_peak {
        Text::styled(Style::Warning, format!("↑{share}")).legend("↑ above the machine's peak; see the notes")
    } else {
        cells::at_least(Some(share), sums.flops_partial)
    })
}
