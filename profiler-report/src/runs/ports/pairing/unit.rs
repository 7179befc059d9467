//! The units in which layers with weights are paired, and whether the shapes of two allow it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Pairing;
use crate::runs::ports::kind::{Kind, plain, role};
use crate::runs::ports::model::{Model, Node, elements};

/// An LSTM has four gates, and attention four projections.
const MOST_FUSED: usize = 4;
/// A bias, or what a folded batch norm brings, is up to so many vectors.
const MOST_VECTORS: u64 = 4;

/// One layer with weights, a layer with all those below it, or several that the other side may have in one.
#[derive(Clone)]
pub(super) struct Unit {
    pub nodes: Vec<usize>,
    /// The innermost layers with weights in it.
    pub holders: Vec<usize>,
    pub params: u64,
    /// Its layers are siblings that take one input, so a fused layer would give all their outputs.
    pub is_parallel: bool,
    /// Its layers follow each other, and are not just those of one container.
    pub is_loose: bool,
}

impl Unit {
    pub fn is_single(&self) -> bool {
        self.nodes.len() == 1 && self.nodes == self.holders
    }
}

/// Every unit that these free layers can form.
pub(super) fn units(pairing: &Pairing, side: usize, holders: &[usize]) -> Vec<Unit> {
    let model = pairing.models[side];
    let unit = |nodes: &[usize], holders: &[usize]| {
        let params = nodes.iter().fold(0_u64, |sum, &node| sum.saturating_add(model[node].params));
        Unit { nodes: nodes.to_vec(), holders: holders.to_vec(), params, is_parallel: false, is_loose: false }
    };
    let mut units = Vec::new();
    let mut with_one_input: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, &holder) in holders.iter().enumerate() {
        units.push(unit(&[holder], &[holder]));
        let node = &model[holder];
        if matches!(node.kind, Kind::Linear | Kind::Convolution) {
            with_one_input.entry((node.parent, node.input())).or_default().push(holder);
        }
        // Each container is met at its first holder.
        let mut inner_params = node.params;
        for above in model.upwards(holder).skip(1) {
            if (above..holder).any(|earlier| model[earlier].is_holder) {
                break;
            }
            let count = holders[position..].partition_point(|&later| model.encloses(above, later));
            let mut whole = above..model[above].below.end;
            let is_whole = whole.clone().filter(|&node| model[node].is_holder).count() == count;
            if is_whole && model[above].params > inner_params && whole.all(|node| pairing.is_free(side, node))
            {
                units.push(unit(&[above], &holders[position..position + count]));
            }
            inner_params = model[above].params;
        }
    }
    let contained: HashSet<_> = units.iter().map(|unit| unit.holders.clone()).collect();
    let parallel: BTreeSet<_> = with_one_input.values().flat_map(|siblings| runs(siblings)).collect();
    let loose: BTreeSet<_> = runs(holders).filter(|&run| !contained.contains(run)).collect();
    for &run in parallel.union(&loose) {
        units.push(Unit {
            is_parallel: parallel.contains(run),
            is_loose: loose.contains(run),
            ..unit(run, run)
        });
    }
    units
}

fn runs(layers: &[usize]) -> impl Iterator<Item = &[usize]> {
    (2..=MOST_FUSED).flat_map(|count| layers.windows(count))
}

/// How well two units fit, if they do. Each layer counts for more than all that tells two fits apart.
pub(super) fn fit(models: [&Model; 2], units: [&Unit; 2]) -> Option<u32> {
    let [base, new] = [0, 1].map(|side| &models[side][units[side].nodes[0]]);
    let is_exact = units[0].params == units[1].params;
    let score = 4 * (units[0].holders.len() + units[1].holders.len()) as u32 + u32::from(is_exact);
    if units.iter().all(|unit| unit.is_single()) {
        return (shapes_fit(base, new) && (is_exact || differ_by_vectors(base, new))).then(|| {
            let is_one_role = role(base.name).is_some_and(|base| Some(base) == role(new.name));
            score + u32::from(is_one_role || plain(base.name) == plain(new.name))
        });
    }
    let single = units.iter().position(|unit| unit.is_single()).filter(|_| is_exact)?;
    let (whole, parts) = ([base, new][single], &units[1 - single].nodes);
    if parts.len() == 1 {
        return shapes_fit(base, new).then_some(score);
    }
    let parts = || parts.iter().map(|&part| &models[1 - single][part]);
    let width = |node: &Node| node.output().and_then(|shape| features(node.kind, shape)).unwrap_or(0);
    let widths = parts().fold(0_u64, |sum, part| sum.saturating_add(width(part)));
    let is_fused =
        units[1 - single].is_parallel && !base.kind.conflicts_with(new.kind) && widths == width(whole);
    // A framework's own attention is one row, whatever it holds.
    let is_sealed = match whole.kind {
        Kind::Attention => parts().all(|part| matches!(part.kind, Kind::Linear | Kind::Convolution)),
        Kind::Other => parts().next_back().is_some_and(|last| width(last) == width(whole)),
        _ => false,
    };
    (is_fused || (is_sealed && units[1 - single].is_loose)).then_some(score)
}

/// Whether their names give them different parts, such as the query's and the key's.
pub(super) fn roles_conflict(base: &Node, new: &Node) -> bool {
    role(base.name).zip(role(new.name)).is_some_and(|(base, new)| base != new)
}

/// Whether the kinds and the outputs allow a pair. Batches and lengths may differ.
pub(super) fn shapes_fit(base: &Node, new: &Node) -> bool {
    let outputs_fit = |(one, other): (&[u64], &[u64])| {
        elements(one) == elements(other) || features(base.kind, one) == features(new.kind, other)
    };
    !base.kind.conflicts_with(new.kind) && base.output().zip(new.output()).is_none_or(outputs_fit)
}

fn features(kind: Kind, shape: &[u64]) -> Option<u64> {
    if matches!(kind, Kind::Convolution | Kind::BatchNorm) { shape.get(1) } else { shape.last() }.copied()
}

/// One has a bias that the other lacks, or a batch norm folded into it.
fn differ_by_vectors(base: &Node, new: &Node) -> bool {
    let width = |node: &Node| features(node.kind, node.output()?).filter(|&width| width > 0);
    let Some(width) = width(base).filter(|&length| Some(length) == width(new)) else { return false };
    let (fewer, gap) = (base.params.min(new.params), base.params.abs_diff(new.params));
    let may_have_bias = ![base.kind, new.kind].contains(&Kind::Embedding);
    may_have_bias && gap % width == 0 && gap / width <= MOST_VECTORS && gap <= fewer
}
