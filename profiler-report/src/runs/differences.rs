//! What makes two runs unlike each other, apart from the code under test.

use std::collections::{HashMap, HashSet};

use profiler_model::profile::{DeviceMethod, Layer, Profile};

use super::halves::{Half, halves};
use super::words::{row_name, shapes};
use crate::document::phrases::first_non_finite;
use crate::rows::{Crowding, Sums};
use crate::units::{counted, percent};

/// Where the layers in common have less of each run's time, the models only happen to share some names.
const LEAST_SHARED_TIME: f64 = 0.1;

pub(super) fn differing(what: &str, [base, new]: [Option<String>; 2]) -> Option<String> {
    let (base, new) = base.zip(new).filter(|(base, new)| base != new)?;
    Some(format!("The {what} differ: {base} in the base, {new} in the new run."))
}

/// A port is another program with other layers. What makes it unlike its original is for `ports` to say.
pub(super) fn warnings(base: &Profile, new: &Profile, is_port: bool) -> Vec<String> {
    let differing = |what: &str, of: fn(&Profile) -> Option<String>| differing(what, [base, new].map(of));
    let in_one_program = |warning: Option<String>| warning.filter(|_| !is_port);
    let unfinished = [("base", base), ("new", new)].map(|(side, profile)| {
        profile.run.in_progress.then(|| format!("The {side} run is a save of a job that had not finished."))
    });
    let crowded = [("base", base), ("new", new)].map(|(side, profile)| {
        Some(format!("Do not trust the times of the {side} run: {}.", Crowding::of(profile)?.describe()))
    });
    let warnings = [
        in_one_program(other_layers(base, new)),
        in_one_program(differing("programs", |profile| profile.run.program.clone())),
        in_one_program(differing("models", |profile| profile.run.model.clone())),
        differing("modes", |profile| profile.run.mode.clone()),
        differing("phases", |profile| Some(profile.run.phase.as_deref().unwrap_or("the whole run").into())),
        differing("batch sizes", |profile| Some(profile.run.batch_size?.to_string())),
        differing("prompts' mean lengths", |profile| {
            let generation = profile.generation.as_ref()?;
            Some(counted(generation.prompt_tokens.checked_div(generation.requests)?, "token"))
        }),
        differing("longest contexts", |profile| {
            Some(counted(profile.generation.as_ref()?.longest_context, "token"))
        }),
        in_one_program(differing("builds", |profile| {
            Some(if profile.run.debug_build { "debug" } else { "release" }.into())
        })),
        differing("machines", |profile| profile.run.host.clone()),
        differing("machines' processors", |profile| profile.run.cpu.clone()),
        in_one_program(differing("machines' thread counts", |profile| {
            Some(profile.run.threads?.to_string())
        })),
        differing("machines' GPUs", gpus),
        differing("times' meanings", |profile| {
            let mut passes = profile.layers.iter().flat_map(Layer::passes);
            let meaning = match &profile.device_time {
                _ if passes.any(|pass| Sums::of(pass).launch_time) => "launch time",
                Some(whole) if whole.method == Some(DeviceMethod::Cupti) => "kernel time",
                Some(whole) if whole.method == Some(DeviceMethod::FusedWindows) => "device time under fusion",
                Some(_) => "device time",
                None => "time to completion",
            };
            Some(meaning.into())
        }),
        in_one_program(other_shapes(base, new)),
        new.first_non_finite.as_ref().filter(|_| base.first_non_finite.is_none()).map(|first| {
            format!("Only the new run has values that are not finite. {}", first_non_finite(first))
        }),
    ];
    crowded.into_iter().chain(warnings).chain(unfinished).flatten().collect()
}

fn gpus(profile: &Profile) -> Option<String> {
    let names: Vec<_> = profile.system.gpus.iter().map(|gpu| gpu.name.as_str()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

fn other_layers(base: &Profile, new: &Profile) -> Option<String> {
    const CONSEQUENCE: &str = "so the totals compare different models";
    let (base, new) = (halves(base), halves(new));
    let paths = |halves: &[Half]| halves.iter().map(|half| half.layer.path.clone()).collect::<HashSet<_>>();
    let shared = &paths(&base) & &paths(&new);
    if shared.is_empty() {
        let has_layers = !(base.is_empty() && new.is_empty());
        return has_layers.then(|| format!("The runs have no layer in common, {CONSEQUENCE}."));
    }
    let shares = [base, new].map(|halves| {
        let own_ns = |half: &Half| half.own_ns as f64;
        let in_common = halves.iter().filter(|half| shared.contains(&half.layer.path));
        in_common.map(own_ns).sum::<f64>() / halves.iter().map(own_ns).sum::<f64>()
    });
    shares.iter().all(|&share| share < LEAST_SHARED_TIME).then(|| {
        let (layers, [base, new]) = (counted(shared.len(), "layer"), shares.map(percent));
        format!("The runs have only {layers} in common, with {base} and {new} of their time, {CONSEQUENCE}.")
    })
}

fn other_shapes(base: &Profile, new: &Profile) -> Option<String> {
    let before: HashMap<_, _> =
        halves(base).iter().map(|half| (half.key(), &half.pass.input_shapes)).collect();
    let mut changed = halves(new).into_iter().filter_map(|half| {
        let (before, after) = (*before.get(&half.key())?, &half.pass.input_shapes);
        // A run that saw no tensors says nothing about them.
        (before != after && !before.is_empty() && !after.is_empty()).then_some((half.key(), before, after))
    });
    let ((path, backward), before, after) = changed.next()?;
    Some(format!(
        "The input shapes of {} differ, so the runs did other work. `{}` took {} in the base, {} in the new run.",
        counted(1 + changed.count(), "layer"),
        row_name(path, backward),
        shapes(before),
        shapes(after),
    ))
}
