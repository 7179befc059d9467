//! The first lines of the report: how fast the model ran, and where the time went.

use profiler_model::profile::{Pass, Steps};

use super::{Context, MATTERS, cells, steps};
use crate::document::{Document, Style, Text};
use crate::rows::{LayerRow, Period, Rows, Twins};
use crate::slices::{heaviest, pick, sort_falling, sum};
use crate::units;

const PERIODS: usize = 3;
const SPEEDS: usize = 4;
/// A model with less of its period's time has no line, unless it is the first.
const LEAST_MODEL: f64 = 0.05;
/// With fewer calls, the median and the tail say little.
const FEWEST_FOR_MEDIAN: u64 = 3;
const FEWEST_FOR_TAIL: u64 = 20;
const PARTS: usize = 3;
const KINDS: usize = 4;
const LEAST_NAMED: f64 = 0.02;

/// Whether the tokens' figures tell of the whole run. In training, a few samples of text do not.
pub(super) fn is_mostly_generation(context: &Context) -> bool {
    context.profile.generation.as_ref().is_some_and(|generation| {
        let prefill_ns = generation.time_to_first_token_ns.unwrap_or(0).saturating_mul(generation.requests);
        prefill_ns.saturating_add(generation.decode_ns) >= context.rows.whole_ns / 2
    })
}

pub(super) fn write_speed(context: &Context, out: &mut Document) {
    let mut lines = Vec::new();
    if let Some(steps) = &context.profile.steps {
        lines.extend(step_speed(steps, context.rows));
    }
    let periods = context.periods;
    for &(period, period_ns) in &periods.longest(PERIODS) {
        let rows = periods.rows(period);
        let time = |row: &LayerRow| periods.timing(period, &row.layer.path, &|row| row.total_ns());
        let models = pick(&rows.models(), |&model| Some((&rows.layers[model], time(&rows.layers[model])?)));
        let slowest_ns =
            heaviest(&models, |(_, time)| time.total_ns() as f64).map(|(_, time)| time.total_ns());
        for (model, time) in &models {
            let ns = time.total_ns();
            if Some(ns) == slowest_ns || ns as f64 >= LEAST_MODEL * period_ns as f64 {
                let line = match period {
                    Period::Outside => mean_speed(model, time.each_ns(), time.passes[0]),
                    _ => pass_speed(model),
                };
                let phase = periods.name(period).map(|name| Text::name(name).then(Style::Plain, ": "));
                lines.push(Text::from(phase).join(line));
            }
        }
    }
    lines.truncate(SPEEDS);
    for (position, line) in lines.into_iter().enumerate() {
        out.field(if position == 0 { "Speed" } else { "" }, line);
    }
}

fn step_speed(steps: &Steps, rows: &Rows) -> Option<Text> {
    let mut rest = String::from(" a step (median)");
    if let Some(rate) = steps.samples_per_second.filter(|_| steps.samples > 0) {
        rest += &format!(", {} samples a second", units::amount(rate));
    }
    let mut text = cells::lead(units::time(steps.latency.as_ref()?.p50_ns), rest);
    if rows.is_queued() {
        return Some(text);
    }
    let mut parts = steps::parts(&steps.split, &pick(&steps.split.other, Some));
    sort_falling(&mut parts, |part| part.1 as f64);
    let shares =
        pick(&parts, |&(name, ns)| Some((Text::name(name), ns as f64 / steps.total_ns.max(1) as f64)));
    if let Some(shares) = list(shares, PARTS) {
        text = text.then(Style::Plain, ": ").join(shares);
    }
    Some(text)
}

