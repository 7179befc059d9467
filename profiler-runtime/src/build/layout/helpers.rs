//! Helpers that are no layers: those that do no tensor work, and those that run while a model is loaded.

use super::{Part, Placement};
use crate::build::view::{Item, View};
use crate::tree::Role;
use profiler_model::hash::FastMap;

#[derive(Clone, Copy, Default)]
struct Below {
    has_rows: bool,
    /// The item, or one below it, is no mere helper.
    has_layer: bool,
}

pub(super) fn dissolve(calls: &View<'_>, plan: &mut [Placement]) {
    let mut weighted = FastMap::default();
    for source in calls.loaded() {
        weighted.extend(source.reader.get().map(|path| (&**path, ())));
    }
    let passes: FastMap<_, _> =
        calls.layers().filter(|item| !is_helper(item)).map(|item| (item.name, ())).collect();
    let mut below = vec![Below::default(); plan.len()];
    for (position, item) in calls.items.iter().enumerate().rev() {
        let Below { has_rows, mut has_layer } = below[position];
        if item.role() == Role::Layer {
            let has_weights = item.description.is_some_and(|known| {
                !known.borrowed.is_empty()
                    || known.parameters.as_ref().is_some_and(|listed| !listed.is_empty())
            });
            let has_weights = (has_weights || weighted.contains_key(item.name)) && !item.label().is_loading;
            let is_idle =
                !has_rows && item.calls() > 0 && item.work.gap.is_none() && !item.work.replaces_body;
            // Work on a tensor type that cannot be read is not seen either.
            let is_idle = is_idle && item.signatures().any(|words| words.devices().next().is_some());
            if is_helper(item) && is_idle && (!has_weights || passes.contains_key(item.name)) {
                plan[position].part = Part::Dissolved;
                continue;
            }
            has_layer |= has_weights || !is_helper(item) || is_being_fitted(item);
        }
        below[position].has_layer = has_layer;
        if let Some(parent) = item.parent {
            below[parent].has_rows |= has_rows || item.role() != Role::Phase;
            below[parent].has_layer |= has_layer;
        }
    }

    let has_model = below.iter().any(|below| below.has_layer);
    for (position, item) in calls.items.iter().enumerate() {
        let makes_table =
            item.place.is_outermost_layer() && has_model && item.calls() > 0 && !takes_tensors(item);
        let is_setup = item.role() == Role::Layer
            && !below[position].has_layer
            && (item.label().is_loading || makes_table);
        let is_setup = is_setup && !calls.above(position).any(|above| is_being_fitted(&calls.items[above]));
        let is_in_setup = item.parent.is_some_and(|parent| plan[parent].part == Part::Loading);
        if is_setup || (is_in_setup && item.role() != Role::Phase) {
            plan[position].part = Part::Loading;
        }
    }
}

fn is_helper(item: &Item<'_>) -> bool {
    item.description.is_some_and(|known| {
        !known.functions.is_empty() && known.functions.iter().all(|function| function.is_helper())
    })
}

/// A function that returns a model may also train it, through methods that are given tensors.
fn is_being_fitted(item: &Item<'_>) -> bool {
    let has_no_weights =
        item.description.is_some_and(|known| known.parameters.as_ref().is_some_and(Vec::is_empty));
    item.label().is_loading && !item.label().entry.is_empty() && takes_tensors(item) && !has_no_weights
}

fn takes_tensors(item: &Item<'_>) -> bool {
    item.signatures().any(|words| words.has_inputs())
}
