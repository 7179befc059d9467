//! What a whole process prints and leaves behind, however it ends.

use crate::loads::net;
use crate::this_program;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

/// The programs that the scenarios run.
pub fn job(name: &str) -> ExitCode {
    let (net, _report) = (net(2), profiler::report_on_exit());
    net.forward(&[0; 4]);
    match name {
        "endless" => loop {
            net.forward(&[0; 4]);
            profiler::step(1);
            std::thread::sleep(Duration::from_millis(1));
        },
        "waits for a save" => drop(wait_for_save(std::env::var("PROFILER_DIR").unwrap().as_ref(), 1)),
        "flushes and goes on" | "ends on a flush" => {
            wait_for_save(std::env::var("PROFILER_DIR").unwrap().as_ref(), 1);
            profiler::flush();
            if name == "flushes and goes on" {
                net.forward(&[0; 4]);
            }
        }
        "panics" => panic!("planted"),
        _ => drop(profiler::report()),
    }
    ExitCode::SUCCESS
}

fn job_saving_in(name: &str, folder: &str) -> (Command, PathBuf) {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
    let _ = fs::remove_dir_all(&dir);
    let mut command = this_program(name);
    command.env("PROFILER_DIR", &dir);
    (command, dir)
}

fn profiles(dir: &Path) -> Vec<serde_json::Value> {
    let files = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .filter_map(|run| fs::read(run.ok()?.path().join("profile.json")).ok());
    files.map(|bytes| serde_json::from_slice(&bytes).expect("a whole profile")).collect()
}

fn wait_for_save(dir: &Path, calls: u64) -> serde_json::Value {
    let start = Instant::now();
    loop {
        if let Some(profile) =
            profiles(dir).pop().filter(|profile| profile["totals"]["calls"].as_u64() >= Some(calls))
        {
            return profile;
        }
        assert!(start.elapsed() < Duration::from_mins(2), "nothing was saved");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether it succeeded, and what it printed.
fn run(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    assert!(output.stdout.is_empty());
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

pub fn a_killed_job_leaves_a_recent_profile() {
    let (mut command, dir) = job_saving_in("endless", "killed");
    let mut job = command.env("PROFILER_SAVE_INTERVAL", "20ms").spawn().unwrap();
    let first = wait_for_save(&dir, 1)["totals"]["calls"].as_u64().unwrap();
    wait_for_save(&dir, first + 300);
    job.kill().unwrap();
    job.wait().unwrap();

    let [profile] = &profiles(&dir)[..] else { panic!("not one run") };
    assert!(profile["run"]["in_progress"] == true && profile["steps"]["count"].as_u64() >= Some(99));
    assert_eq!(profile["layers"][2]["path"], "Net.0.1");
}

pub fn the_final_report_replaces_the_periodic_one() {
    for name in ["waits for a save", "flushes and goes on", "ends on a flush"] {
        let (mut command, dir) = job_saving_in(name, "finished");
        assert!(run(command.env("PROFILER_SAVE_INTERVAL", "10ms")).0);
        let [profile] = &profiles(&dir)[..] else { panic!("{name}: not one run") };
        assert!(profile["run"]["in_progress"] == false && profile["totals"]["calls"] == 3, "{name}");
    }
}

pub fn the_history_keeps_the_newest_jobs() {
    let (mut command, dir) = job_saving_in("reports", "history");
    for job in ["first", "second", "third"] {
        assert!(
            run(command.envs([("PROFILER_HISTORY", "2"), ("PROFILER_JOB", job), ("PROFILER_RANK", "5")])).0
        );
    }
    let mut kept: Vec<_> =
        profiles(&dir).iter().map(|one| format!("{} {}", one["run"]["job"], one["run"]["rank"])).collect();
    kept.sort();
    assert_eq!(kept, [r#""second" 5"#, r#""third" 5"#]);
}

pub fn the_guard_reports_a_panic_once() {
    for (name, succeeds) in [("panics", false), ("reports by itself", true)] {
        let (mut command, dir) = job_saving_in(name, "guard");
        let (succeeded, printed) = run(&mut command);
        assert_eq!(
            (succeeded, printed.matches("Profile · ").count(), profiles(&dir).len()),
            (succeeds, 1, 1)
        );
        assert!(printed.contains("report.html") && !printed.contains('\x1b'));
    }
}

pub fn a_folder_that_cannot_be_written_gives_one_warning() {
    let below_a_file = std::env::current_exe().unwrap().join("profiles");
    let (succeeded, printed) = run(this_program("reports").env("PROFILER_DIR", &below_a_file));
    let warnings: Vec<_> = printed.lines().filter(|line| line.contains("warning:")).collect();
    assert!(succeeded && printed.contains("Leaf"), "{printed}");
    assert!(matches!(warnings[..], [only] if only.contains(below_a_file.to_str().unwrap())), "{printed}");
}

pub fn variables_set_the_switches_and_name_the_rank() {
    let (mut command, dir) = job_saving_in("reports", "variables");
    command.envs([("PROFILER_MEMORY", "0"), ("PROFILER_TRACE", "1"), ("PROFILER_SHAPES", "perhaps")]);
    let (succeeded, printed) =
        run(command.envs([("RANK", "3"), ("WORLD_SIZE", "4"), ("PROFILER_JOB", "night")]));
    assert!(succeeded && printed.matches("warning: PROFILER_SHAPES").count() == 1, "{printed}");

    let profile = profiles(&dir).remove(0);
    let (run, pass) = (&profile["run"], &profile["layers"][0]["forward"]);
    assert!(run["rank"] == 3 && run["world_size"] == 4 && run["job"] == "night" && run["threads"].is_u64());
    assert!(pass["allocated_bytes"].is_null() && pass["input_shapes"][0][0] == 4);
    assert!(fs::read_dir(&dir).unwrap().next().unwrap().unwrap().path().join("trace.json").is_file());
}
