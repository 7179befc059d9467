//! Says why each missing figure is missing, and what has gone wrong.

use std::time::Duration;

use profiler_model::profile::{Flow, Gpu, Level, Note, NoteKind, System, Unmeasured};

use super::nvml::{Driver, GpuStatus, Query};
use super::procfs;
use super::shared::Status;

pub const NO_ALLOCATOR: &str = "the counting allocator is not installed, or heap figures are off";
const TOO_SHORT: &str = "the run was too short to sample";
const NOT_HERE: &str = "this system does not tell";

/// Loading NVML can take a second or two, but nothing should take this long.
const STUCK: Duration = Duration::from_secs(3);

pub fn unmeasured(figure: &str, reason: &str) -> Unmeasured {
    record!(Unmeasured { figure: figure.into(), reason: reason.into() })
}

pub fn nothing_measured(reason: &str) -> System {
    record!(System { unmeasured: vec![unmeasured("the machine", reason)] })
}

pub fn explain(system: &mut System, status: &Status, items: u64) {
    let unsampled = (system.usage.samples == 0).then(|| why_unsampled(system, status));
    system.unmeasured = host_gaps(system, status, unsampled);
    for (gpu, status) in system.gpus.iter_mut().zip(&status.gpus) {
        gpu.unmeasured = gpu_gaps(gpu, status, unsampled.unwrap_or(TOO_SHORT), items);
    }
}

fn why_unsampled(system: &System, status: &Status) -> &'static str {
    let interval_ns = system.sampling.as_ref().map_or(0, |sampling| sampling.interval_ns);
    let was_due = system.usage.duration_ns / 2 > interval_ns;
    if status.failure.is_some() {
        "the sampling thread is not running"
    } else if was_due && status.busy_since.is_some() {
        "the sampling thread was held up"
    } else {
        TOO_SHORT
    }
}

fn host_gaps(system: &System, status: &Status, unsampled: Option<&str>) -> Vec<Unmeasured> {
    let (process, machine) = (&system.usage.process, &system.usage.machine);
    let level = |level: Level, reason| level.average.is_none().then_some(reason);
    let flow = |flow: Flow, reason| flow.total.is_none().then_some(reason);
    let early = unsampled.unwrap_or(TOO_SHORT);
    // Without `/proc`, these come from the samples alone.
    let portable = if procfs::EXISTS || system.usage.samples > 1 { NOT_HERE } else { early };
    let core_times = if machine.cores.is_empty() { portable } else { early };
    let kernel_times = if procfs::EXISTS { core_times } else { NOT_HERE };
    let linux_only = |reason| if procfs::EXISTS { reason } else { NOT_HERE };
    let latency = |time: Level, operations: Flow| operations.total.and(level(time, "there was none to time"));
    let limit = match status.memory {
        Some(memory) => memory.limit_bytes.is_none().then_some("no control group sets one"),
        None => Some(early),
    };
    let gpus = match &status.driver {
        Driver::Loading => Some(early),
        Driver::Off => Some("they are turned off"),
        Driver::Absent => Some("there is no NVIDIA driver"),
        Driver::Failed(_) => Some("NVML could not be used"),
        Driver::Loaded => system.gpus.is_empty().then_some("the NVIDIA driver lists none"),
    };
    // Without samples, the first entry covers these.
    let sampled = |gap| if unsampled.is_some() { None } else { gap };
    let gaps = [
        ("peak rates, sampled levels, phases and the timeline", unsampled),
        ("process CPU", level(process.cpu_cores, portable)),
        ("context switches", flow(process.voluntary_switches, NOT_HERE)),
        ("page faults", flow(process.minor_faults, NOT_HERE)),
        ("the process's disk bytes", flow(process.disk_read_bytes, portable)),
        ("RSS", sampled(level(process.rss_bytes, NOT_HERE))),
        ("live heap", sampled(level(process.heap_bytes, NO_ALLOCATOR))),
        ("memory limit", limit),
        ("per-core CPU", level(machine.cpu_busy, core_times)),
        ("I/O wait", level(machine.io_wait, kernel_times)),
        (
            "CPU frequency",
            sampled(level(machine.frequency_mhz, linux_only("the kernel has no cpufreq driver"))),
        ),
        ("disk operations and latency", flow(machine.disk_reads, linux_only("no hardware disk is visible"))),
        ("disk read latency", latency(machine.disk_read_latency_ns, machine.disk_reads)),
        ("disk write latency", latency(machine.disk_write_latency_ns, machine.disk_writes)),
        ("network", flow(machine.network_sent_bytes, linux_only("no link but loopback is visible"))),
        ("GPUs", gpus),
    ];
    gaps.into_iter().filter_map(|(figure, reason)| Some(unmeasured(figure, reason?))).collect()
}

