//! Time by shape: of the top operations, and of slow layers that saw several shapes.

use profiler_model::profile::{OTHER, Pass, Signature, TensorShape};

use super::{Context, cells, ops};
use crate::document::{Document, Elide, SPARE, Style, Table, Text};
use crate::rows::{Row, Sums};
use crate::slices::{heaviest, pick, sort_falling};
use crate::units;

const SHAPES_OF_A_ROW: usize = 2;
const LAYERS: usize = 1;

pub(super) fn write<'a>(context: &Context<'a>, slowest: &[Row<'a>], out: &mut Document) {
    let mut table = Table::new("inputs → outputs", 50);
    for row in &subjects(context, slowest) {
        let callers = if context.view.full { Text::default() } else { ops::top_callers(row.callers()) };
        table.banner(cells::label(row).join(callers));
        write_shapes(context, row.pass, &mut table);
    }
    out.section(
        "By shape",
        if context.view.full { "" } else { "with the layers that call each operation" },
        table,
    );
}

fn subjects<'a>(context: &Context<'a>, slowest: &[Row<'a>]) -> Vec<Row<'a>> {
    let full = context.view.full;
    // An operation that is called from outside the filter too has lost its shapes.
    let has_shapes = |op: &Row| context.view.filter.is_none() || !op.pass.signatures.is_empty();
    let mut subjects = pick(&ops::top(context), |op| has_shapes(op).then_some(*op));
    let mut layers = pick(slowest, |row| (row.pass.signatures.len() > usize::from(!full)).then_some(*row));
    layers.truncate(if full { usize::MAX } else { LAYERS });
    subjects.append(&mut layers);

    // The reader should learn that shapes went past the limit, even if only in a minor row.
    let overflow_ns = |row: &Row| Some(row.pass.signatures.iter().find(|entry| entry.other)?.total_ns as f64);
    let overflowing = |rows: &[Row<'a>]| pick(rows, |row| overflow_ns(row).and(Some(*row)));
    if overflowing(&subjects).is_empty() {
        let ops = overflowing(context.rows.ops());
        let layers = overflowing(context.rows.layer_passes());
        if let Some(&row) = ops.first().or(heaviest(&layers, |row| overflow_ns(row).unwrap_or(0.0))) {
            subjects.push(row);
        }
    }
    subjects
}

fn write_shapes(context: &Context, pass: &Pass, table: &mut Table) {
    let mut write_row = |label: Text, sums: &Sums| {
        table.row(cells::indented(label));
        table.right("calls", cells::calls(context, sums.calls));
        table.right("time", cells::time(sums.total_ns, sums));
        table.right("mean", sums.mean_ns().map(units::time)).rank(1);
        table.right("FLOPs", cells::amount(sums.flops)).rank(SPARE);
        table.right("FLOP/s", cells::flop_rate(sums)).rank(2);
    };
    if pass.signatures.is_empty() {
        return write_row(no_tensors(), &Sums::part_of(pass, pass.calls, pass.total_ns));
    }
    let mut all = pick(&pass.signatures, Some);
    sort_falling(&mut all, |signature| if signature.other { -1.0 } else { signature.total_ns as f64 });
    let weight = |shape: usize| (if all[shape].other { OTHER } else { "" }, all[shape].total_ns);
    let shown = context.shown_positions(all.len(), SHAPES_OF_A_ROW, &weight);
    let mut cut = Sums::default();
    for (position, signature) in all.iter().enumerate() {
        if shown.binary_search(&position).is_ok() {
            write_row(describe(signature), &Sums::of_signature(pass, signature));
        } else {
            cut.add(&Sums::part_of(pass, signature.calls, signature.total_ns));
        }
    }
    if cut.finished {
        let label = format!("… {}", units::counted(all.len() - shown.len(), "more shape"));
        write_row(Text::styled(Style::Faint, label), &cut);
    }
}

fn no_tensors() -> Text {
    Text::styled(Style::Faint, "no tensors seen")
}

fn properties(tensor: &TensorShape) -> [&str; 3] {
    [&tensor.dtype, &tensor.device, if tensor.requires_grad == Some(true) { "grad" } else { "" }]
}

/// Such as `1×64×56×56, 64×64×3×3 → 1×64×56×56 f32 cpu stride=1`.
pub(super) fn describe(signature: &Signature) -> Text {
    if signature.other {
        return Text::plain(OTHER).then(Style::Faint, " the shapes past the limit");
    }
    let first = signature.inputs.first().or(signature.outputs.first());
    // What all tensors have in common is said once, at the end.
    let mut is_common = [true; 3];
    for tensor in signature.inputs.iter().chain(&signature.outputs) {
        for (property, is_common) in is_common.iter_mut().enumerate() {
            *is_common &= properties(tensor)[property] == properties(first.unwrap_or(tensor))[property];
        }
    }
    let words = |tensor: &TensorShape, common: bool| {
        let mut words = String::new();
        for (property, word) in properties(tensor).iter().enumerate() {
            if is_common[property] == common && !word.is_empty() {
                words += &format!(" {word}");
            }
        }
        words
    };
    let one = |tensor: &TensorShape| {
        let strided = if tensor.contiguous == Some(false) { " strided" } else { "" };
        format!("{}{}{strided}", units::shape(&tensor.shape), words(tensor, false))
    };
    let list = |tensors: &[TensorShape]| {
        if tensors.is_empty() { "()".into() } else { units::list(", ", tensors, one) }
    };

    let mut text = first.map_or_else(no_tensors, |first| {
        let more = if signature.truncated { " and more" } else { "" };
        let tensors = format!("{} → {}{more}", list(&signature.inputs), list(&signature.outputs));
        Text::plain(tensors).elide(Elide::Middle).then(Style::Faint, words(first, true))
    });
    for setting in &signature.settings {
        let values = units::list(",", &setting.values, i64::to_string);
        text = text.then(Style::Faint, format!(" {}={values}", setting.name));
    }
    text
}
