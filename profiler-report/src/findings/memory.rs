//! Memory that grows, that sets the peak, or that is held for nothing.

use profiler_model::profile::{
    Effort, FindingKind, FindingRule, FragmentationMethod, Growth, Holder, Severity, Unit,
};

use super::draft::{Advice, Draft, saving};
use super::facts::{Facts, and_more};
use crate::rows::Row;
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, bytes, exact, percent};

/// Less than this is not worth a change to the program.
const LEAST_BYTES: f64 = 32e6;
const FAST_LEAK_BYTES_A_STEP: f64 = 100e3;
const NEAR_LIMIT: f64 = 0.9;
const SETS_THE_PEAK: f64 = 0.5;
const FRAGMENTED: f64 = 0.4;

const STOP_THE_LEAK: Advice = Advice {
    effort: Effort::Low,
    text: "Look for a `Vec` or a map that is added to in each step and never cleared. A kept tensor holds its \
        whole autograd graph, so detach it or keep a plain number. Give a cache a limit, or reset it between \
        sequences.",
    example: Some("losses.push(loss.to_scalar::<f32>()?); // not the tensor"),
};
pub(super) const LESS_MEMORY: Advice = Advice {
    effort: Effort::Medium,
    text: "A little more ends the run. Use a smaller batch and accumulate gradients, or store weights and \
        activations in fewer bits.",
    example: None,
};
const CHECKPOINT: Advice = Advice {
    effort: Effort::High,
    text: "Checkpoint: keep only the inputs of some blocks, and compute the rest again in the backward pass, for \
        the cost of one more forward pass. Smaller batches with accumulated gradients are a simpler way.",
    example: None,
};
const DETACH: Advice = Advice {
    effort: Effort::Low,
    text: "Autograd keeps them for a backward pass, but none was recorded. For inference, load the weights as \
        plain tensors and not as variables. For training, checkpoint or use smaller batches.",
    example: Some("let weight = variable.as_tensor().detach();"),
};
const OTHER_ALLOCATOR: Advice = Advice {
    effort: Effort::Low,
    text: "Small live blocks pin the free space between them. Reuse buffers, round shapes up to a few sizes, or \
        try another allocator, with the profiler's `own-allocator` feature.",
    example: Some(
        "#[global_allocator]\n\
        static ALLOCATOR: profiler::Allocator<MiMalloc> = profiler::Allocator::new(MiMalloc);",
    ),
};

fn limit_bytes(facts: &Facts) -> Option<f64> {
    let system = &facts.profile.system;
    system
        .memory_limit_bytes
        .or(system.memory_total_bytes)
        .filter(|&limit| limit > 0)
        .map(|limit| limit as f64)
}

fn any_root_pass(facts: &Facts, applies: fn(&Row) -> bool) -> bool {
    facts.roots.iter().any(|root| root.passes.iter().any(applies))
}

/// Without what other threads allocated while the layer was open.
fn own_bytes(holder: &Holder) -> f64 {
    holder.bytes.saturating_sub(holder.other_thread_bytes) as f64
}

pub(super) fn leaks(facts: &Facts) -> Vec<Draft> {
    let memory = &facts.profile.memory;
    let room = limit_bytes(facts)
        .zip(facts.profile.system.usage.process.rss_bytes.peak)
        .map(|(all, used)| all - used);
    let leak = |growth: &Growth| {
        let (rate, retained) = (growth.bytes_per_step, growth.retained_bytes as f64);
        let mut message = format!(
            "{} keeps {} more in each step, {} since step {} (confidence {}).",
            growth
                .layer
                .as_ref()
                .map_or("Code outside every layer, or on another thread,".into(), |path| format!("`{path}`")),
            bytes(rate.round()),
            bytes(retained),
            exact(growth.since_step),
            percent(growth.confidence),
        );
        if let Some(steps) = room.map(|room| (room / rate).floor()).filter(|steps| (1.0..1e9).contains(steps))
        {
            message += &format!(" At that rate memory runs out in {} steps.", amount(steps));
        }
        message += " A growing KV cache looks the same.";
        let live = memory.live_bytes.map(|live| live as f64);
        Draft::new(FindingKind::Leak, FindingRule::Leak, "Memory keeps growing", message)
            .at_path(growth.layer.as_deref(), facts)
            .evidence("growth in each step", rate, Unit::Bytes)
            .evidence("retained", retained, Unit::Bytes)
            .evidence("since step", growth.since_step as f64, Unit::Number)
            .evidence("confidence", growth.confidence, Unit::Share)
            .advise(&STOP_THE_LEAK, saving(retained, Unit::Bytes, live))
            .severity(if rate >= FAST_LEAK_BYTES_A_STEP { Severity::High } else { Severity::Medium })
    };
    pick(&memory.growth, |growth| (growth.bytes_per_step > 0.0).then(|| leak(growth)))
}

