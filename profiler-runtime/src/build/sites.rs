//! Splits an operation's calls by the line that makes them, which is where a user can change one.

use super::Circumstances;
use super::pass::RowSums;
use super::view::Item;
use crate::site::Line;
use profiler_model::hash::FastMap;
use profiler_model::profile::Site;
use profiler_model::sort::sort_by_key;
use std::cmp::Reverse;

/// Enough to see a length grow. The operation's own row has them all.
const MAX_SIGNATURES: usize = 16;

#[derive(Default)]
struct Calls<'a> {
    sums: RowSums<'a>,
    /// The time in each layer.
    layers: FastMap<&'a str, u64>,
}

/// With each item comes whether a call of the same row is around it.
pub(super) fn of<'i, 'a: 'i>(
    items: impl Iterator<Item = (&'i Item<'a>, bool)>,
    circumstances: &Circumstances,
) -> Vec<Site> {
    let mut lines: Vec<(Option<Line>, Calls<'_>)> = Vec::new();
    for (item, is_nested) in items {
        let line = item.label().op.and(item.label().line);
        let position = lines.iter().position(|(known, _)| *known == line).unwrap_or_else(|| {
            lines.push((line, Calls::default()));
            lines.len() - 1
        });
        let calls = &mut lines[position].1;
        calls.sums.add(item, is_nested);
        if let Some(layer) = item.caller {
            *calls.layers.entry(layer).or_default() += item.total_ns();
        }
    }
    let mut sites = Vec::new();
    for (line, Calls { sums, layers }) in lines {
        let Some(mut pass) = sums.into_pass(circumstances) else { continue };
        let signatures = std::mem::take(&mut pass.signatures);
        pass.set_signatures(signatures, MAX_SIGNATURES);
        pass.latency = None;
        if let Some(work) = &mut pass.device {
            work.latency = None;
        }
        let mut layers = Vec::from_iter(layers);
        sort_by_key(&mut layers, |&(path, ns)| (Reverse(ns), path));
        let layers = layers.into_iter().map(|(path, _)| path.into()).collect();
        sites.push(record!(Site { source: line.map(Into::into), layers: layers, pass: pass }));
    }
    sort_by_key(&mut sites, |site| Reverse(site.pass.total_ns));
    sites
}
