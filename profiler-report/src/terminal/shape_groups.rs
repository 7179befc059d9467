//! Time by shape over the whole model: layers of one kind together, and every operation.

use std::collections::{HashMap, HashSet};

use profiler_model::profile::{Pass, Signature};

use super::layout::{Column, Page, Style, Table, Text};
use super::sums::Sums;
use super::{Context, cells, lists, shapes, units};
use crate::Sort;
use crate::graph::directions;

const SHAPE_COLUMNS: usize = 56;

/// The calls of one kind of layer, or of one operation, that had the same tensors.
struct Row<'a> {
    name: &'a str,
    backward: bool,
    signature: Option<&'a Signature>,
    layers: u64,
    sums: Sums<'a>,
}

pub(super) fn write(context: &Context, page: &mut Page) {
    write_table(context, "Layers by shape", "kind", layer_rows(context), page);
    let ops = context.profile.ops.iter().flat_map(|op| rows_of(&op.name, false, &op.pass));
    write_table(context, "Operations by shape", "operation", ops.collect(), page);
}

fn rows_of<'a>(name: &'a str, backward: bool, pass: &'a Pass) -> impl Iterator<Item = Row<'a>> {
    let signatures = pass.signatures.iter().map(Some).chain(pass.signatures.is_empty().then_some(None));
    signatures.map(move |signature| {
        let (calls, total_ns, flops) = signature.map_or((pass.calls, pass.total_ns, None), |signature| {
            (signature.calls, signature.total_ns, signature.flops)
        });
        let sums = Sums { calls, total_ns, flops, too_short: pass.too_short, ..Sums::default() };
        Row { name, backward, signature, layers: 0, sums }
    })
}

fn layer_rows<'a>(context: &Context<'a>) -> Vec<Row<'a>> {
    let (mut groups, mut positions, mut members) = (Vec::<Row>::new(), HashMap::new(), HashSet::new());
    for position in context.layers_within_depth() {
        let layer = &context.profile.layers[position];
        for row in directions(layer).flat_map(|(backward, pass)| rows_of(&layer.kind, backward, pass)) {
            let tensors = row.signature.map(|seen| (&seen.inputs, &seen.outputs, &seen.settings, seen.other));
            let group = *positions.entry((row.name, row.backward, tensors)).or_insert_with(|| {
                groups.push(Row { sums: Sums { too_short: true, ..Sums::default() }, ..row });
                groups.len() - 1
            });
            members.insert((position, group));
            let Row { layers, sums, .. } = &mut groups[group];
            // A signature's FLOPs leave children out, while its time has them already.
            sums.flops = sums.flops.into_iter().chain(row.sums.flops).reduce(u128::saturating_add);
            if !context.ancestors(position).any(|ancestor| members.contains(&(ancestor, group))) {
                *layers += 1;
                sums.calls = sums.calls.saturating_add(row.sums.calls);
                sums.total_ns = sums.total_ns.saturating_add(row.sums.total_ns);
                sums.too_short &= row.sums.too_short;
            }
        }
    }
    groups
}

fn write_table(context: &Context, title: &str, header: &'static str, mut rows: Vec<Row>, page: &mut Page) {
    if rows.is_empty() {
        return;
    }
    // A signature has no other figures.
    let sort = match context.view.sort {
        Some(sort @ (Sort::Order | Sort::Calls | Sort::Flops | Sort::Name)) => sort,
        _ => Sort::Time,
    };
    let cut = context.rank(&mut rows, |row| row.sums.place(sort, row.name));
    let label = |row: &Row| {
        let tensors = row.signature.map_or_else(Text::default, shapes::describe);
        cells::path(row.name, row.backward).then(Style::Plain, "  ").join(tensors)
    };
    let column = |header, cell: &dyn Fn(&Row) -> Text| Column::right(header, rows.iter().map(cell));
    let layers = |row: &Row| cells::maybe(Some(row.layers).filter(|&layers| layers > 0), units::exact);
    let flops = |row: &Row| {
        cells::maybe(row.sums.flops.filter(|&flops| flops > 0), |flops| units::amount(flops as f64))
    };
    page.heading(title, &format!("by {}", sort.description()));
    Table::new(Column::left(header, rows.iter().map(label)), SHAPE_COLUMNS)
        .with([
            column("layers", &layers).rank(3),
            column("calls", &|row| cells::calls(context, row.sums.calls)),
            column("time", &|row| cells::time(row.sums.total_ns, row.sums.too_short)),
            Column::left("share", rows.iter().map(|row| cells::share(context, row.sums.total_ns))).rank(1),
            column("mean", &|row| cells::maybe(row.sums.total_ns.checked_div(row.sums.calls), units::time))
                .rank(2),
            column("FLOPs", &flops).rank(if sort == Sort::Flops { 0 } else { 4 }),
        ])
        .write(page);
    lists::write_beyond_top(cut, "more shape", page);
    page.legend();
}
