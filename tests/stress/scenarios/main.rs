//! Runs each scenario in a process of its own, on the real clock, and checks that process's peak memory.

mod loads;
mod servers;
mod threads;

use std::process::{Command, ExitCode};

const MOST_RESIDENT_KB: u64 = 64_000_000 / 1024;
const CHOSEN: &str = "STRESS_SCENARIO";

macro_rules! scenarios {
    ($($scenario:path,)*) => {
        const SCENARIOS: &[(&str, fn())] = &[$((stringify!($scenario), $scenario),)*];
    };
}

scenarios! {
    loads::a_hundred_million_calls,
    loads::a_million_shapes,
    loads::recursion_3000_deep,
    loads::nesting_3000_deep,
    loads::panics_through_spans,
    loads::a_million_steps,
    servers::a_scope_for_each_request,
    servers::a_phase_for_each_request,
    servers::a_layer_name_for_each_request,
    servers::names_before_their_layers,
    servers::names_and_flushes_without_end,
    servers::two_thousand_overlapping_sessions,
    servers::ten_thousand_tasks_with_guards,
    threads::five_hundred_threads_at_once,
    threads::twenty_thousand_threads,
    threads::flushes_while_four_threads_record,
}

fn main() -> ExitCode {
    if let Ok(chosen) = std::env::var(CHOSEN) {
        let (_, run) = SCENARIOS.iter().find(|(name, _)| *name == chosen).unwrap();
        run();
        check_peak_memory();
        return ExitCode::SUCCESS;
    }
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let (mut passed, mut failed) = (0, 0);
    for (name, _) in SCENARIOS.iter().filter(|(name, _)| name.contains(&filter)) {
        let output = this_program(name).output().unwrap();
        let (printed, errors) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if output.status.success() {
            println!("test {name} ... ok {}", printed.trim());
            passed += 1;
        } else {
            println!("test {name} ... FAILED\n{errors}");
            failed += 1;
        }
    }
    println!(
        "\ntest result: {}. {passed} passed; {failed} failed",
        if failed == 0 { "ok" } else { "FAILED" }
    );
    ExitCode::from(u8::from(failed > 0))
}

fn this_program(scenario: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(CHOSEN, scenario).env("PROFILER_DIR", "off");
    command
}

/// Only Linux tells the peak this easily.
fn check_peak_memory() {
    let Ok(status) = std::fs::read_to_string("/proc/self/status") else { return };
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    let peak = peak.unwrap();
    assert!(peak < MOST_RESIDENT_KB, "the process reached {peak} kB");
    println!("(peak {:.1} MB)", peak as f64 * 1024e-6);
}

/// A row whose parts disagree has been torn, or has lost a call.
#[track_caller]
fn assert_whole(pass: &profiler::profile::Pass) {
    let (timed, latency) = (pass.calls - pass.recursive_calls, pass.latency.as_ref().unwrap());
    assert_eq!(latency.histogram.iter().map(|(_, calls)| calls).sum::<u64>(), timed);
    assert_eq!(pass.signatures.iter().map(|signature| signature.calls).sum::<u64>(), timed);
    assert_eq!(pass.signatures.iter().map(|signature| signature.total_ns).sum::<u64>(), pass.total_ns);
    assert!((latency.min_ns * timed..=latency.max_ns * timed).contains(&pass.total_ns));
}

fn forward<'a>(report: &'a profiler::Report, path: &str) -> &'a profiler::profile::Pass {
    report
        .layer(path)
        .and_then(|layer| layer.forward.as_ref())
        .unwrap_or_else(|| panic!("no {path} in\n{report}"))
}
