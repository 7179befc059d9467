//! GPUs that are idle, slowed down or nearly full.

use profiler_model::profile::{FindingKind, FindingRule, Gpu, Severity, ThrottleCause, Unit};

use super::draft::Draft;
use super::facts::Facts;
use crate::rows::Row;
use crate::slices::{heaviest, pick};
use crate::units::{bytes, percent};

const MOSTLY_IDLE: f64 = 0.5;
const OFTEN_THROTTLED: f64 = 0.1;
const NEARLY_FULL: f64 = 0.95;

/// The GPUs that this process may have used. In a container the driver often cannot tell.
fn in_use<'a>(facts: &Facts<'a>) -> Vec<&'a Gpu> {
    let all = &facts.profile.system.gpus;
    let ours = pick(all, |gpu| (gpu.usage.process_memory_bytes.peak > Some(0.0)).then_some(gpu));
    let shows_tensors = |row: &Row| row.pass.signatures.iter().any(|signature| !signature.inputs.is_empty());
    let is_on_cpu = !facts.any_accelerator && facts.rows.layer_passes().iter().any(shows_tensors);
    if ours.is_empty() && !is_on_cpu { pick(all, Some) } else { ours }
}

/// The GPU in use with the highest figure.
#[inline(never)]
fn highest<'a>(facts: &Facts<'a>, figure: fn(&Gpu) -> Option<f64>) -> Option<(&'a Gpu, f64)> {
    heaviest(&pick(&in_use(facts), |&gpu| Some((gpu, figure(gpu)?))), |&(_, figure)| figure).copied()
}

fn name(gpu: &Gpu) -> String {
    if gpu.name.is_empty() {
        format!("GPU {}", gpu.index)
    } else {
        format!("GPU {} (`{}`)", gpu.index, gpu.name)
    }
}

pub(super) fn idle(facts: &Facts) -> Option<Draft> {
    facts.usage().filter(|_| facts.any_accelerator)?;
    let (gpu, busy) =
        highest(facts, |gpu| gpu.usage.utilization.average).filter(|&(_, busy)| busy < MOSTLY_IDLE)?;
    let idle = facts.notable((1.0 - busy) * facts.whole_ns)?;
    let message = format!(
        "{} ran a kernel for only {} of the time, and so waits for the host. Waiting for it after each layer, as \
         the profiler does by default, adds to this.",
        name(gpu),
        percent(busy)
    );
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::IdleGpu, "Idle GPU", message)
        .share(1.0 - busy)
        .evidence("utilisation", busy, Unit::Share);
    Some(draft.loses(idle))
}

pub(super) fn throttled(facts: &Facts) -> Option<Draft> {
    let (gpu, share) =
        highest(facts, |gpu| gpu.usage.throttled).filter(|&(_, share)| share >= OFTEN_THROTTLED)?;
    let cause = match heaviest(&gpu.usage.throttling, |cause| cause.share).map(|main| main.cause) {
        Some(ThrottleCause::PowerCap) => ", mostly by its power limit",
        Some(ThrottleCause::Thermal) => ", mostly by heat",
        Some(ThrottleCause::PowerBrake) => ", mostly by its power supply",
        Some(ThrottleCause::HardwareSlowdown) => ", mostly by its hardware's guard against heat and power",
        Some(ThrottleCause::SyncBoost) => ", mostly to keep pace with a slower GPU",
        _ => "",
    };
    let mut message = format!("{} was slowed down in {} of the samples{cause}.", name(gpu), percent(share));
    let clock = gpu.usage.clock_mhz.average.zip(gpu.usage.clock_mhz.peak).filter(|(mean, peak)| mean < peak);
    if let Some((mean, peak)) = clock {
        message += &format!(" Its clock averaged {mean:.0}MHz and reached {peak:.0}MHz.");
    }
    let draft = Draft::new(FindingKind::Compute, FindingRule::GpuThrottling, "GPU throttling", message)
        .share(share)
        .evidence("samples slowed down", share, Unit::Share)
        .evidence("highest temperature in °C", gpu.usage.temperature_celsius.peak, Unit::Number);
    Some(draft.loses(share))
}

pub(super) fn nearly_full(facts: &Facts) -> Option<Draft> {
    let fullness = |gpu: &Gpu| {
        Some(gpu.usage.memory_bytes.peak? / gpu.memory_total_bytes.filter(|&size| size > 0)? as f64)
    };
    let (gpu, _) = highest(facts, fullness).filter(|&(_, share)| share >= NEARLY_FULL)?;
    let used = gpu.usage.memory_bytes.peak?;
    let size = gpu.memory_total_bytes? as f64;
    let message =
        format!("{} had {} of its {} in use, by all processes.", name(gpu), bytes(used), bytes(size));
    let draft =
        Draft::new(FindingKind::Memory, FindingRule::MemoryPressure, "GPU memory nearly full", message)
            .evidence("peak", used, Unit::Bytes)
            .evidence("size", size, Unit::Bytes);
    Some(draft.severity(Severity::High))
}
