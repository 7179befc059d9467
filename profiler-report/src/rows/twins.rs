//! Twins: layers of one kind, parameter count, last output dimension and subtree.

use std::hash::{DefaultHasher, Hash, Hasher};

use profiler_model::profile::Layer;

use super::parents;

/// Equal for twins, also across profiles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TwinKey(u64);

pub(crate) fn twin_keys(layers: &[Layer]) -> Vec<TwinKey> {
    let mut hashers = vec![DefaultHasher::new(); layers.len()];
    let mut keys = vec![TwinKey::default(); layers.len()];
    for (position, parent) in parents(layers).into_iter().enumerate().rev() {
        let layer = &layers[position];
        // Only the last dimension: the experts of a mixture are twins, whatever their batches.
        let features = layer.forward.as_ref().and_then(|pass| pass.output_shapes.first()?.last());
        let passes = (layer.forward.is_some(), layer.backward.is_some());
        (&layer.kind, layer.params, features, passes).hash(&mut hashers[position]);
        keys[position] = TwinKey(hashers[position].finish());
        if let Some(parent) = parent {
            (layer.path.strip_prefix(&layers[parent].path), keys[position]).hash(&mut hashers[parent]);
        }
    }
    keys
}
