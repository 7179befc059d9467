//! Where the time of one pass goes on each side: by pair, and by kind of layer.

use std::mem::discriminant;

use super::kind::Kind;
use super::model::Node;
use super::pairing::Pairing;
use super::{KindTime, Operation, Pair, Unmatched};
use crate::runs::halves::outer_calls;

/// A smaller part of a model says nothing of how often the whole ran.
const LEAST_PASS_SHARE: f64 = 0.05;

pub(super) struct Times<'a> {
    pairing: &'a Pairing<'a>,
    pub passes: [f64; 2],
    /// By layer, for a pass.
    own_ns: [Vec<f64>; 2],
    total_ns: [Vec<f64>; 2],
    /// For each link, the layers that have no pair and whose time counts as its own.
    parts: Vec<[Vec<usize>; 2]>,
}

impl<'a> Times<'a> {
    /// Where `passes` are not given, the sides are two programs, of which only one may have warmed up.
    pub fn of(pairing: &'a Pairing<'a>, passes: Option<[f64; 2]>) -> Self {
        let is_port = passes.is_none();
        let passes = passes.unwrap_or_else(|| count_passes(pairing));
        let mut parts = vec![[Vec::new(), Vec::new()]; pairing.links.len()];
        let (mut own_ns, mut total_ns) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for (side, model) in pairing.models.into_iter().enumerate() {
            let warm_up = |node: &Node| if is_port { warm_up_ns(node) } else { 0.0 };
            let own = &mut own_ns[side];
            own.extend(model.nodes.iter().map(|node| node.own_ns as f64));
            for (at, node) in model.nodes.iter().enumerate() {
                own[at] -= warm_up(node);
                if let Some(parent) = node.parent.filter(|&parent| warm_up(&model[parent]) != 0.0) {
                    own[parent] += warm_up(node);
                }
            }
            own.iter_mut().for_each(|ns| *ns = ns.max(0.0) / passes[side]);
            total_ns[side] = own.clone();
            for node in model.all().rev() {
                if let Some(parent) = model[node].parent {
                    total_ns[side][parent] += total_ns[side][node];
                }
            }
            for node in model.all() {
                if let Some(link) = counted_in(pairing, side, node) {
                    parts[link][side].push(node);
                }
            }
        }
        Self { pairing, passes, own_ns, total_ns, parts }
    }

    pub fn whole_ns(&self, side: usize) -> f64 {
        self.own_ns[side].iter().sum()
    }

    /// One entry for the link, or one for each part of a fused layer, with its share of that layer's time.
    pub fn pairs(&self, position: usize) -> Vec<Pair> {
        let (link, models) = (&self.pairing.links[position], self.pairing.models);
        let split = usize::from(link.nodes[1].len() > 1);
        let size = |node: usize| models[split][node].params.max(1) as f64;
        let whole: f64 = link.nodes[split].iter().map(|&node| size(node)).sum();
        let pair = |&part: &usize| {
            let share = size(part) / whole;
            let [(base, base_ns, base_total_ns), (new, new_ns, new_total_ns)] = [0, 1].map(|side| {
                let (node, own_share) =
                    if side == split { (part, 1.0) } else { (link.nodes[side][0], share) };
                let parts = self.parts[position][side].iter();
                let beside = parts.clone().filter(|&&part| !models[side].encloses(node, part));
                let sum = |parts: &mut dyn Iterator<Item = &usize>| {
                    share * parts.map(|&part| self.own_ns[side][part]).sum::<f64>()
                };
                let own_ns = own_share * self.own_ns[side][node] + sum(&mut { parts });
                let total_ns = own_share * self.total_ns[side][node] + sum(&mut { beside });
                (models[side][node].path().into(), own_ns, total_ns)
            });
            let [base_parts, new_parts] = [0, 1].map(|side| {
                self.parts[position][side].iter().map(|&part| models[side][part].path().into()).collect()
            });
            let owner = self.pairing.owner(1, link.nodes[1][0]);
            Pair {
                base,
                new,
                base_ns,
                new_ns,
                error: None,
                base_total_ns,
                new_total_ns,
                evidence: link.evidence,
                fused: link.is_fused(),
                base_parts,
                new_parts,
                parent: owner.map(|owner| self.pairing.nodes(&self.pairing.links[owner])[1].path().into()),
                slowest_operation: self.slowest_operation(position),
                weights_error: self.pairing.weights_error(position),
            }
        };
        link.nodes[split].iter().map(pair).collect()
    }

