//! The pairs that need no search: those of the map, and the equal paths of one program.

use std::collections::BTreeMap;

use super::{Evidence, LayerMap, Pairing, State};
use crate::runs::ports::map::indexes;

impl Pairing<'_> {
    pub(super) fn pair_by_map(&mut self, map: &LayerMap) {
        let named = |side: usize, pattern: &str| {
            let nodes = self.models[side].nodes.iter().enumerate();
            nodes.filter_map(|(at, node)| Some((indexes(pattern, node.path())?, at))).collect::<Vec<_>>()
        };
        // Entries with one value are the parts of a fused layer.
        let mut groups: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        let mut idle = Vec::new();
        for (base, new) in &map.entries {
            let (layers, others) = (named(0, base), new.iter().map(|new| named(1, new)).collect::<Vec<_>>());
            let mut is_used = false;
            for (indexes, layer) in &layers {
                let sole = |others: &Vec<(Vec<&str>, usize)>| {
                    let mut found = others.iter().filter(|other| other.0 == *indexes);
                    Some(found.next()?.1).filter(|_| found.next().is_none())
                };
                if let Some(others) = others.iter().map(sole).collect() {
                    groups.entry(others).or_default().push(*layer);
                    is_used = true;
                }
            }
            idle.extend((!is_used).then(|| base.clone()));
        }
        for (mut new, mut base) in groups {
            for nodes in [&mut base, &mut new] {
                nodes.sort_unstable();
                nodes.dedup();
            }
            if new.is_empty() {
                for node in base {
                    self.states[0][node..self.models[0][node].below.end].fill(State::Excluded);
                }
            } else {
                let first = self.models[0][base[0]].path();
                if base.len().min(new.len()) > 1 || self.link([base, new], Evidence::Map).is_none() {
                    idle.push(first.into());
                }
            }
        }
        self.idle_entries = idle;
    }

    pub(super) fn pair_by_path(&mut self) {
        let [base, new] = self.models;
        let shared: Vec<_> =
            base.all().filter_map(|node| Some([node, *new.by_path.get(base[node].path())?])).collect();
        self.is_one_program =
            base.shares_framework_with(new) && 2 * shared.len() >= base.nodes.len().min(new.nodes.len());
        if self.is_one_program {
            // A layer that is put into a list takes the path of another.
            let is_same = |&[one, other]: &[usize; 2]| !base[one].kind.conflicts_with(new[other].kind);
            for nodes in shared.into_iter().filter(is_same) {
                self.link(nodes.map(|node| vec![node]), Evidence::Path);
            }
        }
    }
}
