//! How the runs of a merged profile differ.

use profiler_model::profile::{Member, Merged, Spread};

use super::{Context, cells, lists};
use crate::document::{Block, Document, Style, Table, Text};
use crate::slices::{nth_lowest, pick, sort_falling};
use crate::units::{self, rounded_time};

const SHORT_ROWS: usize = 8;

pub(super) fn write(context: &Context, out: &mut Document) {
    let Some(merged) = context.profile.merged.as_ref().filter(|merged| merged.members.len() > 1) else {
        return;
    };
    out.heading(
        "Spread",
        format!("own time for a call, across {}", units::counted(merged.members.len(), "run")),
    );
    write_straggler(merged, out);

    let at_stake = |spread: &Spread| {
        let passes = &context.rows.layer(Some(&spread.path))?.passes;
        let pass = passes.iter().find(|row| row.backward == spread.backward)?.pass;
        Some((spread.max_ns - spread.min_ns) * pass.calls.saturating_sub(pass.recursive_calls) as f64)
    };
    let mut rows = pick(&merged.spreads, |spread| (spread.runs > 1).then(|| (spread, at_stake(spread))));
    sort_falling(&mut rows, |(_, ns)| ns.unwrap_or(0.0));
    let cut = if context.view.full { 0 } else { rows.len().saturating_sub(SHORT_ROWS) };
    let mut table = Table::new("layer", 40);
    for (row, _) in &rows[..rows.len() - cut] {
        table.row(cells::path(&row.path, row.backward));
        table.right("mean", rounded_time(row.mean_ns));
        table.right("std dev", rounded_time(row.std_dev_ns)).rank(2);
        table.right("least", rounded_time(row.min_ns)).rank(1);
        table.right("most", rounded_time(row.max_ns));
        table.left("slowest", Text::name(&label(merged, row.slowest)));
        table.left("fastest", Text::name(&label(merged, row.fastest))).rank(3);
    }
    out.add(table);
    if cut > 0 {
        lists::cut_notice(&format!("{} with less spread not shown.", units::counted(cut, "row")), out);
    }
}

fn write_straggler(merged: &Merged, out: &mut Document) {
    let Some(median_ns) = median_pass_ns(merged) else { return };
    let Some(straggler) = &merged.straggler else {
        let text = format!("No straggler. The median pass takes {}.", rounded_time(median_ns));
        return out.paragraph(Style::Plain, text);
    };
    let host = merged.members.get(straggler.member).and_then(|member| member.host.as_ref());
    let host = host.map_or(String::new(), |host| format!(" on {host}"));
    let layer =
        straggler.layer.as_ref().map_or(String::new(), |path| format!(" It loses the most in {path}."));
    let who = format!("Straggler: {}{host}", label(merged, straggler.member));
    let how = format!(" takes {:.2}× the others' median time for a pass.{layer}", straggler.ratio);
    out.push(Block::Paragraph(Text::styled(Style::Warning, who).then(Style::Plain, how)));
}

fn median_pass_ns(merged: &Merged) -> Option<f64> {
    let times = pick(&merged.members, |member| member.pass_ns);
    let last = times.len().checked_sub(1)?;
    Some(nth_lowest(&times, last / 2)?.midpoint(nth_lowest(&times, last.div_ceil(2))?))
}

fn label(merged: &Merged, member: usize) -> String {
    match merged.members.get(member) {
        Some(Member { rank: Some(rank), .. }) => format!("rank {rank}"),
        Some(member) => member.name.clone(),
        None => String::new(),
    }
}
