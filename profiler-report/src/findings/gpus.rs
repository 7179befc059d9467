//! GPUs that are idle, slowed down or nearly full.

use profiler_model::profile::{
    FindingKind, FindingRule, Gpu, Pass, Profile, Severity, TensorShape, ThrottleCause, Unit,
};

use super::draft::Draft;
use super::facts::Facts;
use crate::slices::{heaviest, pick};
use crate::units::{bytes, percent};

const MOSTLY_IDLE: f64 = 0.5;
const OFTEN_THROTTLED: f64 = 0.1;
const NEARLY_FULL: f64 = 0.95;

/// The GPUs that this process has certainly used. In a container the driver lists it under another id, so its
/// tensors have to tell.
fn in_use<'a>(facts: &Facts<'a>) -> Vec<&'a Gpu> {
    let all = &facts.profile.system.gpus;
    let has_tensors = |gpu: &Gpu| match gpu.cuda_index {
        Some(index) => shows_device(facts.profile, &|device| device == format!("cuda:{index}")),
        None => all.len() == 1 && shows_device(facts.profile, &|device| device.starts_with("cuda:")),
    };
    pick(all, |gpu| (gpu.usage.process_memory_bytes.peak > Some(0.0) || has_tensors(gpu)).then_some(gpu))
}

fn shows_device(profile: &Profile, is_meant: &dyn Fn(&str) -> bool) -> bool {
    let shows = |pass: &Pass| {
        let is_on_it = |tensors: &[_]| tensors.iter().any(|tensor: &TensorShape| is_meant(&tensor.device));
        pass.signatures.iter().any(|signature| is_on_it(&signature.inputs) || is_on_it(&signature.outputs))
    };
    profile.layers.iter().any(|layer| layer.forward.as_ref().is_some_and(shows))
        || profile.ops.iter().any(|op| shows(&op.pass))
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
    let mut message = format!(
        "{} ran a kernel for only {} of the time, and so waits for the host.",
        name(gpu),
        percent(busy)
    );
    if facts.profile.device_time.is_none()
        && facts.rows.layer_passes().iter().any(|row| !row.pass.launch_time)
    {
        message += " The profiler waited for it after each layer, which adds to this.";
    }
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
