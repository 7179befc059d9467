//! Pairs the layers that have the same pairs below them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Evidence, Pairing};
use crate::runs::ports::kind::plain;
use crate::runs::ports::model::elements;
use crate::runs::ports::values::outputs_agree;

impl Pairing<'_> {
    /// A layer that holds only some parts of what the other side has in one is a part too.
    pub(super) fn absorb_partial_parents(&mut self) {
        for link in 0..self.links.len() {
            for (side, model) in self.models.into_iter().enumerate() {
                let parts = self.links[link].nodes[side].clone();
                for parent in parts.iter().filter_map(|&part| model[part].parent) {
                    let mut holders = model[parent].below.clone().filter(|&node| model[node].is_holder);
                    let has_all = parts.iter().all(|&part| model.encloses(parent, part));
                    if !has_all && holders.all(|holder| parts.contains(&holder)) {
                        self.absorb(side, parent, link);
                    }
                }
            }
        }
    }

    pub(super) fn pair_parents(&mut self) {
        // A set of pairs is known by the sum of their hashes.
        let mut chains: BTreeMap<u64, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, model) in self.models.into_iter().enumerate() {
            let mut sets = vec![0_u64; model.nodes.len()];
            for (position, link) in self.links.iter().enumerate().filter(|(_, link)| self.is_innermost(link))
            {
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(position);
                for above in model.upwards(link.first()[side]).skip(1) {
                    sets[above] = sets[above].wrapping_add(hash);
                }
            }
            for node in model.all().filter(|&node| sets[node] != 0 && self.is_free(side, node)) {
                chains.entry(sets[node]).or_default()[side].push(node);
            }
        }
        for [base, new] in chains.values() {
            self.pair_chains(base, new);
        }
    }

    /// Each layer of a chain wraps the next. The two that are most alike are paired, the outermost of those.
    fn pair_chains(&mut self, base: &[usize], new: &[usize]) {
        let mut pending = vec![(base, new)];
        while let Some((base, new)) = pending.pop() {
            let places = (0..base.len()).flat_map(|one| (0..new.len()).map(move |other| (one, other)));
            let Some((one, other)) =
                places.rev().max_by_key(|&(one, other)| self.likeness(base[one], new[other]))
            else {
                continue;
            };
            self.link([vec![base[one]], vec![new[other]]], Evidence::Children);
            pending.extend([(&base[..one], &new[..other]), (&base[one + 1..], &new[other + 1..])]);
        }
    }

    fn likeness(&self, base: usize, new: usize) -> [bool; 4] {
        let (base, new) = (&self.models[0][base], &self.models[1][new]);
        [
            base.output().map(elements) == new.output().map(elements),
            base.input().map(elements) == new.input().map(elements),
            outputs_agree(base, new),
            plain(&base.layer.kind) == plain(&new.layer.kind),
        ]
    }
}
