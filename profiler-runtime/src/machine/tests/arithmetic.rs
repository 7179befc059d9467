//! Made-up samples, whose averages and peaks can be worked out by hand.

use profiler_model::profile::{Gpu, OTHER};

use super::super::nvml::GpuReading;
use super::super::reading::{CoreTimes, Count, Reading, Sample};
use super::super::tally::Tally;
use super::super::{sampler, window};
use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Samples a second apart, of a reading that the test changes in between.
struct Script {
    now: Reading,
    seconds: u64,
    tally: Tally,
}

impl Script {
    fn new() -> Self {
        let mut now = Reading::empty(Instant::now());
        now.counts.0.fill(Some(1_000));
        now.cores = [0, 4].map(|id| CoreTimes { id, io_wait_ms: Some(0), ..CoreTimes::default() }).into();
        Self { tally: Tally::open(&now), seconds: 0, now }
    }

    fn grow(&mut self, count: Count, by: u64) -> &mut Self {
        self.now.counts[count] = self.now.counts[count].map(|value| value + by);
        self
    }

    fn sample(&mut self, phase: Option<&str>, heap_bytes: u64) {
        self.now.at += SECOND;
        self.seconds += 1;
        let gpu = GpuReading {
            power_watts: Some(heap_bytes as f64),
            millijoules: Some(self.seconds * 2_000),
            ..GpuReading::default()
        };
        let sample = Sample {
            reading: self.now.clone(),
            profile_ns: (100 + self.seconds) * 1_000_000_000,
            phase: phase.map(Into::into),
            heap_bytes: Some(heap_bytes),
            frequency_mhz: None,
            gpus: vec![gpu],
        };
        self.tally.add(&sample, SECOND);
    }

    fn close_after(mut self, rest: Duration) -> System {
        self.now.at += rest;
        self.tally.close(&self.now, SECOND, vec![Gpu::default()])
    }
}

#[test]
fn totals_run_to_the_end_of_the_window_and_peaks_take_whole_intervals() {
    let mut script = Script::new();
    script.grow(Count::CpuNs, 500_000_000).grow(Count::MinorFaults, 10).sample(None, 100);
    script.grow(Count::CpuNs, 2_000_000_000).grow(Count::MinorFaults, 30).sample(None, 300);
    script.grow(Count::CpuNs, 20_000_000).grow(Count::MinorFaults, 2);
    let usage = script.close_after(Duration::from_millis(1)).usage;
    assert_eq!(
        (usage.samples, usage.duration_ns, usage.process.minor_faults.total),
        (2, 2_001_000_000, Some(42))
    );
    assert_level(usage.process.cpu_cores, 2.52 / 2.001, 2.0);
    assert_level(usage.process.minor_faults.per_second, 42.0 / 2.001, 30.0);
    assert_level(usage.process.heap_bytes, 200.0, 300.0);
    assert_eq!(usage.process.rss_bytes, Level::default());
}

#[test]
fn latency_is_weighted_by_operations_and_shares_by_core_time() {
    let mut script = Script::new();
    for (reads, read_ms, busy_ms, io_wait_ms) in [(9, 9, 1_000, 0), (1, 11, 200, 600)] {
        script.grow(Count::DiskReads, reads).grow(Count::DiskReadNs, read_ms * 1_000_000);
        script.now.cores.iter_mut().for_each(|core| core.total_ms += 1_000);
        script.now.cores[1].busy_ms += busy_ms;
        script.now.cores[0].io_wait_ms = Some(io_wait_ms);
        script.sample(None, 0);
    }
    let machine = script.close_after(Duration::ZERO).usage.machine;
    assert_level(machine.disk_read_latency_ns, 2e6, 11e6);
    assert_level(machine.cpu_busy, 0.3, 0.5);
    assert_level(machine.io_wait, 0.15, 0.3);
    assert_level(machine.cores[1].busy, 0.6, 1.0);
    assert_eq!(machine.cores[1].id, 4);
    assert_eq!([machine.disk_write_latency_ns, machine.steal], [Level::default(); 2]);
}

#[test]
fn a_counter_that_is_reset_does_not_wrap() {
    let mut script = Script::new();
    script.grow(Count::SentBytes, 7).sample(None, 0);
    script.now.counts[Count::SentBytes] = Some(0);
    script.sample(None, 0);
    script.grow(Count::SentBytes, 5).sample(None, 0);
    assert_eq!(script.close_after(Duration::ZERO).usage.machine.network_sent_bytes.total, Some(12));
}