fn pass_speed(model: &LayerRow) -> Text {
    let median = |pass: &Pass| pass.latency.clone().filter(|_| pass.calls >= FEWEST_FOR_MEDIAN);
    let mut text = Text::default();
    for row in &model.passes {
        let calls = row.pass.calls.saturating_sub(row.pass.recursive_calls).max(1);
        let ns = median(row.pass).map_or(row.pass.total_ns / calls, |latency| latency.p50_ns);
        if !text.is_empty() {
            text = text.then(Style::Plain, " and ");
        }
        text = text.join(cells::time(ns, &row.sums()).strong());
        if model.layer.backward.is_some() {
            text = text.then(Style::Plain, if row.backward { " backward" } else { " forward" });
        }
    }
    text = text.then(Style::Plain, " a pass of ").join(Text::path(&model.layer.path));
    let pass = model.passes[0].pass;
    let inputs = pick(&pass.signatures, |signature| Some(&signature.inputs.first()?.shape[..]));
    if let Some(shape) = units::shapes(&inputs) {
        text = text.then(Style::Plain, format!(" on {shape}"));
    }
    let calls = units::exact(pass.calls);
    let basis = match median(pass) {
        Some(_) if model.passes.len() > 1 => format!("medians of {calls}"),
        Some(times) if pass.calls >= FEWEST_FOR_TAIL => {
            format!("median of {calls}, p95 {}", units::time(times.p95_ns))
        }
        Some(times) => format!("median of {calls}, at most {}", units::time(times.max_ns)),
        None => mean_of(pass.calls),
    };
    text.then(Style::Faint, format!(" ({basis})"))
}

fn mean_speed(model: &LayerRow, each_ns: f64, passes: u64) -> Text {
    let time = cells::time(each_ns.round() as u64, &model.sums).strong();
    let text = time.then(Style::Plain, " a pass of ").join(Text::path(&model.layer.path));
    text.then(Style::Faint, format!(" ({})", mean_of(passes)))
}

fn mean_of(passes: u64) -> String {
    if passes == 1 { "the only one".into() } else { format!("mean of {}", units::exact(passes)) }
}

pub(super) fn write_costs(context: &Context, out: &mut Document) {
    if context.rows.has_only_launch_times() {
        return;
    }
    if context.rows.is_blurred() {
        return out.field(
            "Parts",
            "Fusion moves work between layers. PROFILER_DEVICE_EXACT=1 tells which is slowest.",
        );
    }
    if context.view.filter.is_none() {
        out.field("Parts", parts(context));
    }
    out.field("Slowest", slowest(context));
    let backward_ns = sum(&context.rows.layers, |row| row.sums.own_ns - row.blamed_ns());
    if backward_ns > 0 {
        let share = units::percent(context.rows.share(backward_ns));
        out.field(
            "",
            format!("That leaves out the backward pass ({share}), which is timed only as a whole."),
        );
    }
    let kinds = pick(&context.rows.kinds(), |rows| {
        Some((
            cells::path(rows[0].kind_or_name(), rows[0].backward),
            context.rows.share(sum(rows, |row| row.pass.self_ns)),
        ))
    });
    out.field("By kind", list(kinds, KINDS));
}

/// The first names with their shares, if there are two worth naming.
fn list(mut entries: Vec<(Text, f64)>, most: usize) -> Option<Text> {
    entries.retain(|&(_, share)| share >= LEAST_NAMED);
    entries.truncate(most);
    let is_list = entries.len() > 1;
    let mut text = Text::default();
    for (position, (name, share)) in entries.into_iter().enumerate() {
        let separator = if position > 0 { ", " } else { "" };
        text = text
            .then(Style::Plain, separator)
            .join(name)
            .then(Style::Plain, format!(" {}", units::percent(share)));
    }
    is_list.then_some(text)
}

