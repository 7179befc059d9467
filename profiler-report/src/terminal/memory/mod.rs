//! The heap as a whole, and what each layer needs of it.

mod lines;

use std::collections::HashSet;

use profiler_model::profile::{
    Growth, HeapPeak, Holder, Layer, LifetimeClass, Memory, MemorySnapshot, Pass, SizeClass,
};

pub(crate) use self::lines::{levels, lines};
use super::cells;
use super::layout::{Column, Page, Table, Text};
use super::{Context, Room, lists, ops, sum, units};

const LAYERS: usize = 3;
const PATH_COLUMNS: usize = 40;

pub(super) fn write(context: &Context, page: &mut Page) {
    let memory = &context.profile.memory;
    let lines = lines(memory);
    let has_sizes = |layer: &&Layer| layer.activation_bytes.or(layer.gradient_bytes).is_some();
    let layers = context.profile.layers.iter().filter(|_| context.room != Room::Least);
    let layers: Vec<_> = layers.filter(has_sizes).collect();
    if lines.is_empty() && layers.is_empty() {
        return;
    }
    page.heading("Memory", if memory.peak.is_some() { "the heap of the whole process" } else { "" });
    page.labelled(lines);
    write_layers(context, layers, page);
    if context.full {
        memory.peak.iter().for_each(|peak| write_holders(peak, page));
        write_growth(memory, page);
        write_sizes(memory, page);
        write_lifetimes(memory, page);
        write_snapshots(memory, page);
    }
}

fn tensor_bytes(layer: &Layer) -> u64 {
    sum([layer.param_bytes, layer.activation_bytes, layer.gradient_bytes].into_iter().flatten())
}

fn write_layers(context: &Context, mut layers: Vec<&Layer>, page: &mut Page) {
    let all = layers.len();
    let mut seen = HashSet::new();
    // Twins would fill the table with one story.
    layers.retain(|layer| {
        context.full || seen.insert((ops::without_indexes(&layer.path), tensor_bytes(layer)))
    });
    let (rows, _) = context.keep_heaviest(layers, LAYERS, |layer| (&layer.path, tensor_bytes(layer)));
    if rows.is_empty() {
        return;
    }
    let column = |header, pick: &dyn Fn(&Layer) -> Option<u64>| {
        Column::right(header, rows.iter().map(|layer| cells::bytes(pick(layer))))
    };
    let peak = |pass: &Option<Pass>| pass.as_ref()?.peak_bytes;
    Table::new(Column::left("layer", rows.iter().map(|layer| cells::path(&layer.path, false))), PATH_COLUMNS)
        .with([
            column("own params", &|layer| layer.param_bytes.filter(|&bytes| bytes > 0)),
            column("activations", &|layer| layer.activation_bytes),
            column("gradients", &|layer| layer.gradient_bytes),
            column("fwd peak", &|layer| peak(&layer.forward)).rank(1),
            column("bwd peak", &|layer| peak(&layer.backward)).rank(1),
        ])
        .write(page);
    lists::write_cut(all - rows.len(), "more layer", page);
}

fn owner(layer: Option<&str>, backward: bool) -> Text {
    cells::path(layer.unwrap_or("(no layer)"), backward)
}

/// A table with a heading, unless it has no rows.
fn write_list<T, const N: usize>(
    (title, caption): (&str, &str),
    headers: [&'static str; N],
    rows: &[T],
    cells: impl Fn(&T) -> [Text; N],
    page: &mut Page,
) {
    let rows: Vec<_> = rows.iter().map(cells).collect();
    let column = |position: usize| {
        let cells = rows.iter().map(|row| row[position].clone());
        let is_text = position == 0 || headers[position] == "share";
        if is_text { Column::left(headers[position], cells) } else { Column::right(headers[position], cells) }
    };
    if !rows.is_empty() {
        page.heading(title, caption);
        Table::new(column(0), PATH_COLUMNS).with((1..N).map(column)).write(page);
    }
}

fn write_holders(peak: &HeapPeak, page: &mut Page) {
    let heading = ("At the peak", "who had allocated the live bytes");
    let cells = |of: &Holder| {
        let share = cells::bar(of.bytes as f64 / peak.bytes.max(1) as f64);
        [owner(of.layer.as_deref(), of.backward), cells::bytes(Some(of.bytes)), share]
    };
    write_list(heading, ["layer", "live", "share"], &peak.holders, cells, page);
}

fn write_growth(memory: &Memory, page: &mut Page) {
    let cells = |growth: &Growth| {
        [
            owner(growth.layer.as_deref(), false),
            Text::plain(units::bytes(growth.bytes_per_step.round())),
            Text::plain(units::exact(growth.since_step)),
            cells::bytes(Some(growth.retained_bytes)),
            Text::plain(units::percent(growth.confidence)),
        ]
    };
    let headers = ["layer", "a step", "since step", "retained", "confidence"];
    write_list(("Growth", "bytes that stay live"), headers, &memory.growth, cells, page);
}

fn write_sizes(memory: &Memory, page: &mut Page) {
    let all = sum(memory.sizes.iter().map(|class| class.count)).max(1) as f64;
    let cells = |class: &SizeClass| {
        let (range, count) = (lines::size_range(class), units::exact(class.count));
        [Text::plain(range), Text::plain(count), cells::bar(class.count as f64 / all)]
    };
    write_list(("Allocations", "by size"), ["size", "blocks", "share"], &memory.sizes, cells, page);
}

fn write_lifetimes(memory: &Memory, page: &mut Page) {
    let all = sum(memory.lifetimes.iter().map(|class| class.count)).max(1) as f64;
    let cells = |class: &LifetimeClass| {
        let range = format!("{} to {}", units::time(class.from_ns), units::time(lines::lifetime_end(class)));
        let count = Text::plain(units::exact(class.count));
        [Text::plain(range), count, cells::bytes(Some(class.bytes)), cells::bar(class.count as f64 / all)]
    };
    let headers = ["lived", "blocks", "bytes", "share"];
    write_list(("Lifetimes", "of the large blocks that were freed"), headers, &memory.lifetimes, cells, page);
}

fn write_snapshots(memory: &Memory, page: &mut Page) {
    let cells = |level: &MemorySnapshot| {
        [cells::name(&level.name), Text::plain(units::time(level.at_ns)), cells::bytes(Some(level.bytes))]
    };
    write_list(
        ("Snapshots", "supplied by the program"),
        ["of", "at", "level"],
        &memory.snapshots,
        cells,
        page,
    );
}
