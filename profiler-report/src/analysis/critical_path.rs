//! The stages of a step, each followed down the call graph by its slowest callee.

use std::cmp::Reverse;
use std::collections::HashMap;

use profiler_model::profile::{CriticalPath, Link, LinkRow, Profile, Stage};

use crate::graph::{CallEdge, Callee, edges};
use crate::terminal::whole_ns;

/// A layer's path, or `None` outside every layer, and whether the pass is the backward one.
type Place<'a> = (Option<&'a str>, bool);

pub(super) fn of(profile: &Profile) -> Option<CriticalPath> {
    let mut slowest: HashMap<Place, CallEdge> = HashMap::new();
    let (mut forward_ns, mut backward_ns, mut outside) = (0_u64, 0_u64, Vec::new());
    for edge in edges(profile) {
        // A layer that is still open has no time yet, so its callees stand in.
        let caller = edge.caller.filter(|layer| layer.passes().next().is_some());
        match (caller, edge.callee) {
            (None, Callee::Layer(_)) if edge.backward => {
                backward_ns = backward_ns.saturating_add(edge.total_ns)
            }
            (None, Callee::Layer(_)) => forward_ns = forward_ns.saturating_add(edge.total_ns),
            (None, callee) => {
                outside.push((callee.name(), edge.self_ns));
                continue;
            }
            (Some(_), _) => {}
        }
        let known = slowest.entry((caller.map(|layer| &*layer.path), edge.backward)).or_insert(edge);
        if time(&edge) > time(known) {
            *known = edge;
        }
    }

    let steps = profile.steps.as_ref().filter(|steps| steps.timed_count() > 0);
    if let Some(split) = steps.map(|steps| &steps.split) {
        (forward_ns, backward_ns) = (split.forward_ns, split.backward_ns);
        outside = split.other.iter().map(|part| (&*part.name, part.ns)).collect();
        outside.push(("unattributed", split.unattributed_ns));
    }
    let chain = |backward| chain(&slowest, backward, whole_ns(profile));
    let in_layers = [("forward", forward_ns, chain(false)), ("backward", backward_ns, chain(true))];
    let parts = in_layers.into_iter().chain(outside.into_iter().map(|(name, ns)| (name, ns, Vec::new())));

    let mut path = CriticalPath::default();
    path.steps = steps.map(|steps| steps.timed_count());
    for (name, total_ns, chain) in parts.filter(|&(_, ns, _)| ns > 0) {
        let mut stage = Stage::default();
        (stage.name, stage.total_ns, stage.chain) = (name.into(), total_ns, chain);
        path.total_ns = path.total_ns.saturating_add(total_ns);
        path.stages.push(stage);
    }
    path.stages.sort_by_key(|stage| Reverse(stage.total_ns));
    for stage in &mut path.stages {
        stage.share = stage.total_ns as f64 / path.total_ns as f64;
    }
    (!path.stages.is_empty()).then_some(path)
}

/// The layers inside a scope are callees of the layer around it, so a scope counts without them.
fn time(edge: &CallEdge) -> u64 {
    if matches!(edge.callee, Callee::Layer(_)) { edge.total_ns } else { edge.self_ns }
}

fn chain(slowest: &HashMap<Place, CallEdge>, backward: bool, whole_ns: u64) -> Vec<Link> {
    let calls = std::iter::successors(slowest.get(&(None, backward)), |edge| match edge.callee {
        Callee::Layer(layer) => {
            // The chain ends where the layer's own code outweighs every callee.
            slowest.get(&(Some(&*layer.path), backward)).filter(|next| time(next) >= edge.self_ns)
        }
        _ => None,
    });
    let link = |edge: &CallEdge| {
        let mut link = Link::default();
        (link.name, link.total_ns) = (edge.callee.name().into(), time(edge));
        link.share = link.total_ns as f64 / whole_ns.max(1) as f64;
        link.row = match edge.callee {
            Callee::Layer(_) => LinkRow::Layer,
            Callee::Op(_) => LinkRow::Op,
            Callee::Scope(_) => LinkRow::Scope,
        };
        link
    };
    // Paths that are not unique could make a loop.
    calls.take(slowest.len()).map(link).collect()
}
