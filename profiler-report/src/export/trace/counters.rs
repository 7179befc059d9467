//! The tracks of memory, CPU and GPUs.

use std::io;

use profiler_model::profile::Profile;

use super::events::Events;

pub(super) fn write(profile: &Profile, events: &mut Events<'_>) -> io::Result<()> {
    for moment in &profile.system.timeline {
        events.counter("live heap", "bytes", moment.end_ns, moment.heap_bytes.peak)?;
        events.counter("resident memory", "bytes", moment.end_ns, moment.rss_bytes.peak)?;
        // A rate is that of the stretch before its sample, and a counter holds from its time on.
        events.counter("CPU", "cores", moment.start_ns, moment.cpu_cores.average)?;
        for (gpu, sample) in profile.system.gpus.iter().zip(&moment.gpus) {
            let name = |figure| format!("GPU {} {figure}", gpu.index);
            events.counter(&name("utilisation"), "share", moment.start_ns, sample.utilization.average)?;
            events.counter(&name("memory"), "bytes", moment.end_ns, sample.memory_bytes.peak)?;
            events.counter(&name("power"), "watts", moment.start_ns, sample.power_watts.average)?;
        }
    }
    for step in profile.steps.iter().flat_map(|steps| &steps.history) {
        let bytes = step.live_heap_bytes.map(|bytes| bytes as f64);
        events.counter(
            "live heap after a step",
            "bytes",
            step.start_ns.saturating_add(step.total_ns),
            bytes,
        )?;
    }
    for snapshot in &profile.memory.snapshots {
        events.counter(
            &format!("{} (supplied)", snapshot.name),
            "bytes",
            snapshot.at_ns,
            Some(snapshot.bytes as f64),
        )?;
    }
    Ok(())
}
