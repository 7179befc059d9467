//! The figures of one row of layers, over all the layers that it stands for.

use std::cmp::Reverse;

use profiler_model::profile::{Layer, Pass};

use super::cells::{self, is_partly_counted, maybe};
use super::layout::{Column, Style, Text};
use super::{Context, sum, units};
use crate::Sort;

/// A layer that runs in both directions is called once for each forward pass.
pub(super) fn calls(layer: &Layer) -> u64 {
    layer.passes().next().map_or(0, |pass| pass.calls)
}

#[derive(Default)]
pub(super) struct Sums<'a> {
    /// Whether any call has finished.
    pub(super) finished: bool,
    pub(super) calls: u64,
    pub(super) total_ns: u64,
    pub(super) self_ns: u64,
    pub(super) own_ns: u64,
    pub(super) backward_ns: Option<u64>,
    pub(super) cpu_ns: Option<u64>,
    pub(super) too_short: bool,
    pub(super) supplied: bool,
    pub(super) launch_time: bool,
    /// `None` where the layers differ.
    pub(super) outputs: Option<&'a [Vec<u64>]>,
    pub(super) params: Option<u64>,
    pub(super) allocated_bytes: Option<u64>,
    pub(super) peak_bytes: Option<u64>,
    pub(super) flops: Option<u128>,
    pub(super) partly_counted: bool,
}

impl<'a> Sums<'a> {
    /// Every figure of `wrapped` but its self and own time is part of those of `members` already.
    pub(super) fn of(context: &Context<'a>, members: &[usize], wrapped: &[usize]) -> Self {
        let all = &context.profile.layers;
        let layers = || members.iter().map(|&layer| &all[layer]);
        let passes = || layers().flat_map(Layer::passes);
        let known = |pick: fn(&Pass) -> Option<u64>| passes().filter_map(pick);
        let mut outputs =
            layers().filter_map(|layer| layer.forward.as_ref()).map(|pass| &pass.output_shapes[..]);
        let first_outputs = outputs.next().unwrap_or_default();
        let total_ns = sum(layers().map(Layer::total_ns));
        Self {
            finished: passes().next().is_some(),
            calls: sum(layers().map(calls)),
            total_ns,
            self_ns: sum(members.iter().chain(wrapped).map(|&layer| all[layer].self_ns())),
            own_ns: sum(members.iter().chain(wrapped).map(|&layer| context.own_times[layer].both())),
            backward_ns: layers()
                .filter_map(|layer| Some(layer.backward.as_ref()?.total_ns))
                .reduce(u64::saturating_add),
            cpu_ns: passes()
                .map(|pass| pass.cpu_ns)
                .reduce(|all, next| Some(all?.saturating_add(next?)))
                .flatten(),
            supplied: passes().any(|pass| pass.supplied_calls > 0),
            launch_time: passes().any(|pass| pass.launch_time),
            too_short: sum(passes().filter(|pass| !pass.too_short).map(|pass| pass.total_ns)) <= total_ns / 2
                && passes().any(|pass| pass.too_short),
            outputs: outputs.all(|shapes| shapes == first_outputs).then_some(first_outputs),
            params: layers()
                .filter_map(|layer| layer.total_params.or(layer.params))
                .reduce(u64::saturating_add),
            allocated_bytes: known(|pass| pass.allocated_bytes).reduce(u64::saturating_add),
            peak_bytes: known(|pass| pass.peak_bytes).max(),
            flops: passes().filter_map(|pass| pass.flops).reduce(u128::saturating_add),
            partly_counted: is_partly_counted(sum(passes().map(|pass| pass.counted_ns)), total_ns),
        }
    }

    /// The figures of an operation, as far as rows sort by them.
    pub(super) fn of_op(pass: &Pass) -> Self {
        let &Pass { calls, total_ns, self_ns, allocated_bytes, peak_bytes, flops, .. } = pass;
        Self {
            calls,
            total_ns,
            self_ns,
            own_ns: self_ns,
            allocated_bytes,
            peak_bytes,
            flops,
            ..Self::default()
        }
    }

    /// The key that sorts this row. What was not measured comes last.
    pub(super) fn place(&self, sort: Sort, name: &str) -> Place {
        let figure = match sort {
            Sort::Order => None,
            Sort::Name => return (Reverse(None), natural(name)),
            Sort::Flops => return (Reverse(self.flops), Vec::new()),
            Sort::Time => Some(self.total_ns),
            Sort::Own => Some(self.own_ns),
            Sort::SelfTime => Some(self.self_ns),
            Sort::Calls => Some(self.calls),
            Sort::Allocated => self.allocated_bytes,
            Sort::Peak => self.peak_bytes,
            Sort::Params => self.params,
        };
        (Reverse(figure.map(u128::from)), Vec::new())
    }

