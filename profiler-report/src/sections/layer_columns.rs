//! The columns of the tables whose rows are layers, or sums of layers.

use super::{Context, cells};
use crate::Sort;
use crate::document::{SPARE, Style, Table, Text};
use crate::rows::Sums;
use crate::slices::pick;
use crate::units;

pub(super) struct LayerColumns<'a> {
    pub context: &'a Context<'a>,
    /// The figure that the rows are sorted by always gets room.
    pub sort: Sort,
    /// The caption gives the calls, which all rows share.
    pub calls_in_caption: bool,
    pub any_flops: bool,
    /// For the tree, the headers of the columns that give one pass. Its self times are rows.
    pub passes: Option<&'a [&'a str]>,
}

impl LayerColumns<'_> {
    /// Adds the figures of the table's last row. `alike` are the layers whose common output it shows.
    pub fn write(&self, table: &mut Table, sums: &Sums, alike: &[usize], each_ns: &[Option<f64>]) {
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
            _ if self.passes.is_some() => (("time", total), sums.total_ns, ("self", Text::default())),
            _ => (("time", total), sums.total_ns, ("self", time(sums.self_ns))),
        };
        let calls = Text::from((sums.calls > 0).then(|| cells::calls(self.context, sums.calls)));
        let backward =
            Text::from(sums.backward_ns.map(units::time)).legend("bwd: the backward part of the time");
        let flops = if self.any_flops { finished(cells::flops(sums)) } else { Text::default() };

        let calls_rank = match self.passes {
            _ if self.calls_in_caption => SPARE,
            Some([_, ..]) => 9,
            _ => 2,
        };
        table.right("calls", calls).rank(rank(Sort::Calls, calls_rank));
        for (header, ns) in self.passes.unwrap_or_default().iter().zip(each_ns) {
            table.right(header, ns.map(|ns| time(ns.round() as u64))).rank(1);
        }
        table.right(first.0, first.1);
        table.left("share", finished(cells::bar(self.context.rows.share(shared_ns))));
        table.right(second.0, second.1).rank(3);
        let host = Text::from(sums.host_ns.map(units::time))
            .legend("host: its time in the calls; the others are the device's");
        table.right("host", host).rank(2);
        table.right("bwd", backward).rank(1);
        table.right("cores", cells::cores(sums)).rank(1);
        table.left("output", self.output(alike)).rank(4);
        table.right("params", cells::params(sums)).rank(rank(Sort::Params, 5));
        table.right("alloc", cells::bytes(sums.allocated_bytes)).rank(rank(Sort::Allocated, 8));
        table.right("peak", cells::bytes(sums.peak_bytes)).rank(rank(Sort::Peak, SPARE));
        table.right("FLOPs", flops).rank(rank(Sort::Flops, 6));
        table.right("FLOP/s", cells::flop_rate(sums)).rank(7);
    }

    /// One shape that covers all calls, so that no time stands beside the shape of only some.
    fn output(&self, layers: &[usize]) -> Text {
        let mut shapes: Vec<&[u64]> = Vec::new();
        let mut tensors = 0;
        for &layer in layers {
            let Some(pass) = &self.context.profile.layers[layer].forward else { continue };
            tensors = tensors.max(pass.output_shapes.len());
            shapes.extend(pass.output_shapes.first().map(Vec::as_slice));
            shapes
                .append(&mut pick(&pass.signatures, |signature| Some(&signature.outputs.first()?.shape[..])));
        }
        match units::shapes(&shapes) {
            None if shapes.is_empty() => Text::default(),
            None => Text::styled(Style::Faint, "varies"),
            Some(shape) if tensors > 1 => Text::name(&shape).then(Style::Faint, format!(" +{}", tensors - 1)),
            Some(shape) => Text::name(&shape),
        }
    }
}
