//! A line for each part of the machine, made of the figures that were measured.

use profiler_model::profile::{Flow, FragmentationMethod, Gpu, Level, System, ThrottleCause};

use super::{bytes, celsius, cores, disk_bytes, hertz, joules, watts, with_peak};
use crate::document::{Document, Style, Text};
use crate::units::{self, joined, rounded_time};

/// From this share of the memory on, the process is close to being killed.
const NEARLY_FULL: f64 = 0.9;
/// The kernel's CPU time lags by milliseconds, so a shorter run has no sound rate.
const SHORTEST_FOR_CORES_NS: u64 = 50_000_000;

/// Less than this is what any process reads and writes, and the profiler's own saving.
const LEAST_DISK_BYTES: f64 = 1e6;
/// Less than this is the chatter of an idle machine.
const LEAST_NETWORK_BYTES: u64 = 100_000;

pub(super) fn write_host(system: &System, full: bool, out: &mut Document) {
    let machine = &system.usage.machine;
    let any = |flows: [Flow; 2], least: u64| flows.iter().any(|flow| flow.total >= Some(least));
    out.field("CPU", cpu(system));
    out.field("Memory", memory(system));
    let own_bytes = disk_bytes(&system.usage);
    let used_disk = own_bytes > Some(0.0) || any([machine.disk_reads, machine.disk_writes], 1);
    if used_disk && (full || own_bytes.is_none_or(|bytes| bytes >= LEAST_DISK_BYTES)) {
        out.field("Disk", disk(system));
    }
    if any(
        [machine.network_received_bytes, machine.network_sent_bytes],
        if full { 1 } else { LEAST_NETWORK_BYTES },
    ) {
        out.field("Network", network(system));
    }
}

fn machine_wide(parts: &[Option<String>]) -> Option<String> {
    joined(", ", parts).map(|figures| format!("machine-wide {figures}"))
}

fn total(flow: Flow, format: fn(f64) -> String, what: &str) -> Option<String> {
    Some(format!("{} {what}", format(flow.total? as f64)))
}

fn cpu(system: &System) -> Option<String> {
    let (process, machine) = (&system.usage.process, &system.usage.machine);
    let own = match process.cpu_cores.average {
        Some(share) if system.usage.duration_ns < SHORTEST_FOR_CORES_NS => {
            Some(format!("{} of CPU time", rounded_time(share * system.usage.duration_ns as f64)))
        }
        _ => with_peak(process.cpu_cores, cores, " cores busy"),
    };
    let both = |first: Flow, second: Flow, what| {
        Some(format!("{} {what}", units::amount(first.total? as f64 + second.total? as f64)))
    };
    let switches = both(process.voluntary_switches, process.involuntary_switches, "context switches");
    let faults = both(process.minor_faults, process.major_faults, "page faults");
    let all_cores = units::counted(machine.cores.len(), "core");
    let whole = machine_wide(&[
        machine.cpu_busy.average.map(|share| format!("{} of {all_cores}", units::percent(share))),
        machine.frequency_mhz.average.map(hertz),
        machine.io_wait.average.map(|share| format!("{} I/O wait", units::percent(share))),
    ]);
    joined("; ", &[joined(", ", &[own, switches, faults]), whole])
}

