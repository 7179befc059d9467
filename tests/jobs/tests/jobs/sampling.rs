//! CPU time, sampled by the kernel's timers. The program burns a set CPU time, so a busy machine changes nothing.

use super::*;

/// Runs these actions to their successful end. Gives what they have printed, and the folder.
#[track_caller]
fn sampled(actions: &str) -> (String, TempDir) {
    let (mut command, dir) = job(actions);
    let output = command.env("PROFILER_SAMPLE_CPU", "1").output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), dir)
}

/// The name of a row's first function, and its CPU time in milliseconds.
#[track_caller]
fn top<'a>(profile: &'a Value, path: &str) -> (&'a str, u64) {
    let layer = profile["layers"].as_array().unwrap().iter().find(|layer| layer["path"] == path).unwrap();
    let first = &layer["forward"]["functions"][0];
    (first["name"].as_str().expect("a sample"), first["cpu_ns"].as_u64().unwrap() / 1_000_000)
}

fn notes(profile: &Value) -> String {
    profile["notes"].to_string()
}

#[test]
fn a_row_has_the_function_that_its_own_thread_ran_or_another_one() {
    let profile = only_profile(&sampled("cpu:alone cpu:pooled").1);
    for (path, function) in [("alone", "job::sampled::on_caller"), ("pooled", "job::sampled::on_pool")] {
        let (name, ms) = top(&profile, path);
        assert_eq!(name, function);
        // It has burnt 100 ms, and the last tick may be missing.
        assert!(ms >= 50, "{ms} ms in {name}");
    }
}

#[test]
fn a_forked_child_takes_its_own_samples() {
    assert_eq!(sampled("forward cpu:fork").0, "0\n");
}

#[test]
fn nothing_kills_a_program_that_execs_or_resets_the_signal() {
    sampled("cpu:alone cpu:exec");
    sampled("cpu:alone cpu:reset cpu:alone");
}

#[test]
fn a_sleeping_thread_is_not_interrupted() {
    sampled("forward cpu:sleep-beside-work");
}

#[test]
fn the_programs_own_handler_stays_and_a_note_says_so() {
    let profile = only_profile(&sampled("cpu:handle cpu:alone cpu:expect-own-handler").1);
    assert!(
        notes(&profile).contains("CPU time was not sampled: the program has set its own action for SIGURG")
    );
    assert_eq!(profile["cpu_samples"], Value::Null);
}

#[test]
fn a_stripped_program_has_its_files_name_and_a_note() {
    let dir = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (program, runs) = (dir.path().join("bare"), dir.path().join("runs"));
    let stripped = Command::new("strip").arg(env!("CARGO_BIN_EXE_job")).arg("-o").arg(&program).status();
    assert!(stripped.expect("strip, which comes with the linker").success());
    let mut command = Command::new(program);
    command.arg("cpu:alone").env_clear().env("PROFILER_DIR", &runs).env("PROFILER_SAMPLE_CPU", "1");
    assert!(command.output().unwrap().status.success());
    let profile = &profiles(runs)[0];
    assert_eq!(top(profile, "alone").0, "[bare]");
    assert!(notes(profile).contains("The program has no symbols"));
}
