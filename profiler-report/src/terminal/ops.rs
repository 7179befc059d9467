//! The operations table, and who calls what.

use std::cmp::Reverse;
use std::collections::HashMap;

use profiler_model::profile::{Caller, Op, OpCategory};

use super::figures::Figure;
use super::layout::{Column, Elide, Page, Style, Table, Text};
use super::sums::Sums;
use super::{Context, cells, sum, units};
use crate::Sort;

const LISTED: usize = 8;
const IN_DETAIL: usize = 2;
const NAMED_CALLERS: usize = 2;
const NO_LAYER: &str = "(no layer)";

/// The word for an operation that only moves data.
fn movement(op: &Op) -> Option<&'static str> {
    match op.category {
        OpCategory::Copy => Some("copy"),
        OpCategory::Cast => Some("cast"),
        OpCategory::Transfer => Some("transfer"),
        _ => None,
    }
}

pub(super) fn label(op: &Op) -> Text {
    match movement(op) {
        Some(word) => cells::name(&op.name).then(Style::Warning, format!(" [{word}]")),
        None => cells::name(&op.name),
    }
}

/// The operations to show in detail: the slowest, and the slowest mover of data if it matters.
pub(super) fn top<'a>(context: &Context<'a>) -> Vec<&'a Op> {
    let ops = &context.profile.ops;
    if context.full {
        return ops.iter().collect();
    }
    let (slowest, rest) = ops.split_at(ops.len().min(context.limit(IN_DETAIL)));
    let mover = rest.iter().find(|op| movement(op).is_some() && context.share(op.pass.self_ns) >= 0.01);
    slowest.iter().chain(mover).collect()
}

pub(super) fn write(context: &Context, page: &mut Page) {
    let all = &context.profile.ops;
    if all.is_empty() {
        return;
    }
    // Operations have no order of first calls, no parameters, and no own time apart from self time.
    let sort = match context.view.sort {
        None | Some(Sort::Order | Sort::Params | Sort::Own) => Sort::SelfTime,
        Some(sort) => sort,
    };
    let mut ops: Vec<_> = all.iter().collect();
    ops.sort_by_cached_key(|op| Sums::of_op(&op.pass).place(sort, &op.name));
    let (ops, cut) = match context.view.top {
        Some(top) => {
            let cut = ops.split_off(top.min(ops.len()));
            (ops, cut)
        }
        // Equal weights keep the first rows.
        None => context.keep_heaviest(ops, LISTED, |op| (&op.name, 0)),
    };
    let passes: Vec<_> = ops.iter().map(|op| &op.pass).collect();
    let column = |figure: Figure| figure.column(context, &passes);
    let table = Table::new(Column::left("operation", ops.iter().map(|op| label(op))), 20)
        .with([Figure::Calls, Figure::SelfTime, Figure::SelfShare].map(column))
        .with([column(Figure::Total).rank(1)]);
    let table = if context.full {
        table.with(Figure::DETAILS.map(column))
    } else {
        table.with([
            column(Figure::Busy).rank(1),
            column(Figure::Cores).rank(1),
            column(Figure::Mean).spare(),
            column(Figure::P50).rank(3),
            column(Figure::P95).spare(),
            column(Figure::P99).rank(5),
            column(Figure::Flops).rank(2),
            column(Figure::FlopRate).spare(),
            column(Figure::Moved).rank(4),
            column(Figure::Allocated).rank(4),
            if sort == Sort::Peak { column(Figure::Peak) } else { column(Figure::Peak).spare() },
        ])
    };
    page.heading("Operations", &format!("by {}", sort.description()));
    table.write(page);
    if !cut.is_empty() {
        let time = describe_time(context, sum(cut.iter().map(|op| op.pass.self_ns)));
        let notice = format!("… {} with {time}.", units::counted(cut.len(), "more operation"));
        match context.view.top {
            Some(_) => page.paragraph(Text::styled(Style::Faint, notice)),
            None => page.cut_notice(&notice),
        }
    }
    let movers: Vec<_> = all.iter().filter(|op| movement(op).is_some()).map(|op| op.pass.self_ns).collect();
    if !movers.is_empty() {
        page.paragraph(Text::plain(format!(
            "Copies, casts and transfers take {}.",
            describe_time(context, sum(movers))
        )));
    }
    page.legend();
    if context.full && context.view.top.is_none() {
        write_all_callers(
            context,
            "Callers of operations",
            all.iter().map(|op| (&*op.name, &*op.callers)),
            page,
        );
    }
}

pub(super) fn describe_time(context: &Context, ns: u64) -> String {
    format!("{}, {} of the time", units::time(ns), units::percent(context.share(ns)))
}

/// The top callers with their shares. Layers that differ only in an index count together.
pub(super) fn top_callers(callers: &[Caller]) -> Text {
    let mut groups: HashMap<String, (&str, bool, u64)> = HashMap::new();
    for caller in callers {
        let path = caller.layer.as_deref().unwrap_or(NO_LAYER);
        let (first, several, ns) = groups.entry(without_indexes(path)).or_insert((path, false, 0));
        *several |= *first != path;
        *ns = ns.saturating_add(caller.self_ns);
    }
    let mut groups: Vec<_> = groups
        .iter()
        .map(|(pattern, &(first, several, ns))| (Reverse(ns), if several { pattern.as_str() } else { first }))
        .collect();
    groups.sort_unstable();
    let whole_ns = sum(groups.iter().map(|(ns, _)| ns.0)).max(1);

    let mut text = Text::default();
    for (position, (Reverse(ns), path)) in groups.iter().take(NAMED_CALLERS).enumerate() {
        text = text.then(Style::Faint, if position == 0 { " from " } else { ", " });
        text = text.then(Style::Plain, *path).elide(Elide::Start);
        if groups.len() > 1 {
            text = text.then(Style::Faint, format!(" {}", units::percent(*ns as f64 / whole_ns as f64)));
        }
    }
    match groups.len().saturating_sub(NAMED_CALLERS) {
        0 => text,
        more => text.then(Style::Faint, format!(", {more} more")),
    }
}

pub(super) fn without_indexes(path: &str) -> String {
    let segments = path.split('.').map(|segment| if segment.parse::<u64>().is_ok() { "*" } else { segment });
    segments.collect::<Vec<_>>().join(".")
}

pub(super) fn write_all_callers<'a>(
    context: &Context,
    title: &str,
    callees: impl Iterator<Item = (&'a str, &'a [Caller])>,
    page: &mut Page,
) {
    let (mut banners, mut callers) = (Vec::new(), Vec::new());
    for (name, of_callee) in callees.filter(|(_, callers)| !callers.is_empty()) {
        banners.push((callers.len(), Text::styled(Style::Strong, name)));
        callers.extend(of_callee);
    }
    if callers.is_empty() {
        return;
    }
    let label = |caller: &&Caller| {
        Text::plain("  ").join(cells::path(caller.layer.as_deref().unwrap_or(NO_LAYER), caller.backward))
    };
    page.heading(title, "");
    Table::new(Column::left("caller", callers.iter().map(label)), 40)
        .with([
            Column::right("calls", callers.iter().map(|caller| cells::calls(context, caller.calls))),
            Column::right("self", callers.iter().map(|caller| cells::time(caller.self_ns, false))),
            Column::right("total", callers.iter().map(|caller| cells::time(caller.total_ns, false))),
            Column::left("source", callers.iter().map(|caller| cells::source(caller.source.as_ref()))),
        ])
        .banners(banners)
        .write(page);
}
