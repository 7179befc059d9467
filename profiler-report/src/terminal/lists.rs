//! The short sections at the end: scopes, metrics, idle annotations and notes.

use profiler_model::profile::Metric;

use super::cells::{self, maybe};
use super::figures::Figure;
use super::layout::{Column, Elide, Page, Style, Table, Text};
use super::slowest::all_layers;
use super::{Context, ops, units};

const SCOPES: usize = 6;
const METRICS: usize = 6;
const FUNCTIONS: usize = 4;

pub(super) fn write_scopes(context: &Context, page: &mut Page) {
    let all = &context.profile.scopes;
    if all.is_empty() {
        return;
    }
    let (scopes, cut) = context.keep_heaviest(all, SCOPES, |scope| (&scope.name, scope.pass.total_ns));
    let passes: Vec<_> = scopes.iter().map(|scope| &scope.pass).collect();
    let column = |figure: Figure| figure.column(context, &passes);
    let table = Table::new(Column::left("scope", scopes.iter().map(|scope| cells::scope(scope))), 24)
        .with([Figure::Calls, Figure::Total, Figure::TotalShare, Figure::SelfTime].map(column));
    let table = if context.full {
        table.with(Figure::DETAILS.map(column))
    } else {
        let counted = passes.iter().any(|pass| pass.flops.is_some());
        table
            .with([column(Figure::Mean).rank(1), column(Figure::P50).spare(), column(Figure::P99).rank(3)])
            .with([
                column(Figure::Cores).rank(1),
                column(Figure::Allocated).rank(2),
                column(Figure::Peak).rank(4),
            ])
            .with(counted.then(|| column(Figure::Flops).rank(5)))
    };
    page.heading("Scopes", "");
    table.write(page);
    write_cut(cut.len(), "shorter scope", page);
    page.legend();
    if context.full {
        ops::write_all_callers(
            context,
            "Callers of scopes",
            all.iter().map(|scope| (&*scope.name, &*scope.callers)),
            page,
        );
    }
}

pub(super) fn write_metrics(context: &Context, page: &mut Page) {
    let profile = context.profile;
    let all = std::iter::once(("", false, &profile.metrics))
        .chain(all_layers(context).map(|row| (&*row.layer.path, row.backward, &row.pass.metrics)))
        .chain(profile.ops.iter().map(|op| (&*op.name, false, &op.pass.metrics)))
        .chain(profile.scopes.iter().map(|scope| (&*scope.name, false, &scope.pass.metrics)))
        .flat_map(|(row, backward, metrics)| metrics.iter().map(move |metric| (metric, row, backward)));
    // A NaN is the one thing that must not be cut.
    let (rows, cut) = context.keep_heaviest(all, METRICS, |(metric, ..)| (&metric.name, metric.non_finite));
    if rows.is_empty() {
        return;
    }
    let label = |&(metric, row, backward): &(&Metric, &str, bool)| match row {
        "" => cells::name(&metric.name),
        _ => cells::name(&metric.name).then(Style::Faint, " in ").join(cells::path(row, backward)),
    };
    let number = |header, pick: fn(&Metric) -> Option<f64>| {
        Column::right(header, rows.iter().map(|(metric, ..)| maybe(pick(metric), units::number)))
    };
    let non_finite = rows.iter().map(|(metric, ..)| cells::faults(metric.non_finite));
    page.heading("Metrics", "");
    Table::new(Column::left("metric", rows.iter().map(label)), 36)
        .with([
            Column::right("count", rows.iter().map(|(metric, ..)| cells::calls(context, metric.count))),
            number("sum", |metric| metric.sum),
            number("mean", |metric| Some(metric.sum? / metric.count as f64).filter(|mean| mean.is_finite())),
            number("min", |metric| metric.min).rank(1),
            number("max", |metric| metric.max).rank(1),
            Column::right("NaN or ∞", non_finite),
        ])
        .write(page);
    write_cut(cut.len(), "more metric", page);
}

pub(super) fn write_never_ran(context: &Context, page: &mut Page) {
    let (functions, cut) = context.keep_heaviest(&context.profile.never_ran, FUNCTIONS, |_| ("", 0));
    if functions.is_empty() {
        return;
    }
    page.heading("Annotated but never ran", "");
    for function in functions {
        let place = format!("  {}", crate::document::phrases::place(&function.source));
        let text = cells::name(&function.name).then(Style::Faint, place).elide(Elide::Middle);
        if context.full { page.paragraph(text) } else { page.line(text) }
    }
    write_cut(cut.len(), "more function", page);
}

pub(super) fn write_notes(context: &Context, page: &mut Page) {
    if !context.profile.notes.is_empty() {
        page.heading("Notes", "");
    }
    for note in &context.profile.notes {
        page.item(Text::styled(Style::Warning, "• "), Text::plain(&note.message));
    }
}

pub(super) fn write_cut(count: usize, noun: &str, page: &mut Page) {
    if count > 0 {
        page.cut_notice(&format!("… {}.", units::counted(count, noun)));
    }
}

pub(super) fn write_beyond_top(count: usize, noun: &str, page: &mut Page) {
    if count > 0 {
        page.line(Text::styled(Style::Faint, format!("… {}.", units::counted(count, noun))));
    }
}
