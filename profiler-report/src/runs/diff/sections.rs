//! What a diff says, in any of its layouts.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::{Change, Diff, Figures, Whole};
use crate::View;
use crate::document::{Document, Style, Text};
use crate::rows::pattern::occurs_in;
use crate::rows::{is_partial, without_indexes};
use crate::runs::ports::sections::{time_verdict, values_verdict};
use crate::runs::words::{change, from_to, row_name, shapes, signed, time};
use crate::slices::{Groups, heaviest, pick, total};
use crate::units::{amount, at_least, bytes, counted, exact};

const SHORT_ROWS: usize = 10;
/// A change that all layers share is worth a remark from here on.
const NOTABLE_COMMON_CHANGE: f64 = 0.05;
/// Heap figures move by a few bytes between identical runs.
const NOTABLE_MEMORY_CHANGE: f64 = 0.01;

type Figure = fn(&Figures) -> Option<f64>;

pub(super) fn summary(diff: &Diff, out: &mut Document) {
    let (base, new) = (&diff.base, &diff.new);
    out.heading("Diff", format!("base → new, of {} and {} passes", exact(base.passes), exact(new.passes)));
    for (side, whole) in [("base", base), ("new", new)] {
        let phase = whole.phase.as_deref().map(|phase| Text::plain(", phase ").join(Text::name(phase)));
        out.field(side, Text::name(&whole.label).join(phase.into()));
    }
    // They come before the figures that they put in doubt.
    out.warnings(&diff.warnings);
    let comparison = &diff.comparison;
    if let Some(verdict) = time_verdict(comparison).filter(|_| comparison.is_port) {
        out.paragraph(Style::Strong, verdict);
    }
    values_verdict(comparison, out);
    type Total = fn(&Whole) -> Option<f64>;
    let count = |name: &str, figure: Total, unit: fn(f64) -> String, complete: [Option<bool>; 2]| {
        let (base, new) = (figure(base), figure(new));
        let partial = complete.map(is_partial);
        // Two lower bounds, or one, tell nothing of the change.
        let ratio = base
            .zip(new)
            .filter(|&(base, new)| unit(base) != unit(new))
            .map(|(base, new)| if partial.contains(&true) { "?".into() } else { change(new / base) });
        let text = |figure: Option<f64>, is_partial| {
            figure.map_or("–".into(), |figure| at_least(unit(figure), is_partial))
        };
        // Two frameworks do not measure the same things.
        if comparison.is_port { base.and(new) } else { base.or(new) }
            .map(|_| [name.into(), text(base, partial[0]), text(new, partial[1]), ratio.unwrap_or_default()])
    };
    let row = |name: &str, figure: Total, unit: fn(f64) -> String| count(name, figure, unit, [None; 2]);
    let rows = [
        row("time to the first token", |whole| Some(whole.time_to_first_token_ns? as f64), time),
        row("prompt tokens a second", |whole| whole.prompt_tokens_per_second, amount),
        row("tokens a second", |whole| whole.tokens_per_second, amount),
        row("between tokens, p95", |whole| Some(whole.between_tokens_p95_ns? as f64), time),
        row("KV cache a token", |whole| Some(whole.cache_bytes_per_token? as f64), bytes),
        row("time a pass", |whole| Some(whole.time_ns), time),
        row("time a step", |whole| whole.step_ns, time),
        row("samples a second", |whole| whole.samples_per_second, amount),
        count("FLOPs a pass", |whole| whole.flops, amount, [base.flops_complete, new.flops_complete]),
        row("allocated a pass", |whole| whole.allocated_bytes, bytes),
        row("allocations a pass", |whole| whole.allocations, amount),
        row("peak in a call", |whole| Some(whole.peak_bytes? as f64), bytes),
        row("peak of the heap", |whole| Some(whole.heap_peak_bytes? as f64), bytes),
        count(
            "parameters",
            |whole| Some(whole.params? as f64),
            amount,
            [base.params_complete, new.params_complete],
        ),
    ];
    out.table(["total", "base", "new", "change"], rows.into_iter().flatten());
    let counts =
        [base, new].map(|side| [side.flops.and(side.flops_complete), side.params.and(side.params_complete)]);
    if counts.as_flattened().contains(&Some(false)) {
        out.paragraph(
            Style::Faint,
            "≥ some products or weights are not counted, so the change is not known.",
        );
    }

    if comparison.is_port {
        return;
    }
    let any_is_shared = diff.layers.iter().any(|layer| layer.both().is_some());
    if let Some(largest) = diff.layers.first().filter(|layer| any_is_shared && layer.effect_ns != 0.0) {
        let (effect, total) = (signed(largest.effect_ns, time), signed(new.time_ns - base.time_ns, time));
        let noise = if largest.within_noise { ", which is within the noise" } else { "" };
        let name = largest.label();
        let mut subject = "Largest change";
        if let Some((twins, ns)) = twins_together(diff).filter(|(_, ns)| ns.abs() > largest.effect_ns.abs()) {
            let effect = signed(ns, time);
            out.paragraph(Style::Strong, format!("Largest change: {twins}, {effect} of {total} a pass."));
            subject = "Largest in one layer";
        }
        out.paragraph(Style::Strong, format!("{subject}: `{name}`, {effect} of {total} a pass{noise}."));
        let is_clear = |layer: &&Change| !layer.within_noise && layer.effect_ns != 0.0;
        if let Some(clear) = diff.layers.iter().find(is_clear).filter(|_| largest.within_noise) {
            let (name, effect) = (clear.label(), signed(clear.effect_ns, time));
            out.paragraph(Style::Strong, format!("Largest beyond the noise: `{name}`, {effect}."));
        }
    }
    if let Some(ratio) = diff.common_ratio.filter(|ratio| (ratio - 1.0).abs() >= NOTABLE_COMMON_CHANGE) {
        let remark = "What most layers share may be the machine's doing, which a check allows for.";
        out.paragraph(Style::Plain, format!("The median layer changed by {}. {remark}", change(ratio)));
    }
}

