//! The columns of the tables whose rows are layers, or sums of layers.

use super::{Context, cells};
use crate::Sort;
use crate::document::{SPARE, Style, Table, Text};
use crate::rows::Sums;
use crate::units;

pub(super) struct LayerColumns<'a> {
    pub context: &'a Context<'a>,
    /// The figure that the rows are sorted by always gets room.
    pub sort: Sort,
    /// The caption gives the calls, which all rows share.
    pub calls_in_caption: bool,
    pub any_flops: bool,
}

impl LayerColumns<'_> {
    /// Adds the figures of the table's last row. `alike` are the layers whose common output it shows.
    pub fn write(&self, table: &mut Table, sums: &Sums, alike: &[usize]) {
        let rank = |figure: Sort, rank: u8| if figure == self.sort { 0 } else { rank };
        let finished = |text: Text| if sums.finished { text } else { Text::default() };
        let time = |ns: u64| finished(cells::time(ns, sums));
        let total = match sums.finished {
            true => time(sums.total_ns),
            false => Text::styled(Style::Faint, "open").legend("open: no call has finished"),
        };
        let (first, shared_ns, second) = match self.sort {
            Sort::Own => (("own", time(sums.own_ns)), sums.own_ns, ("time", total)),
            Sort::SelfTime => (("self", time(sums.self_ns)), sums.self_ns, ("time", total)),
            _ => (("time", total), sums.total_ns, ("self", time(sums.self_ns))),
        };
        let calls = finished(cells::calls(self.context, sums.calls).into());
        let backward =
            Text::from(sums.backward_ns.map(units::time)).legend("bwd: the backward part of the time");
        let flops = if self.any_flops { finished(cells::flops(sums)) } else { Text::default() };

        table.right("calls", calls).rank(rank(Sort::Calls, if self.calls_in_caption { SPARE } else { 2 }));
        table.right(first.0, first.1);
        table.left("share", finished(cells::bar(self.context.rows.share(shared_ns))));
        table.right(second.0, second.1).rank(3);
        table.right("bwd", backward).rank(1);
        table.right("cores", cells::cores(sums)).rank(1);
        table.left("output", self.output(alike)).rank(4);
        table.right("params", cells::params(sums)).rank(rank(Sort::Params, 5));
        table.right("alloc", cells::bytes(sums.allocated_bytes)).rank(rank(Sort::Allocated, 6));
        table.right("peak", cells::bytes(sums.peak_bytes)).rank(rank(Sort::Peak, SPARE));
        table.right("FLOPs", flops).rank(rank(Sort::Flops, 7));
        table.right("FLOP/s", cells::flop_rate(sums)).rank(8);
    }

    fn output(&self, layers: &[usize]) -> Text {
        let mut common: Option<&[Vec<u64>]> = None;
        for &layer in layers {
            let Some(pass) = &self.context.profile.layers[layer].forward else { continue };
            if *common.get_or_insert(&pass.output_shapes) != pass.output_shapes {
                return Text::styled(Style::Faint, "varies");
            }
        }
        match common.unwrap_or_default() {
            [] => Text::default(),
            [only] => Text::name(&units::shape(only)),
            [first, rest @ ..] => {
                Text::name(&units::shape(first)).then(Style::Faint, format!(" +{}", rest.len()))
            }
        }
    }
}
