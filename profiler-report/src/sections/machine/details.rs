//! The full view: the timeline, and every figure of the run and of each phase.

use profiler_model::profile::{
    Flow, Gpu, GpuUsage, Level, MachineUsage, Moment, ProcessUsage, System, Usage,
};

use super::{bytes, celsius, cores, hertz, joules, watts};
use crate::document::{Block, Document, Style, Table, Text};
use crate::slices::pick;
use crate::units::{self, rounded_time};

type Format = fn(f64) -> String;

pub(super) fn write(system: &System, out: &mut Document) {
    write_timeline(system, out);
    let mut whole = UsageTable::new(&system.usage);
    for gpu in &system.gpus {
        whole.gpu(gpu, &gpu.usage);
    }
    out.section("Usage", "whole run", whole.table);
    if let Some(mhz) = system.nominal_frequency_mhz {
        out.paragraph(Style::Faint, format!("The CPU claims {}.", hertz(mhz)));
    }
    if let Some(cpu_ns) = system.sampling.as_ref().and_then(|sampling| sampling.cpu_ns) {
        out.paragraph(
            Style::Faint,
            format!("Sampling took {} of the process's CPU time.", units::time(cpu_ns)),
        );
    }
    for phase in &system.phases {
        let mut part = UsageTable::new(&phase.usage);
        for (gpu, usage) in system.gpus.iter().zip(&phase.gpus) {
            part.gpu(gpu, usage);
        }
        out.section("Usage", &format!("phase {}", phase.name), part.table);
    }
}

fn write_timeline(system: &System, out: &mut Document) {
    let [first, .., last] = &system.timeline[..] else { return };
    out.heading(
        "Timeline",
        format!("peaks from {} to {}", units::time(first.start_ns), units::time(last.end_ns)),
    );
    let mut write_line = |label: &str, peak: &dyn Fn(&Moment) -> Option<f64>, format: Format| {
        out.push(Block::Sparkline(label.into(), pick(&system.timeline, |moment| Some(peak(moment))), format));
    };
    write_line("cores", &|moment| moment.cpu_cores.peak, cores);
    write_line("live heap", &|moment| moment.heap_bytes.peak, bytes);
    write_line("RSS", &|moment| moment.rss_bytes.peak, bytes);
    for (position, gpu) in system.gpus.iter().enumerate() {
        let label = |figure| format!("GPU {} {figure}", gpu.index);
        write_line(&label("busy"), &|moment| moment.gpus.get(position)?.utilization.peak, units::percent);
        write_line(&label("memory"), &|moment| moment.gpus.get(position)?.memory_bytes.peak, bytes);
        write_line(&label("power"), &|moment| moment.gpus.get(position)?.power_watts.peak, watts);
    }
}

/// Totals, averages and peaks. A figure that was not measured gets no row.
struct UsageTable {
    table: Table,
    /// Waits for the first row below it.
    banner: Option<String>,
}

impl UsageTable {
    fn new(usage: &Usage) -> Self {
        let mut rows = Self { table: Table::new("figure", 24), banner: None };
        rows.process(&usage.process);
        rows.machine(&usage.machine);
        rows
    }

    #[inline(never)]
    fn push(&mut self, label: &str, [total, average, peak]: [Option<String>; 3]) {
        if total.is_none() && average.is_none() && peak.is_none() {
            return;
        }
        if let Some(banner) = self.banner.take() {
            self.table.banner(Text::styled(Style::Strong, banner));
        }
        self.table.row(label.into());
        self.table.right("total", total);
        self.table.right("average", average);
        self.table.right("peak", peak);
    }

    #[inline(never)]
    fn level(&mut self, label: &str, level: Level, format: Format) {
        self.push(label, [None, level.average.map(format), level.peak.map(format)]);
    }

    #[inline(never)]
    fn flow(&mut self, label: &str, flow: Flow, format: Format) {
        let rate = |rate: Option<f64>| rate.map(|rate| format(rate) + "/s");
        let total = flow.total.map(|total| format(total as f64));
        self.push(label, [total, rate(flow.per_second.average), rate(flow.per_second.peak)]);
    }

    fn process(&mut self, process: &ProcessUsage) {
        self.banner = Some("This process".into());
        self.level("cores busy", process.cpu_cores, cores);
        self.push("user time", [process.user_ns.map(units::time), None, None]);
        self.push("system time", [process.system_ns.map(units::time), None, None]);
        self.flow("voluntary switches", process.voluntary_switches, units::amount);
        self.flow("involuntary switches", process.involuntary_switches, units::amount);
        self.flow("minor page faults", process.minor_faults, units::amount);
        self.flow("major page faults", process.major_faults, units::amount);
        self.flow("read from disk", process.disk_read_bytes, bytes);
        self.flow("written to disk", process.disk_written_bytes, bytes);
        self.level("RSS", process.rss_bytes, bytes);
        self.level("live heap", process.heap_bytes, bytes);
    }

    fn machine(&mut self, machine: &MachineUsage) {
        self.banner = Some("Machine-wide".into());
        self.level("all cores", machine.cpu_busy, units::percent);
        for core in &machine.cores {
            self.level(&format!("core {}", core.id), core.busy, units::percent);
        }
        self.level("frequency", machine.frequency_mhz, hertz);
        self.level("I/O wait", machine.io_wait, units::percent);
        self.level("steal", machine.steal, units::percent);
        self.flow("disk reads", machine.disk_reads, units::amount);
        self.flow("disk writes", machine.disk_writes, units::amount);
        self.flow("bytes read", machine.disk_read_bytes, bytes);
        self.flow("bytes written", machine.disk_written_bytes, bytes);
        self.level("read latency", machine.disk_read_latency_ns, rounded_time);
        self.level("write latency", machine.disk_write_latency_ns, rounded_time);
        self.flow("bytes received", machine.network_received_bytes, bytes);
        self.flow("bytes sent", machine.network_sent_bytes, bytes);
        self.flow("packets received", machine.network_received_packets, units::amount);
        self.flow("packets sent", machine.network_sent_packets, units::amount);
    }

    fn gpu(&mut self, gpu: &Gpu, usage: &GpuUsage) {
        self.banner =
            Some(format!("GPU {} {}", gpu.index, gpu.uuid.as_deref().unwrap_or_default()).trim().into());
        self.level("utilisation", usage.utilization, units::percent);
        self.level("memory busy", usage.memory_busy, units::percent);
        self.level("memory in use", usage.memory_bytes, bytes);
        self.level("this process's memory", usage.process_memory_bytes, bytes);
        self.level("temperature", usage.temperature_celsius, celsius);
        self.level("clock", usage.clock_mhz, hertz);
        self.level("power", usage.power_watts, watts);
        let covered = usage.energy_ns.map(|ns| format!(" over {}", units::time(ns))).unwrap_or_default();
        self.push(&format!("energy{covered}"), [usage.energy_joules.map(joules), None, None]);
        self.push("throttled", [None, usage.throttled.map(units::percent), None]);
    }
}