pub(super) fn tables(diff: &Diff, view: &View, out: &mut Document) {
    let is_wanted = |name: &str| view.filter.as_deref().is_none_or(|pattern| occurs_in(pattern, name));
    let wanted = |row: &&Change| is_wanted(&row.name);
    let [ops, scopes] = [&diff.ops, &diff.scopes].map(|rows| rows.iter().filter(wanted).collect());
    let kinds = [with_descendants(&diff.layers, wanted), ops, scopes];
    let ([layers, ops, scopes], all) = (&kinds, kinds.concat());
    let is_empty = all.is_empty() && !diff.comparison.pairs.iter().any(|pair| is_wanted(&pair.base));
    if let Some(pattern) = view.filter.as_ref().filter(|_| is_empty) {
        return out.paragraph(Style::Plain, format!("No row matches {pattern:?}."));
    }
    let limit = view.top.unwrap_or(if view.full { usize::MAX } else { SHORT_ROWS });
    let mut tables = Tables { out, limit };
    if diff.comparison.is_port {
        tables.port(&diff.comparison, is_wanted);
        // Two frameworks split the same work into other operations.
        if diff.comparison.is_one_framework {
            tables.times("Operations", "operation", ops);
        }
        return tables.times(
            "Phases",
            "phase",
            &diff.phases.iter().filter(|phase| phase.both().is_some()).filter(wanted).collect::<Vec<_>>(),
        );
    }
    tables.times("Layers", "layer", layers);
    tables.added_and_removed(layers);
    tables.renamed(&diff.comparison, is_wanted);
    tables.times("Operations", "operation", ops);
    tables.times("Scopes", "scope", scopes);
    tables.times("Phases", "phase", &diff.phases.iter().filter(wanted).collect::<Vec<_>>());
    tables.memory_and_work(&all);
    tables.shapes(&all);
}

/// The wanted layers and those below them, whose paths need not begin with theirs.
fn with_descendants(layers: &[Change], wanted: impl Fn(&&Change) -> bool) -> Vec<&Change> {
    let by_name: HashMap<_, _> = layers.iter().map(|layer| ((&layer.name, layer.backward), layer)).collect();
    let is_kept = |&layer: &&Change| {
        let upwards = std::iter::successors(Some(layer), |row| {
            by_name.get(&(row.parent.as_ref()?, row.backward)).copied()
        });
        upwards.take(layers.len()).any(|row| wanted(&row))
    };
    layers.iter().filter(is_kept).collect()
}

/// Writes tables of at most `limit` rows.
pub(in crate::runs) struct Tables<'a> {
    pub out: &'a mut Document,
    pub limit: usize,
}

