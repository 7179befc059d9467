//! The stages of a step, each followed down the call graph by its slowest callee.

use profiler_model::profile::{CriticalPath, Link, LinkRow, Stage, Steps};

use crate::rows::{CallEdge, Callee, Rows};
use crate::slices::{sort_falling, sum};

/// For each layer, and last for outside every layer: the slowest callee, forward and backward.
type Slowest<'a> = [[Option<CallEdge<'a>>; 2]];

pub(super) fn of(rows: &Rows, steps: Option<&Steps>) -> Option<CriticalPath> {
    let outside_layers = rows.layers.len();
    let mut slowest = vec![[None; 2]; outside_layers + 1];
    let mut in_layers_ns = [0_u64; 2];
    let mut outside = Vec::new();
    for edge in &rows.edges() {
        let direction = usize::from(edge.backward);
        // A layer that is still open has no time yet, so its callees stand in.
        let caller = rows.position(edge.caller.map(|layer| &*layer.path));
        let caller = caller.filter(|&layer| rows.layers[layer].sums.finished);
        match (caller, edge.callee) {
            (None, Callee::Layer(_)) => {
                in_layers_ns[direction] = in_layers_ns[direction].saturating_add(edge.total_ns)
            }
            (None, callee) => {
                outside.push((callee.name(), edge.self_ns));
                continue;
            }
            (Some(_), _) => {}
        }
        let known = slowest[caller.unwrap_or(outside_layers)][direction].get_or_insert(*edge);
        if time(edge) > time(known) {
            *known = *edge;
        }
    }

    let steps = steps.filter(|steps| steps.timed_count() > 0);
    if let Some(Steps { split, .. }) = steps {
        in_layers_ns = [split.forward_ns, split.backward_ns];
        outside.clear();
        for part in &split.other {
            outside.push((&part.name, part.ns));
        }
        outside.push(("unattributed", split.unattributed_ns));
    }
    let mut path = CriticalPath::default();
    let mut add_stage = |name: &str, total_ns: u64, chain: Vec<Link>| {
        if total_ns > 0 {
            let mut stage = Stage::default();
            stage.name = name.into();
            stage.total_ns = total_ns;
            stage.chain = chain;
            path.stages.push(stage);
        }
    };
    add_stage("forward", in_layers_ns[0], chain(rows, &slowest, 0));
    add_stage("backward", in_layers_ns[1], chain(rows, &slowest, 1));
    for &(name, ns) in &outside {
        add_stage(name, ns, Vec::new());
    }
    path.steps = steps.map(Steps::timed_count);
    path.total_ns = sum(&path.stages, |stage| stage.total_ns);
    sort_falling(&mut path.stages, |stage| stage.total_ns as f64);
    for stage in &mut path.stages {
        stage.share = stage.total_ns as f64 / path.total_ns as f64;
    }
    (!path.stages.is_empty()).then_some(path)
}

/// The layers inside a scope are callees of the layer around it, so a scope counts without them.
fn time(edge: &CallEdge) -> u64 {
    if matches!(edge.callee, Callee::Layer(_)) { edge.total_ns } else { edge.self_ns }
}

fn chain(rows: &Rows, slowest: &Slowest, direction: usize) -> Vec<Link> {
    let mut chain = Vec::new();
    let mut next = slowest[rows.layers.len()][direction];
    // Paths that are not unique could make a loop.
    while let Some(edge) = next.filter(|_| chain.len() < slowest.len()) {
        let mut link = Link::default();
        link.name = edge.callee.name().into();
        link.total_ns = time(&edge);
        link.share = link.total_ns as f64 / rows.whole_ns.max(1) as f64;
        link.row = match edge.callee {
            Callee::Layer(_) => LinkRow::Layer,
            Callee::Op(_) => LinkRow::Op,
            Callee::Scope(_) => LinkRow::Scope,
        };
        let layer = rows.position(Some(&link.name)).filter(|_| link.row == LinkRow::Layer);
        // The chain ends where the layer's own code outweighs every callee.
        next = layer.and_then(|layer| slowest[layer][direction]).filter(|inner| time(inner) >= edge.self_ns);
        chain.push(link);
    }
    chain
}
