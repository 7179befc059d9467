//! Helpers that are no layers: those that do no tensor work, and those that run while a model is loaded.

use super::{Part, Placement};
use crate::build::view::{Item, View};
use crate::tree::Role;
use profiler_model::hash::FastMap;

pub(super) fn dissolve(calls: &View<'_>, plan: &mut [Placement]) {
    let mut weighted = FastMap::default();
    for source in calls.loaded() {
        weighted.extend(source.reader.get().map(|path| (&**path, ())));
    }
    let passes: FastMap<_, _> =
        calls.layers().filter(|item| !is_helper(item)).map(|item| (item.name, ())).collect();
    // What is below each item: any row, and a layer that is no mere helper.
    let mut below = vec![(false, false); plan.len()];
    for (position, item) in calls.items.iter().enumerate().rev() {
        let (has_rows, mut has_layer) = below[position];
        if item.role() == Role::Layer {
            let has_weights = item.description.is_some_and(|known| {
                !known.borrowed.is_empty()
                    || known.parameters.as_ref().is_some_and(|listed| !listed.is_empty())
            });
            let has_weights = (has_weights || weighted.contains_key(item.name)) && !item.label().is_loading;
            let is_idle =
                !has_rows && item.calls() > 0 && item.work.gap.is_none() && !item.work.replaces_body;
            if is_helper(item) && is_idle && (!has_weights || passes.contains_key(item.name)) {
                plan[position].part = Part::Dissolved;
                continue;
            }
            has_layer |= has_weights || !is_helper(item);
        }
        below[position].1 = has_layer;
        if let Some(parent) = item.parent {
            below[parent].0 |= has_rows || item.role() != Role::Phase;
            below[parent].1 |= has_layer;
        }
    }

    let has_model = below.iter().any(|&(_, has_layer)| has_layer);
    for (position, item) in calls.items.iter().enumerate() {
        let makes_table =
            item.place.is_outermost_layer() && has_model && item.calls() > 0 && !takes_tensors(item);
        let is_setup =
            item.role() == Role::Layer && !below[position].1 && (item.label().is_loading || makes_table);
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

fn takes_tensors(item: &Item<'_>) -> bool {
    item.signatures().any(|words| words.has_inputs())
}
