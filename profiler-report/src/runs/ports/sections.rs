//! What a comparison of two models says, in any of its layouts.

use std::collections::BTreeMap;

use super::{Cause, Comparison, Divergence, Evidence, Pair, Unmatched};
use crate::document::{Block, Document, SPARE, Style, Table, Text};
use crate::rows::without_indexes;
use crate::runs::diff::Tables;
use crate::runs::words::{change, error, from_to, signed, time};
use crate::units::{amount, counted, exact, percent, shape};

/// Two programs that differ by less take the same time.
const NOTABLE_RATIO: f64 = 1.05;
/// One pair is named beside its kind from this share of the gap on.
const NOTABLE_PAIR: f64 = 1.0 / 3.0;

/// A missing mask can change an output by less.
const HIDING_ERROR: f64 = 0.1;

/// Such as "The new run is 2.4 times slower, 40ms → 96ms a pass; 61% of the gap is GELU."
pub(in crate::runs) fn time_verdict(comparison: &Comparison) -> Option<String> {
    let [base, new] = Some(comparison.pass_ns()).filter(|ns| ns[0] > 0.0 && ns[1] > 0.0)?;
    let (ratio, gap, times) =
        (base.max(new) / base.min(new), new - base, from_to(Some(base), Some(new), time));
    if ratio < NOTABLE_RATIO {
        return Some(format!("The runs take about the same time, {times} a pass."));
    }
    let (way, kind, pair) = match gap > 0.0 {
        true => ("slower", comparison.kinds.first()?, comparison.pairs.first()?),
        false => ("faster", comparison.kinds.last()?, comparison.pairs.last()?),
    };
    let part = |ns: f64| if ns / gap >= 1.0 { "all".into() } else { percent(ns / gap) };
    let mut text = format!(
        "The new run is {ratio:.digits$} times {way}, {times} a pass; {} of the gap is {}",
        part(kind.loss_ns()),
        kind.kind,
        digits = if ratio < 1.5 { 2 } else { 1 },
    );
    if pair.loss_ns() / gap >= NOTABLE_PAIR {
        text += &format!(". `{}` alone has {} of the gap", pair.new, part(pair.loss_ns()));
    }
    Some(text + ".")
}

/// Where the values first differ, or that they agree, or why that is not known.
pub(in crate::runs) fn values_verdict(comparison: &Comparison, out: &mut Document) {
    if let Some(first) = &comparison.first_divergence {
        return divergence(first, out);
    }
    match comparison.errors.as_ref().and_then(|errors| Some((errors, errors.largest()?))) {
        Some((errors, largest)) => {
            let compared = comparison.pairs.iter().filter(|pair| pair.error.is_some()).count();
            let text = format!(
                "The values agree to the rounding of {} in the {} whose outputs compare. The largest error is {}, in `{}`.",
                errors.dtype,
                counted(compared, "pair"),
                error(largest.error),
                largest.new
            );
            out.paragraph(Style::Strong, text);
            if largest.error >= HIDING_ERROR {
                out.paragraph(
                    Style::Plain,
                    "So much rounding can hide a fault. To find one, compare in a finer type.",
                );
            }
            if let Some(root) = comparison
                .pairs
                .iter()
                .find(|pair| pair.parent.is_none() && !pair.fused && pair.error.is_none())
            {
                out.paragraph(
                    Style::Warning,
                    format!("The output of `{}` itself could not be compared.", root.new),
                );
            }
        }
        None if comparison.is_port || comparison.has_values.contains(&true) => {
            out.paragraph(Style::Faint, without_values(comparison));
        }
        None => {}
    }
}

pub(in crate::runs) fn without_values(comparison: &Comparison) -> String {
    let side = match comparison.has_values {
        [true, true] => return "The values are not compared: no pair has outputs of one size.".into(),
        [false, true] => "the base has none. Record it",
        [true, false] => "the new run has none. Record it",
        [false, false] => "the runs have none. Record them",
    };
    format!("The values are not compared: {side} with `PROFILER_VALUES=1`.")
}

pub(in crate::runs) fn headline(first: &Divergence) -> String {
    let (layer, shapes) = (&first.new, [&first.base_shape, &first.new_shape].map(|lengths| shape(lengths)));
    let how = match first.error {
        Some(value) => format!("by {}", error(value)),
        None => format!("in size, {} against {}", shapes[0], shapes[1]),
    };
    let when =
        if first.pass > 0 { format!(" in pass {}", exact(u64::from(first.pass) + 1)) } else { String::new() };
    match first.cause {
        Cause::Inputs => format!(
            "The inputs differ {how}, at `{layer}`. Give both runs the same input to compare their values."
        ),
        Cause::Weights => format!("The weights of `{layer}` differ, and so does its output, {how}."),
        Cause::Layer | Cause::Shape => format!("The values first differ in `{layer}`{when}, {how}."),
    }
}

pub(in crate::runs) fn divergence(first: &Divergence, out: &mut Document) {
    out.paragraph(Style::Strong, headline(first));
    if first.cause == Cause::Inputs {
        return;
    }
    let at =
        |source: &Option<String>| source.as_ref().map_or(String::new(), |source| format!(" at `{source}`"));
    let seen = match (&first.operation, &first.input_of) {
        (Some(operation), _) => {
            format!("Its `{operation}`{} takes what agrees, and gives what does not.", at(&first.source))
        }
        (None, Some(child)) => format!("Its own code{} gives `{child}` a wrong input.", at(&first.source)),
        (None, None) => format!("The layer{} takes what agrees, and gives what does not.", at(&first.source)),
    };
    let rounding = format!("Rounding explains up to {}.", error(first.limit));
    out.paragraph(
        Style::Plain,
        format!("{seen} {rounding} In the base it is `{}`{}.", first.base, at(&first.base_source)),
    );
    out.paragraph(Style::Plain, "Likely causes:");
    for cause in &first.likely_causes {
        out.push(Block::Bullet(0, Text::plain(cause)));
    }
}