    /// The link's own layers and its parts.
    fn members(&self, link: usize, side: usize) -> impl Iterator<Item = usize> {
        self.pairing.links[link].nodes[side].iter().chain(&self.parts[link][side]).copied()
    }

    /// The operations in a layer's body, each with its time in a pass.
    fn operations(&self, side: usize, at: usize) -> impl Iterator<Item = (&'a str, f64)> {
        let node = &self.pairing.models[side][at];
        let scale = self.own_ns[side][at] / node.own_ns.max(1) as f64;
        node.operations.iter().map(move |call| (call.callee.name(), call.caller.self_ns as f64 * scale))
    }

    fn slowest_operation(&self, link: usize) -> Option<Operation> {
        let operations = self.members(link, 1).flat_map(|node| self.operations(1, node));
        let (name, ns) = operations.max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(Operation { name: name.into(), ns })
    }

    pub fn unmatched(&self, side: usize) -> Vec<Unmatched> {
        let (pairing, model) = (self.pairing, self.pairing.models[side]);
        let is_matched = |node: usize| {
            let link = counted_in(pairing, side, node);
            let is_operation_there = link.is_some_and(|link| {
                self.steps(link, 1 - side)
                    .iter()
                    .any(|&(kind, _)| discriminant(&kind) == discriminant(&model[node].kind))
            });
            pairing.link_of(side, node).or(pairing.absorbed_by(side, node)).is_some() || is_operation_there
        };
        let unmatched = model.all().filter(|&node| !is_matched(node)).map(|at| Unmatched {
            path: model[at].path().into(),
            kind: model[at].layer.kind.clone(),
            params: model[at].own_params(),
            own_ns: self.own_ns[side][at],
            counted_in: counted_in(pairing, side, at)
                .map(|link| pairing.nodes(&pairing.links[link])[side].path().into()),
        });
        unmatched.collect()
    }

    /// The activations and poolings in a link's own time, be they layers or operations.
    fn steps(&self, link: usize, side: usize) -> Vec<(Kind, f64)> {
        let mut found = Vec::new();
        for node in self.members(link, side) {
            let kind = self.pairing.models[side][node].kind;
            if kind.may_be_operation() {
                found.push((kind, self.own_ns[side][node]));
            } else {
                let operations = self.operations(side, node);
                found.extend(operations.filter_map(|(name, ns)| Some((Kind::of_operation(name)?, ns))));
            }
        }
        found
    }