pub(super) fn near_limit(facts: &Facts) -> Option<Draft> {
    let limit = limit_bytes(facts)?;
    let peak = facts.profile.system.usage.process.rss_bytes.peak.filter(|peak| peak / limit >= NEAR_LIMIT)?;
    let message =
        format!("Resident memory reached {} of the {} that the process can have.", bytes(peak), bytes(limit));
    // The layer that was open at the heap's peak need not have allocated any of it.
    let holders = facts.profile.memory.peak.as_ref().map_or(&[][..], |heap| &heap.holders);
    let filler = holders.iter().find(|of| own_bytes(of) >= SETS_THE_PEAK * peak);
    let draft = Draft::new(FindingKind::Memory, FindingRule::MemoryPressure, "Memory nearly full", message)
        .at_path(filler.and_then(|of| of.layer.as_deref()), facts)
        .evidence("peak", peak, Unit::Bytes)
        .evidence("limit", limit, Unit::Bytes);
    Some(draft.advise(&LESS_MEMORY, None).severity(Severity::High))
}

pub(super) fn activation_peak(facts: &Facts) -> Option<Draft> {
    let profile = facts.profile;
    let peak = profile.memory.peak.as_ref()?;
    let trains =
        profile.totals.backward_ns > 0 || profile.layers.iter().any(|layer| layer.backward.is_some());
    let is_tracked = |row: &Row| {
        row.pass
            .signatures
            .iter()
            .any(|of| of.outputs.iter().any(|output| output.requires_grad == Some(true)))
    };
    if !trains && !any_root_pass(facts, is_tracked) {
        return None;
    }
    let holders = pick(&peak.holders, |of| {
        let is_growing = profile.memory.growth.iter().any(|growth| growth.layer == of.layer);
        (of.layer.is_some() && !of.backward && !is_growing && of.bytes > of.other_thread_bytes).then_some(of)
    });
    let size = total(&holders, |of| own_bytes(of));
    let peak_bytes = peak.bytes as f64;
    let largest = heaviest(&holders, |of| own_bytes(of))
        .filter(|_| size >= LEAST_BYTES.max(SETS_THE_PEAK * peak_bytes))?;
    // One layer's activations are live in any case.
    let saving = facts.memory_saving(size - own_bytes(largest), peak_bytes)?;
    let message = format!(
        "Forward passes hold {} of the heap's peak of {} ({}), in {}.",
        bytes(size),
        bytes(peak_bytes),
        percent(size / peak_bytes),
        and_more(largest.layer.as_deref()?, holders.len(), "layer"),
    );
    let draft =
        Draft::new(FindingKind::Memory, FindingRule::ActivationPeak, "Activations set the peak", message)
            .at_path(largest.layer.as_deref(), facts)
            .evidence("activations", size, Unit::Bytes)
            .evidence("peak", peak_bytes, Unit::Bytes);
    Some(draft.advise(if trains { &CHECKPOINT } else { &DETACH }, saving))
}

pub(super) fn fragmentation(facts: &Facts) -> Option<Draft> {
    let measured = facts.profile.system.fragmentation.as_ref()?;
    let (held, unused) = (measured.held_bytes as f64, measured.unused_bytes as f64);
    // What the next call of a loop will take again is not lost.
    let repeats = any_root_pass(facts, |row| row.pass.calls > 1);
    let working = facts.profile.totals.peak_bytes.filter(|_| repeats).unwrap_or(0) as f64;
    let lost = Some(unused - working).filter(|&lost| lost >= LEAST_BYTES.max(FRAGMENTED * held))?;
    let saving = facts.memory_saving(lost, held)?;
    let mut message =
        format!("The allocator holds {}, of which {} is not in use.", bytes(held), bytes(unused));
    if measured.method != FragmentationMethod::Mallinfo {
        message +=
            " That is resident memory less the live heap, so it includes stacks and C libraries' memory.";
    }
    let draft = Draft::new(FindingKind::Memory, FindingRule::Fragmentation, "Fragmented heap", message)
        .evidence("held", held, Unit::Bytes)
        .evidence("not in use", unused, Unit::Bytes);
    Some(draft.advise(&OTHER_ALLOCATOR, saving))
}
