//! Cells that several tables share, with their marks.

use profiler_model::profile::Source;

use super::Context;
use crate::document::phrases::place;
use crate::document::{Style, Text};
use crate::rows::{Row, Sums};
use crate::units;

const BAR_COLUMNS: usize = 6;

pub(super) fn path(path: &str, backward: bool) -> Text {
    if backward { Text::path(path).then(Style::Faint, " (backward)") } else { Text::path(path) }
}

/// A row's name, with what sets it apart from others.
pub(super) fn label(row: &Row) -> Text {
    const CHECKPOINT: &str =
        "↔ between checkpoints: it overlaps other rows, and its memory is the whole process's";
    if row.layer().is_some() {
        path(row.name(), row.backward)
    } else if row.only_moves_data() {
        Text::name(row.name()).then(Style::Warning, format!(" [{}]", row.kind().unwrap_or_default()))
    } else if row.is_checkpoint() {
        Text::name(row.name()).then(Style::Accent, " ↔").legend(CHECKPOINT)
    } else if row.pass.interleaved {
        Text::name(row.name())
            .then(Style::Accent, " ⇄")
            .legend("⇄ tasks took turns in it, so it has no self time")
    } else {
        Text::name(row.name())
    }
}

/// The name of a row's kind: a layer's type, or else the operation or the scope.
pub(super) fn kind(row: &Row) -> Text {
    if row.layer().is_some() { path(row.kind_or_name(), row.backward) } else { label(row) }
}

pub(super) fn indented(text: Text) -> Text {
    Text::plain("  ").join(text)
}

pub(super) fn source(source: Option<&Source>) -> Text {
    Text::from(source.map(|source| Text::styled(Style::Faint, place(source)).whole()))
}

pub(super) fn calls(context: &Context, calls: u64) -> String {
    if context.view.full || calls < 100_000 { units::exact(calls) } else { units::amount(calls as f64) }
}

/// One of the times of `sums`, with the marks that say how far to trust it.
pub(super) fn time(ns: u64, sums: &Sums) -> Text {
    let mut text = Text::default();
    if sums.supplied {
        text = text.then(Style::Accent, "†").legend("† supplied by the program, in whole or in part");
    }
    for (mark, meaning) in sums.time_marks() {
        text = text.then(Style::Warning, mark).legend(meaning);
    }
    if sums.too_short() {
        text.then(Style::Faint, format!("~{}", units::time(ns))).legend("~ too short for the clock")
    } else {
        text.then(Style::Plain, units::time(ns))
    }
}

pub(super) fn cores(sums: &Sums) -> Text {
    let cores = sums.cores().map(|cores| format!("{cores:.2}"));
    Text::from(cores).legend("cores: those that the process kept busy meanwhile")
}

pub(super) fn bytes(count: Option<u64>) -> Option<String> {
    Some(units::bytes(count? as f64))
}

/// Blank for nothing.
pub(super) fn amount(count: Option<u128>) -> Option<String> {
    Some(units::amount(count.filter(|&count| count > 0)? as f64))
}

/// Blank for nothing.
pub(super) fn count(count: u64) -> Option<String> {
    (count > 0).then(|| units::exact(count))
}

/// A count of what should not be there.
pub(super) fn faults(faults: u64) -> Text {
    Text::styled(Style::Warning, count(faults).unwrap_or_default())
}

pub(super) fn bar(share: f64) -> Text {
    Text::plain(format!("{:>4} ", units::percent(share))).then(Style::Accent, units::bar(share, BAR_COLUMNS))
}

/// A line that starts with its main figure.
pub(super) fn lead(figure: String, rest: String) -> Text {
    Text::styled(Style::Strong, figure).then(Style::Plain, rest)
}

/// A figure that what was not counted would raise.
pub(super) fn at_least(figure: Option<String>, is_partial: bool) -> Text {
    match figure {
        Some(figure) if is_partial => Text::plain(units::at_least(figure, true))
            .legend("≥ some of the row's products or weights are not counted"),
        figure => figure.into(),
    }
}

fn not_counted() -> Text {
    Text::styled(Style::Faint, "?").legend("? not counted")
}

pub(super) fn flops(sums: &Sums) -> Text {
    match sums.flops {
        Some(0) if !sums.flops_partial => Text::styled(Style::Faint, "0"),
        None | Some(0) => not_counted(),
        flops => at_least(amount(flops), sums.flops_partial),
    }
}

pub(super) fn flop_rate(sums: &Sums) -> Text {
    at_least(sums.flops_per_second().map(units::amount), sums.flops_partial)
}

/// Blank for a layer that has none.
pub(super) fn params(sums: &Sums) -> Text {
    match amount(sums.params.map(u128::from)) {
        None if sums.params_partial => not_counted(),
        params => at_least(params, sums.params_partial),
    }
}

/// Blank for a phase that has none.
pub(super) fn phase_flops(sums: &Sums) -> Text {
    at_least(sums.flops.map(|flops| units::amount(flops as f64)), sums.flops_partial)
}