impl Tables<'_> {
    pub(in crate::runs) fn port(&mut self, comparison: &Comparison, wanted: impl Fn(&str) -> bool) {
        // What is cut is what matters least, either way.
        let mut kinds: Vec<_> = comparison.kinds.iter().collect();
        kinds.sort_by(|one, other| other.loss_ns().abs().total_cmp(&one.loss_ns().abs()));
        let shown = self.limit.min(kinds.len());
        kinds[..shown].sort_by(|one, other| other.loss_ns().total_cmp(&one.loss_ns()));
        let heading = ("Kinds", "by the time that they lose in a pass");
        self.section(heading, ["kind", "loss", "change", "own time a pass"], &kinds, |kind| {
            let [loss, change, times] = time_cells(kind.base_ns, kind.new_ns);
            [kind.kind.replace('`', ""), loss, change, times]
        });
        let pairs: Vec<_> =
            comparison.pairs.iter().filter(|pair| wanted(&pair.base) || wanted(&pair.new)).collect();
        self.pairs(("Pairs", &format!("by loss of own time in a pass; {}", evidence(comparison))), &pairs);
        self.unmatched(comparison, wanted);
    }

    /// In one program, the layers that are paired under other paths.
    pub(in crate::runs) fn renamed(&mut self, comparison: &Comparison, wanted: impl Fn(&str) -> bool) {
        let is_listed = |pair: &&Pair| pair.base != pair.new && (wanted(&pair.base) || wanted(&pair.new));
        self.pairs(
            ("Renamed", "the other tables have the new paths"),
            &comparison.pairs.iter().filter(is_listed).collect::<Vec<_>>(),
        );
    }

    fn pairs(&mut self, (title, caption): (&'static str, &str), pairs: &[&Pair]) {
        const NARROWEST_NAMES: usize = 30;
        let mut table = Table::new("new", NARROWEST_NAMES);
        for pair in pairs.iter().take(self.limit) {
            let [loss, change, times] = time_cells(pair.base_ns, pair.new_ns);
            let operation = pair.slowest_operation.as_ref();
            table.row(Text::path(&pair.new));
            table.left("base", Text::path(&pair.base)).rank(2);
            table.right("loss", loss).rank(1);
            table.right("change", change).rank(5);
            table.right("own time", times).rank(3);
            table.right("error", pair.error.map(error)).rank(4);
            let slowest = operation.map(|operation| {
                Text::name(&operation.name).then(Style::Plain, format!(" {}", time(operation.ns)))
            });
            table.left("slowest operation", slowest).rank(6);
            table
                .left(
                    "paired by",
                    format!("{}{}", word(pair.evidence), if pair.fused { ", fused" } else { "" }),
                )
                .rank(SPARE);
        }
        self.out.section(title, caption, table);
        self.cut_notice(pairs.len());
    }

    /// The repeats of a layer take one row.
    fn unmatched(&mut self, comparison: &Comparison, wanted: impl Fn(&str) -> bool) {
        let sides = [("base", &comparison.unmatched_base), ("new", &comparison.unmatched_new)];
        let mut rows = Vec::new();
        for (side, layers) in sides {
            let mut repeats: BTreeMap<_, Vec<&Unmatched>> = BTreeMap::new();
            for layer in layers.iter().filter(|layer| wanted(&layer.path)) {
                repeats.entry((without_indexes(&layer.path), &layer.kind)).or_default().push(layer);
            }
            for ((pattern, kind), layers) in repeats {
                let name = if let [only] = layers[..] {
                    only.path.clone()
                } else {
                    format!("{pattern} ×{}", layers.len())
                };
                let params: f64 = layers.iter().map(|layer| layer.params as f64).sum();
                let ns: f64 = layers.iter().map(|layer| layer.own_ns).sum();
                let weights = if params > 0.0 { amount(params) } else { String::new() };
                rows.push(((params, ns), [name, side.into(), weights, time(ns), kind.clone()]));
            }
        }
        rows.sort_by(|one, other| other.0.partial_cmp(&one.0).unwrap_or(std::cmp::Ordering::Equal));
        let with_weights = sides.iter().flat_map(|side| side.1).filter(|layer| layer.params > 0).count();
        let caption = match with_weights {
            0 => "none has weights".into(),
            count => format!("{} with weights, which `--map` can pair", counted(count, "layer")),
        };
        let rows: Vec<_> = rows.iter().map(|row| &row.1).collect();
        self.section(
            ("Unmatched", &caption),
            ["layer", "only in", "params", "own time", "kind"],
            &rows,
            Clone::clone,
        );
    }
}

fn time_cells(base_ns: f64, new_ns: f64) -> [String; 3] {
    [signed(new_ns - base_ns, time), change(new_ns / base_ns), from_to(Some(base_ns), Some(new_ns), time)]
}

/// Such as "40 by checkpoint name, 27 by children".
fn evidence(comparison: &Comparison) -> String {
    let mut counts: BTreeMap<_, u64> = BTreeMap::new();
    for pair in &comparison.pairs {
        *counts.entry((pair.evidence as u8, word(pair.evidence))).or_default() += 1;
    }
    counts
        .iter()
        .map(|((_, word), &count)| format!("{} by {word}", exact(count)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn word(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Map => "map",
        Evidence::Path => "path",
        Evidence::CheckpointName => "checkpoint name",
        Evidence::Weights => "weights",
        Evidence::Children => "children",
        Evidence::Values => "values",
        Evidence::Name => "name",
        Evidence::Order => "order",
    }
}
