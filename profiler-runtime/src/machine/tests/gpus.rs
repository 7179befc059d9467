//! nvml-wrapper against the stand-in library, whose source says what each GPU answers.

use std::process::Command;

use profiler_model::profile::{NoteKind, ThrottleCause};
use tempfile::TempDir;

use super::*;

const GIB: f64 = (1 << 30) as f64;

fn start(scenario: &str, interval: Duration) -> (Running, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libnvml.so");
    let built = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-o"])
        .arg(&library)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nvml/stand_in.rs"))
        .env("SCENARIO", scenario)
        .status();
    assert!(built.unwrap().success());
    (
        Running::start(Options { nvml_path: library, phase: || Some("all".into()), ..options(interval) }),
        folder,
    )
}

#[test]
fn each_of_two_gpus_gives_what_it_supports() {
    let (running, _library) = start("", OFTEN);
    let (system, notes) = running.read_when(|system, _| system.usage.samples >= 4);
    assert_eq!(notes, []);
    let [full, bare] = &system.gpus[..] else { panic!("{:?}", system.gpus) };
    assert_eq!((&*full.name, full.index, full.uuid.as_deref()), ("Stand-in A", 0, Some("GPU-a")));
    assert_eq!((full.memory_total_bytes, full.power_limit_watts), (Some(16 << 30), Some(300.0)));

    // Every second sample is heavy, starting with a light one.
    let heavy = (system.usage.samples / 2) as f64 / system.usage.samples as f64;
    let usage = &full.usage;
    for (level, low, high) in [
        (usage.utilization, 0.25, 0.75),
        (usage.memory_busy, 0.1, 0.5),
        (usage.memory_bytes, 2.0 * GIB, 6.0 * GIB),
        (usage.process_memory_bytes, GIB, GIB),
        (usage.temperature_celsius, 50.0, 80.0),
        (usage.power_watts, 100.0, 300.0),
    ] {
        assert_level(level, low + (high - low) * heavy, high);
    }
    let causes: Vec<_> =
        usage.throttling.iter().map(|throttling| (throttling.cause, throttling.share)).collect();
    assert_eq!(causes, [(ThrottleCause::PowerCap, heavy), (ThrottleCause::Thermal, heavy)]);
    assert_eq!(usage.throttled, Some(heavy));
    assert_eq!(system.phases[0].gpus[0].utilization, usage.utilization);
    assert_eq!(system.timeline[1].gpus[0].power_watts.peak, Some(300.0));
    assert_eq!(reason(&full.unmeasured, "clock"), "this version of NVML lacks the function");

    assert_eq!((&*bare.name, bare.index), ("Stand-in B", 1));
    assert_level(bare.usage.memory_bytes, GIB, GIB);
    assert_eq!([bare.usage.utilization, bare.usage.process_memory_bytes], [Level::default(); 2]);
    assert_eq!((bare.usage.energy_joules, bare.usage.throttled), (None, None));
    assert_eq!(reason(&bare.unmeasured, "energy"), "the GPU does not support it");
    assert_eq!(reason(&bare.unmeasured, "temperature"), "this user may not read it");
    assert!(reason(&bare.unmeasured, "process").contains("container"));
}

#[test]
fn a_program_on_vulkan_is_found_among_those_that_draw() {
    let (running, _library) = start("vulkan", OFTEN);
    let (system, _) = running.read_when(|system, _| system.usage.samples > 0);
    assert_level(system.gpus[1].usage.process_memory_bytes, GIB / 4.0, GIB / 4.0);
}

#[test]
fn energy_is_read_at_both_ends_of_a_run_too_short_to_sample() {
    let (running, _library) = start("", NEVER);
    let (system, _) =
        running.read_when(|system, _| system.gpus.iter().any(|gpu| gpu.energy_per_sample.is_some()));
    let gpu = &system.gpus[0];
    let joules = gpu.usage.energy_joules.unwrap();
    assert!(joules >= 5.0 && joules % 5.0 == 0.0 && joules < 1e6, "{joules}");
    assert_eq!((system.usage.samples, gpu.energy_per_sample), (0, Some(joules / 10.0)));
    assert_eq!(reason(&gpu.unmeasured, "utilisation"), "the run was too short to sample");
}

#[test]
fn a_lost_gpu_keeps_its_earlier_figures_and_the_other_goes_on() {
    let (mut running, _library) = start("lost", OFTEN);
    let (system, notes) = running.read_when(|system, _| system.usage.samples >= 6);
    assert_eq!((system.gpus[0].lost, system.gpus[1].lost), (true, false));
    assert_level(system.gpus[0].usage.power_watts, 500.0 / 3.0, 300.0);
    assert!(
        matches!(&notes[..], [only] if only.kind == NoteKind::Gpu && only.message.contains("GPU 0 was lost"))
    );

    running.window.restart();
    let (system, _) = running.read_when(|system, _| system.usage.samples > 0);
    assert_eq!(system.gpus[0].usage, Default::default());
    assert_eq!(reason(&system.gpus[0].unmeasured, "utilisation"), "the GPU was lost");
    assert_level(system.gpus[1].usage.memory_bytes, GIB, GIB);
}

#[test]
fn a_gpu_that_cannot_be_opened_does_not_hide_the_next() {
    let (running, _library) = start("forbidden", OFTEN);
    let (system, _) = running.read_when(|system, _| system.usage.samples > 0);
    assert_eq!(reason(&system.gpus[0].unmeasured, "name"), "this user may not read it");
    assert_eq!((system.gpus[0].lost, &*system.gpus[1].name), (false, "Stand-in B"));
}

#[test]
fn a_call_that_never_returns_holds_up_no_report() {
    let (mut running, _library) = start("stuck", OFTEN);
    let (system, notes) = running.read_when(|system, notes| system.usage.samples == 3 && !notes.is_empty());
    assert!(notes[0].kind == NoteKind::Sampler && notes[0].message.contains("held up"), "{notes:?}");
    assert!(system.usage.duration_ns >= 3_000_000_000 && system.usage.process.user_ns.is_some());

    running.window.restart();
    let (system, _) = running.read_when(|system, _| system.usage.duration_ns > 10_000_000);
    assert_eq!(reason(&system.unmeasured, "timeline"), "the sampling thread was held up");
}

#[test]
fn a_library_that_cannot_be_used_is_named_and_the_rest_is_sampled() {
    let (mismatched, _library) = start("mismatch", OFTEN);
    let missing = Running::start(Options { nvml_path: "/no/such/libnvml.so".into(), ..options(OFTEN) });
    for (running, cause) in [(mismatched, "version mismatch"), (missing, "/no/such/libnvml.so")] {
        let (system, notes) = running.read_when(|system, _| system.usage.samples > 0);
        assert_eq!(system.gpus, []);
        assert!(matches!(&notes[..], [only] if only.message.contains(cause)), "{notes:?}");
    }
}

#[test]
fn no_driver_is_no_error() {
    let running = Running::start(Options { nvml_path: "".into(), ..options(OFTEN) });
    let (system, notes) = running.read_when(|system, _| system.usage.samples > 0);
    if std::path::Path::new("/dev/nvidiactl").exists() {
        assert!(!system.gpus.is_empty() || !reason(&system.unmeasured, "GPUs").is_empty());
    } else {
        assert_eq!(reason(&system.unmeasured, "GPUs"), "there is no NVIDIA driver");
        assert_eq!((system.gpus, notes), (vec![], vec![]));
    }
}