#[test]
fn a_phase_is_not_charged_for_the_interval_that_led_into_it() {
    let mut script = Script::new();
    let course = [
        ("train", 3, 10),
        ("train", 2, 20),
        ("rest", 2, 1),
        ("rest", 0, 3),
        ("train", 0, 30),
        ("train", 4, 40),
    ];
    for (phase, cpu_seconds, heap_bytes) in course {
        script.grow(Count::CpuNs, cpu_seconds * 1_000_000_000).sample(Some(phase), heap_bytes);
    }
    let system = script.close_after(Duration::ZERO);
    let [train, rest] = &system.phases[..] else { panic!("{:?}", system.phases) };
    assert_eq!((&*train.name, train.usage.samples, train.usage.duration_ns), ("train", 4, 2_000_000_000));
    assert_level(train.usage.process.cpu_cores, 3.0, 4.0);
    assert_level(train.usage.process.heap_bytes, 25.0, 40.0);
    assert_level(rest.usage.process.cpu_cores, 0.0, 0.0);
    assert_level(rest.gpus[0].power_watts, 2.0, 3.0);
    let energy = [&train.gpus[0], &rest.gpus[0], &system.gpus[0].usage].map(|gpu| gpu.energy_joules);
    assert_eq!(energy, [4.0, 2.0, 10.0].map(Some));
}

#[test]
fn a_long_run_keeps_its_spike_its_averages_and_a_bounded_history() {
    let mut script = Script::new();
    for second in 0..5_000 {
        script.sample(Some(&format!("epoch {}", second / 50)), if second == 1_234 { 5_010 } else { 10 });
    }
    let system = script.close_after(Duration::ZERO);
    assert_level(system.usage.process.heap_bytes, 11.0, 5_010.0);
    let last = system.phases.last().unwrap();
    assert_eq!((system.phases.len(), &*last.name, last.usage.samples), (65, OTHER, 36 * 50));

    let timeline = &system.timeline;
    assert!((256..=512).contains(&timeline.len()));
    assert_eq!(timeline.iter().map(|moment| moment.samples).sum::<u64>(), 5_000);
    assert_eq!((timeline[0].start_ns, timeline.last().unwrap().end_ns), (100_000_000_000, 5_100_000_000_000));
    assert!(timeline.windows(2).all(|pair| pair[0].end_ns == pair[1].start_ns));
    // Sixteen samples to a stretch: the fourth holds seconds 48 to 63, and the 78th the spike.
    assert_eq!((timeline[2].phase.as_deref(), timeline[3].phase.as_deref()), (Some("epoch 0"), None));
    assert_level(timeline[77].heap_bytes, 322.5, 5_010.0);
    assert_level(timeline[77].gpus[0].power_watts, 322.5, 5_010.0);
}

#[test]
fn an_rss_record_counts_only_if_it_was_set_in_the_window() {
    let mut script = Script::new();
    for record in [900, 900, 950] {
        (script.now.rss_bytes, script.now.rss_record_bytes) = (Some(100), Some(record));
        script.sample(None, 0);
    }
    let system = script.close_after(Duration::ZERO);
    let peaks: Vec<_> = system.timeline.iter().map(|moment| moment.rss_bytes.peak).collect();
    assert_eq!(peaks, [100.0, 100.0, 950.0].map(Some));
    assert_level(system.usage.process.rss_bytes, 100.0, 950.0);
}

#[test]
fn energy_is_divided_only_when_it_covers_the_run() {
    let mut gpu = Gpu::default();
    (gpu.usage.energy_joules, gpu.usage.energy_ns) = (Some(60.0), Some(990));
    let per_item =
        [(1_000, 8), (2_000, 8), (1_000, 0)].map(|(ns, items)| window::energy_per_item(&gpu, ns, items));
    assert_eq!(per_item, [Some(7.5), None, None]);
}

#[test]
fn costly_samples_are_spread_out_unless_a_short_interval_was_asked_for() {
    let pace =
        |ms, cost_us| sampler::pace(Duration::from_millis(ms), Duration::from_micros(cost_us)).as_millis();
    assert_eq!([pace(100, 200), pace(100, 4_000), pace(10, 4_000)], [100, 1_000, 10]);
}
