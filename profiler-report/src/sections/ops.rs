//! The operations table, and who calls what.

use profiler_model::profile::Caller;

use super::figures::DETAILS;
use super::figures::Figure::*;
use super::{Context, MATTERS, cells, lists};
use crate::Sort;
use crate::document::{Block, Document, SPARE, Style, Table, Text};
use crate::rows::{Row, without_indexes};
use crate::slices::{Groups, pick, sort_by, sum};
use crate::units;

const LISTED: usize = 8;
const IN_DETAIL: usize = 2;
const NAMED_CALLERS: usize = 2;
const NO_LAYER: &str = "(no layer)";

/// The operations to show in detail: the slowest, and the slowest mover of data if it matters.
pub(super) fn top<'a>(context: &Context<'a>) -> Vec<Row<'a>> {
    let ops = context.rows.ops();
    let count = if context.view.full { ops.len() } else { ops.len().min(context.limit(IN_DETAIL)) };
    let mut top = ops[..count].to_vec();
    let matters = |op: &&Row| op.only_moves_data() && context.rows.share(op.pass.self_ns) >= MATTERS;
    if let Some(&mover) = ops[count..].iter().find(matters) {
        top.push(mover);
    }
    top
}

pub(super) fn write(context: &Context, out: &mut Document) {
    let all = context.rows.ops();
    if all.is_empty() {
        return;
    }
    // Operations have no order of first calls, no parameters, and no own time apart from self time.
    let sort = match context.view.sort {
        None | Some(Sort::Order | Sort::Params | Sort::Own) => Sort::SelfTime,
        Some(sort) => sort,
    };
    let sorted = sort.order(&pick(all, |op| Some((op.name(), op.sums()))));
    let shown = match context.view.top {
        Some(top) => (0..top.min(all.len())).collect(),
        // Equal weights keep the first rows.
        None => context.shown_positions(all.len(), LISTED, &|place| (all[sorted[place]].name(), 0)),
    };
    let mut table = Table::new("operation", 20);
    let mut cut_ns = sum(all, |op| op.pass.self_ns);
    for &place in &shown {
        let op = &all[sorted[place]];
        cut_ns = cut_ns.saturating_sub(op.pass.self_ns);
        write_row(context, op, sort, &mut table);
    }
    out.heading("Operations", sort.caption());
    out.add(table);
    if shown.len() < all.len() {
        let cut = units::counted(all.len() - shown.len(), "more operation");
        let notice = format!("… {cut} with {}.", describe_time(context, cut_ns));
        match context.view.top {
            Some(_) => out.paragraph(Style::Faint, notice),
            None => lists::cut_notice(&notice, out),
        }
    }
    let movers = pick(all, |op| (op.only_moves_data() && !op.sums().launch_time).then_some(*op));
    let moving_ns = sum(&movers, |op| op.pass.self_ns);
    if !movers.is_empty() && (context.view.full || context.rows.share(moving_ns) >= MATTERS) {
        let time = describe_time(context, moving_ns);
        out.paragraph(Style::Plain, format!("Copies, casts and transfers take {time}."));
    }
    out.push(Block::Legend);
    if context.view.full && context.view.top.is_none() {
        write_all_callers(context, "Callers of operations", context.joined.ops(), out);
    }
}

fn write_row(context: &Context, op: &Row, sort: Sort, table: &mut Table) {
    table.row(cells::label(op));
    context.ranked_figures(table, op.pass, &[(Calls, 0), (SelfTime, 0), (SelfShare, 0), (Total, 1)]);
    if context.view.full {
        return context.figures(table, op.pass, DETAILS);
    }
    let times = [(Busy, 1), (Cores, 1), (Mean, SPARE), (P50, 3), (P95, SPARE), (P99, 5)];
    context.ranked_figures(table, op.pass, &times);
    let peak = (Peak, if sort == Sort::Peak { 0 } else { SPARE });
    context.ranked_figures(
        table,
        op.pass,
        &[(Flops, 2), (FlopRate, SPARE), (Moved, 4), (Allocated, 4), peak],
    );
}

pub(super) fn describe_time(context: &Context, ns: u64) -> String {
    format!("{}, {} of the time", units::time(ns), units::percent(context.rows.share(ns)))
}

/// The top callers with their shares. Layers that differ only in an index count together.
pub(super) fn top_callers(callers: &[Caller]) -> Text {
    let path = |caller: usize| callers[caller].layer.as_deref().unwrap_or(NO_LAYER);
    let mut groups = Groups::default();
    for caller in 0..callers.len() {
        groups.add(&*without_indexes(path(caller)), caller);
    }
    let mut groups = pick(&groups.members, |members| {
        let first = path(members[0]);
        let are_several = members.iter().any(|&caller| path(caller) != first);
        let name = if are_several { without_indexes(first) } else { first.into() };
        Some((name, sum(members, |&caller| callers[caller].self_ns)))
    });
    sort_by(&mut groups, |one, other| other.1.cmp(&one.1).then(one.0.cmp(&other.0)));
    let whole_ns = sum(callers, |caller| caller.self_ns).max(1);

    let mut text = Text::default();
    for (name, ns) in &groups[..groups.len().min(NAMED_CALLERS)] {
        let lead = if text.is_empty() { " from " } else { ", " };
        text = text.then(Style::Faint, lead).join(Text::path(name));
        if groups.len() > 1 {
            text = text.then(Style::Faint, format!(" {}", units::percent(*ns as f64 / whole_ns as f64)));
        }
    }
    match groups.len().saturating_sub(NAMED_CALLERS) {
        0 => text,
        more => text.then(Style::Faint, format!(", {more} more")),
    }
}

pub(super) fn write_all_callers(context: &Context, title: &'static str, callees: &[Row], out: &mut Document) {
    let mut table = Table::new("caller", 40);
    for callee in callees {
        if !callee.callers().is_empty() {
            table.banner(Text::styled(Style::Strong, callee.name()));
        }
        for caller in callee.callers() {
            table.row(cells::indented(cells::path(
                caller.layer.as_deref().unwrap_or(NO_LAYER),
                caller.backward,
            )));
            table.right("calls", cells::calls(context, caller.calls));
            table.right("self", units::time(caller.self_ns));
            table.right("total", units::time(caller.total_ns));
            table.left("source", cells::source(caller.source.as_ref()));
        }
    }
    out.section(title, "", table);
}
