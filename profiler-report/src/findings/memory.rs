//! Memory that is nearly full, and what sets its peak.

use profiler_model::profile::{FindingKind, FindingRule, Holder, Severity, Unit};

use super::draft::Draft;
use super::facts::{Facts, name_layers};
use crate::slices::{pick, total};
use crate::units::{bytes, percent};

/// Less than this is not worth a change to the program.
const LEAST_BYTES: f64 = 32e6;
const NEAR_LIMIT: f64 = 0.9;
const SETS_THE_PEAK: f64 = 0.5;

pub(super) fn limit_bytes(facts: &Facts) -> Option<f64> {
    let system = &facts.profile.system;
    system
        .memory_limit_bytes
        .or(system.memory_total_bytes)
        .filter(|&limit| limit > 0)
        .map(|limit| limit as f64)
}

/// Without what other threads allocated while the layer was open.
pub(super) fn own_bytes(holder: &Holder) -> f64 {
    holder.bytes.saturating_sub(holder.other_thread_bytes) as f64
}

pub(super) fn near_limit(facts: &Facts) -> Option<Draft> {
    let limit = limit_bytes(facts)?;
    let peak =
        facts.profile.system.usage.process.anonymous_bytes.peak.filter(|peak| peak / limit >= NEAR_LIMIT)?;
    let message = format!(
        "Without mapped files, the process held {} of the {} that it can have. A little more ends the run.",
        bytes(peak),
        bytes(limit)
    );
    // The layer that was open at the heap's peak need not have allocated any of it.
    let holders = facts.profile.memory.peak.as_ref().map_or(&[][..], |heap| &heap.holders);
    let filler = holders.iter().find(|of| own_bytes(of) >= SETS_THE_PEAK * peak);
    let draft = Draft::new(FindingKind::Memory, FindingRule::MemoryPressure, "Memory nearly full", message)
        .at_path(filler.and_then(|of| of.layer.as_deref()), facts)
        .evidence("peak", peak, Unit::Bytes)
        .evidence("limit", limit, Unit::Bytes);
    Some(draft.severity(Severity::High))
}

pub(super) fn activation_peak(facts: &Facts) -> Option<Draft> {
    let peak = facts.profile.memory.peak.as_ref().filter(|_| facts.tracks_gradients)?;
    let holders =
        pick(&peak.holders, |of| (of.layer.is_some() && !of.backward && own_bytes(of) > 0.0).then_some(of));
    let peak_bytes = peak.bytes as f64;
    let size = Some(total(&holders, |of| own_bytes(of)))
        .filter(|&size| size >= LEAST_BYTES.max(SETS_THE_PEAK * peak_bytes))?;
    let layers = pick(&holders, |of| of.layer.as_deref());
    let mut message = format!(
        "Forward passes hold {} of the heap's peak of {} ({}), in {}.",
        bytes(size),
        bytes(peak_bytes),
        percent(size / peak_bytes),
        name_layers(&layers),
    );
    if !facts.trains {
        message +=
            " Autograd keeps them for a backward pass, and none was recorded. Inference needs no variables.";
    }
    let draft =
        Draft::new(FindingKind::Memory, FindingRule::ActivationPeak, "Activations set the peak", message)
            .at(facts.layer(layers.first().copied()))
            .in_layers(&layers)
            .evidence("activations", size, Unit::Bytes)
            .evidence("peak", peak_bytes, Unit::Bytes);
    Some(draft.loses(size / peak_bytes).at_most_medium())
}