/// The largest parts of the model at the level where its time divides, with their children included.
fn parts(context: &Context) -> Option<Text> {
    /// A part with more of the time than this is given as its own parts.
    const MOST: f64 = 0.6;
    /// The same within a repeated block, whose parts are what a model is thought of in.
    const MOST_IN_A_BLOCK: f64 = 0.85;
    let (rows, groups) = (context.rows, context.twins);
    let mut is_opened = vec![false; groups.len()];
    let mut parts = Vec::new();
    for (position, group) in groups.iter().enumerate() {
        if group.parent.is_some_and(|parent| !is_opened[parent]) {
            continue;
        }
        let (first, sums) = (&rows.layers[group.layers[0]], rows.sums(&group.layers, &[]));
        let is_in_block = group.parent.is_some_and(|parent| groups[parent].layers.len() > 1);
        let is_large = rows.share(sums.total_ns) > if is_in_block { MOST_IN_A_BLOCK } else { MOST };
        is_opened[position] = !first.children.is_empty() && (is_large || !sums.finished);
        if !is_opened[position] {
            parts.push((&*group.pattern, "", sums.total_ns));
            continue;
        }
        let own_ns = blamed_ns(context, group);
        parts.push((&group.pattern, " itself", own_ns));
        parts.push((&group.pattern, " (whole backward pass)", sums.own_ns.saturating_sub(own_ns)));
    }
    sort_falling(&mut parts, |part| part.2 as f64);
    parts.truncate(PARTS);
    parts.retain(|part| rows.share(part.2) >= LEAST_NAMED);

    // What the paths begin with is said once.
    let mut within = parts.first()?.0;
    let rest = |path: &'_ str, within: &str| {
        let rest = path.strip_prefix(within)?.strip_prefix('.')?;
        // An index says nothing without its list.
        (!rest.starts_with(|first: char| first == '*' || first.is_ascii_digit())).then(|| rest.to_owned())
    };
    while !within.is_empty() && !parts.iter().all(|part| rest(part.0, within).is_some()) {
        within = within.rsplit_once('.').map_or("", |(start, _)| start);
    }
    let entries = pick(&parts, |&(path, note, ns)| {
        let name = Text::path(&rest(path, within).unwrap_or(path.into()));
        Some((name.then(Style::Plain, note), rows.share(ns)))
    });
    let text = list(entries, PARTS)?;
    Some(if within.is_empty() { text } else { text.then(Style::Faint, ", in ").join(Text::path(within)) })
}

fn blamed_ns(context: &Context, group: &Twins) -> u64 {
    sum(&group.layers, |&layer| context.rows.layers[layer].blamed_ns())
}

fn slowest(context: &Context) -> Option<Text> {
    const LONGEST_PATH: usize = 200;
    let rows = context.rows;
    let finished = pick(context.twins, |group| rows.layers[group.layers[0]].sums.finished.then_some(group));
    let group = *heaviest(&finished, |group| blamed_ns(context, group) as f64)?;
    let name = group.name();
    let start = name.ceil_char_boundary(name.len().saturating_sub(LONGEST_PATH));
    let name = format!("{}{}", if start > 0 { "…" } else { "" }, &name[start..]);
    let own_ns = blamed_ns(context, group);
    let whose = if group.layers.len() > 1 { "their" } else { "its" };
    let rest = format!(", {} of {whose} own ({})", units::time(own_ns), units::percent(rows.share(own_ns)));
    Some(
        Text::styled(Style::Strong, name)
            .named()
            .then(Style::Plain, rest)
            .join(odd_twin(context, group).into()),
    )
}

/// Names the twin that takes twice as long as the others, since the sum alone would blame them all.
fn odd_twin(context: &Context, group: &Twins) -> Option<Text> {
    let twins = pick(&group.layers, |&layer| Some(&context.rows.layers[layer]));
    let slowest = heaviest(&twins, |twin| twin.blamed_ns() as f64)?;
    let ns = slowest.blamed_ns();
    let others_ns = blamed_ns(context, group).saturating_sub(ns).checked_div(twins.len() as u64 - 1)?;
    (ns / 2 >= others_ns && context.rows.share(ns - others_ns) >= MATTERS).then(|| {
        Text::plain(format!(", of which {} in ", units::time(ns))).join(Text::path(&slowest.layer.path))
    })
}
