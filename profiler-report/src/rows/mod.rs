//! The rows of a profile.

#[cfg(feature = "enabled")]
pub(crate) mod pattern;
#[cfg(feature = "enabled")]
mod twins;

use std::collections::HashMap;

#[cfg(feature = "enabled")]
use profiler_model::profile::{Health, Values};
use profiler_model::profile::{Layer, Pass, Profile};

#[cfg(feature = "enabled")]
pub(crate) use self::twins::{TwinKey, twin_keys};

/// The position of each layer by its path.
pub(crate) fn positions(layers: &[Layer]) -> HashMap<&str, usize> {
    layers.iter().enumerate().map(|(position, layer)| (layer.path.as_str(), position)).collect()
}

/// The position of each layer's parent. A parent that is missing or listed too late counts as none,
/// so the result is always a forest.
pub(crate) fn parents(layers: &[Layer]) -> Vec<Option<usize>> {
    let positions = positions(layers);
    let parent_of = |(position, layer): (usize, &Layer)| {
        positions.get(layer.parent.as_deref()?).copied().filter(|&parent| parent < position)
    };
    layers.iter().enumerate().map(parent_of).collect()
}

/// A layer's self time plus that of the operations and scopes in its body.
#[derive(Clone, Copy)]
pub(crate) struct OwnTime {
    pub(crate) forward_ns: u64,
    pub(crate) backward_ns: u64,
}

impl OwnTime {
    pub(crate) fn both(self) -> u64 {
        self.forward_ns.saturating_add(self.backward_ns)
    }
}

pub(crate) fn own_times(profile: &Profile) -> Vec<OwnTime> {
    let positions = positions(&profile.layers);
    let self_ns = |pass: &Option<Pass>| pass.as_ref().map_or(0, |pass| pass.self_ns);
    let self_time = |layer: &Layer| OwnTime {
        forward_ns: self_ns(&layer.forward),
        backward_ns: self_ns(&layer.backward),
    };
    let mut times: Vec<_> = profile.layers.iter().map(self_time).collect();
    let of_ops = profile.ops.iter().flat_map(|op| &op.callers);
    let of_scopes = profile.scopes.iter().flat_map(|scope| &scope.callers);
    for caller in of_ops.chain(of_scopes) {
        if let Some(&position) = caller.layer.as_deref().and_then(|path| positions.get(path)) {
            let own = &mut times[position];
            let time = if caller.backward { &mut own.backward_ns } else { &mut own.forward_ns };
            *time = time.saturating_add(caller.self_ns);
        }
    }
    times
}

/// The first of the layers with the most own time, among those with a finished call.
pub(crate) fn slowest_layer_position(layers: &[Layer], own_times: &[OwnTime]) -> Option<usize> {
    let finished = (0..layers.len()).filter(|&layer| layers[layer].passes().next().is_some());
    finished.min_by_key(|&layer| std::cmp::Reverse(own_times[layer].both()))
}

/// The tensors whose values were read, each with the name of its field.
#[cfg(feature = "enabled")]
pub(crate) fn readings(health: &Health) -> impl Iterator<Item = (&'static str, &Values)> {
    let all = [
        ("gradients", &health.gradients),
        ("activations", &health.activations),
        ("parameters", &health.parameters),
    ];
    all.into_iter().filter_map(|(name, values)| Some((name, values.as_ref()?)))
}
