//! Time by shape, of the operations and the kinds of layer that cost most.

use profiler_model::profile::{OTHER, Pass, Signature, TensorShape};

use super::{Context, MATTERS, Room, cells, ops};
use crate::document::{Document, Elide, SPARE, Style, Table, Text};
use crate::rows::{Row, Series, Sums, join_passes, series};
use crate::slices::{pick, sort_falling, sum};
use crate::units;

const SUBJECTS: usize = 5;
/// Once the subjects cover this share of the time, the minor ones are no news.
const COVERED: f64 = 0.9;
/// A subject with this share of the time is shown even where room is tight.
const MAJOR: f64 = 0.05;
const SHAPES: usize = 2;
/// From this share of the time on, a subject has twice the shapes.
const LARGE: f64 = 0.25;

pub(super) fn write(context: &Context, out: &mut Document) {
    let full = context.view.full;
    let mut table = Table::new("inputs → outputs", 56);
    for rows in &subjects(context) {
        let Some(pass) = join_passes(&pick(rows, |row| Some(row.pass))) else { continue };
        table.banner(match &rows[..] {
            [only] if full || only.layer().is_some() => cells::label(only),
            [only] => cells::label(only).join(ops::top_callers(only.callers())),
            _ => cells::kind(&rows[0])
                .then(Style::Faint, format!(" in {}", units::counted(rows.len(), "layer"))),
        });
        write_shapes(context, &pass, &mut table);
    }
    out.section("By shape", if full { "" } else { "of the costliest operations and kinds of layer" }, table);
}

/// Each is an operation, a layer, or the layers of one kind. A row that showed no tensors is none.
fn subjects<'a>(context: &Context<'a>) -> Vec<Vec<Row<'a>>> {
    let has_shapes =
        |row: &Row| row.pass.signatures.iter().any(|of| of.other || of.inputs.len() + of.outputs.len() > 0);
    if context.view.full {
        let rows = [context.rows.ops(), context.joined.layer_passes()].concat();
        return pick(&rows, |row| has_shapes(row).then(|| vec![*row]));
    }
    let mut subjects = Vec::new();
    let mut covered = 0.0;
    let mut has_op = false;
    let overflows = |rows: &[Row]| rows.iter().any(|row| row.pass.signatures.iter().any(|entry| entry.other));
    let mut overflowing = None;
    for mut rows in context.rows.kinds() {
        rows.retain(has_shapes);
        if overflowing.is_none() && overflows(&rows) {
            overflowing = Some(rows.clone());
        }
        // A shape's time has the children in it, so a layer is a subject only where it does the work itself.
        rows.retain(|row| row.layer().is_none() || row.pass.self_ns >= row.pass.total_ns / 2);
        let share = context.rows.share(sum(&rows, |row| row.pass.self_ns));
        let Some(first) = rows.first() else { continue };
        let is_top_op = first.op().is_some() && !has_op;
        let is_wanted = if share >= MAJOR {
            subjects.len() < if context.room < Room::Short { SUBJECTS } else { context.limit(SUBJECTS) }
        } else {
            share >= MATTERS && covered < COVERED && subjects.len() < context.limit(SUBJECTS)
        };
        if is_wanted || is_top_op || subjects.is_empty() {
            has_op |= is_top_op;
            covered += share;
            subjects.push(rows);
        }
    }
    // The reader should learn that shapes went past the limit, even if only in a minor row.
    if !subjects.iter().any(|rows| overflows(rows)) {
        subjects.extend(overflowing);
    }
    subjects
}

fn write_shapes(context: &Context, pass: &Pass, table: &mut Table) {
    let is_of_the_whole = |sums: &Sums| !sums.launch_time || context.profile.totals.device_ns.is_none();
    let mut write_row = |label: Text, sums: &Sums| {
        table.row(cells::indented(label));
        table.right("calls", cells::calls(context, sums.calls));
        table.right("time", cells::time(sums.total_ns, sums));
        table
            .right("share", is_of_the_whole(sums).then(|| units::percent(context.rows.share(sums.total_ns))))
            .rank(3);
        table.right("mean", sums.mean_ns().map(units::time)).rank(1);
        table.right("FLOPs", cells::amount(sums.flops)).rank(SPARE);
        table.right("FLOP/s", cells::flop_rate(sums)).rank(2);
    };
    let mut all = series(pass, !context.view.unfold);
    sort_falling(&mut all, |series| if series.shortest.other { -1.0 } else { series.sums.total_ns as f64 });
    let weight =
        |shape: usize| (if all[shape].shortest.other { OTHER } else { "" }, all[shape].sums.total_ns);
    let limit = if context.rows.share(pass.self_ns) >= LARGE { 2 * SHAPES } else { SHAPES };
    let shown = context.shown_positions(all.len(), limit, &weight);
    let mut cut = Sums::default();
    let mut cut_shapes = 0;
    for (position, Series { shortest, longest, shapes, sums }) in all.iter().enumerate() {
        if shown.binary_search(&position).is_ok() {
            write_row(describe(shortest, longest), sums);
        } else {
            cut.add(&Sums { flops: None, ..*sums });
            cut_shapes += shapes;
        }
    }
    if cut.finished {
        write_row(
            Text::styled(Style::Faint, format!("… {}", units::counted(cut_shapes, "more shape"))),
            &cut,
        );
    }
}

fn no_tensors() -> Text {
    Text::styled(Style::Faint, "no tensors seen")
}

fn properties(tensor: &TensorShape) -> [&str; 3] {
    [&tensor.dtype, &tensor.device, if tensor.requires_grad == Some(true) { "grad" } else { "" }]
}

/// Such as `1×64×56×56, 64×64×3×3 → 1×64×56×56 f32 cpu stride=1`. A length that grows up to that of `longest`
/// has a range, as in `1×9×1×41–79`.
pub(super) fn describe(signature: &Signature, longest: &Signature) -> Text {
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
    let one = |&(tensor, longest): &(&TensorShape, &TensorShape)| {
        let strided = if tensor.contiguous == Some(false) { " strided" } else { "" };
        let shape = units::shapes(&[&tensor.shape, &longest.shape]).unwrap_or_default();
        format!("{shape}{}{strided}", words(tensor, false))
    };
    let list = |tensors: &[TensorShape], longest: &[TensorShape]| {
        let pairs: Vec<_> = tensors.iter().zip(longest).collect();
        if pairs.is_empty() { "()".into() } else { units::list(", ", &pairs, one) }
    };

    let mut text = first.map_or_else(no_tensors, |first| {
        let more = if signature.truncated { " and more" } else { "" };
        let tensors = format!(
            "{} → {}{more}",
            list(&signature.inputs, &longest.inputs),
            list(&signature.outputs, &longest.outputs)
        );
        Text::plain(tensors).elide(Elide::Middle).then(Style::Faint, words(first, true))
    });
    for setting in &signature.settings {
        let values = units::list(",", &setting.values, i64::to_string);
        text = text.then(Style::Faint, format!(" {}={values}", setting.name));
    }
    text
}
