//! The full view: the timeline, and every figure of the run and of each phase.

use profiler_model::profile::{
    Flow, Gpu, GpuUsage, Level, MachineUsage, Moment, ProcessUsage, System, Usage,
};

use super::super::cells::maybe;
use super::super::layout::{Column, Page, Style, Table, Text};
use super::{bytes, celsius, cores, hertz, joules, time, units, watts};

type Format = fn(f64) -> String;

pub(super) fn write(system: &System, page: &mut Page) {
    write_timeline(system, page);
    write_usage("whole run", &system.usage, system.gpus.iter().map(|gpu| (gpu, &gpu.usage)), page);
    if let Some(mhz) = system.nominal_frequency_mhz {
        page.paragraph(Text::styled(Style::Faint, format!("The CPU claims {}.", hertz(mhz))));
    }
    if let Some(cpu_ns) = system.sampling.as_ref().and_then(|sampling| sampling.cpu_ns) {
        let text = format!("Sampling took {} of the process's CPU time.", units::time(cpu_ns));
        page.paragraph(Text::styled(Style::Faint, text));
    }
    for phase in &system.phases {
        let caption = format!("phase {}", phase.name);
        write_usage(&caption, &phase.usage, system.gpus.iter().zip(&phase.gpus), page);
    }
}

fn write_timeline(system: &System, page: &mut Page) {
    const LABEL_COLUMNS: usize = 14;
    const PEAK_COLUMNS: usize = 9;
    let [first, .., last] = &system.timeline[..] else { return };
    let span = format!("peaks from {} to {}", units::time(first.start_ns), units::time(last.end_ns));
    page.heading("Timeline", &span);
    let columns = page.view().width.saturating_sub(LABEL_COLUMNS + PEAK_COLUMNS).max(1);
    let mut write_line = |label: &str, pick: &dyn Fn(&Moment) -> Option<f64>, format: Format| {
        let chunks = system.timeline.chunks(system.timeline.len().div_ceil(columns));
        let peaks: Vec<_> = chunks.map(|moments| moments.iter().filter_map(pick).reduce(f64::max)).collect();
        let Some(top) = peaks.iter().flatten().copied().reduce(f64::max) else { return };
        let bars: String = peaks.iter().map(|peak| peak.map_or(' ', |peak| bar(peak / top))).collect();
        let label = Text::styled(Style::Faint, format!("{label:<LABEL_COLUMNS$}"));
        page.line(label.then(Style::Accent, bars).then(Style::Plain, format!(" {}", format(top))));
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

fn bar(share: f64) -> char {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    BARS[((share * 7.0).round() as usize).min(7)]
}

/// The rows of a table of totals, averages and peaks. A figure that was not measured gets none.
#[derive(Default)]
struct Rows {
    labels: Vec<Text>,
    figures: [Vec<Text>; 3],
    banners: Vec<(usize, Text)>,
    /// Waits for the first row below it.
    banner: Option<String>,
}

fn write_usage<'a>(
    caption: &str,
    usage: &Usage,
    gpus: impl Iterator<Item = (&'a Gpu, &'a GpuUsage)>,
    page: &mut Page,
) {
    let mut rows = Rows::default();
    rows.process(&usage.process);
    rows.machine(&usage.machine);
    gpus.for_each(|(gpu, usage)| rows.gpu(gpu, usage));
    if rows.labels.is_empty() {
        return;
    }
    page.heading("Usage", caption);
    let columns = ["total", "average", "peak"].into_iter().zip(rows.figures);
    Table::new(Column::left("figure", rows.labels), 24)
        .with(columns.map(|(header, cells)| Column::right(header, cells)))
        .banners(rows.banners)
        .write(page);
}

impl Rows {
    fn push(&mut self, label: &str, figures: [Option<String>; 3]) {
        if figures.iter().all(Option::is_none) {
            return;
        }
        self.banners
            .extend(self.banner.take().map(|text| (self.labels.len(), Text::styled(Style::Strong, text))));
        self.labels.push(Text::plain(label));
        for (column, figure) in self.figures.iter_mut().zip(figures) {
            column.push(maybe(figure, |figure| figure));
        }
    }

    fn level(&mut self, label: &str, level: Level, format: Format) {
        self.push(label, [None, level.average.map(format), level.peak.map(format)]);
    }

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
        self.level("read latency", machine.disk_read_latency_ns, time);
        self.level("write latency", machine.disk_write_latency_ns, time);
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
