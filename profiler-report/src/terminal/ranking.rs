//! The flat tables that stand in for the tree: the top layers, and layers by kind.

use std::collections::HashMap;

use super::cells;
use super::layout::{Column, Page, Table, Text};
use super::sums::{self, Sums};
use super::{Context, lists, sum, units};
use crate::Sort;

const PATH_COLUMNS: usize = 40;
const KIND_COLUMNS: usize = 24;

pub(super) fn write_top(context: &Context, page: &mut Page) {
    let layers = &context.profile.layers;
    let row = |layer: usize| (&*layers[layer].path, Sums::of(context, &[layer], &[]));
    let (sort, mut rows) = (context.sort_or(Sort::Own), context.layers_within_depth().map(row).collect());
    let cut = context.rank(&mut rows, |(path, sums)| sums.place(sort, path));
    if rows.is_empty() && cut == 0 {
        return;
    }
    let (labels, sums): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|(path, sums)| (cells::path(path, false), sums)).unzip();
    page.heading("Top layers", &caption(sort));
    Table::new(Column::left("layer", labels), PATH_COLUMNS)
        .with(sums::columns(context, &sums, sort, false))
        .write(page);
    lists::write_beyond_top(cut, "more layer", page);
    page.legend();
}

pub(super) fn write_kinds(context: &Context, page: &mut Page) {
    let layers = &context.profile.layers;
    // A layer inside another of its kind is part of that one's figures already.
    let mut kinds: HashMap<&str, (Vec<usize>, Vec<usize>)> = HashMap::new();
    for layer in context.layers_within_depth() {
        let kind = &layers[layer].kind;
        let (outermost, nested) = kinds.entry(kind).or_default();
        let is_nested = context.ancestors(layer).any(|ancestor| layers[ancestor].kind == *kind);
        if is_nested { nested.push(layer) } else { outermost.push(layer) }
    }
    if kinds.is_empty() {
        return;
    }
    let mut rows: Vec<_> = kinds
        .into_iter()
        .map(|(kind, (outermost, nested))| {
            let sums = Sums { outputs: Some(&[]), ..Sums::of(context, &outermost, &nested) };
            (outermost, kind, sums)
        })
        .collect();
    rows.sort_by_key(|(outermost, ..)| outermost[0]);
    let sort = context.sort_or(Sort::Own);
    let cut = context.rank(&mut rows, |(_, kind, sums)| sums.place(sort, kind));

    let labels = Column::left("kind", rows.iter().map(|(_, kind, _)| cells::name(kind)));
    let counts = rows.iter().map(|(outermost, ..)| outermost.len() as u64);
    let caption = format!("{} {}", units::counted(sum(counts.clone()), "layer"), caption(sort));
    let counts = Column::right("layers", counts.map(|count| Text::plain(units::exact(count))));
    let sums: Vec<_> = rows.into_iter().map(|(.., sums)| sums).collect();
    page.heading("Kinds", &caption);
    Table::new(labels, KIND_COLUMNS)
        .with([counts])
        .with(sums::columns(context, &sums, sort, false))
        .write(page);
    lists::write_beyond_top(cut, "more kind", page);
    page.legend();
}

fn caption(sort: Sort) -> String {
    format!("by {}", sort.description())
}
