//! Figures that follow from a profile's measurements.

mod devices;
mod rates;

use std::collections::HashMap;

use profiler_model::profile::{Layer, Profile};

/// Fills in every row's rates, and its place on the roofline where the machine's peaks are known.
///
/// Calling it again, for example with other peaks, replaces its earlier results.
pub fn analyse(profile: &mut Profile) {
    rates::fill(profile);
}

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

/// Each layer's self time plus that of the operations and scopes in its body.
pub(crate) fn own_times(profile: &Profile) -> Vec<u64> {
    let positions = positions(&profile.layers);
    let mut times: Vec<u64> = profile.layers.iter().map(Layer::self_ns).collect();
    let of_ops = profile.ops.iter().flat_map(|op| &op.callers);
    let of_scopes = profile.scopes.iter().flat_map(|scope| &scope.callers);
    for caller in of_ops.chain(of_scopes) {
        if let Some(&position) = caller.layer.as_deref().and_then(|path| positions.get(path)) {
            times[position] = times[position].saturating_add(caller.self_ns);
        }
    }
    times
}