fn memory(system: &System) -> Option<Text> {
    let rss = system.usage.process.rss_bytes;
    let room = match system.memory_limit_bytes {
        Some(limit) => Some((limit as f64, "the control group's")),
        None => system.memory_total_bytes.map(|total| (total as f64, "the machine's")),
    };
    let fullness = rss.peak.zip(room).filter(|(_, (size, _))| *size > 0.0);
    let fullness = fullness.map(|(peak, (size, whose))| (peak / size, format!("{whose} {}", bytes(size))));
    let resident = rss.peak.map(|peak| {
        let share = fullness.as_ref().map(|(share, room)| format!(" ({} of {room})", units::percent(*share)));
        format!("peak RSS {}{}", bytes(peak), share.unwrap_or_default())
    });
    let unused = system.fragmentation.as_ref().map(|fragmentation| {
        let unused = bytes(fragmentation.unused_bytes as f64);
        match fragmentation.method {
            FragmentationMethod::Mallinfo => format!("malloc holds {unused} free"),
            FragmentationMethod::ResidentLessLive => format!("anonymous RSS is {unused} above the live heap"),
            _ => format!("the allocator holds {unused} unused"),
        }
    });
    let average = rss.average.map(|average| format!("average {}", bytes(average)));
    let text = joined("; ", &[joined(", ", &[resident, average]), unused])?;
    let is_nearly_full = fullness.is_some_and(|(share, _)| share >= NEARLY_FULL);
    Some(Text::styled(if is_nearly_full { Style::Warning } else { Style::Plain }, text))
}

fn disk(system: &System) -> Option<String> {
    let (process, machine) = (&system.usage.process, &system.usage.machine);
    let own =
        [total(process.disk_read_bytes, bytes, "read"), total(process.disk_written_bytes, bytes, "written")];
    let operations = |count: Flow, latency: Level, noun| {
        let each = latency.average.map(|ns| format!(" of {}", rounded_time(ns)));
        Some(units::counted(count.total?, noun) + &each.unwrap_or_default())
    };
    let whole = machine_wide(&[
        operations(machine.disk_reads, machine.disk_read_latency_ns, "read"),
        operations(machine.disk_writes, machine.disk_write_latency_ns, "write"),
    ]);
    joined("; ", &[joined(", ", &own), whole])
}

fn network(system: &System) -> Option<String> {
    let machine = &system.usage.machine;
    let traffic = |size: Flow, packets: Flow, what| {
        Some(format!("{} in {}", total(size, bytes, what)?, units::counted(packets.total?, "packet")))
    };
    machine_wide(&[
        traffic(machine.network_received_bytes, machine.network_received_packets, "received"),
        traffic(machine.network_sent_bytes, machine.network_sent_packets, "sent"),
    ])
}

pub(super) fn gpu(gpu: &Gpu) -> Text {
    let usage = &gpu.usage;
    let size = gpu.memory_total_bytes.map(|total| format!(" of {}", bytes(total as f64))).unwrap_or_default();
    let each = gpu.energy_per_sample.map(|each| format!(" ({} a sample)", joules(each))).unwrap_or_default();
    let figures = [
        with_peak(usage.utilization, units::percent, " busy"),
        usage.memory_bytes.peak.map(|peak| format!("up to {}{size}", bytes(peak))),
        usage.temperature_celsius.peak.map(|peak| format!("up to {}", celsius(peak))),
        with_peak(usage.power_watts, watts, ""),
        usage.energy_joules.map(|energy| joules(energy) + &each),
    ];
    let throttled = usage.throttled.filter(|&share| share > 0.0).map(|share| {
        let causes = units::list(", ", &usage.throttling, |throttling| cause(throttling.cause).into());
        format!("throttled in {} of samples ({causes})", units::percent(share))
    });
    let name = if gpu.name.is_empty() { "unnamed" } else { &gpu.name };
    let mut text = Text::styled(Style::Strong, name);
    if let Some(figures) = joined(", ", &figures) {
        text = text.then(Style::Plain, format!(": {figures}"));
    }
    if let Some(warning) = joined("; ", &[throttled, gpu.lost.then(|| "lost".into())]) {
        text = text.then(Style::Plain, "; ").then(Style::Warning, warning);
    }
    text
}

fn cause(cause: ThrottleCause) -> &'static str {
    match cause {
        ThrottleCause::PowerCap => "power cap",
        ThrottleCause::Thermal => "heat",
        ThrottleCause::PowerBrake => "power brake",
        ThrottleCause::HardwareSlowdown => "hardware slowdown",
        ThrottleCause::SyncBoost => "a slower GPU",
        _ => "another cause",
    }
}
