//! What a check says, in any of its layouts.

use super::quantity::named;
use super::{Outcome, Overrun, Slowdown, Verdict};
use crate::document::Document;
use crate::document::Style;
use crate::runs::ports::sections::divergence;
use crate::runs::words::{change, error, from_to, row_name, signed, time};
use crate::units::{counted, percent};

pub(super) fn document(outcome: &Outcome) -> Document {
    let mut out = Document::default();
    let (limit, judged) = (percent(outcome.max_regression), counted(outcome.judged, "layer"));
    let caption = match (outcome.base_runs, counted(outcome.new_runs, "new run")) {
        (0, new) => format!("budgets of {new}"),
        (base, new) if !outcome.judges_times => {
            format!("values of {new} against {}", counted(base, "base run"))
        }
        (base, new) => format!("{new} against {}, limit {limit}, {judged} judged", counted(base, "base run")),
    };
    out.heading("Check", caption);
    out.paragraph(Style::Strong, headline(outcome));
    for (what, &Slowdown { base_ns, new_ns, .. }) in outcome.wholes() {
        let times = from_to(Some(base_ns), Some(new_ns), time);
        out.paragraph(Style::Plain, format!("{what} takes {times} ({}).", change(new_ns / base_ns)));
    }
    if let Some((limit, largest)) = outcome.max_error.zip(outcome.largest_error.as_ref()) {
        // A difference at a layer's input may be larger than any at an output.
        let first = outcome.first_divergence.as_ref().and_then(|first| Some((first.error?, &first.new)));
        let (size, layer) =
            first.filter(|&(size, _)| size > largest.error).unwrap_or((largest.error, &largest.new));
        let (size, limit) = (error(size), error(limit));
        out.paragraph(
            Style::Plain,
            format!("The largest error is {size}, in `{layer}`. The limit is {limit}."),
        );
    }
    if let Some(first) = &outcome.first_divergence {
        divergence(first, &mut out);
    }
    outcome.doubts.iter().for_each(|doubt| out.paragraph(Style::Warning, doubt));
    out.warnings(&outcome.warnings);

    slowdowns(&mut out, "Regressions", "time for a call, with children", &outcome.regressions);
    slowdowns(
        &mut out,
        "Suspects",
        "past the limit, but within the noise; more runs would tell",
        &outcome.suspects,
    );
    if !outcome.overruns.is_empty() {
        out.heading("Over budget", "");
        out.table(["row", "budget", "limit", "measured", "against it"], outcome.overruns.iter().map(overrun));
    }
    out
}

fn headline(outcome: &Outcome) -> String {
    let (regressions, overruns) = (&outcome.regressions, outcome.overruns.len());
    let regressed = |whole: &Option<Slowdown>, what: &str| {
        whole.as_ref().filter(|whole| whole.significant).map(|_| format!("{what} regressed"))
    };
    let faults = [
        regressions.first().map(|worst| {
            match (row_name(&worst.name, worst.backward), regressions.len() - 1) {
                (name, 0) => format!("`{name}` regressed"),
                (name, more) => format!("`{name}` and {} regressed", counted(more, "more layer")),
            }
        }),
        regressed(&outcome.whole, "the whole pass"),
        regressed(&outcome.first_token, "the time to the first token"),
        regressed(&outcome.between_tokens, "the time between tokens"),
        outcome.values_failed().then(|| "values differ from the base's".into()),
        (overruns > 0).then(|| format!("{} exceeded", counted(overruns, "budget"))),
    ];
    match outcome.verdict {
        Verdict::Passed => "Passed.".into(),
        Verdict::TooLittleData => "Too little data to judge.".into(),
        Verdict::Failed => {
            format!("Failed: {}.", faults.into_iter().flatten().collect::<Vec<_>>().join("; "))
        }
    }
}

fn slowdowns(out: &mut Document, title: &'static str, caption: &str, rows: &[Slowdown]) {
    let cells = |row: &Slowdown| {
        [
            row_name(&row.name, row.backward),
            change(row.new_ns / row.base_ns),
            from_to(Some(row.base_ns), Some(row.new_ns), time),
            signed(row.effect_ns, time),
            row.others_ratio.map(change).unwrap_or_default(),
            if row.by_mean { "slow calls" } else { "" }.into(),
        ]
    };
    if !rows.is_empty() {
        out.heading(title, caption);
        out.table(["layer", "change", "time", "effect", "others", "seen in"], rows.iter().map(cells));
    }
}

fn overrun(row: &Overrun) -> [String; 5] {
    let figure = |value| named(&row.budget).map(|quantity| quantity.unit.format(value)).unwrap_or_default();
    let name = row_name(&row.name, row.backward);
    [name, row.budget.clone(), figure(row.limit), figure(row.measured), change(row.measured / row.limit)]
}
