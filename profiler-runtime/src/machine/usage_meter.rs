//! Turns readings into the usage of the process and the machine.

use profiler_model::profile::{CoreUsage, MachineUsage, ProcessUsage, Usage};

use super::meter::{Gauge, Ratio, Step, entry, float};
use super::reading::{CoreTimes, Count, PerCount, Reading, Sample};

/// The kernel counts a core's time in ticks of 10 ms, and a share of fewer than these says little.
const LEAST_CORE_MS: u64 = 80;

#[derive(Debug, Clone, Default)]
pub struct UsageMeter {
    samples: u64,
    clock: Ratio,
    counts: PerCount<Ratio>,
    read_latency: Ratio,
    write_latency: Ratio,
    cores: Vec<(u32, Ratio)>,
    busy: Ratio,
    io_wait: Ratio,
    steal: Ratio,
    rss: Gauge,
    rss_record_bytes: Option<u64>,
    anonymous: Gauge,
    threads: Gauge,
    heap: Gauge,
    frequency: Gauge,
}

/// What only the difference of two readings tells about the interval between them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Interval {
    pub cpu_cores: Option<f64>,
    pub rss_spike_bytes: Option<u64>,
}

impl UsageMeter {
    pub fn samples(&self) -> u64 {
        self.samples
    }

    pub fn add_sample(&mut self, sample: &Sample, step: Step) -> Interval {
        self.samples += 1;
        self.rss.add(float(sample.reading.rss_bytes));
        self.anonymous.add(float(sample.reading.anonymous_rss_bytes));
        self.threads.add(float(sample.reading.threads));
        self.heap.add(float(sample.heap_bytes));
        self.frequency.add(sample.frequency_mhz);
        self.add_reading(&sample.reading, step)
    }

    pub fn add_reading(&mut self, reading: &Reading, step: Step) -> Interval {
        self.clock.add_against_time(Some(step.ns), step);
        let mut rates = PerCount::<Option<f64>>::default();
        for ((meter, value), rate) in self.counts.0.iter_mut().zip(reading.counts.0).zip(&mut rates.0) {
            *rate = meter.add_against_time(value, step);
        }
        // A window without samples is one stretch, which has no peak.
        let least = |base| if self.samples == 0 { u64::MAX } else { base };
        let (least_operations, least_ms) = (least(1), least(LEAST_CORE_MS));
        let pair = |time, operations| reading.counts[time].zip(reading.counts[operations]);
        self.read_latency.add(pair(Count::DiskReadNs, Count::DiskReads), least_operations, step.continues);
        self.write_latency.add(pair(Count::DiskWriteNs, Count::DiskWrites), least_operations, step.continues);
        self.add_cores(&reading.cores, least_ms, step.continues);

        let earlier = std::mem::replace(&mut self.rss_record_bytes, reading.rss_record_bytes);
        let is_new = |&record: &u64| step.continues && earlier.is_some_and(|earlier| record > earlier);
        let rss_spike_bytes = reading.rss_record_bytes.filter(is_new);
        self.rss.raise_peak(float(rss_spike_bytes.max(reading.rss_bytes)));
        self.anonymous.raise_peak(float(reading.anonymous_rss_bytes));
        self.threads.raise_peak(float(reading.threads));
        Interval { cpu_cores: rates[Count::CpuNs], rss_spike_bytes }
    }

    fn add_cores(&mut self, cores: &[CoreTimes], least_ms: u64, continues: bool) {
        for core in cores {
            entry(&mut self.cores, core.id).add(Some((core.busy_ms, core.total_ms)), least_ms, continues);
        }
        let sum = |part: fn(&CoreTimes) -> Option<u64>| {
            cores.first()?;
            cores.iter().try_fold(0_u64, |sum, core| sum.checked_add(part(core)?))
        };
        let (total, least_ms) =
            (sum(|core| Some(core.total_ms)), least_ms.saturating_mul(cores.len() as u64));
        self.busy.add(sum(|core| Some(core.busy_ms)).zip(total), least_ms, continues);
        self.io_wait.add(sum(|core| core.io_wait_ms).zip(total), least_ms, continues);
        self.steal.add(sum(|core| core.steal_ms).zip(total), least_ms, continues);
    }

    pub fn usage(&self) -> Usage {
        record!(Usage {
            samples: self.samples,
            duration_ns: self.clock.total().unwrap_or(0),
            process: self.process(),
            machine: self.machine(),
        })
    }

    fn process(&self) -> ProcessUsage {
        let counts = &self.counts;
        record!(ProcessUsage {
            cpu_cores: counts[Count::CpuNs].level(1),
            user_ns: counts[Count::UserNs].total(),
            system_ns: counts[Count::SystemNs].total(),
            voluntary_switches: counts[Count::VoluntarySwitches].flow(),
            involuntary_switches: counts[Count::InvoluntarySwitches].flow(),
            minor_faults: counts[Count::MinorFaults].flow(),
            major_faults: counts[Count::MajorFaults].flow(),
            read_calls: counts[Count::ReadCalls].flow(),
            disk_read_bytes: counts[Count::ProcessReadBytes].flow(),
            disk_written_bytes: counts[Count::ProcessWrittenBytes].flow(),
            rss_bytes: self.rss.level(),
            anonymous_bytes: self.anonymous.level(),
            threads: self.threads.level(),
            queued_ns: counts[Count::QueuedNs].total(),
            heap_bytes: self.heap.level(),
        })
    }

    fn machine(&self) -> MachineUsage {
        let (counts, least_ms) = (&self.counts, LEAST_CORE_MS * self.cores.len() as u64);
        let core =
            |&(id, busy): &(u32, Ratio)| record!(CoreUsage { id: id, busy: busy.level(LEAST_CORE_MS) });
        record!(MachineUsage {
            cpu_busy: self.busy.level(least_ms),
            cores: self.cores.iter().map(core).collect(),
            frequency_mhz: self.frequency.level(),
            io_wait: self.io_wait.level(least_ms),
            steal: self.steal.level(least_ms),
            disk_reads: counts[Count::DiskReads].flow(),
            disk_writes: counts[Count::DiskWrites].flow(),
            disk_read_bytes: counts[Count::DiskReadBytes].flow(),
            disk_written_bytes: counts[Count::DiskWrittenBytes].flow(),
            disk_read_latency_ns: self.read_latency.level(1),
            disk_write_latency_ns: self.write_latency.level(1),
            network_received_bytes: counts[Count::ReceivedBytes].flow(),
            network_sent_bytes: counts[Count::SentBytes].flow(),
            network_received_packets: counts[Count::ReceivedPackets].flow(),
            network_sent_packets: counts[Count::SentPackets].flow(),
        })
    }
}
