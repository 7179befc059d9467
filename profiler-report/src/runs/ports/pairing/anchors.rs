//! Pairs layers with weights by the names of those in the checkpoint, and by their values.

use std::collections::BTreeMap;

use super::unit::{Unit, fit, units};
use super::{Evidence, Pairing, sole_matches};
use crate::runs::ports::weights::{Moments, distance, largest};

/// A checkpoint, or a module that wraps the model, may put so many names in front.
const LONGEST_PREFIX: usize = 2;
/// The distances of one tensor from itself: as it is, in a float of 16 bits, and quantised. Vectors are all near
/// each other, so the last is only for matrices.
const DISTANCES: [(f64, usize); 3] = [(1e-6, 0), (1e-2, 0), (0.5, 2)];
/// The moments of the same numbers in another order differ only by the rounding of their sums.
const SAME_MOMENTS: f64 = 1e-6;

impl Pairing<'_> {
    pub(super) fn pair_by_checkpoint_name(&mut self) {
        let units = self.free_units();
        let prefixes = (0..=LONGEST_PREFIX).flat_map(|base| (0..=LONGEST_PREFIX).map(move |new| [base, new]));
        let attempts = prefixes.rev().map(|prefixes| {
            let name = |side: usize, unit: &Unit| {
                let name = self.models[side][unit.nodes[0]].layer.checkpoint_name.as_ref()?;
                name.splitn(prefixes[side] + 1, '.').nth(prefixes[side]).filter(|_| unit.nodes.len() == 1)
            };
            self.matches(&units, name, |_| true)
        });
        let found = attempts.max_by_key(Vec::len).unwrap_or_default();
        self.link_all(found, Evidence::CheckpointName);
    }

    pub(super) fn pair_by_weights(&mut self) {
        let models = self.models;
        for (limit, least_rank) in DISTANCES {
            let tensor = |side: usize, unit: &Unit| {
                largest(&models[side][unit.nodes[0]])
                    .filter(|tensor| unit.is_single() && tensor.shape.len() >= least_rank)
            };
            let found = self.matches(
                &self.free_units(),
                |side, unit| Some(tensor(side, unit)?.whole.count),
                |[base, new]| {
                    let tensors = tensor(0, base).zip(tensor(1, new));
                    tensors
                        .and_then(|(base, new)| distance(base, new))
                        .is_some_and(|distance| distance <= limit)
                },
            );
            self.link_all(found, Evidence::Weights);
        }
        // These are fused, or have their numbers in another order.
        let moments = |side: usize, unit: &Unit| {
            let nodes = unit.nodes.iter().flat_map(|&node| node..models[side][node].below.end);
            Moments::of(
                nodes.flat_map(|node| models[side][node].parameters()).map(|weight| &weight.tensor.whole),
            )
        };
        let found = self.matches(
            &self.free_units(),
            |side, unit| Some(moments(side, unit).count as u64).filter(|&count| count > 0),
            |[base, new]| moments(0, base).gap(&moments(1, new)) <= SAME_MOMENTS,
        );
        self.link_all(found, Evidence::Weights);
    }

    fn free_units(&self) -> [Vec<Unit>; 2] {
        [0, 1].map(|side| units(self, side, &self.free_holders(side)))
    }

    /// The units of one key that pass the test and fit only each other.
    fn matches<K: Ord>(
        &self,
        units: &[Vec<Unit>; 2],
        key: impl Fn(usize, &Unit) -> Option<K>,
        passes: impl Fn([&Unit; 2]) -> bool,
    ) -> Vec<[Unit; 2]> {
        let mut by_key: BTreeMap<K, [Vec<&Unit>; 2]> = BTreeMap::new();
        for (side, units) in units.iter().enumerate() {
            for (key, unit) in units.iter().filter_map(|unit| Some((key(side, unit)?, unit))) {
                by_key.entry(key).or_default()[side].push(unit);
            }
        }
        let found = by_key.values().flat_map(|[base, new]| {
            sole_matches([base, new], |&one, &other| {
                passes([one, other]) && fit(self.models, [one, other]).is_some()
            })
        });
        found.map(|units| units.map(|&unit| unit.clone())).collect()
    }
}
