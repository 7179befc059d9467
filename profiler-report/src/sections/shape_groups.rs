//! Time by shape over the whole model: layers of one kind together, and every operation.

use profiler_model::profile::Signature;

use super::{Context, cells, lists, shapes};
use crate::Sort;
use crate::document::{Block, Document, Style, Table, Text};
use crate::rows::{Row, Sums, series};
use crate::slices::{Groups, pick};
use crate::units;

const SHAPE_COLUMNS: usize = 56;

/// The calls of one kind of layer, or of one operation, that had the same tensors.
#[derive(Clone, Copy)]
struct Shape<'a> {
    name: &'a str,
    backward: bool,
    /// The shortest and the longest of them, which differ where a length grows.
    signatures: Option<(&'a Signature, &'a Signature)>,
    layers: u64,
    sums: Sums,
}

pub(super) fn write(context: &Context, out: &mut Document) {
    write_table(context, "Layers by shape", "kind", &of_layers(context), out);
    let mut of_ops = Vec::new();
    for op in context.rows.ops() {
        of_ops.append(&mut shapes_of(context, op.name(), op));
    }
    write_table(context, "Operations by shape", "operation", &of_ops, out);
}

fn shapes_of<'a>(context: &Context, name: &'a str, row: &Row<'a>) -> Vec<Shape<'a>> {
    let pass = row.pass;
    let shape = |signatures, sums| Shape { name, backward: row.backward, signatures, layers: 0, sums };
    if pass.signatures.is_empty() {
        return vec![shape(None, Sums::part_of(pass, pass.calls, pass.total_ns))];
    }
    pick(&series(pass, !context.view.unfold), |of| Some(shape(Some((of.shortest, of.longest)), of.sums)))
}

fn of_layers<'a>(context: &Context<'a>) -> Vec<Shape<'a>> {
    let mut groups = Groups::default();
    let mut shapes: Vec<Shape> = Vec::new();
    for (position, layer) in context.rows.layers.iter().enumerate() {
        for row in layer.passes.iter().filter(|_| context.is_within_depth(position)) {
            for shape in &shapes_of(context, &layer.layer.kind, row) {
                let tensors = shape.signatures.map(|(shortest, longest)| {
                    [shortest, longest].map(|seen| (&seen.inputs, &seen.outputs, &seen.settings, seen.other))
                });
                let group = groups.add((shape.name, shape.backward, tensors), position);
                if group == shapes.len() {
                    shapes.push(Shape { sums: Sums::default(), ..*shape });
                }
                let members = &groups.members[group];
                if context.rows.ancestors(position).any(|ancestor| members.binary_search(&ancestor).is_ok()) {
                    // A signature's FLOPs leave children out, while its time has them already.
                    shapes[group].sums.add(&Sums { flops: shape.sums.flops, ..Sums::default() });
                } else {
                    shapes[group].layers += 1;
                    shapes[group].sums.add(&shape.sums);
                }
            }
        }
    }
    shapes
}

fn write_table(
    context: &Context,
    title: &'static str,
    header: &'static str,
    all: &[Shape],
    out: &mut Document,
) {
    if all.is_empty() {
        return;
    }
    // A signature has no other figures.
    let sort = match context.view.sort {
        Some(sort @ (Sort::Order | Sort::Calls | Sort::Flops | Sort::Name)) => sort,
        _ => Sort::Time,
    };
    let top = context.top(sort, &pick(all, |shape| Some((shape.name, shape.sums))));
    let mut table = Table::new(header, SHAPE_COLUMNS);
    for &position in &top {
        let Shape { name, backward, signatures, layers, sums } = &all[position];
        let tensors = Text::from(signatures.map(|(shortest, longest)| shapes::describe(shortest, longest)));
        table.row(cells::path(name, *backward).then(Style::Plain, "  ").join(tensors));
        table.right("layers", cells::count(*layers)).rank(3);
        table.right("calls", cells::calls(context, sums.calls));
        table.right("time", cells::time(sums.total_ns, sums));
        table.left("share", cells::bar(context.rows.share(sums.total_ns))).rank(1);
        table.right("mean", sums.mean_ns().map(units::time)).rank(2);
        table.right("FLOPs", cells::amount(sums.flops)).rank(if sort == Sort::Flops { 0 } else { 4 });
    }
    out.heading(title, sort.caption());
    out.add(table);
    lists::write_beyond_top(all.len() - top.len(), "more shape", out);
    out.push(Block::Legend);
}
