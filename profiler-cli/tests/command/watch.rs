use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Project, profile};

fn running(head_ms: u64) -> Value {
    let mut profile = profile(head_ms);
    profile["run"]["in_progress"] = true.into();
    profile
}

#[test]
fn watch_waits_for_a_job_and_follows_it_to_its_end() {
    let project = Project::new();
    project.save(1, running(5)).save(2, profile(6));
    let mut command = project.command("watch --top 1 --timeout 60");
    let mut watch = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(watch.stderr.take().unwrap()).lines();
    // The sizes differ, for a file system whose clock is coarse.
    for save in [running(1), running(20), profile(300)] {
        assert!(messages.next().unwrap().unwrap().starts_with("Waiting"));
        project.save(3, save);
    }
    let output = watch.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let programs: Vec<_> = text.split([' ', ',', '\n']).filter(|word| word.starts_with("head")).collect();
    assert_eq!((output.status.code(), programs), (Some(0), vec!["head1", "head20", "head300"]));
}

#[test]
fn watch_shows_a_finished_run_once_and_gives_up_on_a_killed_one() {
    let project = Project::new();
    project.save(1, profile(1)).save(2, running(2));
    assert_eq!(project.run("watch previous", 0).trim_end(), project.run("show previous", 0).trim_end());
    project.says("watch --timeout 0", 2, "nothing was saved");
}

#[test]
fn a_job_counts_as_running_only_while_its_process_holds_the_lock() {
    let (project, marker) = (Project::new(), "profiles/2020-01-01T00-00-01.000Z/.running");
    project.save(1, running(1)).write(marker, "");
    let process = File::open(project.path(marker)).unwrap();
    process.lock().unwrap();
    project.says("show", 0, "still running");
    project.says("list", 0, "running");

    let mut watch = project.command("watch").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(watch.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().starts_with("Waiting for the next save"));
    process.unlock().unwrap();
    assert!(messages.next().unwrap().unwrap().ends_with("the job ended without a final report"));
    assert_eq!(watch.wait().unwrap().code(), Some(2));

    project.says("show", 0, "ended without a final report");
    assert!(!(project.run("show", 0) + &project.run("list", 0)).contains("running"));
    project.says("watch --timeout 0", 2, "Waiting for a job");
}
