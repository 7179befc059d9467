//! Periodic saves, the history, and the guard.

use profiler::runs::is_running;

use crate::{finish, job, only_profile, profiles, run, runs, wait_for_save};

#[test]
fn a_killed_job_leaves_a_recent_profile_that_is_not_running() {
    let (mut command, dir) = job("train");
    let mut job = command.env("PROFILER_SAVE_INTERVAL", "20ms").spawn().unwrap();
    let first = wait_for_save(&dir, 1)["totals"]["calls"].as_u64().unwrap();
    wait_for_save(&dir, first + 300);
    let folder = runs(&dir).remove(0);
    let was_running = is_running(&folder);
    job.kill().unwrap();
    let (_, printed) = finish(job);

    let profile = only_profile(&dir);
    assert!(profile["run"]["in_progress"] == true && profile["steps"]["count"].as_u64() >= Some(99));
    assert_eq!(profile["layers"][2]["path"], "Net.0.1");
    assert_eq!((was_running, is_running(&folder)), (Some(true), Some(false)));
    assert_eq!(printed, format!("layer-profiler: saving this run every 20ms in {}\n", folder.display()));
}

#[test]
fn the_final_report_replaces_the_periodic_one() {
    for actions in ["forward read", "forward read flush forward", "forward read flush", "forward read exit"] {
        let (mut command, dir) = job(actions);
        let job = command.env("PROFILER_SAVE_INTERVAL", "10ms").spawn().unwrap();
        wait_for_save(&dir, 3);
        assert_eq!(finish(job).0, !actions.ends_with("exit"));
        let profile = only_profile(&dir);
        assert!(profile["run"]["in_progress"] == false && profile["totals"]["calls"] == 3, "{actions}");
        assert_eq!(runs(&runs(&dir)[0]).len(), 2, "only the profile and the page stay");
    }
}

#[test]
fn nothing_is_deleted_by_default() {
    let (mut command, dir) = job(&["forward report"; 105].join(" "));
    assert!(run(command.env("PROFILER_PRINT", "0")).0);
    assert_eq!(runs(&dir).len(), 105);
}

#[test]
fn the_history_keeps_the_newest_jobs_and_names_what_it_removes() {
    let (mut command, dir) = job("forward report");
    command.envs([("PROFILER_HISTORY", "2"), ("PROFILER_RANK", "5"), ("PROFILER_PRINT", "0")]);
    assert_eq!(run(command.env("PROFILER_JOB", "first")), (true, String::new()));
    let first = runs(&dir).remove(0);
    assert_eq!(run(command.env("PROFILER_JOB", "second")), (true, String::new()));
    let removed = format!("layer-profiler: PROFILER_HISTORY=2 removed {}\n", first.display());
    assert_eq!(run(command.env("PROFILER_JOB", "third")), (true, removed));

    let mut kept: Vec<_> =
        profiles(&dir).iter().map(|one| format!("{} {}", one["run"]["job"], one["run"]["rank"])).collect();
    kept.sort();
    assert_eq!(kept, [r#""second" 5"#, r#""third" 5"#]);
}

#[test]
fn the_guard_reports_once_however_main_ends() {
    for (actions, succeeds) in [
        ("forward panic", false),
        ("forward report", true),
        ("forward exit", false),
        ("forward drop-guard forward", true),
    ] {
        let (mut command, dir) = job(actions);
        let (succeeded, printed) = run(&mut command);
        assert_eq!(
            (succeeded, printed.matches("Profile · ").count(), profiles(&dir).len()),
            (succeeds, 1, 1)
        );
        assert!(printed.contains("report.html") && !printed.contains('\x1b'));
    }
}

#[test]
fn a_folder_that_cannot_be_written_gives_one_warning() {
    let below_a_file = std::env::current_exe().unwrap().join("profiles");
    let (succeeded, printed) = run(job("forward report").0.env("PROFILER_DIR", &below_a_file));
    let warnings: Vec<_> = printed.lines().filter(|line| line.contains("warning:")).collect();
    assert!(succeeded && printed.contains("Leaf"), "{printed}");
    assert!(matches!(warnings[..], [only] if only.contains(below_a_file.to_str().unwrap())), "{printed}");
}

#[test]
fn variables_set_the_switches_and_name_the_rank() {
    let (mut command, dir) = job("forward report");
    command.envs([("PROFILER_MEMORY", "0"), ("PROFILER_TRACE", "1"), ("PROFILER_SHAPES", "perhaps")]);
    let (succeeded, printed) =
        run(command.envs([("RANK", "3"), ("WORLD_SIZE", "4"), ("PROFILER_JOB", "night")]));
    assert!(succeeded && printed.matches("warning: PROFILER_SHAPES").count() == 1, "{printed}");

    let profile = only_profile(&dir);
    let (run, pass) = (&profile["run"], &profile["layers"][0]["forward"]);
    assert!(run["rank"] == 3 && run["world_size"] == 4 && run["job"] == "night" && run["threads"].is_u64());
    assert!(pass["allocated_bytes"].is_null() && pass["input_shapes"][0][0] == 4);
    assert!(runs(&dir)[0].join("trace.json").is_file());
}

#[test]
#[cfg(unix)]
fn a_forked_child_saves_its_own_calls_in_its_own_folder() {
    use std::io::Write;

    let (mut command, dir) = job("forward read fork-and-save");
    // At this interval the parent is nearly always saving, and holds its lock, as it forks.
    let mut job = command.envs([("PROFILER_SAVE_INTERVAL", "1ms"), ("PROFILER_PRINT", "0")]).spawn().unwrap();
    wait_for_save(&dir, 3);
    job.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    let saved = || {
        let summary =
            |one: &serde_json::Value| (one["totals"]["calls"].as_u64(), one["run"]["in_progress"] == true);
        let mut saved: Vec<_> = profiles(&dir).iter().map(summary).collect();
        saved.sort_unstable();
        saved
    };
    crate::wait_for(|| saved().contains(&(Some(15), true)).then_some(()));
    assert_eq!(job.wait_with_output().unwrap().stdout, b"0\n");
    assert_eq!(saved(), [(Some(3), false), (Some(15), true)]);
}
