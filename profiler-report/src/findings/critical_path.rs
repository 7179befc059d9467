//! The stages of a step, each followed down the call graph by its slowest callee.

use profiler_model::profile::{CriticalPath, Link, LinkRow, Stage, Steps};

use crate::rows::{CallEdge, Callee, Rows};
use crate::slices::{heaviest, pick, sort_falling, sum};

/// For each layer: the slowest callee, forward and backward.
type Slowest<'a> = [[Option<CallEdge<'a>>; 2]];

/// Rows and steps read the clock apart. A smaller difference between them is no sign of other calls.
const CLOCK_SLACK: f64 = 0.01;

pub(super) fn of(rows: &Rows, steps: Option<&Steps>) -> Option<CriticalPath> {
    let mut slowest = vec![[None; 2]; rows.layers.len()];
    let mut roots = [Vec::new(), Vec::new()];
    let mut outside = Vec::new();
    for edge in &rows.edges() {
        let direction = usize::from(edge.backward);
        // A layer that is still open has no time yet, so its callees stand in.
        let caller = rows.position(edge.caller.map(|layer| &*layer.path));
        match (caller.filter(|&layer| rows.layers[layer].sums.finished), edge.callee) {
            (None, Callee::Layer(_)) => roots[direction].push(*edge),
            (None, callee) => outside.push((callee.name(), edge.self_ns)),
            (Some(caller), _) => {
                let known = slowest[caller][direction].get_or_insert(*edge);
                if time(edge) > time(known) {
                    *known = *edge;
                }
            }
        }
    }

    let mut in_layers_ns = [sum(&roots[0], time), sum(&roots[1], time)];
    let steps = steps.filter(|steps| steps.timed_count() > 0);
    if let Some(steps @ Steps { split, .. }) = steps {
        in_layers_ns = [split.forward_ns, split.backward_ns];
        outside.clear();
        for part in &split.other {
            outside.push((&part.name, part.ns));
        }
        outside.push(("unattributed", split.unattributed_ns));
        for direction in 0..2 {
            drop_models_outside(&mut roots[direction], steps, in_layers_ns[direction]);
        }
    }
    let mut path = CriticalPath::default();
    let mut add_stage = |name: &str, total_ns: u64, roots: &[CallEdge]| {
        if total_ns > 0 {
            // A row does not keep the calls in the steps apart from those before, after or beside them.
            let in_steps = (total_ns as f64 / sum(roots, time) as f64).min(1.0);
            let mut stage = Stage::default();
            stage.name = name.into();
            stage.total_ns = total_ns;
            stage.estimated = in_steps < 1.0 - CLOCK_SLACK;
            stage.chain = chain(rows, &slowest, heaviest(roots, |root| time(root) as f64), in_steps);
            path.stages.push(stage);
        }
    };
    add_stage("forward", in_layers_ns[0], &roots[0]);
    add_stage("backward", in_layers_ns[1], &roots[1]);
    for &(name, ns) in &outside {
        add_stage(name, ns, &[]);
    }
    path.steps = steps.map(Steps::timed_count);
    path.total_ns = sum(&path.stages, |stage| stage.total_ns);
    sort_falling(&mut path.stages, |stage| stage.total_ns as f64);
    for stage in &mut path.stages {
        stage.share = stage.total_ns as f64 / path.total_ns as f64;
    }
    (!path.stages.is_empty()).then_some(path)
}

/// Leaves out the models that ran less than once a step, such as one that only evaluates, where the others
/// fill the stage without them.
fn drop_models_outside(roots: &mut Vec<CallEdge>, steps: &Steps, stage_ns: u64) {
    let regular = pick(roots, |root| (root.calls >= steps.timed_count()).then_some(*root));
    if sum(&regular, time) as f64 >= stage_ns as f64 * (1.0 - CLOCK_SLACK) {
        *roots = regular;
    }
}

/// The layers inside a scope are callees of the layer around it, so a scope counts without them.
fn time(edge: &CallEdge) -> u64 {
    if matches!(edge.callee, Callee::Layer(_)) { edge.total_ns } else { edge.self_ns }
}

fn chain(rows: &Rows, slowest: &Slowest, root: Option<&CallEdge>, in_steps: f64) -> Vec<Link> {
    let mut chain: Vec<Link> = Vec::new();
    let mut next = root.copied();
    // Paths that are not unique could make a loop.
    while let Some(edge) = next.filter(|_| chain.len() <= slowest.len()) {
        let mut link = Link::default();
        link.name = edge.callee.name().into();
        // Calls on several threads at once delay their caller by its own time at most.
        let most_ns = chain.last().map_or(u64::MAX, |caller| caller.total_ns);
        link.total_ns = ((time(&edge) as f64 * in_steps).round() as u64).min(most_ns);
        link.share = link.total_ns as f64 / rows.whole_ns.max(1) as f64;
        link.row = match edge.callee {
            Callee::Layer(_) => LinkRow::Layer,
            Callee::Op(_) => LinkRow::Op,
            Callee::Scope(_) => LinkRow::Scope,
        };
        let layer = rows.position(Some(&link.name)).filter(|_| link.row == LinkRow::Layer);
        let direction = usize::from(edge.backward);
        // The chain ends where the layer's own code outweighs every callee.
        next = layer.and_then(|layer| slowest[layer][direction]).filter(|inner| time(inner) >= edge.self_ns);
        chain.push(link);
    }
    chain
}
