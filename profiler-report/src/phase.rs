//! One phase of a profile, as a profile of its own.

use profiler_model::profile::{Phase, Profile, System};

use crate::analyse;
use crate::rows::{Crowding, device_time_in, parents};

pub(crate) fn extract(whole: &Profile, name: &str) -> Option<Profile> {
    let phase = whole.phases.iter().find(|phase| phase.name == name)?;
    let mut part = Profile::default();
    (part.format_version, part.run) = (whole.format_version, whole.run.clone());
    part.run.phase = Some(name.into());
    part.run.wall_ns = phase.pass.as_ref().map_or(0, |pass| pass.total_ns);
    if let Some(overhead) = &mut part.run.overhead {
        overhead.wait_ns = 0;
        overhead.total_ns = (overhead.per_call_ns * phase.totals.calls as f64) as u64;
    }
    copy_rows(phase, &mut part);
    part.device_time = device_time_in(whole, phase);
    part.metrics = phase.pass.as_ref().map(|pass| pass.metrics.clone()).unwrap_or_default();
    (part.notes, part.thresholds) = (whole.notes.clone(), whole.thresholds);
    part.system = system_in(&whole.system, name);
    // A phase that the machine's samples do not tell apart lacked cores if the run did.
    if part.system.usage.process.cpu_cores.average.is_none() && Crowding::of(whole).is_some() {
        part.system.usage = whole.system.usage.clone();
    }
    analyse(&mut part);
    Some(part)
}

fn copy_rows(phase: &Phase, part: &mut Profile) {
    (part.totals, part.ops, part.scopes) = (phase.totals.clone(), phase.ops.clone(), phase.scopes.clone());
    part.layers = phase.layers.clone();
    // A phase that began inside a layer has no call of that layer.
    for (layer, parent) in part.layers.iter_mut().zip(parents(&phase.layers)) {
        layer.parent.take_if(|_| parent.is_none());
    }
}

/// The machine, with only the samples that fell in the phase.
fn system_in(whole: &System, name: &str) -> System {
    let mut system = System::default();
    (system.peak_flops, system.peak_bandwidth) = (whole.peak_flops.clone(), whole.peak_bandwidth.clone());
    system.memory_total_bytes = whole.memory_total_bytes;
    system.memory_limit_bytes = whole.memory_limit_bytes;
    system.nominal_frequency_mhz = whole.nominal_frequency_mhz;
    if let Some(sampled) = whole.phases.iter().find(|phase| phase.name == name) {
        (system.sampling, system.unmeasured) = (whole.sampling.clone(), whole.unmeasured.clone());
        (system.usage, system.gpus) = (sampled.usage.clone(), whole.gpus.clone());
        for (position, gpu) in system.gpus.iter_mut().enumerate() {
            gpu.usage = sampled.gpus.get(position).cloned().unwrap_or_default();
            gpu.energy_per_sample = None;
        }
    }
    system
}

/// Says that a phase is missing, and which there are.
#[cfg(feature = "enabled")]
pub fn no_such_phase(profile: &Profile, name: &str) -> String {
    const LISTED: usize = 8;
    let names: Vec<_> = profile.phases.iter().take(LISTED).map(|phase| format!("{:?}", phase.name)).collect();
    let more = if profile.phases.len() > LISTED { ", …" } else { "" };
    match names.is_empty() {
        true => format!("no phase {name:?}: the run has none, and `profiler::phase` marks them"),
        false => format!("no phase {name:?}: the run has {}{more}", names.join(", ")),
    }
}
