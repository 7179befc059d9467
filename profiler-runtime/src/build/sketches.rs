//! The fingerprints of the weights and the sketched calls, under the paths that the report shows.

use super::layers::{Branch, depth_first};
use super::layout::{Layout, Part};
use crate::collect::Recorded;
use crate::tally::{Sketched, SketchedCalls};
use crate::training::listed;
use crate::tree::{Place, Role};
use profiler_model::Device;
use profiler_model::hash::FastMap;
use profiler_model::profile::{Layer, Note, NoteKind, Profile, SketchedCall, SketchedTensor, Weight};
use profiler_model::sketch::PASSES;
use profiler_model::sort::sort_by_key;
use profiler_model::tensor::{Fingerprint, Parameter, Source};
use std::sync::Arc;

/// `listed` and `read` are each branch's weights: those that it shows, and those that only its calls did.
pub(super) fn weights(
    branches: &[Branch<'_>],
    listed: &[Option<Vec<&Parameter>>],
    read: &[Vec<&Source>],
) -> Vec<Weight> {
    let mut owners: FastMap<_, Vec<usize>> = FastMap::default();
    let mut weights = vec![Vec::new(); branches.len()];
    for (position, branch) in branches.iter().enumerate().rev() {
        let is_below = |&owner: &usize| {
            std::iter::successors(Some(owner), |&row| branches[row].parent).any(|row| row == position)
        };
        let mut add = |Fingerprint(tensor): &Fingerprint, names, is_buffer| {
            let (layer, tensor) = (branch.path.into(), SketchedTensor::clone(tensor));
            weights[position].push(record!(Weight {
                layer: layer,
                names: names,
                is_buffer: is_buffer,
                tensor: tensor
            }));
        };
        let parameters = listed[position].iter().flatten().map(|&weight| (weight, false));
        for (weight, is_buffer) in parameters.chain(branch.buffers().map(|buffer| (buffer, true))) {
            let Some(fingerprint) = &weight.fingerprint else { continue };
            // Some frameworks list a child's weights for its parent too.
            if let Some(id) = weight.original.or(weight.id) {
                let owners = owners.entry((id, weight.count)).or_default();
                if owners.iter().any(is_below) {
                    continue;
                }
                owners.push(position);
            }
            add(
                fingerprint,
                weight.sources.iter().map(|source| source.name.to_string()).collect(),
                is_buffer,
            );
        }
        for source in &read[position] {
            if let Some(fingerprint) = &source.fingerprint {
                add(fingerprint, vec![source.name.to_string()], false);
            }
        }
    }
    depth_first(branches).into_iter().flat_map(|position| std::mem::take(&mut weights[position])).collect()
}

/// The first passes may have been in warm-up steps.
pub(super) fn add_calls(profile: &mut Profile, recorded: &Recorded, layout: &Layout) {
    let mut all = SketchedCalls::default();
    all.merge(&recorded.warmup.sketches);
    all.merge(&recorded.ledger.sketches);
    if all.calls.is_empty() {
        return;
    }
    let note = missing_weights(profile);
    profile.notes.extend(note);
    let run = &mut profile.run;
    run.framework = all.library.map(|(name, _)| name.into());
    run.framework_version = all.library.and_then(|(_, version)| version).map(Into::into);
    run.device = Some(all.accelerator.unwrap_or(Device::Cpu).to_string());

    let mut calls: Vec<&Sketched> = all.calls.iter().map(|call| &**call).collect();
    sort_by_key(&mut calls, |call| call.began);
    let rows: FastMap<_, _> = profile.layers.iter().map(|layer| (&*layer.path, ())).collect();
    // Replicas count their passes apart, and share a row.
    let mut passes: FastMap<Arc<str>, Vec<u64>> = FastMap::default();
    let mut moments = Vec::new();
    for call in calls {
        let Some(layer) = row_of(&call.place, layout).filter(|path| rows.contains_key(&**path)) else {
            continue;
        };
        let of_root = passes.entry(path_of(&call.pass.root, layout).0).or_default();
        let pass = of_root.iter().position(|&serial| serial == call.pass.serial).unwrap_or_else(|| {
            of_root.push(call.pass.serial);
            of_root.len() - 1
        }) as u32;
        let is_op = call.place.role() == Role::Op;
        if pass < if is_op { 1 } else { PASSES } {
            moments.extend([call.began, call.ended]);
            profile.sketched_calls.push(to_record(call, &layer, pass, is_op));
        }
    }
    sort_by_key(&mut moments, |&moment| moment);
    for call in &mut profile.sketched_calls {
        for moment in [&mut call.began, &mut call.ended] {
            *moment = moments.partition_point(|earlier| earlier < moment) as u64;
        }
    }
}

fn missing_weights(profile: &Profile) -> Option<Note> {
    let sketched: FastMap<_, _> = profile.weights.iter().map(|weight| (&*weight.layer, ())).collect();
    let lacks_them = |layer: &&Layer| layer.params > Some(0) && !sketched.contains_key(&*layer.path);
    let paths: Vec<_> =
        profile.layers.iter().filter(lacks_them).map(|layer| format!("`{}`", layer.path)).collect();
    let message = |paths| {
        format!(
            "The weights of {paths} have no sketch. Only their number is known, or they are variables that no \
             field shows, or they got their values in the last pass."
        )
    };
    (!paths.is_empty()).then(|| Note::new(NoteKind::Other, message(listed(paths))))
}

fn to_record(call: &Sketched, layer: &str, pass: u32, is_op: bool) -> SketchedCall {
    let label = &call.place.label;
    let mut record = record!(SketchedCall {
        layer: layer.into(),
        op: is_op.then(|| label.name.to_string()),
        source: label.line.filter(|_| is_op).map(Into::into),
        pass: pass,
        began: call.began,
        ended: call.ended,
        inputs: call.inputs.clone(),
        outputs: call.outputs.clone(),
    });
    // An operand is sketched before it is known whose it is.
    for tensor in record.inputs.iter_mut().chain(&mut record.outputs).filter(|_| is_op) {
        tensor.last_position = None;
    }
    record
}

/// The path of the row that a call at `place` is shown under. `None` if it is only part of that row's call.
fn row_of(place: &Arc<Place>, layout: &Layout) -> Option<Arc<str>> {
    let (path, part) = path_of(place.innermost(Role::Layer)?, layout);
    match part {
        Part::Whole | Part::Wrapper => Some(path),
        Part::Leaf | Part::Dissolved => (place.role() == Role::Op).then_some(path),
        Part::Loading | Part::Holder => None,
    }
}

fn path_of(layer: &Place, layout: &Layout) -> (Arc<str>, Part) {
    match layout.placement(layer.id) {
        Some(placement) => (placement.path.clone().unwrap_or_default(), placement.part),
        // Its calls were all in warm-up steps.
        None => (layout.show(layer.row_name()).path, Part::Whole),
    }
}
