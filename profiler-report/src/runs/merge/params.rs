//! Parameter totals. Replicas of a layer count once, and the stages of a pipeline add up.

use std::collections::HashMap;

use profiler_model::profile::{Layer, Phase, Profile, Totals};

use crate::rows::parents;

pub(super) fn of_profiles(ours: &mut Profile, theirs: &mut Profile) {
    let [ours, theirs] = [ours, theirs].map(|Profile { totals, layers, .. }| Side { totals, layers });
    join(ours, theirs);
}

pub(super) fn of_phases(ours: &mut Phase, theirs: &mut Phase) {
    let [ours, theirs] = [ours, theirs].map(|Phase { totals, layers, .. }| Side { totals, layers });
    join(ours, theirs);
}

struct Side<'a> {
    totals: &'a mut Totals,
    layers: &'a mut [Layer],
}

fn join(ours: Side, theirs: Side) {
    let (our_extra, their_extra) = extras(ours.layers, theirs.layers, |layer| layer.param_bytes);
    ours.totals.param_bytes =
        union((ours.totals.param_bytes, our_extra.whole), (theirs.totals.param_bytes, their_extra.whole));

    let (our_extra, their_extra) = extras(ours.layers, theirs.layers, |layer| layer.params);
    ours.totals.params =
        union((ours.totals.params, our_extra.whole), (theirs.totals.params, their_extra.whole));

    // Idle layers have no rows, so nothing tells a replica's from those of another stage.
    let loaded = ours.totals.loaded_params.max(theirs.totals.loaded_params);
    ours.totals.loaded_params = loaded.map(|loaded| loaded.max(ours.totals.params.unwrap_or(0)));

    let their_totals = theirs.layers.iter().map(|layer| layer.total_params).zip(their_extra.below);
    let their_totals: HashMap<_, _> =
        theirs.layers.iter().map(|layer| &layer.path).zip(their_totals).collect();
    for (layer, extra) in ours.layers.iter_mut().zip(our_extra.below) {
        if let Some(&their_total) = their_totals.get(&layer.path) {
            layer.total_params = union((layer.total_params, extra), their_total);
        }
    }
}

/// What one side has and the other lacks.
struct Extra {
    /// In each layer and all below it.
    below: Vec<u64>,
    whole: u64,
}

fn extras(ours: &[Layer], theirs: &[Layer], size: fn(&Layer) -> Option<u64>) -> (Extra, Extra) {
    let extra = |layers: &[Layer], others: &[Layer]| {
        let size = |layer| size(layer).unwrap_or(0);
        let others: HashMap<_, _> = others.iter().map(|layer| (&layer.path, size(layer))).collect();
        let beyond = |layer| size(layer).saturating_sub(others.get(&layer.path).copied().unwrap_or(0));
        let mut extra = Extra { below: layers.iter().map(beyond).collect(), whole: 0 };
        for (position, parent) in parents(layers).into_iter().enumerate().rev() {
            let below = extra.below[position];
            let sum = parent.map_or(&mut extra.whole, |parent| &mut extra.below[parent]);
            *sum = sum.saturating_add(below);
        }
        extra
    };
    (extra(ours, theirs), extra(theirs, ours))
}

/// Joins two totals, each with its extra. A total counts a shared tensor once and an extra cannot, so
/// the lower of the two ways to add up is the closer.
fn union((ours, our_extra): (Option<u64>, u64), (theirs, their_extra): (Option<u64>, u64)) -> Option<u64> {
    let (Some(ours), Some(theirs)) = (ours, theirs) else { return ours.or(theirs) };
    let added = ours.saturating_add(their_extra.min(theirs)).min(theirs.saturating_add(our_extra.min(ours)));
    Some(added.max(ours).max(theirs))
}
