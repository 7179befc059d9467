//! The short sections at the end: scopes, metrics, idle annotations and notes.

use profiler_model::profile::{Metric, Profile};

use super::figures::DETAILS;
use super::figures::Figure::*;
use super::{Context, cells, ops};
use crate::document::{Block, Document, SPARE, Style, Table, Text};
use crate::rows::Row;
use crate::slices::pick;
use crate::units;

const SCOPES: usize = 6;
const METRICS: usize = 6;
const FUNCTIONS: usize = 4;

pub(super) fn write_scopes(context: &Context, out: &mut Document) {
    let all = context.rows.scopes();
    if all.is_empty() {
        return;
    }
    let scopes = context.shown(all, SCOPES, |scope| (scope.name(), scope.pass.total_ns));
    let any_flops = scopes.iter().any(|scope| scope.pass.flops.is_some());
    let mut table = Table::new("scope", 24);
    for scope in &scopes {
        table.row(cells::label(scope));
        context.figures(&mut table, scope.pass, &[Calls, Total, TotalShare, SelfTime]);
        if context.view.full {
            context.figures(&mut table, scope.pass, DETAILS);
            continue;
        }
        let figures = [(Mean, 1), (P50, SPARE), (P99, 3), (Cores, 1), (Allocated, 2), (Peak, 4)];
        context.ranked_figures(&mut table, scope.pass, &figures);
        if any_flops {
            context.ranked_figures(&mut table, scope.pass, &[(Flops, 5)]);
        }
    }
    out.heading("Scopes", "");
    out.add(table);
    write_cut(all.len() - scopes.len(), "shorter scope", out);
    out.push(Block::Legend);
    if context.view.full {
        ops::write_all_callers(context, "Callers of scopes", context.joined.scopes(), out);
    }
}

pub(super) fn write_metrics(context: &Context, out: &mut Document) {
    let mut all: Vec<(&Metric, Option<&Row>)> = pick(&context.profile.metrics, |metric| Some((metric, None)));
    for row in &context.rows.all {
        for metric in &row.pass.metrics {
            all.push((metric, Some(row)));
        }
    }
    // A NaN is the one thing that must not be cut.
    let shown = context.shown(&all, METRICS, |(metric, _)| (&metric.name, metric.non_finite));
    let mut table = Table::new("metric", 36);
    for (metric, row) in &shown {
        let name = Text::name(&metric.name);
        table.row(match row {
            Some(row) => name.then(Style::Faint, " in ").join(cells::path(row.name(), row.backward)),
            None => name,
        });
        let mean = metric.sum.map(|sum| sum / metric.count as f64).filter(|mean| mean.is_finite());
        table.right("count", cells::calls(context, metric.count));
        table.right("sum", metric.sum.map(units::number));
        table.right("mean", mean.map(units::number));
        table.right("min", metric.min.map(units::number)).rank(1);
        table.right("max", metric.max.map(units::number)).rank(1);
        table.right("NaN or ∞", cells::faults(metric.non_finite));
    }
    out.section("Metrics", "", table);
    write_cut(all.len() - shown.len(), "more metric", out);
}

pub(super) fn write_never_ran(context: &Context, out: &mut Document) {
    let all = &context.profile.never_ran;
    let functions = context.shown(all, FUNCTIONS, |_| ("", 0));
    if !functions.is_empty() {
        out.heading("Annotated but never ran", "");
    }
    for function in &functions {
        let name = Text::name(&function.name).then(Style::Plain, "  ");
        out.push(Block::Paragraph(name.join(cells::source(Some(&function.source)))));
    }
    write_cut(all.len() - functions.len(), "more function", out);
}

pub(super) fn write_notes(profile: &Profile, out: &mut Document) {
    if !profile.notes.is_empty() {
        out.heading("Notes", "");
    }
    for note in &profile.notes {
        out.push(Block::Bullet(0, Text::plain(&*note.message)));
    }
}

/// Says what the short view left out, and how to see it.
#[inline(never)]
pub(super) fn cut_notice(what: &str, out: &mut Document) {
    out.paragraph(Style::Faint, format!("{what} PROFILER_FULL=1 shows everything."));
}

#[inline(never)]
pub(super) fn write_cut(count: usize, noun: &str, out: &mut Document) {
    if count > 0 {
        cut_notice(&format!("… {}.", units::counted(count, noun)), out);
    }
}

#[inline(never)]
pub(super) fn write_beyond_top(count: usize, noun: &str, out: &mut Document) {
    if count > 0 {
        out.push(Block::Line(Text::styled(Style::Faint, format!("… {}.", units::counted(count, noun)))));
    }
}