    /// By falling loss. Together they are the whole pass.
    pub fn kinds(&self) -> Vec<KindTime> {
        let mut kinds: Vec<KindTime> = Vec::new();
        let mut add = |kind: &str, side: usize, ns: f64| {
            let known = kinds.iter().position(|known| known.kind == kind).unwrap_or_else(|| {
                kinds.push(KindTime { kind: kind.into(), base_ns: 0.0, new_ns: 0.0 });
                kinds.len() - 1
            });
            *(if side == 0 { &mut kinds[known].base_ns } else { &mut kinds[known].new_ns }) += ns;
        };
        let mut paired_ns = [0.0; 2];
        for (position, link) in self.pairing.links.iter().enumerate() {
            let [base, new] = self.pairing.nodes(link);
            let own_code = format!("`{}`", new.layer.kind);
            let kinds_in = |side: usize| {
                self.members(position, side).map(move |node| self.pairing.models[side][node].kind)
            };
            let attention = kinds_in(0).chain(kinds_in(1)).find(|&kind| kind == Kind::Attention);
            let kind = [attention.unwrap_or(new.kind), base.kind]
                .into_iter()
                .find_map(Kind::label)
                .unwrap_or(&own_code);
            let steps = [0, 1].map(|side| self.steps(position, side));
            for side in [0, 1] {
                let mut rest: f64 = self.members(position, side).map(|node| self.own_ns[side][node]).sum();
                paired_ns[side] += rest;
                for &(step, ns) in &steps[side] {
                    // What one side hides in its body cannot be set against the other's.
                    let kinds = |side: usize| {
                        steps[side].iter().map(|&(kind, _)| kind).filter(|kind| !kind.conflicts_with(step))
                    };
                    let counterpart = kinds(1 - side)
                        .find(|&kind| kind == step)
                        .or(kinds(1 - side).next().and(kinds(0).next()));
                    if let Some(label) = counterpart.and_then(Kind::label) {
                        add(label, side, ns);
                        rest -= ns;
                    }
                }
                add(kind, side, rest.max(0.0));
            }
        }
        for side in [0, 1] {
            add("unmatched layers", side, (self.whole_ns(side) - paired_ns[side]).max(0.0));
        }
        // Subtracting leaves a residue, which would give a ratio.
        for ns in
            kinds.iter_mut().flat_map(|kind| [&mut kind.base_ns, &mut kind.new_ns]).filter(|ns| **ns < 1.0)
        {
            *ns = 0.0;
        }
        kinds.retain(|kind| kind.base_ns + kind.new_ns > 0.0);
        kinds.sort_by(|one, other| other.loss_ns().total_cmp(&one.loss_ns()));
        kinds
    }
}

/// The link whose own time has that of a layer with no pair. Work on weights that the other side lacks is in none.
fn counted_in(pairing: &Pairing, side: usize, node: usize) -> Option<usize> {
    let model = pairing.models[side];
    if pairing.link_of(side, node).is_some() {
        return None;
    }
    let mut unpaired = model.upwards(node).take_while(|&above| pairing.link_of(side, above).is_none());
    let is_apart = |above: usize| {
        let is_extra = |inner: usize| model[inner].is_holder && pairing.absorbed_by(side, inner).is_none();
        !pairing.has_pair_below(side, above) && (above..model[above].below.end).any(is_extra)
    };
    pairing.absorbed_by(side, node).or_else(|| pairing.owner(side, node).filter(|_| !unpaired.any(is_apart)))
}

/// What the first call took beyond the mean of the others, where all calls did the same work.
fn warm_up_ns(node: &Node) -> f64 {
    let (pass, calls) = (node.pass, outer_calls(node.pass));
    let latency = pass.latency.as_ref().filter(|_| calls > 1.0 && pass.signatures.len() <= 1);
    let first_ns = latency.map(|latency| latency.first_ns as f64).filter(|&ns| ns > 0.0);
    first_ns.map_or(0.0, |first_ns| first_ns - (pass.total_ns as f64 - first_ns) / (calls - 1.0))
}

/// The calls of the outermost pair. Of several, it is the one that ran least often, as an encoder does.
fn count_passes(pairing: &Pairing) -> [f64; 2] {
    let outermost = pairing.links.iter().filter(|link| pairing.owner(1, link.nodes[1][0]).is_none());
    let outermost: Vec<_> = outermost.map(|link| pairing.nodes(link)).collect();
    let longest = outermost.iter().map(|nodes| nodes[1].pass.total_ns).max().unwrap_or(0);
    let large =
        outermost.iter().filter(|nodes| nodes[1].pass.total_ns as f64 >= LEAST_PASS_SHARE * longest as f64);
    let least_called = large.min_by_key(|nodes| nodes[1].pass.calls);
    least_called.map_or([1.0; 2], |nodes| nodes.map(|node| outer_calls(node.pass)))
}
