//! Pairs what is left within each pair, and finds the layers that are a part of one.

use std::collections::BTreeMap;

use super::unit::{fit, roles_conflict, shapes_fit, units};
use super::{Evidence, Pairing, sole_matches};
use crate::runs::ports::kind::{Kind, plain};
use crate::runs::ports::model::Node;
use crate::runs::ports::values::{computes_the_same, outputs_agree, shows_in};
use crate::runs::ports::weights::holds_weights_of;

/// More free layers within one pair are not tried against each other.
const MOST_CANDIDATES: usize = 1000;

type Test = fn(&Pairing, [usize; 2]) -> bool;

/// From the strongest evidence to the weakest. Each needs a layer to have just one candidate.
const TESTS: [(Evidence, Test); 4] = [
    (Evidence::Values, |pairing, at| pairing.with(at, computes_the_same)),
    (Evidence::Name, |pairing, at| {
        pairing.with(at, |base, new| base.params == new.params && plain(base.name) == plain(new.name))
    }),
    (Evidence::Order, |pairing, at| {
        pairing.with(at, are_alike) && pairing.link_before(0, at[0]) == pairing.link_before(1, at[1])
    }),
    (Evidence::Order, |pairing, at| pairing.with(at, |base, new| base.params > 0 && are_alike(base, new))),
];

fn are_alike(base: &Node, new: &Node) -> bool {
    let is_one_kind = match (base.kind, new.kind) {
        (Kind::Activation(_), Kind::Activation(_)) => true,
        (Kind::Other, Kind::Other) => plain(&base.layer.kind) == plain(&new.layer.kind),
        (base, new) => base == new,
    };
    base.params == new.params && is_one_kind && base.output().is_some() && !roles_conflict(base, new)
}

impl Pairing<'_> {
    pub(super) fn pair_the_rest(&mut self) {
        let mut known = usize::MAX;
        while std::mem::replace(&mut known, self.links.len()) != self.links.len() {
            for (evidence, test) in TESTS {
                for [base, new] in self.free_by_owner() {
                    let passes = |&one: &usize, &other: &usize| {
                        let are_roots =
                            self.with([one, other], |base, new| base.parent.or(new.parent).is_none());
                        // Outside every pair, a name or a shape may be anything's.
                        let has_context = are_roots || self.owner(0, one).is_some();
                        (has_context || evidence == Evidence::Values)
                            && self.with([one, other], shapes_fit)
                            && test(self, [one, other])
                    };
                    for [&one, &other] in sole_matches([&base, &new], passes) {
                        self.link([vec![one], vec![other]], evidence);
                    }
                }
            }
            self.fuse_within_pairs();
        }
    }

    /// Finds the fused layers whose parts do not run one after the other.
    fn fuse_within_pairs(&mut self) {
        for mut free in self.free_by_owner() {
            for (side, nodes) in free.iter_mut().enumerate() {
                nodes.retain(|&node| self.models[side][node].is_holder && self.owner(side, node).is_some());
            }
            let [base, new] = [0, 1].map(|side| units(self, side, &free[side]));
            let found = sole_matches([&base, &new], |one, other| {
                one.nodes.len() != other.nodes.len() && fit(self.models, [one, other]).is_some()
            });
            self.link_all(found.into_iter().map(|units| units.map(Clone::clone)).collect(), Evidence::Order);
        }
    }

    /// The free layers with no pair below them, by the nearest pair above them.
    fn free_by_owner(&self) -> Vec<[Vec<usize>; 2]> {
        let mut free: BTreeMap<_, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, model) in self.models.into_iter().enumerate() {
            for node in model.all() {
                if (node..model[node].below.end).all(|node| self.is_free(side, node)) {
                    free.entry(self.owner(side, node)).or_default()[side].push(node);
                }
            }
        }
        let is_worth_trying = |nodes: &Vec<usize>| (1..=MOST_CANDIDATES).contains(&nodes.len());
        free.into_values().filter(|sides| sides.iter().all(is_worth_trying)).collect()
    }

    /// The pair with weights that ran last before this layer.
    fn link_before(&self, side: usize, node: usize) -> Option<usize> {
        let model = self.models[side];
        (0..node)
            .rev()
            .filter(|&earlier| model[earlier].is_holder)
            .find_map(|earlier| self.link_of(side, earlier))
    }

    /// A batch norm that only one side has after a paired layer is folded into that layer on the other.
    pub(super) fn fold_batch_norms(&mut self) {
        let norm_after = |pairing: &Self, side: usize, node: usize| {
            let model = pairing.models[side];
            let next = (model[node].below.end..model.nodes.len()).find(|&next| model[next].is_holder)?;
            let takes_its_output = model[next].input() == model[node].output();
            (model[next].kind == Kind::BatchNorm && takes_its_output).then_some(next)
        };
        for link in 0..self.links.len() {
            let first = self.links[link].first();
            let can_absorb =
                |side: usize| matches!(self.models[side][first[side]].kind, Kind::Convolution | Kind::Linear);
            let (side, norm) = match [0, 1].map(|side| norm_after(self, side, first[side])) {
                [Some(norm), None] => (0, norm),
                [None, Some(norm)] => (1, norm),
                _ => continue,
            };
            // The other side stops short of the norm, so it applies that in a body or not at all.
            let [layer, other] = [side, 1 - side].map(|side| &self.models[side][first[side]]);
            let is_apart = outputs_agree(layer, other) && !outputs_agree(&self.models[side][norm], other);
            if can_absorb(0) && can_absorb(1) && self.is_free(side, norm) && !is_apart {
                self.absorb(side, norm, link);
                self.links[link].folded_norm = Some((side, norm));
            }
        }
    }

    /// One side has a layer for weights that the other reads, or computes, in the body of the layer above.
    pub(super) fn absorb_weights_of_bodies(&mut self) {
        for (side, model) in self.models.into_iter().enumerate() {
            let mut by_owner: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for holder in self.free_holders(side) {
                if let Some(owner) = self.owner(side, holder) {
                    by_owner.entry(owner).or_default().push(holder);
                }
            }
            for (owner, mut holders) in by_owner {
                let first = self.links[owner].first();
                let other = &self.models[1 - side][first[1 - side]];
                let spare = other.own_params().saturating_sub(model[first[side]].own_params());
                if holders.iter().map(|&holder| u128::from(model[holder].params)).sum::<u128>()
                    != spare.into()
                {
                    let body = first[1 - side]..first[1 - side] + 1;
                    let operations: Vec<_> = self.models[1 - side].operations_in(body).collect();
                    holders.retain(|&holder| {
                        holds_weights_of(other, &model[holder]) || shows_in(&model[holder], &operations)
                    });
                }
                for holder in holders {
                    self.absorb(side, holder, owner);
                }
            }
        }
    }
}
