//! What makes the times of two implementations unlike, apart from their code.

use std::collections::BTreeMap;

use super::model::{Model, Node, elements};
use super::pairing::Pairing;
use crate::runs::differences::differing;
use crate::runs::halves::outer_calls;
use crate::runs::words::shapes;
use crate::units::{amount, counted};

/// Sides that differ by more in their calls or elements for a pass did other work.
const NOTABLE_WORK: f64 = 0.05;

/// `passes` are those of a port and its original.
pub(super) fn warnings(pairing: &Pairing, passes: Option<[f64; 2]>) -> Vec<String> {
    let mut warnings = Vec::new();
    for entry in &pairing.idle_entries {
        warnings.push(format!(
            "The map's entry for `{entry}` pairs nothing: a path names no layer, or one that is taken."
        ));
    }
    let Some(passes) = passes else { return warnings };
    let models = pairing.models;
    let threads = |model: &Model| {
        let run = &model.profile.run;
        // candle's pool has a thread for each physical core.
        Some(run.pool_threads.or(run.cores).or(run.threads)?.to_string())
    };
    warnings.extend(other_inputs(pairing, passes));
    warnings.extend(differing("element types", models.map(element_type)));
    warnings.extend(differing("devices", models.map(device)));
    warnings.extend(differing("thread counts", models.map(threads)));
    for ((side, model), passes) in ["base", "new"].into_iter().zip(models).zip(passes) {
        let run = &model.profile.run;
        if run.debug_build {
            warnings.push(format!(
                "The {side} run is a debug build, so its times say little. Build it with `--release`."
            ));
        } else if run.avx2_unused && models[0].is_pytorch() != models[1].is_pytorch() {
            warnings.push(format!(
                "The {side} run was not built for this processor's AVX2, which PyTorch uses. Build it with \
                 `RUSTFLAGS=\"-C target-cpu=native\"`."
            ));
        }
        if passes < 2.0 && !model.is_pytorch() {
            warnings.push(format!(
                "The {side} run has one pass, so its times include warming up. Run the model several times."
            ));
        }
    }
    warnings
}

/// Judged at the first layer with weights, since the outermost layers may take their arguments in any form.
fn other_inputs(pairing: &Pairing, passes: [f64; 2]) -> Option<String> {
    let differ = |[base, new]: [f64; 2]| (new - base).abs() > NOTABLE_WORK * base.max(new);
    let with_weights =
        pairing.links.iter().filter(|link| pairing.nodes(link).iter().all(|node| node.is_holder));
    let mut links: Vec<_> = with_weights.collect();
    links.sort_by_key(|link| link.first()[1]);
    let nodes = pairing.nodes(links.first()?);
    if let [Some(base), Some(new)] = nodes.map(mean_elements)
        && differ([base, new])
    {
        let [base, new] = nodes.map(|node| match node.pass.signatures.len() {
            0 | 1 => shapes(&node.pass.input_shapes),
            count => format!(
                "{} of {} elements on average",
                counted(count, "shape"),
                amount(mean_elements(node).unwrap_or(0.0))
            ),
        });
        let path = nodes[1].path();
        return Some(format!(
            "The inputs differ, so the runs did other work: `{path}` took {base} in the base, {new} in the new run."
        ));
    }
    links.iter().find_map(|link| {
        let nodes = pairing.nodes(link);
        let calls = [0, 1].map(|side| outer_calls(nodes[side].pass) / passes[side]);
        let (path, [base, new]) = (nodes[1].path(), calls.map(amount));
        differ(calls).then(|| {
            format!("The calls in a pass differ: `{path}` has {base} in the base, {new} in the new run.")
        })
    })
}

fn mean_elements(node: &Node) -> Option<f64> {
    let (mut all, mut calls) = (0.0, 0.0);
    for signature in &node.pass.signatures {
        if let Some(input) = signature.inputs.first() {
            all += elements(&input.shape) as f64 * signature.calls as f64;
            calls += signature.calls as f64;
        }
    }
    if calls > 0.0 { Some(all / calls) } else { Some(elements(node.input()?) as f64) }
}

/// That of most of the weights, or else of what the layers with weights give.
fn element_type(model: &Model) -> Option<String> {
    let weights = model.profile.weights.iter().filter(|weight| !weight.is_buffer);
    commonest(weights.map(|weight| (&weight.tensor.dtype, weight.tensor.whole.count)))
        .or_else(|| commonest(outputs(model).map(|output| (&output.dtype, 1))))
}

/// Which of several GPUs does not matter.
fn device(model: &Model) -> Option<String> {
    Some(commonest(outputs(model).map(|output| (&output.device, 1)))?.split(':').next()?.into())
}

fn outputs<'a>(model: &'a Model) -> impl Iterator<Item = &'a profiler_model::profile::TensorShape> {
    model
        .nodes
        .iter()
        .filter(|node| node.is_holder)
        .filter_map(|node| node.pass.signatures.first()?.outputs.first())
}

fn commonest<'a>(names: impl Iterator<Item = (&'a String, u64)>) -> Option<String> {
    let mut counts = BTreeMap::new();
    for (name, count) in names.filter(|(name, _)| !name.is_empty()) {
        *counts.entry(name).or_insert(0_u128) += u128::from(count);
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(name, _)| name.clone())
}
