//! Real readings under a known load, against other files of the kernel's than the ones they come from.
//!
//! Other tests run in this process meanwhile, so a figure lies between the load and an outer reading.

use std::fs;
use std::hint::black_box;

use profiler_model::profile::FragmentationMethod;

use super::super::portable::Portable;
use super::super::reading::{Count, Reading};
use super::super::{identity, process_cpu_ns, thread_cpu_ns};
use super::*;

const MIB: usize = 1 << 20;

/// Column `number` of `/proc/self/stat`, as proc(5) counts them.
fn stat(number: usize) -> u64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').nth(number - 3).unwrap().parse().unwrap()
}

fn burn(cpu_ns: u64) {
    let end = thread_cpu_ns().unwrap() + cpu_ns;
    while thread_cpu_ns().unwrap() < end {}
}

#[test]
fn a_window_without_samples_still_counts_cpu_time_faults_and_switches() {
    let (ticks, faults, process_ns) = (stat(14) + stat(15), stat(10), process_cpu_ns().unwrap());
    let running = Running::start(options(NEVER));
    std::thread::spawn(|| burn(60_000_000)).join().unwrap();
    let block = black_box(vec![1_u8; 64 * MIB]);
    (0..20).for_each(|_| std::thread::sleep(Duration::from_millis(1)));
    let usage = running.window.read(0).0.usage;
    let (ticks, faults) = (stat(14) + stat(15) - ticks, stat(10) - faults);
    drop(block);

    let process = usage.process;
    // Each of the two columns is rounded down to a tick of 10 ms.
    let cpu_range = 59_000_000..=(ticks + 2) * 10_000_000;
    assert!(cpu_range.contains(&(process.user_ns.unwrap() + process.system_ns.unwrap())), "{process:?}");
    assert!(cpu_range.contains(&((process.cpu_cores.average.unwrap() * usage.duration_ns as f64) as u64)));
    assert!(process_cpu_ns().unwrap() - process_ns >= 60_000_000);
    // With huge pages, the block takes as few as 32 faults.
    assert!((32..=faults).contains(&process.minor_faults.total.unwrap()), "{process:?}");
    assert!(process.voluntary_switches.total.unwrap() >= 10);
    assert!(process.rss_bytes.peak.unwrap() >= (63 * MIB) as f64);
}

#[test]
fn machine_wide_counters_agree_with_sysfs() {
    let sum = |class: &str, file: &str, column: usize| {
        let devices = fs::read_dir(class).into_iter().flatten().flatten();
        let hardware = devices
            .filter(|device| !device.path().canonicalize().unwrap().to_string_lossy().contains("/virtual/"));
        let texts = hardware.map(|device| fs::read_to_string(device.path().join(file)).unwrap());
        texts.map(|text| text.split_whitespace().nth(column).unwrap().parse::<u64>().unwrap()).sum::<u64>()
    };
    let sysfs = || {
        [
            (Count::DiskReads, sum("/sys/block", "stat", 0)),
            (Count::DiskWrittenBytes, sum("/sys/block", "stat", 6) * 512),
            (Count::DiskWriteNs, sum("/sys/block", "stat", 7) * 1_000_000),
            (Count::ReceivedBytes, sum("/sys/class/net", "statistics/rx_bytes", 0)),
            (Count::SentPackets, sum("/sys/class/net", "statistics/tx_packets", 0)),
        ]
    };
    let (before, reading, after) = (sysfs(), Reading::take(), sysfs());
    // A container may see no hardware at all.
    for ((count, least), (_, most)) in before.into_iter().zip(after).filter(|((_, least), _)| *least > 0) {
        assert!((least..=most).contains(&reading.counts[count].unwrap()), "{count:?}");
    }
    assert!(reading.cores.len() >= std::thread::available_parallelism().unwrap().get());
}

#[test]
fn sysinfo_stands_in_for_proc() {
    burn(30_000_000);
    let mut portable = Portable::new();
    let (mut first, mut second) = (Reading::empty(Instant::now()), Reading::empty(Instant::now() + NEVER));
    portable.complete(&mut first);
    portable.complete(&mut second);
    let direct = Reading::take();
    assert!(
        (10_000_000..=direct.counts[Count::CpuNs].unwrap()).contains(&first.counts[Count::CpuNs].unwrap())
    );
    assert!((MIB as u64..=2 * direct.rss_record_bytes.unwrap()).contains(&first.rss_bytes.unwrap()));
    assert_eq!(second.cores.len(), direct.cores.len());
    assert!(second.cores.iter().all(|core| core.total_ms >= 3_600_000 && core.busy_ms <= core.total_ms + 1));

    let meminfo = fs::read_to_string("/proc/meminfo").unwrap();
    let total_kib: u64 = meminfo.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert_eq!(portable.memory_size().total_bytes, Some(total_kib * 1024));
    assert_eq!(
        identity().host.as_deref(),
        Some(fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim())
    );
}

#[test]
#[cfg(target_env = "gnu")]
fn holes_between_live_blocks_are_fragmentation() {
    let running = Running::start(options(NEVER));
    let mut blocks: Vec<_> = (0..2_048).map(|_| Some(black_box(vec![1_u8; 16 << 10]))).collect();
    blocks.iter_mut().step_by(2).for_each(|block| *block = None);
    let fragmentation = running.window.read(0).0.fragmentation.unwrap();
    assert_eq!(fragmentation.method, FragmentationMethod::Mallinfo);
    assert!(fragmentation.unused_bytes >= 15 * MIB as u64, "{fragmentation:?}");
    assert!(fragmentation.held_bytes >= fragmentation.unused_bytes + 16 * MIB as u64, "{fragmentation:?}");
    drop(black_box(blocks));
}

#[test]
fn the_sampling_thread_takes_no_signals_and_its_starter_still_does() {
    fn blocks_sigterm() -> bool {
        let status = fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap() & 1 << (libc::SIGTERM - 1) != 0
    }
    let before = blocks_sigterm();
    let running =
        Running::start(Options { phase: || Some(blocks_sigterm().to_string().into()), ..options(OFTEN) });
    assert_eq!(running.read_when(|system, _| system.usage.samples > 0).0.phases[0].name, "true");
    assert_eq!(blocks_sigterm(), before);
}
