//! The flat tables that stand in for the tree: the top layers, and layers by kind.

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
    let mut layers = Vec::new();
    let mut rows = Vec::new();
    for (position, row) in context.rows.layers.iter().enumerate() {
        if context.is_within_depth(position) {
            layers.push(position);
            rows.push((&*row.layer.path, row.sums));
        }
    }
    if rows.is_empty() {
        return;
    }
    let (top, columns) = top_with_columns(context, &rows);
    let mut table = Table::new("layer", PATH_COLUMNS);
    for &row in &top {
        table.row(Text::path(rows[row].0));
        columns.write(&mut table, &rows[row].1, &[layers[row]]);
    }
    out.heading("Top layers", columns.sort.caption());
    out.add(table);
    lists::write_beyond_top(rows.len() - top.len(), "more layer", out);
    out.push(Block::Legend);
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
        rows.push((&**kind, context.rows.sums(&outermost, &nested)));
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
        columns.write(&mut table, &rows[row].1, &[]);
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
    (top, LayerColumns { context, sort, calls_in_caption: false, any_flops })
}
