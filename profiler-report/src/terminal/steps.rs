//! The steps: how long they took, and where that time went.

use profiler_model::profile::{Step, StepSplit, Steps};

use super::cells::{self, maybe};
use super::layout::{Column, Page, Style, Table, Text};
use super::{Context, lists, sum, units};

const PARTS: usize = 4;

pub(super) fn write(context: &Context, page: &mut Page) {
    let Some(steps) = &context.profile.steps else { return };
    page.heading("Steps", &caption(steps));
    page.labelled(lines(steps));
    write_split(context, steps, page);
    if context.full {
        write_history(&steps.history, page);
    }
}

pub(crate) fn caption(steps: &Steps) -> String {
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

pub(crate) fn lines(steps: &Steps) -> Vec<(&'static str, Text)> {
    let latency = steps.latency.as_ref().map(|latency| {
        let [p95, p99, min, max] =
            [latency.p95_ns, latency.p99_ns, latency.min_ns, latency.max_ns].map(units::time);
        let [mean, std_dev] = [latency.mean_ns, latency.std_dev_ns].map(|ns| units::time(ns.round() as u64));
        let rest = format!(" median, p95 {p95}, p99 {p99}; mean {mean} ± {std_dev}; from {min} to {max}");
        cells::lead(units::time(latency.p50_ns), rest)
    });
    let rate = steps.samples_per_second.filter(|_| steps.samples > 0);
    let rate = rate.map(|rate| cells::lead(units::amount(rate), " samples a second".into()));
    let warm_up = || steps.history.iter().filter(|step| step.warmup);
    let warm_up_ns =
        sum(warm_up().map(|step| step.total_ns)).checked_div(sum(warm_up().map(|step| step.count)));
    let warm_up = warm_up_ns.map(|ns| Text::plain(format!("{} a step", units::time(ns))));
    cells::present([("Latency", latency), ("Rate", rate), ("Warm-up", warm_up)])
}

/// The parts that took any time, and always the one that nothing accounts for.
pub(crate) fn parts(split: &StepSplit) -> Vec<(&str, u64)> {
    let passes = [("forward", split.forward_ns), ("backward", split.backward_ns)];
    let named = passes.into_iter().chain(split.other.iter().map(|part| (&*part.name, part.ns)));
    named.filter(|&(_, ns)| ns > 0).chain([("(unattributed)", split.unattributed_ns)]).collect()
}

fn write_split(context: &Context, steps: &Steps, page: &mut Page) {
    if steps.timed_count() == 0 || steps.total_ns == 0 {
        return;
    }
    let mut split = steps.split.clone();
    let (shown, cut) = context.keep_heaviest(split.other, PARTS, |part| (&part.name, part.ns));
    split.other = shown;
    let parts = parts(&split);
    let times = |steps: u64| parts.iter().map(move |(_, ns)| Text::plain(units::time(ns / steps)));
    let shares = parts.iter().map(|&(_, ns)| cells::bar(ns as f64 / steps.total_ns as f64));
    Table::new(Column::left("part", parts.iter().map(|(name, _)| cells::name(name))), 24)
        .with([Column::right("a step", times(steps.timed_count())), Column::left("share", shares)])
        .with([Column::right("total", times(1)).rank(1)])
        .write(page);
    lists::write_cut(cut.len(), "shorter part", page);
}

fn write_history(history: &[Step], page: &mut Page) {
    if history.is_empty() {
        return;
    }
    let label = |step: &Step| {
        let numbers = match step.count {
            0 | 1 => step.number.to_string(),
            count => format!("{}..{}", step.number, step.number.saturating_add(count - 1)),
        };
        Text::plain(numbers).then(Style::Faint, if step.warmup { " (warm-up)" } else { "" })
    };
    let column = |header, cell: &dyn Fn(&Step) -> Text| Column::right(header, history.iter().map(cell));
    let mean = |header, ns: fn(&Step) -> u64| {
        column(header, &|step| maybe(ns(step).checked_div(step.count).filter(|&ns| ns > 0), units::time))
    };
    page.heading("Step by step", "a row of several steps has their mean times");
    Table::new(Column::left("step", history.iter().map(label)), 16)
        .with([
            column("began at", &|step| Text::plain(units::time(step.start_ns))),
            mean("time", |step| step.total_ns),
            mean("forward", |step| step.split.forward_ns),
            mean("backward", |step| step.split.backward_ns),
            mean("other", |step| sum(step.split.other.iter().map(|part| part.ns))),
            mean("unattributed", |step| step.split.unattributed_ns),
            column("samples", &|step| Text::plain(units::exact(step.samples))),
            column("live heap", &|step| cells::bytes(step.live_heap_bytes)),
        ])
        .write(page);
}
