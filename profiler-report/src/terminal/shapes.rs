//! Time by shape: of the top operations, and of slow layers that saw several shapes.

use std::cmp::Reverse;

use profiler_model::profile::{OTHER, Pass, Signature, TensorShape};

use super::cells::{self, maybe};
use super::layout::{Column, Elide, Page, Style, Table, Text};
use super::slowest::{LayerPass, all_layers};
use super::{Context, ops, sum, units};

const SHAPES_OF_A_ROW: usize = 2;
const LAYERS: usize = 1;

/// One signature, or those that were cut.
struct Entry {
    label: Text,
    calls: u64,
    total_ns: u64,
    flops: Option<u128>,
    too_short: bool,
}

pub(super) fn write(context: &Context, slowest: &[LayerPass], page: &mut Page) {
    let (mut banners, mut entries) = (Vec::new(), Vec::new());
    for (title, pass) in subjects(context, slowest) {
        banners.push((entries.len(), title));
        entries.extend(entries_of(context, pass));
    }
    if entries.is_empty() {
        return;
    }
    let mean = |entry: &Entry| maybe(entry.total_ns.checked_div(entry.calls), units::time);
    let flops = |entry: &Entry| entry.flops.filter(|&flops| flops > 0).map(|flops| flops as f64);
    let rate = |entry: &Entry| {
        let timed = flops(entry).filter(|_| !entry.too_short && entry.total_ns > 0);
        maybe(timed, |flops| units::amount(flops * 1e9 / entry.total_ns as f64))
    };
    let columns = [
        Column::right("calls", entries.iter().map(|entry| cells::calls(context, entry.calls))),
        Column::right("time", entries.iter().map(|entry| cells::time(entry.total_ns, entry.too_short))),
        Column::right("mean", entries.iter().map(mean)).rank(1),
        Column::right("FLOPs", entries.iter().map(|entry| maybe(flops(entry), units::amount))).spare(),
        Column::right("FLOP/s", entries.iter().map(rate)).rank(2),
    ];
    page.heading("By shape", if context.full { "" } else { "with the layers that call each operation" });
    let labels = Column::left("inputs → outputs", entries.into_iter().map(|entry| entry.label));
    Table::new(labels, 50).with(columns).banners(banners).write(page);
    page.legend();
}

fn subjects<'a>(context: &Context<'a>, slowest: &[LayerPass<'a>]) -> Vec<(Text, &'a Pass)> {
    let op_subject = |op: &'a profiler_model::profile::Op| {
        let callers = if context.full { Text::default() } else { ops::top_callers(&op.callers) };
        (ops::label(op).join(callers), &op.pass)
    };
    let mut subjects: Vec<_> = ops::top(context).into_iter().map(op_subject).collect();
    // An operation that is called from outside the filter too has lost its shapes.
    subjects.retain(|(_, pass)| context.view.filter.is_none() || !pass.signatures.is_empty());
    let layers = slowest.iter().filter(|row| row.pass.signatures.len() > usize::from(!context.full));
    let layers = layers.take(if context.full { usize::MAX } else { LAYERS });
    subjects.extend(layers.map(|row| (row.label(), row.pass)));

    // The reader should learn that shapes went past the limit, even if only in a minor row.
    let overflow_ns =
        |pass: &Pass| pass.signatures.iter().find(|entry| entry.other).map(|entry| entry.total_ns);
    if subjects.iter().all(|(_, pass)| overflow_ns(pass).is_none()) {
        let op = context.profile.ops.iter().find(|op| overflow_ns(&op.pass).is_some());
        let layer = || {
            all_layers(context)
                .filter(|row| overflow_ns(row.pass).is_some())
                .max_by_key(|row| overflow_ns(row.pass))
        };
        subjects.extend(op.map(op_subject).or_else(|| layer().map(|row| (row.label(), row.pass))));
    }
    subjects
}

fn entries_of(context: &Context, pass: &Pass) -> Vec<Entry> {
    let entry = |label: Text, calls, total_ns, flops| Entry {
        label: Text::plain("  ").join(label),
        calls,
        total_ns,
        flops,
        too_short: pass.too_short,
    };
    if pass.signatures.is_empty() {
        return vec![entry(no_tensors(), pass.calls, pass.total_ns, None)];
    }
    let mut signatures: Vec<_> = pass.signatures.iter().collect();
    signatures.sort_by_key(|signature| (signature.other, Reverse(signature.total_ns)));
    let (shown, cut) = context.keep_heaviest(signatures, SHAPES_OF_A_ROW, |signature| {
        (if signature.other { OTHER } else { "" }, signature.total_ns)
    });
    let of_signature = |signature: &Signature| {
        entry(describe(signature), signature.calls, signature.total_ns, signature.flops)
    };
    let mut entries: Vec<_> = shown.into_iter().map(of_signature).collect();
    if !cut.is_empty() {
        let label = Text::styled(Style::Faint, format!("… {}", units::counted(cut.len(), "more shape")));
        let (calls, total_ns) =
            (sum(cut.iter().map(|cut| cut.calls)), sum(cut.iter().map(|cut| cut.total_ns)));
        entries.push(entry(label, calls, total_ns, None));
    }
    entries
}

fn no_tensors() -> Text {
    Text::styled(Style::Faint, "no tensors seen")
}

/// Such as `1×64×56×56, 64×64×3×3 → 1×64×56×56 f32 cpu stride=1`.
pub(super) fn describe(signature: &Signature) -> Text {
    if signature.other {
        return Text::plain(OTHER).then(Style::Faint, " the shapes past the limit");
    }
    let tensors: Vec<_> = signature.inputs.iter().chain(&signature.outputs).collect();
    // What all tensors have in common is said once, at the end.
    let common = |property: fn(&TensorShape) -> &str| {
        let first = property(tensors.first()?);
        tensors.iter().all(|tensor| property(tensor) == first).then_some(first)
    };
    let properties: [fn(&TensorShape) -> &str; 3] = [
        |tensor| &tensor.dtype,
        |tensor| &tensor.device,
        |tensor| if tensor.requires_grad == Some(true) { "grad" } else { "" },
    ];
    let shared = properties.map(common);
    let list = |tensors: &[TensorShape]| {
        let one = |tensor: &TensorShape| {
            let own = properties.iter().zip(shared).filter(|(_, shared)| shared.is_none());
            let strided = (tensor.contiguous == Some(false)).then_some("strided");
            units::shape(&tensor.shape) + &words(own.map(|(property, _)| property(tensor)).chain(strided))
        };
        if tensors.is_empty() { "()".into() } else { tensors.iter().map(one).collect::<Vec<_>>().join(", ") }
    };

    let mut text = if tensors.is_empty() {
        no_tensors()
    } else {
        let more = if signature.truncated { " and more" } else { "" };
        Text::plain(format!("{} → {}{more}", list(&signature.inputs), list(&signature.outputs)))
            .elide(Elide::Middle)
    };
    text = text.then(Style::Faint, words(shared.into_iter().flatten()));
    for setting in &signature.settings {
        let values: Vec<_> = setting.values.iter().map(i64::to_string).collect();
        text = text.then(Style::Faint, format!(" {}={}", setting.name, values.join(",")));
    }
    text
}

fn words<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).collect()
}
