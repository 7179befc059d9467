//! The terminal report's account of the machine.

use profiler_model::profile::*;
use profiler_report::View;

use crate::screen::{cell, prose, render, section};
use crate::support::{leaf, make, profile};

fn level(average: f64, peak: f64) -> Level {
    make!(Level { average: Some(average), peak: Some(peak) })
}

fn flow(total: u64) -> Flow {
    make!(Flow { total: Some(total), per_second: level(total as f64 / 2.0, total as f64) })
}

fn gap(figure: &str, reason: &str) -> Unmeasured {
    make!(Unmeasured { figure: figure.into(), reason: reason.into() })
}

fn sampled() -> Profile {
    let mut usage = make!(Usage { samples: 20, duration_ns: 2_000_000_000 });
    usage.process = make!(ProcessUsage {
        cpu_cores: level(1.25, 1.98),
        minor_faults: flow(4_000),
        major_faults: flow(200),
        rss_bytes: level(1e9, 3e9),
    });
    usage.machine = make!(MachineUsage {
        cpu_busy: level(0.7, 1.0),
        cores: [0, 1].map(|id| make!(CoreUsage { id: id, busy: level(0.7, 1.0) })).into(),
        disk_reads: flow(12),
        disk_read_latency_ns: level(2e6, 9e6),
        network_sent_bytes: flow(500_000),
        network_sent_packets: flow(4),
    });
    let gpu_usage = make!(GpuUsage {
        utilization: level(0.5, 0.75),
        energy_joules: Some(400.0),
        throttled: Some(0.25),
        throttling: vec![make!(Throttling { cause: ThrottleCause::PowerCap, share: 0.25 })],
    });
    let mut profile = profile(&leaf("Net", "Net", 1_000_000));
    profile.system = make!(System {
        sampling: Some(Sampling::default()),
        memory_total_bytes: Some(64_000_000_000),
        memory_limit_bytes: Some(4_000_000_000),
        phases: vec![make!(PhaseUsage {
            name: "decode".into(),
            usage: usage.clone(),
            gpus: vec![gpu_usage.clone()]
        })],
        usage: usage,
        timeline: [0.0, 3e9, 7e9].map(|rss| make!(Moment { rss_bytes: level(rss, rss) })).into(),
        gpus: vec![make!(Gpu {
            name: "Card".into(),
            usage: gpu_usage,
            energy_per_sample: Some(0.02),
            unmeasured: vec![
                gap("power", "no sensor"),
                gap("clock", "too old"),
                gap("temperature", "no sensor")
            ],
        })],
    });
    profile
}

#[test]
fn the_short_view_gives_what_was_measured_and_why_the_rest_was_not() {
    let text = render(&sampled(), View::new());
    for expected in [
        "Machine · 20 samples over 2.00s",
        "CPU 1.25 cores busy (peak 1.98), 4.20k page faults; machine-wide 70% of 2 cores Memory",
        "peak RSS 3.00GB (75% of the control group's 4.00GB), average 1.00GB",
        "Disk machine-wide 12 reads of 2.00ms Network machine-wide 500kB sent in 4 packets",
        "GPU 0 Card: 50% busy (peak 75%), 400J (20mJ a sample); throttled in 25% of samples (power cap)",
        "Not measured: power, temperature (no sensor); clock (too old).",
        "decode 20 1.25 1.98 1.00GB 3.00GB 50%",
    ] {
        assert!(prose(&text).contains(expected), "no {expected} in\n{text}");
    }
}

#[test]
fn the_full_view_adds_the_timeline_and_a_table_for_the_run_and_each_phase() {
    let text = render(&sampled(), View::new().full(true));
    assert_eq!(prose(&section(&text, "Timeline").join("\n")), "RSS ▁▄█ 7.00GB");
    assert_eq!(cell(&text, "Usage", "major page faults", "average"), "100/s");
    assert_eq!(cell(&text, "Usage", "core 1", "peak"), "100%");
    assert_eq!(cell(&text, "Usage · phase decode", "read latency", "peak"), "9.00ms");
    assert!(!text.contains("I/O wait"), "{text}");
}

#[test]
fn an_unsampled_machine_takes_one_line_and_an_older_profile_none() {
    let mut profile = profile(&leaf("Net", "Net", 1_000_000));
    assert!(!render(&profile, View::new()).contains("Machine"));
    profile.system.unmeasured = vec![gap("the machine", "sampling is off")];
    let text = render(&profile, View::new().full(true));
    assert_eq!(prose(&section(&text, "Machine").join("\n")), "Not measured: the machine (sampling is off).");
}

#[test]
fn every_width_is_kept() {
    for (width, full) in [(40, false), (40, true), (60, true), (200, true)] {
        let text = render(&sampled(), View::new().width(width).full(full));
        assert!(text.lines().all(|line| line.chars().count() <= width), "{text}");
    }
}

#[test]
fn an_idle_disk_an_idle_network_and_sensors_that_nobody_misses_are_left_out() {
    let mut profile = sampled();
    let usage = &mut profile.system.usage;
    (usage.machine.network_sent_bytes, usage.machine.network_sent_packets) = (flow(479), flow(7));
    (usage.process.disk_read_bytes, usage.process.disk_written_bytes) = (flow(0), flow(4_096));
    profile.system.unmeasured = vec![gap("CPU frequency", "no driver")];
    let (short, full) = (render(&profile, View::new()), render(&profile, View::new().full(true)));
    assert!(!["Disk", "Network", "CPU frequency"].iter().any(|word| short.contains(word)), "{short}");
    assert!(
        full.contains("4.10kB written")
            && full.contains("479B sent")
            && full.contains("CPU frequency (no driver)"),
        "{full}"
    );
}
