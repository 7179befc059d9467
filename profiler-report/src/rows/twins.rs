//! Twins: layers of one kind, parameter count, last output dimension and subtree.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{LayerRow, Rows};
use crate::slices::Groups;

/// Equal for exact twins, also across profiles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TwinKey(u64);

pub(super) fn assign(rows: &mut [LayerRow]) {
    for position in (0..rows.len()).rev() {
        let mut hasher = DefaultHasher::new();
        rows[position].likeness().hash(&mut hasher);
        for &child in &rows[position].children {
            (rows[child].name, rows[child].twins).hash(&mut hasher);
        }
        rows[position].twins = TwinKey(hasher.finish());
    }
    agree_on_no_flops(rows);
}

/// Of twins without products, one must not have `0` where another has no count.
fn agree_on_no_flops(rows: &mut [LayerRow]) {
    let mut groups = Groups::default();
    for (position, row) in rows.iter().enumerate() {
        if row.sums.finished && row.sums.flops.unwrap_or(0) == 0 {
            // Leaves of one kind run the same code, whatever their sizes.
            groups.add((&row.layer.kind, (!row.children.is_empty()).then_some(row.twins)), position);
        }
    }
    for members in &groups.members {
        let is_partial = members.iter().any(|&layer| rows[layer].sums.flops_partial);
        let is_zero = !is_partial && members.iter().any(|&layer| rows[layer].sums.flops.is_some());
        for &layer in members {
            rows[layer].sums.flops = is_zero.then_some(0);
        }
    }
}

impl Rows<'_> {
    /// Whether two layers are exact twins, or one is the other with helpers added at any depth. A helper
    /// is a layer without weights, such as the function by which the first block builds everyone's mask.
    pub(super) fn are_twins(&self, one: usize, other: usize) -> bool {
        if self.layers[one].likeness() != self.layers[other].likeness() {
            return false;
        }
        // Whether the one, and the other, has a helper of its own.
        let mut has_more = [false; 2];
        let mut pairs = vec![[one, other]];
        while let Some(pair) = pairs.pop() {
            let [one, other] = [&self.layers[pair[0]], &self.layers[pair[1]]];
            if one.twins == other.twins {
                continue;
            }
            // The shape of a mask or of attention's scores follows the input, and not the model.
            let are_like_helpers = one.is_helper() && other.is_helper() && one.layer.kind == other.layer.kind;
            if one.likeness() != other.likeness() && !are_like_helpers {
                return false;
            }
            let mut names = Groups::default();
            for &child in &[&one.children[..], &other.children[..]].concat() {
                names.add(self.layers[child].name, child);
            }
            for namesakes in &names.members {
                match namesakes[..] {
                    [ours, theirs] => pairs.push([ours, theirs]),
                    [only] if self.layers[only].is_helper() => {
                        has_more[usize::from(self.layers[only].parent == Some(pair[1]))] = true;
                    }
                    _ => return false,
                }
            }
        }
        has_more != [true; 2]
    }
}

impl LayerRow<'_> {
    /// What twins share, apart from their children.
    pub(super) fn likeness(&self) -> (&str, Option<u64>, Option<&u64>, (bool, bool)) {
        let layer = self.layer;
        // Only the last dimension: the experts of a mixture are twins, whatever their batches.
        let features = layer.forward.as_ref().and_then(|pass| pass.output_shapes.first()?.last());
        (&layer.kind, layer.params, features, (layer.forward.is_some(), layer.backward.is_some()))
    }

    fn is_helper(&self) -> bool {
        self.sums.params.unwrap_or(0) == 0
    }
}
