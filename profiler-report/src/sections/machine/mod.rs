//! What the process, the machine and its GPUs were doing.

mod details;
mod lines;

use profiler_model::profile::{GpuUsage, Level, System, Unmeasured, Usage};

use super::Context;
use super::lists::write_cut;
use crate::document::{Document, Style, Table, Text};
use crate::rows::any_accelerator;
use crate::slices::{Groups, heaviest, pick};
use crate::units;

const PHASES: usize = 4;
const GPUS: usize = 4;

pub(super) fn write(context: &Context, out: &mut Document) {
    let system = &context.profile.system;
    if system.sampling.is_none() && system.unmeasured.is_empty() && system.gpus.is_empty() {
        return;
    }
    out.heading("Machine", caption(system));
    let before = out.blocks.len();
    lines::write_host(system, context.view.full, out);
    // The short view explains only a gap that would be noticed: nothing at all, or nothing of a GPU in use.
    let lacks_gpu = system.gpus.is_empty() && any_accelerator(&context.profile.layers, &context.profile.ops);
    let explains = context.view.full || system.usage.samples == 0 || out.blocks.len() == before || lacks_gpu;
    // On a shared node, the busy GPUs are the likeliest to be this program's.
    let gpus = context.shown(&system.gpus, GPUS, |gpu| {
        ("", gpu.usage.utilization.average.map_or(0, |share| (share * 1e6) as u64))
    });
    for gpu in &gpus {
        out.field(&format!("GPU {}", gpu.index), lines::gpu(gpu));
        out.field("", reasons(&gpu.unmeasured));
    }
    write_cut(system.gpus.len() - gpus.len(), "less busy GPU", out);
    out.field("", reasons(&system.unmeasured).filter(|_| explains));
    write_phases(context, out);
    if context.view.full {
        details::write(system, out);
    }
}

fn caption(system: &System) -> String {
    let time = units::time(system.usage.duration_ns);
    match (&system.sampling, system.usage.samples) {
        (None, _) => String::new(),
        (_, 0) => format!("totals over {time}"),
        (_, samples) => format!("{} over {time}", units::counted(samples, "sample")),
    }
}

/// Gives each reason once, after the figures that it explains.
fn reasons(gaps: &[Unmeasured]) -> Option<Text> {
    let mut by_reason = Groups::default();
    for (position, gap) in gaps.iter().enumerate() {
        by_reason.add(&*gap.reason, position);
    }
    let explained = units::list("; ", &by_reason.members, |members| {
        format!(
            "{} ({})",
            units::list(", ", members, |&gap| gaps[gap].figure.clone()),
            gaps[members[0]].reason
        )
    });
    (!gaps.is_empty()).then(|| Text::styled(Style::Faint, format!("Not measured: {explained}.")))
}

fn write_phases(context: &Context, out: &mut Document) {
    let all = &context.profile.system.phases;
    let phases = context.shown(all, PHASES, |phase| (&phase.name, phase.usage.samples));
    let mut table = Table::new("phase", 16);
    for phase in &phases {
        let Usage { process, machine, samples, .. } = &phase.usage;
        let busiest =
            |figure: fn(&GpuUsage) -> Option<f64>| heaviest(&pick(&phase.gpus, figure), |&x| x).copied();
        table.row(Text::name(&phase.name));
        table.right("samples", units::amount(*samples as f64)).rank(3);
        table.right("cores", process.cpu_cores.average.map(cores));
        table.right("peak cores", process.cpu_cores.peak.map(cores)).rank(2);
        table.right("RSS", process.rss_bytes.average.map(bytes)).rank(2);
        table.right("peak RSS", process.rss_bytes.peak.map(bytes));
        table.right("I/O wait", machine.io_wait.average.map(units::percent)).rank(4);
        table.right("disk", disk_bytes(&phase.usage).map(bytes)).rank(4);
        table.right("busiest GPU", busiest(|gpu| gpu.utilization.average).map(units::percent));
        table.right("peak on a GPU", busiest(|gpu| gpu.memory_bytes.peak).map(bytes)).rank(1);
    }
    out.add(table);
    write_cut(all.len() - phases.len(), "shorter phase", out);
}

fn disk_bytes(usage: &Usage) -> Option<f64> {
    Some(usage.process.disk_read_bytes.total? as f64 + usage.process.disk_written_bytes.total? as f64)
}

/// Such as `1.20 cores (peak 1.98)`.
#[inline(never)]
fn with_peak(level: Level, format: fn(f64) -> String, noun: &str) -> Option<String> {
    let peak = level.peak.map(|peak| format!(" (peak {})", format(peak)));
    Some(format!("{}{noun}{}", format(level.average?), peak.unwrap_or_default()))
}

fn cores(count: f64) -> String {
    format!("{count:.2}")
}

fn bytes(count: f64) -> String {
    units::bytes(count.round())
}

fn hertz(mhz: f64) -> String {
    units::amount(mhz * 1e6) + "Hz"
}

fn watts(watts: f64) -> String {
    units::amount(watts) + "W"
}

fn joules(joules: f64) -> String {
    match joules {
        ..1e-3 => units::amount(joules * 1e6) + "µJ",
        ..1.0 => units::amount(joules * 1e3) + "mJ",
        _ => units::amount(joules) + "J",
    }
}

fn celsius(degrees: f64) -> String {
    format!("{degrees:.0}°C")
}
