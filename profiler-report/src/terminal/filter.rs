//! Narrows a profile to the layers whose path matches, and to what they call.

use std::cmp::Reverse;
use std::collections::HashSet;

use profiler_model::profile::{Caller, Note, NoteKind, Pass, Profile};

use super::sum;
use crate::rows::parents;
use crate::rows::pattern::occurs_in;

const SHARED_CALLEES: &str = "An operation or scope that is also called from outside the filter shows only \
    the calls and time of the layers inside it. Its other figures are not kept by caller.";

pub(super) fn narrow(whole: &Profile, pattern: &str) -> Profile {
    let mut kept = Vec::with_capacity(whole.layers.len());
    for (layer, parent) in whole.layers.iter().zip(parents(&whole.layers)) {
        kept.push(parent.is_some_and(|parent| kept[parent]) || occurs_in(pattern, &layer.path));
    }
    let layers = whole.layers.iter().zip(kept).filter_map(|(layer, kept)| kept.then_some(layer));
    let paths: HashSet<&str> = layers.clone().map(|layer| &*layer.path).collect();

    let mut part = whole.clone();
    part.layers = layers.cloned().collect();
    part.metrics.clear();
    // These are about the run as a whole.
    (part.phases, part.steps, part.memory) = Default::default();
    part.never_ran.clear();
    let mut any_shared = false;
    let mut narrow_callee = |pass: &mut Pass, callers: &mut Vec<Caller>| {
        let before = callers.len();
        callers.retain(|caller| caller.layer.as_deref().is_some_and(|path| paths.contains(path)));
        if (1..before).contains(&callers.len()) {
            any_shared = true;
            *pass = part_of(pass, callers);
        }
        !callers.is_empty()
    };
    part.ops.retain_mut(|op| narrow_callee(&mut op.pass, &mut op.callers));
    part.scopes.retain_mut(|scope| narrow_callee(&mut scope.pass, &mut scope.callers));
    part.ops.sort_by_key(|op| Reverse(op.pass.self_ns));
    part.notes.extend(any_shared.then(|| Note::new(NoteKind::Other, SHARED_CALLEES)));
    part
}

fn part_of(whole: &Pass, callers: &[Caller]) -> Pass {
    let mut part = Pass::default();
    part.calls = sum(callers.iter().map(|caller| caller.calls));
    part.total_ns = sum(callers.iter().map(|caller| caller.total_ns));
    part.self_ns = sum(callers.iter().map(|caller| caller.self_ns));
    (part.too_short, part.launch_time) = (whole.too_short, whole.launch_time);
    part
}
