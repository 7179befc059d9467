//! The heap as a whole, and what each layer needs of it.

mod lines;

use profiler_model::profile::{HeapPeak, Layer, Memory, Pass};

pub(super) use self::lines::fields;
use super::{Context, Room, cells, lists};
use crate::document::{Document, Table, Text};
use crate::rows::heap;
use crate::slices::{pick, sum};
use crate::units;

const LAYERS: usize = 3;
const PATH_COLUMNS: usize = 40;

pub(super) fn write(context: &Context, out: &mut Document) {
    let memory = &mut context.profile.memory.clone();
    if let Some(peak) = memory.peak.as_mut().filter(|_| !context.view.unfold) {
        peak.holders = context.rows.join_holders(context.twins, &peak.holders);
    }
    let mut fields = fields(memory);
    let has_sizes = |layer: &Layer| layer.activation_bytes.or(layer.gradient_bytes).is_some();
    let layers = pick(&context.joined.layers, |row| {
        (context.room < Room::Short && has_sizes(row.layer)).then_some(row.layer)
    });
    if fields.blocks.is_empty() && layers.is_empty() {
        return;
    }
    out.heading("Memory", if memory.peak.is_some() { "the heap of the whole process" } else { "" });
    out.blocks.append(&mut fields.blocks);
    let shown = context.shown(&layers, LAYERS, |layer| (&layer.path, tensor_bytes(layer)));
    write_layers(&shown, out);
    lists::write_cut(layers.len() - shown.len(), "more row", out);
    if context.view.full {
        if let Some(peak) = &memory.peak {
            write_holders(peak, out);
        }
        write_growth(memory, out);
        write_sizes(memory, out);
        write_lifetimes(memory, out);
        write_snapshots(memory, out);
    }
}

fn tensor_bytes(layer: &Layer) -> u64 {
    sum(&[layer.param_bytes, layer.activation_bytes, layer.gradient_bytes], |bytes| bytes.unwrap_or(0))
}

fn write_layers(layers: &[&&Layer], out: &mut Document) {
    let peak = |pass: &Option<Pass>| cells::bytes(pass.as_ref()?.peak_bytes);
    let mut table = Table::new("layer", PATH_COLUMNS);
    for layer in layers {
        table.row(Text::path(&layer.path));
        table.right("own params", cells::bytes(layer.param_bytes.filter(|&bytes| bytes > 0)));
        table.right("activations", cells::bytes(layer.activation_bytes));
        table.right("gradients", cells::bytes(layer.gradient_bytes));
        table.right("fwd peak", peak(&layer.forward)).rank(1);
        table.right("bwd peak", peak(&layer.backward)).rank(1);
    }
    out.add(table);
}

fn owner(layer: Option<&str>, backward: bool) -> Text {
    cells::path(layer.unwrap_or("(no layer)"), backward)
}

fn write_holders(peak: &HeapPeak, out: &mut Document) {
    let mut table = Table::new("layer", PATH_COLUMNS);
    for holder in heap::held(peak) {
        let name = if holder.by_other_threads { Some("(other threads)") } else { holder.layer };
        table.row(owner(name, holder.backward));
        table.right("live", units::bytes(holder.bytes as f64));
        table.left("share", cells::bar(holder.bytes as f64 / peak.bytes.max(1) as f64));
    }
    out.section("At the peak", "who had allocated the live bytes", table);
}

fn write_growth(memory: &Memory, out: &mut Document) {
    let mut table = Table::new("layer", PATH_COLUMNS);
    for growth in &memory.growth {
        table.row(owner(growth.layer.as_deref(), false));
        table.right("a step", units::bytes(growth.bytes_per_step.round()));
        table.right("since step", units::exact(growth.since_step));
        table.right("retained", units::bytes(growth.retained_bytes as f64));
        table.right("confidence", units::percent(growth.confidence));
    }
    out.section("Growth", "bytes that stay live", table);
}

fn write_sizes(memory: &Memory, out: &mut Document) {
    let all = sum(&memory.sizes, |class| class.count).max(1) as f64;
    let mut table = Table::new("size", PATH_COLUMNS);
    for class in &memory.sizes {
        table.row(lines::size_range(class).into());
        table.right("blocks", units::exact(class.count));
        table.left("share", cells::bar(class.count as f64 / all));
    }
    out.section("Allocations", "by size", table);
}

fn write_lifetimes(memory: &Memory, out: &mut Document) {
    let all = sum(&memory.lifetimes, |class| class.count).max(1) as f64;
    let mut table = Table::new("lived", PATH_COLUMNS);
    for class in &memory.lifetimes {
        table.row(
            format!("{} to {}", units::time(class.from_ns), units::time(lines::lifetime_end(class))).into(),
        );
        table.right("blocks", units::exact(class.count));
        table.right("bytes", units::bytes(class.bytes as f64));
        table.left("share", cells::bar(class.count as f64 / all));
    }
    out.section("Lifetimes", "of the large blocks that were freed", table);
}

fn write_snapshots(memory: &Memory, out: &mut Document) {
    let mut table = Table::new("of", PATH_COLUMNS);
    for level in &memory.snapshots {
        table.row(Text::name(&level.name));
        table.right("at", units::time(level.at_ns));
        table.right("level", units::bytes(level.bytes as f64));
    }
    out.section("Snapshots", "supplied by the program", table);
}