    fn time(&self, ns: u64) -> Text {
        cells::origin(self.supplied, self.launch_time).join(cells::time(ns, self.too_short))
    }

    fn flops_per_second(&self) -> Option<f64> {
        let flops = self
            .flops
            .filter(|&flops| flops > 0 && self.total_ns > 0 && !self.too_short && !self.launch_time)?;
        Some(flops as f64 * 1e9 / self.total_ns as f64)
    }
}

pub(super) type Place = (Reverse<Option<u128>>, Vec<(usize, Vec<u8>)>);

/// Sorts `layers.2` before `layers.10`.
fn natural(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

impl Sort {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Order => "first call",
            Self::Time => "time, with children included",
            Self::Own => "own time: self time plus the layer's operations and scopes",
            Self::SelfTime => "self time",
            Self::Calls => "calls",
            Self::Allocated => "bytes allocated",
            Self::Peak => "peak bytes",
            Self::Flops => "FLOPs",
            Self::Params => "parameters",
            Self::Name => "name",
        }
    }
}

/// The figure that the rows are sorted by always gets room.
pub(super) fn columns(context: &Context, rows: &[Sums], sort: Sort, calls_in_caption: bool) -> Vec<Column> {
    let cells = |cell: &dyn Fn(&Sums) -> Text| -> Vec<Text> {
        rows.iter().map(|row| if row.finished { cell(row) } else { Text::default() }).collect()
    };
    let time = |row: &Sums| match row.finished {
        true => row.time(row.total_ns),
        false => Text::styled(Style::Faint, "open").legend("open: no call has finished"),
    };
    let params =
        |row: &Sums| maybe(row.params.filter(|&params| params > 0), |params| units::amount(params as f64));
    let rate = |row: &Sums| {
        let rate =
            row.flops_per_second().map(|rate| cells::at_least(units::amount(rate), row.partly_counted));
        rate.unwrap_or_default()
    };
    let any_flops = rows.iter().any(|row| row.flops.is_some());
    let flops =
        |row: &Sums| if any_flops { cells::flops(row.flops, row.partly_counted) } else { Text::default() };
    let calls = Column::right("calls", cells(&|row| cells::calls(context, row.calls)));
    let shows = |figure: Sort, column: Column| if figure == sort { column.rank(0) } else { column };
    let total = Column::right("time", rows.iter().map(time));
    let share = |ns: fn(&Sums) -> u64| Column::left("share", cells(&|row| cells::share(context, ns(row))));
    let part = |header, ns: fn(&Sums) -> u64| Column::right(header, cells(&|row| row.time(ns(row))));
    let [first, share, second] = match sort {
        Sort::Own => [part("own", |row| row.own_ns), share(|row| row.own_ns), total.rank(3)],
        Sort::SelfTime => [part("self", |row| row.self_ns), share(|row| row.self_ns), total.rank(3)],
        _ => [total, share(|row| row.total_ns), part("self", |row| row.self_ns).rank(3)],
    };
    vec![
        shows(Sort::Calls, if calls_in_caption { calls.spare() } else { calls.rank(2) }),
        first,
        share,
        second,
        Column::right(
            "bwd",
            cells(&|row| maybe(row.backward_ns, units::time).legend("bwd: the backward part of the time")),
        )
        .rank(1),
        Column::right(
            "cores",
            cells(&|row| cells::cores(row.cpu_ns.filter(|_| !row.too_short), row.total_ns)),
        )
        .rank(1),
        Column::left("output", cells(&output)).rank(4),
        shows(Sort::Params, Column::right("params", rows.iter().map(params)).rank(5)),
        shows(
            Sort::Allocated,
            Column::right("alloc", cells(&|row| cells::bytes(row.allocated_bytes))).rank(6),
        ),
        shows(Sort::Peak, Column::right("peak", cells(&|row| cells::bytes(row.peak_bytes))).spare()),
        shows(Sort::Flops, Column::right("FLOPs", cells(&flops)).rank(7)),
        Column::right("FLOP/s", cells(&rate)).rank(8),
    ]
}

fn output(row: &Sums) -> Text {
    match row.outputs {
        None => Text::styled(Style::Faint, "varies"),
        Some([]) => Text::default(),
        Some([only]) => cells::name(&units::shape(only)),
        Some([first, rest @ ..]) => {
            cells::name(&units::shape(first)).then(Style::Faint, format!(" +{}", rest.len()))
        }
    }
}
