//! The flat tables that stand in for the tree: the top layers with their twins, and layers by kind.

use super::layer_columns::LayerColumns;
use super::{Context, lists};
use crate::Sort;
use crate::document::{Block, Document, Table, Text};
use crate::rows::Sums;
use crate::slices::Groups;
use crate::units;

const PATH_COLUMNS: usize = 40;
const KIND_COLUMNS: usize = 24;

pub(super) fn write_top(context: &Context, out: &mut Document) {
    let mut members = Vec::new();
    let mut rows = Vec::new();
    for (position, row) in context.joined.layers.iter().enumerate() {
        let layers =
            if context.view.unfold { vec![position] } else { context.twins[position].layers.clone() };
        if context.is_within_depth(layers[0]) {
            rows.push((&*row.layer.path, blamed_sums(context, &layers, &[])));
            members.push(layers);
        }
    }
    if rows.is_empty() {
        return;
    }
    let (top, columns) = top_with_columns(context, &rows);
    let mut table = Table::new("layer", PATH_COLUMNS);
    let mut cut = members.concat().len();
    for &row in &top {
        table.row(Text::path(rows[row].0));
        columns.write(&mut table, &rows[row].1, &members[row], &[]);
        cut -= members[row].len();
    }
    out.heading("Top layers", columns.sort.caption());
    out.add(table);
    lists::write_beyond_top(cut, "more layer", out);
    out.push(Block::Legend);
}

/// A backward pass that was timed only as a whole is in the time of its root, but not in its own or self time.
fn blamed_sums(context: &Context, members: &[usize], enclosed: &[usize]) -> Sums {
    let mut sums = context.rows.sums(members, enclosed);
    for &layer in members {
        let row = &context.rows.layers[layer];
        if let Some(backward) = row.layer.backward.as_ref().filter(|_| row.has_whole_backward()) {
            sums.own_ns = sums.own_ns.saturating_sub(row.own_ns[1]);
            sums.self_ns = sums.self_ns.saturating_sub(backward.self_ns);
        }
    }
    sums
}

pub(super) fn write_kinds(context: &Context, out: &mut Document) {
    let layers = &context.profile.layers;
    let mut kinds = Groups::default();
    for (position, layer) in layers.iter().enumerate() {
        if context.is_within_depth(position) {
            kinds.add(&*layer.kind, position);
        }
    }
    let mut rows = Vec::new();
    let mut counts = Vec::new();
    for members in &kinds.members {
        let kind = &layers[members[0]].kind;
        // A layer inside another of its kind is part of that one's figures already.
        let mut outermost = Vec::new();
        let mut nested = Vec::new();
        for &layer in members {
            let is_nested = context.rows.ancestors(layer).any(|ancestor| layers[ancestor].kind == *kind);
            if is_nested { nested.push(layer) } else { outermost.push(layer) }
        }
        rows.push((&**kind, blamed_sums(context, &outermost, &nested)));
        counts.push(outermost.len());
    }
    if rows.is_empty() {
        return;
    }
    let (top, columns) = top_with_columns(context, &rows);
    let mut table = Table::new("kind", KIND_COLUMNS);
    let mut shown_layers = 0;
    for &row in &top {
        table.row(Text::name(rows[row].0));
        table.right("layers", units::exact(counts[row] as u64));
        columns.write(&mut table, &rows[row].1, &[], &[]);
        shown_layers += counts[row];
    }
    out.heading("Kinds", format!("{} {}", units::counted(shown_layers, "layer"), columns.sort.caption()));
    out.add(table);
    lists::write_beyond_top(rows.len() - top.len(), "more kind", out);
    out.push(Block::Legend);
}

fn top_with_columns<'a>(context: &'a Context<'a>, rows: &[(&str, Sums)]) -> (Vec<usize>, LayerColumns<'a>) {
    let sort = context.view.sort.unwrap_or(Sort::Own);
    let top = context.top(sort, rows);
    let any_flops = top.iter().any(|&row| rows[row].1.flops.is_some());
    (top, LayerColumns { context, sort, calls_in_caption: false, any_flops, passes: None })
}
