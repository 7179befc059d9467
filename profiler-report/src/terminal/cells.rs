//! Cells that several tables share, with their marks.

use profiler_model::profile::{Pass, Scope, Source};

use super::layout::{Elide, Style, Text};
use super::{Context, units};
use crate::document::phrases::place;

const BAR_COLUMNS: usize = 6;
/// Below this share of counted time, a FLOP count reads as a lower bound.
const WELL_COUNTED: f64 = 0.9;

pub(super) fn maybe<T>(value: Option<T>, format: impl FnOnce(T) -> String) -> Text {
    value.map_or_else(Text::default, |value| Text::plain(format(value)))
}

pub(crate) fn path(path: &str, backward: bool) -> Text {
    let text = Text::plain(path).elide(Elide::Start);
    if backward { text.then(Style::Faint, " (backward)") } else { text }
}

pub(crate) fn name(name: &str) -> Text {
    Text::plain(name).elide(Elide::Middle)
}

pub(super) fn scope(scope: &Scope) -> Text {
    if !scope.checkpoint {
        return name(&scope.name);
    }
    let legend = "↔ between checkpoints: it overlaps other rows, and its memory is the whole process's";
    name(&scope.name).then(Style::Accent, " ↔").legend(legend)
}

pub(super) fn source(source: Option<&Source>) -> Text {
    maybe(source, place).elide(Elide::Middle)
}

pub(super) fn calls(context: &Context, calls: u64) -> Text {
    Text::plain(if context.full || calls < 100_000 {
        units::exact(calls)
    } else {
        units::amount(calls as f64)
    })
}

pub(super) fn time(ns: u64, too_short: bool) -> Text {
    if too_short {
        Text::styled(Style::Faint, format!("~{}", units::time(ns))).legend("~ too short for the clock")
    } else {
        Text::plain(units::time(ns))
    }
}

/// A time of this pass, with all its marks.
pub(super) fn time_of(ns: u64, pass: &Pass) -> Text {
    origin(pass.supplied_calls > 0, pass.launch_time).join(time(ns, pass.too_short))
}

/// The marks before a time that the profiler did not measure, or that is not of the work itself.
pub(super) fn origin(supplied: bool, launch_time: bool) -> Text {
    let marks = [
        (supplied, Style::Accent, "†", "† supplied by the program, in whole or in part"),
        (launch_time, Style::Warning, "»", "» launch time: the device was not waited for"),
    ];
    let marks = marks.into_iter().filter(|(applies, ..)| *applies);
    marks.fold(Text::default(), |text, (_, style, mark, legend)| text.then(style, mark).legend(legend))
}

pub(super) fn cores(cpu_ns: Option<u64>, total_ns: u64) -> Text {
    let cores = cpu_ns.filter(|_| total_ns > 0).map(|cpu_ns| cpu_ns as f64 / total_ns as f64);
    maybe(cores, |cores| format!("{cores:.2}")).legend("cores: those that the process kept busy meanwhile")
}

pub(super) fn bytes(count: Option<u64>) -> Text {
    maybe(count, |count| units::bytes(count as f64))
}

/// A count of what should not be there.
pub(super) fn faults(count: u64) -> Text {
    if count == 0 { Text::default() } else { Text::styled(Style::Warning, units::exact(count)) }
}

pub(super) fn share(context: &Context, ns: u64) -> Text {
    bar(context.share(ns))
}

pub(super) fn bar(share: f64) -> Text {
    Text::plain(format!("{:>4} ", units::percent(share))).then(Style::Accent, units::bar(share, BAR_COLUMNS))
}

/// A line that starts with its main figure.
pub(super) fn lead(figure: String, rest: String) -> Text {
    Text::styled(Style::Strong, figure).then(Style::Plain, rest)
}

/// The labelled lines that have something to say.
pub(super) fn present(
    lines: impl IntoIterator<Item = (&'static str, Option<Text>)>,
) -> Vec<(&'static str, Text)> {
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

pub(crate) fn is_partly_counted(counted_ns: u64, total_ns: u64) -> bool {
    (counted_ns as f64) < WELL_COUNTED * total_ns as f64
}

/// A figure that uncounted work would raise.
pub(super) fn at_least(figure: String, partly_counted: bool) -> Text {
    if partly_counted {
        Text::plain(format!("≥{figure}")).legend("≥ part of the row's work is not counted")
    } else {
        Text::plain(figure)
    }
}

pub(super) fn flops(flops: Option<u128>, partly_counted: bool) -> Text {
    match flops {
        Some(0) if !partly_counted => Text::styled(Style::Faint, "0"),
        None | Some(0) => Text::styled(Style::Faint, "?").legend("? not counted"),
        Some(flops) => at_least(units::amount(flops as f64), partly_counted),
    }
}
