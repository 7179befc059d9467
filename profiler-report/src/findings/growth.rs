//! Memory that is kept from pass to pass: a leak, or autograd's graphs. A KV cache is neither.

use profiler_model::profile::{FindingKind, FindingRule, Growth, Severity, Unit};

use super::advice::{BOUND, DETACH, PLAIN_WEIGHTS};
use super::draft::{Draft, saving};
use super::facts::{Facts, is_tracked, name_layers};
use super::kernels::Kernel;
use super::memory::{limit_bytes, own_bytes};
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, bytes, exact};

/// A leak that fills the memory within this many steps ends many a run.
const SOON: f64 = 10_000.0;
/// Without steps, passes have kept something if they hold this many times what one of them allocates.
const MANY_PASSES: f64 = 4.0;
const LEAST_BYTES: f64 = 8e6;

/// What is kept, and by whom.
struct Kept<'a> {
    layers: Vec<&'a str>,
    bytes: f64,
    /// `None` without steps.
    each_step: Option<f64>,
    message: String,
}

pub(super) fn retained(facts: &Facts) -> Option<Draft> {
    let Kept { layers, bytes: kept, each_step, mut message } =
        from_steps(facts).or_else(|| from_peak(facts))?;
    let used = facts.profile.system.usage.process.anonymous_bytes.peak;
    let steps_left = (|| Some(((limit_bytes(facts)? - used?) / each_step?).floor()))();
    if let Some(steps) = steps_left.filter(|steps| (1.0..1e9).contains(steps)) {
        message += &format!(" At that rate memory runs out in {} steps.", amount(steps));
    }
    let holds_graph =
        |&path: &&str| facts.layer(Some(path)).is_some_and(|layer| layer.passes().any(is_tracked));
    let (rule, title, advice) = if !layers.iter().any(holds_graph) {
        message += " No KV cache that was seen accounts for them.";
        (FindingRule::Leak, "Memory keeps growing", &BOUND)
    } else if !facts.trains && facts.kernels.iter().any(is_cache) {
        message +=
            " The weights are variables, so autograd tracks the KV cache, which keeps every token's graph.";
        (FindingRule::KeptGraph, "Inference keeps its graphs", &PLAIN_WEIGHTS)
    } else {
        message +=
            " Autograd tracks these tensors: one that outlives its step keeps that step's whole graph.";
        (FindingRule::KeptGraph, "Old graphs are kept", &DETACH)
    };
    let peak = facts.profile.memory.peak.as_ref().map(|peak| peak.bytes as f64);
    let draft = Draft::new(FindingKind::Leak, rule, title, message)
        .at(facts.layer(layers.first().copied()))
        .in_layers(&layers)
        .evidence("growth in each step", each_step, Unit::Bytes)
        .evidence("retained", kept, Unit::Bytes)
        .advise(advice, Some(saving(kept, Unit::Bytes, peak)), facts);
    Some(if steps_left.is_some_and(|steps| steps <= SOON) { draft.severity(Severity::High) } else { draft })
}

fn is_cache(kernel: &Kernel) -> bool {
    kernel.name == "append" || (matches!(kernel.name, "cat" | "concatenate") && kernel.grows())
}

/// Whether the layer grows by no more than the positions that it adds to a cache.
fn is_its_cache(growth: &Growth, facts: &Facts) -> bool {
    let Some(path) = growth.layer.as_deref() else { return false };
    let steps = facts.profile.steps.as_ref().map_or(1, |steps| steps.count.max(1)) as f64;
    let added = total(&facts.kernels, |kernel| {
        let new = kernel.usual.inputs.iter().skip(usize::from(kernel.name != "append"));
        let each_layer = kernel.calls() / kernel.layers.len().max(1) as f64;
        let is_here = kernel.layers.contains(&path) && is_cache(kernel);
        if is_here { each_layer * new.map(|of| of.bytes as f64).sum::<f64>() } else { 0.0 }
    });
    growth.bytes_per_step <= 2.0 * added / steps
}

fn from_steps<'a>(facts: &Facts<'a>) -> Option<Kept<'a>> {
    let memory = &facts.profile.memory;
    let leaks =
        pick(&memory.growth, |of| (of.bytes_per_step > 0.0 && !is_its_cache(of, facts)).then_some(of));
    let since = leaks.iter().map(|growth| growth.since_step).min()?;
    let layers = pick(&leaks, |growth| growth.layer.as_deref());
    let each_step = total(&leaks, |growth| growth.bytes_per_step);
    let kept = total(&leaks, |growth| growth.retained_bytes as f64);
    let kept = kept.min(memory.peak.as_ref().map_or(kept, |peak| peak.bytes as f64));
    let place = match layers.len() {
        0 => "outside every layer, or on another thread".into(),
        count if count < leaks.len() => format!("outside every layer, and in {}", name_layers(&layers)),
        _ => format!("in {}", name_layers(&layers)),
    };
    let message = format!(
        "The heap gains {} in each step, {} since step {}. Those bytes are allocated {place}.",
        bytes(each_step.round()),
        bytes(kept),
        exact(since),
    );
    Some(Kept { layers, bytes: kept, each_step: Some(each_step), message })
}

/// A program may keep its results on purpose, so only tracked tensors count.
fn from_peak<'a>(facts: &Facts<'a>) -> Option<Kept<'a>> {
    let profile = facts.profile;
    let peak = profile.memory.peak.as_ref().filter(|_| facts.tracks_gradients && profile.steps.is_none())?;
    let root = heaviest(&facts.roots, |root| root.sums.total_ns as f64)?;
    let holders = pick(&peak.holders, |of| (of.layer.is_some() && !of.backward).then_some(of));
    let (held, one_pass) = (total(&holders, |of| own_bytes(of)), profile.totals.peak_bytes? as f64);
    let layers = pick(&holders, |of| of.layer.as_deref());
    // Without steps to tell, many passes may be waiting for one backward pass, as those of a recurrent cell do.
    let is_kept = held >= LEAST_BYTES.max(MANY_PASSES * one_pass) && facts.kernels.iter().any(is_cache);
    (is_kept && !facts.trains).then(|| {
        let message = format!(
            "After up to {} passes, {} of what was allocated in {} was still live, where one pass needs {}.",
            exact(root.sums.calls),
            bytes(held),
            name_layers(&layers),
            bytes(one_pass),
        );
        Kept { layers, bytes: held - one_pass, each_step: None, message }
    })
}
