//! Every figure of a pass as a column, for the tables whose rows are single passes.

use profiler_model::profile::{Bound, Latency, Pass, Rates};

use super::cells::{self, maybe};
use super::layout::{Column, Style, Text};
use super::{Context, units};

#[derive(Clone, Copy)]
pub(super) enum Figure {
    Calls,
    RecursiveCalls,
    SuppliedCalls,
    Total,
    TotalShare,
    SelfTime,
    SelfShare,
    Busy,
    Cores,
    Mean,
    StdDev,
    Min,
    P50,
    P95,
    P99,
    Max,
    First,
    Allocated,
    Allocations,
    SelfAllocated,
    OtherThreads,
    Net,
    Peak,
    Flops,
    Elementwise,
    Moved,
    FlopRate,
    ByteRate,
    Intensity,
    Roofline,
    Bound,
}

impl Figure {
    /// Everything but the calls, total and self time, which each table orders in its own way.
    pub(super) const DETAILS: [Self; 26] = [
        Self::RecursiveCalls,
        Self::SuppliedCalls,
        Self::Busy,
        Self::Cores,
        Self::Mean,
        Self::StdDev,
        Self::First,
        Self::Min,
        Self::P50,
        Self::P95,
        Self::P99,
        Self::Max,
        Self::Allocated,
        Self::Allocations,
        Self::SelfAllocated,
        Self::OtherThreads,
        Self::Net,
        Self::Peak,
        Self::Flops,
        Self::Elementwise,
        Self::Moved,
        Self::FlopRate,
        Self::ByteRate,
        Self::Intensity,
        Self::Roofline,
        Self::Bound,
    ];

    pub(super) fn column(self, context: &Context, passes: &[&Pass]) -> Column {
        let cells = passes.iter().map(|pass| self.cell(context, pass));
        match self {
            Self::TotalShare | Self::SelfShare | Self::Bound => Column::left(self.header(), cells),
            _ => Column::right(self.header(), cells),
        }
    }

    fn header(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::RecursiveCalls => "recursive",
            Self::Total => "total",
            Self::TotalShare | Self::SelfShare => "share",
            Self::SelfTime => "self",
            Self::SuppliedCalls => "supplied",
            Self::Busy => "busy",
            Self::Cores => "cores",
            Self::Mean => "mean",
            Self::StdDev => "std dev",
            Self::Min => "min",
            Self::P50 => "p50",
            Self::P95 => "p95",
            Self::P99 => "p99",
            Self::Max => "max",
            Self::First => "first",
            Self::Allocated => "alloc",
            Self::Allocations => "blocks",
            Self::SelfAllocated => "self alloc",
            Self::OtherThreads => "other threads",
            Self::Net => "net",
            Self::Peak => "peak",
            Self::Flops => "FLOPs",
            Self::Elementwise => "element-wise",
            Self::Moved => "moved",
            Self::FlopRate => "FLOP/s",
            Self::ByteRate => "bytes/s",
            Self::Intensity => "FLOP/B",
            Self::Roofline => "roofline",
            Self::Bound => "bound",
        }
    }

    fn cell(self, context: &Context, pass: &Pass) -> Text {
        let partial = cells::is_partly_counted(pass.counted_ns, pass.total_ns);
        let latency = |pick: fn(&Latency) -> u64| maybe(pass.latency.as_ref().map(pick), units::time);
        let some = |calls: u64| maybe(Some(calls).filter(|&calls| calls > 0), units::exact);
        let rate =
            |pick: fn(&Rates) -> Option<f64>| pass.rates.as_ref().and_then(pick).filter(|&rate| rate > 0.0);
        let at_least = |figure: Option<String>| figure.map(|figure| cells::at_least(figure, partial));
        match self {
            Self::Calls => cells::calls(context, pass.calls),
            Self::RecursiveCalls => some(pass.recursive_calls),
            Self::SuppliedCalls => some(pass.supplied_calls),
            Self::Total => cells::time_of(pass.total_ns, pass),
            Self::TotalShare => cells::share(context, pass.total_ns),
            Self::SelfTime => cells::time_of(pass.self_ns, pass),
            Self::SelfShare => cells::share(context, pass.self_ns),
            Self::Busy => maybe(pass.busy_ns, units::time).legend("busy: async time spent inside polls"),
            Self::Cores => cells::cores(pass.cpu_ns.filter(|_| !pass.too_short), pass.total_ns),
            Self::Mean => latency(|latency| latency.mean_ns.round() as u64),
            Self::StdDev => latency(|latency| latency.std_dev_ns.round() as u64),
            Self::Min => latency(|latency| latency.min_ns),
            Self::P50 => latency(|latency| latency.p50_ns),
            Self::P95 => latency(|latency| latency.p95_ns),
            Self::P99 => latency(|latency| latency.p99_ns),
            Self::Max => latency(|latency| latency.max_ns),
            Self::First => latency(|latency| latency.first_ns),
            Self::Allocated => cells::bytes(pass.allocated_bytes),
            Self::Allocations => maybe(pass.allocations, units::exact),
            Self::SelfAllocated => cells::bytes(pass.self_allocated_bytes),
            Self::OtherThreads => cells::bytes(pass.other_thread_bytes),
            Self::Net => maybe(pass.net_bytes, units::signed_bytes),
            Self::Peak => cells::bytes(pass.peak_bytes),
            Self::Flops => match (pass.flops, pass.elementwise_flops) {
                (None | Some(0), Some(estimate @ 1..)) if !context.full => {
                    Text::styled(Style::Faint, format!("({})", units::amount(estimate as f64)))
                        .legend("(n) an estimate of element-wise FLOPs")
                }
                _ => cells::flops(pass.flops, partial),
            },
            Self::Elementwise => maybe(pass.elementwise_flops, |flops| units::amount(flops as f64)),
            Self::Moved => maybe(pass.bytes_moved, |bytes| units::bytes(bytes as f64)),
            Self::FlopRate => {
                at_least(rate(|rates| rates.flops_per_second).map(units::amount)).unwrap_or_default()
            }
            Self::ByteRate => {
                at_least(rate(|rates| rates.bytes_per_second).map(units::bytes)).unwrap_or_default()
            }
            Self::Intensity => maybe(rate(|rates| rates.flops_per_byte), units::amount),
            Self::Roofline => match (rate(|rates| rates.roofline_share), &pass.rates) {
                (Some(share), Some(rates)) if rates.above_peak => {
                    Text::styled(Style::Warning, format!("↑{}", units::percent(share)))
                        .legend("↑ above the machine's peak; see the notes")
                }
                (share, _) => at_least(share.map(units::percent)).unwrap_or_default(),
            },
            Self::Bound => match pass.rates.as_ref().and_then(|rates| rates.bound) {
                Some(Bound::Compute) => Text::plain("compute"),
                Some(Bound::Memory) => Text::plain("memory"),
                _ => Text::default(),
            },
        }
    }
}