fn gpu_gaps(gpu: &Gpu, status: &GpuStatus, unsampled: &str, items: u64) -> Vec<Unmeasured> {
    let usage = &gpu.usage;
    let figures = [
        ("name", Query::Name, !gpu.name.is_empty()),
        ("UUID", Query::Uuid, gpu.uuid.is_some()),
        ("power limit", Query::PowerLimit, gpu.power_limit_watts.is_some()),
        ("utilisation", Query::Utilization, usage.utilization.average.is_some()),
        ("memory", Query::Memory, usage.memory_bytes.average.is_some()),
        ("this process's memory", Query::ProcessMemory, usage.process_memory_bytes.average.is_some()),
        ("temperature", Query::Temperature, usage.temperature_celsius.average.is_some()),
        ("power", Query::Power, usage.power_watts.average.is_some()),
        ("clock", Query::Clock, usage.clock_mhz.average.is_some()),
        ("throttling", Query::Throttling, usage.throttled.is_some()),
        ("energy", Query::Energy, usage.energy_joules.is_some()),
    ];
    let explain = |(figure, query, _)| {
        let refusal = status.refusals[query as usize].as_ref().map(|refusal| refusal.reason.as_str());
        let otherwise = if query == Query::Energy { "its counter was not seen to move" } else { unsampled };
        unmeasured(figure, refusal.or(status.unreachable.as_deref()).unwrap_or(otherwise))
    };
    let mut gaps: Vec<_> = figures.into_iter().filter(|&(.., is_known)| !is_known).map(explain).collect();
    if usage.energy_joules.is_some() && gpu.energy_per_sample.is_none() {
        let reason = match items {
            0 => "profiler::step counted no samples",
            _ => "the energy covers only part of the run",
        };
        gaps.push(unmeasured("energy per sample", reason));
    }
    gaps
}

pub fn notes(status: &Status) -> Vec<Note> {
    let stuck = status.busy_since.map(|since| since.elapsed()).filter(|&busy| busy >= STUCK);
    let stuck =
        stuck.map(|busy| format!("has been held up for {} s, most likely by a driver", busy.as_secs()));
    let sampler = status.failure.clone().or(stuck).map(|what| {
        let message =
            format!("The thread that samples the machine {what}. Peaks and the timeline end there.");
        Note::new(NoteKind::Sampler, message)
    });
    let driver = match &status.driver {
        Driver::Failed(cause) => Some(format!(
            "No GPU was sampled, since NVML could not be used ({cause}). PROFILER_NVML_PATH takes the \
             library's path, or off."
        )),
        _ => None,
    };
    let lost = status.gpus.iter().filter(|status| status.gpu.lost).map(|status| {
        format!(
            "GPU {} was lost: it stopped answering. Its figures cover the time before that.",
            status.gpu.index
        )
    });
    sampler
        .into_iter()
        .chain(driver.into_iter().chain(lost).map(|text| Note::new(NoteKind::Gpu, text)))
        .collect()
}
