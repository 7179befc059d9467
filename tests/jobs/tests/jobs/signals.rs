//! A signal gives a report, and changes nothing else.

#![allow(unsafe_code)]

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Output};

use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::{job, only_profile, runs, wait_for, wait_for_save};

/// As a terminal starts it. A shell's background job, or `nohup`, would hand down ignored signals.
fn start(command: &mut Command) -> Child {
    let reset = || {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // SAFETY: it installs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: `signal` may be called between a fork and an exec.
    unsafe { command.pre_exec(reset) }.spawn().unwrap()
}

fn start_until_ready(command: &mut Command) -> Child {
    let mut job = start(command);
    job.stdout.as_mut().unwrap().read_exact(&mut [0; "ready\n".len()]).unwrap();
    job
}

fn send(job: &Child, signal: i32) {
    // SAFETY: it takes no pointer, and the child has not been waited for.
    assert_eq!(unsafe { libc::kill(job.id() as i32, signal) }, 0);
}

/// Its input stays open.
fn status_of(job: &mut Child) -> ExitStatus {
    wait_for(|| job.try_wait().unwrap())
}

fn output_of(command: &mut Command) -> Output {
    start(command).wait_with_output().unwrap()
}

#[test]
fn each_signal_reports_once_and_then_kills_a_waiting_or_a_busy_program() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        for actions in ["forward ready read", "forward ready spin"] {
            let (mut command, dir) = job(actions);
            let mut job = start_until_ready(&mut command);
            send(&job, signal);
            assert_eq!(status_of(&mut job).signal(), Some(signal));
            let printed = std::io::read_to_string(job.stderr.unwrap()).unwrap();
            assert_eq!(printed.matches("Profile · ").count(), 1, "{printed}");
            assert!(only_profile(&dir)["totals"]["calls"].as_u64() >= Some(3));
        }
    }
}

#[test]
fn a_repeated_sigterm_loses_nothing_and_finishes_the_periodic_save() {
    let (mut command, dir) = job("train");
    let mut job = start(command.env("PROFILER_SAVE_INTERVAL", "5ms"));
    wait_for_save(&dir, 3);
    let status = wait_for(|| {
        send(&job, SIGTERM);
        job.try_wait().unwrap()
    });
    assert_eq!(status.signal(), Some(SIGTERM));
    assert_eq!(only_profile(&dir)["run"]["in_progress"], false);
}

#[test]
fn a_program_that_ends_during_the_report_still_dies_of_the_signal() {
    for actions in ["forward raise", "forward raise exit"] {
        let (mut command, dir) = job(actions);
        assert_eq!(output_of(&mut command).status.signal(), Some(SIGINT));
        assert_eq!(only_profile(&dir)["totals"]["calls"], 3);
    }
}

#[test]
fn a_programs_own_handler_decides_whenever_it_was_installed() {
    for setup in ["handle forward", "forward handle", "chain forward", "forward chain"] {
        for (end, code) in [("forward", 0), ("forward exit", 7)] {
            let (mut command, dir) = job(&format!("{setup} ready await-signal {end}"));
            let mut job = start_until_ready(&mut command);
            send(&job, SIGINT);
            assert_eq!(status_of(&mut job).code(), Some(code), "{setup}");
            assert_eq!(only_profile(&dir)["totals"]["calls"], 6, "{setup}");
        }
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    for actions in ["ignore forward raise forward", "forward ignore raise forward"] {
        let (mut command, dir) = job(actions);
        assert!(output_of(&mut command).status.success());
        assert_eq!(only_profile(&dir)["totals"]["calls"], 6);
    }
}

#[test]
fn without_a_guard_or_a_call_a_signal_only_kills() {
    for (actions, reports) in [("raise", 0), ("forward drop-guard forward raise", 1)] {
        let (mut command, dir) = job(actions);
        assert_eq!(output_of(&mut command).status.signal(), Some(SIGINT));
        assert_eq!(runs(&dir).len(), reports);
    }
}

#[test]
fn a_blocked_standard_error_costs_only_the_printing() {
    let (mut command, dir) = job("forward fill-stderr read");
    let mut job = start_until_ready(&mut command);
    send(&job, SIGTERM);
    assert_eq!(status_of(&mut job).signal(), Some(SIGTERM));
    assert_eq!(only_profile(&dir)["totals"]["calls"], 3);
}

#[test]
fn a_second_ctrl_c_ends_the_wait_with_the_first_signals_status() {
    let (mut command, dir) = job("forward fill-stderr read");
    let mut job = start_until_ready(&mut command);
    send(&job, SIGTERM);
    wait_for_save(&dir, 3);
    let status = wait_for(|| {
        send(&job, SIGINT);
        job.try_wait().unwrap()
    });
    assert_eq!(status.signal(), Some(SIGTERM));
}

#[test]
fn a_forked_child_ends_by_itself_and_reports_nothing() {
    let (mut command, dir) = job("forward fork-and-raise fork-and-exit forward");
    let output = output_of(&mut command);
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{SIGTERM}\n{}\n", 3 << 8));
    assert_eq!(only_profile(&dir)["totals"]["calls"], 6);
}

#[test]
fn a_forked_child_has_its_own_calls_and_steps_whatever_locks_were_held() {
    let (mut command, _dir) = job("forward forward fork-and-count");
    assert_eq!(String::from_utf8(output_of(&mut command).stdout).unwrap(), "0\n".repeat(20));
}

#[test]
#[cfg(target_os = "linux")]
fn no_thread_of_the_profiler_takes_a_signal() {
    let (mut command, dir) = job("forward ready read");
    let job = start_until_ready(command.env("PROFILER_SAVE_INTERVAL", "5ms"));
    wait_for_save(&dir, 3);
    let takes_sigterm = |thread: &std::path::PathBuf| {
        let status = std::fs::read_to_string(thread.join("status")).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap() & 1 << (SIGTERM - 1) == 0
    };
    let threads = runs(format!("/proc/{}/task", job.id()));
    let takers: Vec<_> = threads.iter().filter(|thread| takes_sigterm(thread)).collect();
    assert_eq!((threads.len(), takers.len()), (4, 1));
    assert!(takers[0].ends_with(job.id().to_string()));
    assert!(job.wait_with_output().unwrap().status.success());
}
