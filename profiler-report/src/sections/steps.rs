//! The steps: how long they took, and where that time went.

use profiler_model::profile::{Step, StepPart, StepSplit, Steps};

use super::{Context, cells, lists};
use crate::document::{Document, Style, Table, Text};
use crate::slices::{pick, sum};
use crate::units::{self, rounded_time};

const PARTS: usize = 4;

pub(super) fn write(context: &Context, out: &mut Document) {
    let Some(steps) = &context.profile.steps else { return };
    out.heading("Steps", caption(steps));
    write_fields(steps, out);
    write_split(context, steps, out);
    if context.view.full {
        write_history(&steps.history, out);
    }
}

pub(super) fn caption(steps: &Steps) -> String {
    let mut caption = units::counted(steps.count, "step");
    if steps.samples > 0 {
        caption += &format!(" with {}", units::counted(steps.samples, "sample"));
    }
    if steps.untimed_count > 0 {
        caption += &format!(", {} not timed", units::exact(steps.untimed_count));
    }
    if steps.warmup_count > 0 {
        caption += &format!(", apart from {}", units::counted(steps.warmup_count, "warm-up step"));
    }
    caption
}

pub(super) fn write_fields(steps: &Steps, out: &mut Document) {
    if let Some(latency) = &steps.latency {
        let rest = format!(
            " median, p95 {}, p99 {}; mean {} ± {}; from {} to {}",
            units::time(latency.p95_ns),
            units::time(latency.p99_ns),
            rounded_time(latency.mean_ns),
            rounded_time(latency.std_dev_ns),
            units::time(latency.min_ns),
            units::time(latency.max_ns),
        );
        out.field("Latency", cells::lead(units::time(latency.p50_ns), rest));
    }
    if let Some(rate) = steps.samples_per_second.filter(|_| steps.samples > 0) {
        out.field("Rate", cells::lead(units::amount(rate), " samples a second".into()));
    }
    let warm_up = pick(&steps.history, |step| step.warmup.then_some(step));
    let each_ns = sum(&warm_up, |step| step.total_ns).checked_div(sum(&warm_up, |step| step.count));
    out.field("Warm-up", each_ns.map(|ns| format!("{} a step", units::time(ns))));
}

/// The passes and the `other` parts that took any time, and always the time that nothing accounts for.
pub(super) fn parts<'a>(split: &StepSplit, other: &[&'a StepPart]) -> Vec<(&'a str, u64)> {
    let mut parts = vec![("forward", split.forward_ns), ("backward", split.backward_ns)];
    for part in other {
        parts.push((&part.name, part.ns));
    }
    let mut parts = pick(&parts, |&part| (part.1 > 0).then_some(part));
    parts.push(("(unattributed)", split.unattributed_ns));
    parts
}

fn write_split(context: &Context, steps: &Steps, out: &mut Document) {
    if steps.timed_count() == 0 || steps.total_ns == 0 {
        return;
    }
    let shown = context.shown(&steps.split.other, PARTS, |part| (&part.name, part.ns));
    let mut table = Table::new("part", 24);
    for &(name, ns) in &parts(&steps.split, &shown) {
        table.row(Text::name(name));
        table.right("a step", units::time(ns / steps.timed_count()));
        table.left("share", cells::bar(ns as f64 / steps.total_ns as f64));
        table.right("total", units::time(ns)).rank(1);
    }
    out.add(table);
    lists::write_cut(steps.split.other.len() - shown.len(), "shorter part", out);
}

fn write_history(history: &[Step], out: &mut Document) {
    let mut table = Table::new("step", 16);
    for step in history {
        let numbers = match step.count {
            0 | 1 => step.number.to_string(),
            count => format!("{}..{}", step.number, step.number.saturating_add(count - 1)),
        };
        let mean = |ns: u64| ns.checked_div(step.count).filter(|&ns| ns > 0).map(units::time);
        table.row(Text::plain(numbers).then(Style::Faint, if step.warmup { " (warm-up)" } else { "" }));
        table.right("began at", units::time(step.start_ns));
        table.right("time", mean(step.total_ns));
        table.right("forward", mean(step.split.forward_ns));
        table.right("backward", mean(step.split.backward_ns));
        table.right("other", mean(sum(&step.split.other, |part| part.ns)));
        table.right("unattributed", mean(step.split.unattributed_ns));
        table.right("samples", units::exact(step.samples));
        table.right("live heap", cells::bytes(step.live_heap_bytes));
    }
    out.section("Step by step", "a row of several steps has their mean times", table);
}
