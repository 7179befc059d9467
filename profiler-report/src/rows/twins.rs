//! Twins: layers of one kind, parameter count, last output dimension and subtree.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{LayerRow, without_indexes};

/// Equal for twins, also across profiles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TwinKey(u64);

pub(super) fn assign(rows: &mut [LayerRow]) {
    for position in (0..rows.len()).rev() {
        let LayerRow { layer, children, .. } = &rows[position];
        // Only the last dimension: the experts of a mixture are twins, whatever their batches.
        let features = layer.forward.as_ref().and_then(|pass| pass.output_shapes.first()?.last());
        let passes = (layer.forward.is_some(), layer.backward.is_some());
        let mut hasher = DefaultHasher::new();
        (&layer.kind, layer.params, features, passes).hash(&mut hasher);
        for &child in children {
            (rows[child].name, rows[child].twins).hash(&mut hasher);
        }
        rows[position].twins = TwinKey(hasher.finish());
    }
}

impl LayerRow<'_> {
    /// Equal for the twins that stand in one place of repeated blocks. A list shows one of them.
    pub fn repeat_key(&self) -> (String, TwinKey) {
        (without_indexes(&self.layer.path), self.twins)
    }
}
