//! The section of the terminal report on the runs of a merged profile.

use std::collections::HashMap;

use profiler_model::profile::{Member, Merged, Profile, Spread};

use crate::graph::directions;
use crate::terminal::layout::{Column, Page, Style, Table, Text};
use crate::terminal::{cells, units};

const SHORT_ROWS: usize = 8;

pub(crate) fn write_spread(profile: &Profile, page: &mut Page) {
    let Some(merged) = profile.merged.as_ref().filter(|merged| merged.members.len() > 1) else { return };
    page.heading(
        "Spread",
        &format!("own time for a call, across {}", units::counted(merged.members.len(), "run")),
    );
    write_straggler(merged, page);

    let calls: HashMap<_, _> = profile
        .layers
        .iter()
        .flat_map(|layer| {
            directions(layer).map(|(backward, pass)| {
                ((&*layer.path, backward), pass.calls.saturating_sub(pass.recursive_calls) as f64)
            })
        })
        .collect();
    let at_stake = |spread: &Spread| {
        (spread.max_ns - spread.min_ns) * calls.get(&(spread.path.as_str(), spread.backward)).unwrap_or(&0.0)
    };
    let mut rows: Vec<_> = merged.spreads.iter().filter(|spread| spread.runs > 1).collect();
    rows.sort_by(|one, other| at_stake(other).total_cmp(&at_stake(one)));
    let cut = if page.view().full { 0 } else { rows.len().saturating_sub(SHORT_ROWS) };
    rows.truncate(rows.len() - cut);
    if rows.is_empty() {
        return;
    }

    let times = |header, ns: fn(&Spread) -> f64| {
        Column::right(header, rows.iter().map(|row| Text::plain(time(ns(row)))))
    };
    let runs = |header, at: fn(&Spread) -> usize| {
        Column::left(header, rows.iter().map(|row| cells::name(&label(merged, at(row)))))
    };
    let paths = Column::left("layer", rows.iter().map(|row| cells::path(&row.path, row.backward)));
    let columns = [
        times("mean", |row| row.mean_ns),
        times("std dev", |row| row.std_dev_ns).rank(2),
        times("least", |row| row.min_ns).rank(1),
        times("most", |row| row.max_ns),
        runs("slowest", |row| row.slowest),
        runs("fastest", |row| row.fastest).rank(3),
    ];
    Table::new(paths, 40).with(columns).write(page);
    if cut > 0 {
        page.cut_notice(&format!("{} with less spread not shown.", units::counted(cut, "row")));
    }
}

fn write_straggler(merged: &Merged, page: &mut Page) {
    let mut times: Vec<_> = merged.members.iter().filter_map(|member| member.pass_ns).collect();
    times.sort_by(f64::total_cmp);
    let Some(last) = times.len().checked_sub(1) else { return };
    let median_ns = times[last / 2].midpoint(times[last.div_ceil(2)]);
    let Some(straggler) = &merged.straggler else {
        return page
            .paragraph(Text::plain(format!("No straggler. The median pass takes {}.", time(median_ns))));
    };
    let host = merged.members.get(straggler.member).and_then(|member| member.host.as_ref());
    let host = host.map_or(String::new(), |host| format!(" on {host}"));
    let layer =
        straggler.layer.as_ref().map_or(String::new(), |path| format!(" It loses the most in {path}."));
    let who = format!("Straggler: {}{host}", label(merged, straggler.member));
    let how = format!(" takes {:.2}× the others' median time for a pass.{layer}", straggler.ratio);
    page.paragraph(Text::styled(Style::Warning, who).then(Style::Plain, how));
}

fn time(ns: f64) -> String {
    units::time(ns.round() as u64)
}

fn label(merged: &Merged, member: usize) -> String {
    match merged.members.get(member) {
        Some(Member { rank: Some(rank), .. }) => format!("rank {rank}"),
        Some(member) => member.name.clone(),
        None => String::new(),
    }
}