impl Tables<'_> {
    pub fn section<T, const N: usize>(
        &mut self,
        (title, caption): (&'static str, &str),
        headers: [&'static str; N],
        rows: &[&T],
        cells: impl Fn(&T) -> [String; N],
    ) {
        if !rows.is_empty() {
            self.out.heading(title, caption);
            self.out.table(headers, rows.iter().take(self.limit).map(|row| cells(row)));
            self.cut_notice(rows.len());
        }
    }

    pub fn cut_notice(&mut self, rows: usize) {
        if rows > self.limit {
            let cut = counted(rows - self.limit, "more row");
            self.out.paragraph(Style::Faint, format!("{cut} not shown. --full shows everything."));
        }
    }

    fn times(&mut self, title: &'static str, noun: &'static str, rows: &[&Change]) {
        let headers = [noun, "effect", "change", "own time a call", "calls a pass", "with children"];
        self.section(
            (title, "by effect on the time of a pass; ~ is within the noise"),
            headers,
            rows,
            |row| {
                let noise = if row.within_noise { "~" } else { "" };
                let what = match (&row.base, &row.new) {
                    (None, _) => "added".into(),
                    (_, None) => "removed".into(),
                    _ => row.ratio().map_or(String::new(), |ratio| format!("{noise}{}", change(ratio))),
                };
                let has_children = row.base.iter().chain(&row.new).any(|side| side.time_ns != side.own_ns);
                [
                    row.label(),
                    signed(row.effect_ns, time),
                    what,
                    figure(row, |side| Some(side.own_ns), time),
                    changed(row, |side| Some(side.calls_per_pass), amount),
                    if has_children { figure(row, |side| Some(side.time_ns), time) } else { String::new() },
                ]
            },
        );
    }

    /// Lists only the top of each subtree that came or went.
    fn added_and_removed(&mut self, layers: &[&Change]) {
        let one_sided = layers.iter().copied().filter(|layer| layer.both().is_none());
        let known: HashSet<_> = one_sided.clone().map(|row| (Some(&row.name), row.backward)).collect();
        let mut tops: Vec<_> =
            one_sided.filter(|row| !known.contains(&(row.parent.as_ref(), row.backward))).collect();
        let effect = |row: &Change| row.effect_of(|side| side.time_ns);
        tops.sort_by(|one, other| effect(other).abs().total_cmp(&effect(one).abs()));
        let heading = ("Added and removed", "with the layers below them");
        self.section(heading, ["layer", "change", "effect"], &tops, |row| {
            [
                row.label(),
                if row.new.is_some() { "added" } else { "removed" }.into(),
                signed(effect(row), time),
            ]
        });
    }

    fn memory_and_work(&mut self, rows: &[&Change]) {
        let figures: [Figure; 3] =
            [|side| side.own_allocated_bytes, |side| side.own_flops, |side| Some(side.peak_bytes? as f64)];
        let gaps = |row: &Change| {
            figures.map(|figure| {
                let (base, new) =
                    row.both().and_then(|(base, new)| figure(base).zip(figure(new))).unwrap_or_default();
                if (new - base).abs() > NOTABLE_MEMORY_CHANGE * base { (new - base).abs() } else { 0.0 }
            })
        };
        let mut rows: Vec<_> = rows.iter().copied().filter(|row| gaps(row) != [0.0; 3]).collect();
        rows.sort_by(|one, other| gaps(other).partial_cmp(&gaps(one)).unwrap_or(Ordering::Equal));
        let (headers, [allocated, _, peak]) = (["row", "own allocated", "own FLOPs", "peak"], figures);
        self.section(("Memory and FLOPs", "for a call, where they changed"), headers, &rows, |row| {
            [row.label(), changed(row, allocated, bytes), changed_flops(row), changed(row, peak, bytes)]
        });
    }

    fn shapes(&mut self, rows: &[&Change]) {
        let line = |row: &&Change| {
            let (base, new) = row.both()?;
            let part = |what, base: &[Vec<u64>], new: &[Vec<u64>]| {
                (base != new).then(|| format!("{what} {} → {}", shapes(base), shapes(new)))
            };
            let inputs = part("inputs", &base.input_shapes, &new.input_shapes);
            let parts = inputs.into_iter().chain(part("outputs", &base.output_shapes, &new.output_shapes));
            Some(format!("`{}`: {}", row.label(), parts.reduce(|inputs, outputs| inputs + "; " + &outputs)?))
        };
        let lines: Vec<_> = rows.iter().filter_map(line).collect();
        if !lines.is_empty() {
            self.out.heading("Shapes", "of the most frequent call, where they changed");
            lines.iter().take(self.limit).for_each(|line| self.out.paragraph(Style::Plain, line));
            self.cut_notice(lines.len());
        }
    }
}

fn figure(row: &Change, of: Figure, unit: fn(f64) -> String) -> String {
    from_to(row.base.as_ref().and_then(of), row.new.as_ref().and_then(of), unit)
}

/// Nothing where the figure stayed as it was, or the row is on one side only.
fn changed(row: &Change, of: Figure, unit: fn(f64) -> String) -> String {
    let differs = row.both().is_some_and(|(base, new)| of(base).map(unit) != of(new).map(unit));
    if differs { figure(row, of, unit) } else { String::new() }
}

fn changed_flops(row: &Change) -> String {
    let text = |side: &Figures| Some(at_least(amount(side.own_flops?), is_partial(side.flops_complete)));
    match row.both().map(|(base, new)| (text(base), text(new))) {
        Some((base, new)) if base != new => from_to(base, new, |text| text),
        _ => String::new(),
    }
}

/// The twins that change most together, and no one of them much more than the rest.
fn twins_together(diff: &Diff) -> Option<(String, f64)> {
    let mut groups = Groups::default();
    for (position, layer) in diff.layers.iter().enumerate() {
        groups.add((without_indexes(&layer.name), layer.backward), position);
    }
    let together = pick(&groups.members, |members| {
        // The layers come by falling effect.
        let (first, ns) = (&diff.layers[members[0]], total(members, |&twin| diff.layers[twin].effect_ns));
        let is_clear =
            members.iter().filter(|&&twin| !diff.layers[twin].within_noise).count() > members.len() / 2;
        let name = row_name(&without_indexes(&first.name), first.backward);
        (is_clear && first.effect_ns.abs() < ns.abs() / 2.0)
            .then(|| (format!("`{name}` ({})", counted(members.len(), "layer")), ns))
    });
    heaviest(&together, |(_, ns)| ns.abs()).cloned()
}
