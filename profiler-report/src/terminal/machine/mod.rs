//! What the process, the machine and its GPUs were doing.

mod details;
mod lines;

use profiler_model::profile::{GpuUsage, Level, PhaseUsage, System, Unmeasured, Usage};

use super::cells::{self, maybe};
use super::layout::{Column, Page, Style, Table, Text};
use super::lists::write_cut;
use super::{Context, units};

const PHASES: usize = 4;
const GPUS: usize = 4;

pub(super) fn write(context: &Context, page: &mut Page) {
    let system = &context.profile.system;
    if system.sampling.is_none() && system.unmeasured.is_empty() && system.gpus.is_empty() {
        return;
    }
    page.heading("Machine", &caption(system));
    for (label, text) in lines::host(system) {
        write_item(label, text, page);
    }
    // On a shared node, the busy GPUs are the likeliest to be this program's.
    let (gpus, cut) = context.keep_heaviest(&system.gpus, GPUS, |gpu| {
        ("", gpu.usage.utilization.average.map_or(0, |share| (share * 1e6) as u64))
    });
    for gpu in gpus {
        write_item(&format!("GPU {}", gpu.index), Some(lines::gpu(gpu)), page);
        write_item("", reasons(&gpu.unmeasured), page);
    }
    write_cut(cut.len(), "less busy GPU", page);
    write_item("", reasons(&system.unmeasured), page);
    write_phases(context, page);
    if context.full {
        details::write(system, page);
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

fn write_item(label: &str, text: Option<Text>, page: &mut Page) {
    if let Some(text) = text {
        page.item(Text::styled(Style::Faint, format!("{label:<10}")), text);
    }
}

/// Gives each reason once, after the figures that it explains.
fn reasons(unmeasured: &[Unmeasured]) -> Option<Text> {
    let mut groups: Vec<(&str, String)> = Vec::new();
    for gap in unmeasured {
        match groups.iter_mut().find(|(reason, _)| *reason == gap.reason) {
            Some((_, figures)) => *figures += &format!(", {}", gap.figure),
            None => groups.push((&gap.reason, gap.figure.clone())),
        }
    }
    let groups: Vec<_> = groups.iter().map(|(reason, figures)| format!("{figures} ({reason})")).collect();
    (!groups.is_empty()).then(|| Text::styled(Style::Faint, format!("Not measured: {}.", groups.join("; "))))
}

fn write_phases(context: &Context, page: &mut Page) {
    let all = &context.profile.system.phases;
    let (phases, cut) = context.keep_heaviest(all, PHASES, |phase| (&phase.name, phase.usage.samples));
    if phases.is_empty() {
        return;
    }
    let column = |header, pick: &dyn Fn(&PhaseUsage) -> Option<f64>, format: fn(f64) -> String| {
        Column::right(header, phases.iter().map(|phase| maybe(pick(phase), format)))
    };
    let busiest = |phase: &PhaseUsage, pick: fn(&GpuUsage) -> Option<f64>| {
        phase.gpus.iter().filter_map(pick).reduce(f64::max)
    };
    Table::new(Column::left("phase", phases.iter().map(|phase| cells::name(&phase.name))), 16)
        .with([
            column("samples", &|phase| Some(phase.usage.samples as f64), units::amount).rank(3),
            column("cores", &|phase| phase.usage.process.cpu_cores.average, cores),
            column("peak cores", &|phase| phase.usage.process.cpu_cores.peak, cores).rank(2),
            column("RSS", &|phase| phase.usage.process.rss_bytes.average, bytes).rank(2),
            column("peak RSS", &|phase| phase.usage.process.rss_bytes.peak, bytes),
            column("I/O wait", &|phase| phase.usage.machine.io_wait.average, units::percent).rank(4),
            column("disk", &|phase| disk_bytes(&phase.usage), bytes).rank(4),
            column("busiest GPU", &|phase| busiest(phase, |gpu| gpu.utilization.average), units::percent),
            column("peak on a GPU", &|phase| busiest(phase, |gpu| gpu.memory_bytes.peak), bytes).rank(1),
        ])
        .write(page);
    write_cut(cut.len(), "shorter phase", page);
}

fn disk_bytes(usage: &Usage) -> Option<f64> {
    Some(usage.process.disk_read_bytes.total? as f64 + usage.process.disk_written_bytes.total? as f64)
}

/// Such as `1.20 cores (peak 1.98)`.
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

fn time(ns: f64) -> String {
    units::time(ns.round() as u64)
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
