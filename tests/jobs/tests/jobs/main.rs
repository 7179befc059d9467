//! What a whole process prints and leaves behind, however it ends.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod sampling;
mod saving;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod signals;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// The program with these actions, and the empty folder in which it saves.
fn job(actions: &str) -> (Command, TempDir) {
    let dir = TempDir::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_job"));
    command.args(actions.split(' ')).env_clear().env("PROFILER_DIR", dir.path());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    (command, dir)
}

fn runs(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|run| run.unwrap().path()).collect()
}

fn profiles(dir: impl AsRef<Path>) -> Vec<Value> {
    let files = runs(dir).into_iter().filter_map(|run| fs::read(run.join("profile.json")).ok());
    files.map(|bytes| serde_json::from_slice(&bytes).expect("a whole profile")).collect()
}

#[track_caller]
fn only_profile(dir: &TempDir) -> Value {
    assert_eq!(runs(dir).len(), 1);
    profiles(dir).remove(0)
}

/// The deadline only turns a hang into a failure.
#[track_caller]
fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_mins(2), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn wait_for_save(dir: &TempDir, calls: u64) -> Value {
    wait_for(|| profiles(dir).pop().filter(|profile| profile["totals"]["calls"].as_u64() >= Some(calls)))
}

/// Closes its input. Says whether it succeeded, and what it printed on standard error.
fn finish(job: Child) -> (bool, String) {
    let output = job.wait_with_output().unwrap();
    assert!(output.stdout.is_empty());
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

fn run(command: &mut Command) -> (bool, String) {
    finish(command.spawn().unwrap())
}
