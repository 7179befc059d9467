//! However the program or its build ends.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use super::sandbox::{LIBRARY, MODEL, MODEL_ROWS, Outcome, Sandbox, files_in};

const SIGINT: i32 = 2;
const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;

const MAIN: &str = r#"
fn main() {
    let how = std::env::args().nth(1).unwrap_or_default();
    if how == "idle" { return; }
    println!("{:?}", Net::new().forward(&[1.0]));
    match &*how {
        "exit" => std::process::exit(7),
        "thread" => std::thread::spawn(|| std::process::exit(8)).join().unwrap(),
        "panic" => panic!("on purpose"),
        "echo" => drop(std::io::copy(&mut std::io::stdin(), &mut std::io::stdout())),
        _ => {}
    }
}"#;

/// Starts it as a terminal would: in a process group of its own, and open to Ctrl-C.
#[allow(unsafe_code)]
fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    unsafe extern "C" {
        safe fn signal(number: i32, action: usize) -> usize;
    }
    let mut command = sandbox.profiler(arguments);
    let reset = || {
        signal(SIGINT, 0);
        Ok(())
    };
    // SAFETY: `signal` may be called between a fork and an exec.
    unsafe { command.pre_exec(reset) };
    command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn interrupt(sandbox: &Sandbox, mut child: Child, signal: i32) {
    let _keeps_it_waiting = child.stdin.take();
    let kill = format!("kill -{signal} -{}", child.id());
    assert!(sandbox.command("sh", "-c").arg(kill).status().unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
}

#[test]
fn streams_and_status_pass_through_and_each_exit_reports_once() {
    let sandbox = Sandbox::new("exits");
    sandbox.app("", &format!("{MODEL}{MAIN}"));
    for (how, status) in [("return", 0), ("exit", 7), ("thread", 8), ("panic", 101)] {
        assert_eq!(sandbox.run(&format!("-- -- {how}"), status).says("Saved.").stdout, "[6.0]\n");
        assert_eq!(sandbox.rows(), MODEL_ROWS);
    }
    let mut child = start(&sandbox, "-- echo");
    child.stdin.take().unwrap().write_all(b"typed").unwrap();
    assert_eq!(Outcome::of(child.wait_with_output().unwrap(), 0).stdout, "[6.0]\ntyped");

    sandbox.run("-- -- idle", 0).says("exits recorded nothing").says("--function");
    assert!(!sandbox.path("app/profiles").exists());
}

#[test]
fn a_program_that_has_the_profiler_keeps_its_options_and_reports_once() {
    let sandbox = Sandbox::new("reports-itself");
    let main = r#"
        struct Head;
        #[profiler::profile_layer(name = "head")]
        impl Head { fn forward(&self) {} }
        #[profiler::profile_layer(name = "loss")]
        fn forward_loss() {}
        fn main() { Net::new().forward(&[1.0]); Head.forward(); forward_loss(); profiler::report(); }"#;
    let library = format!("layer-profiler.path = '{LIBRARY}'");
    sandbox.app(&library, &format!("{MODEL}{main}"));
    sandbox.run("", 0).omits("recorded nothing");
    assert_eq!(sandbox.rows(), [&MODEL_ROWS[..], &["head", "loss"]].concat());

    // A crate that is not named records into the same profile, and the program has wrapped its allocator.
    let main = r#"
        #[global_allocator]
        static HEAP: profiler::Allocator = profiler::Allocator::new(std::alloc::System);
        fn main() { Net::new().forward(&[1.0]); metrics::accuracy(); }"#;
    sandbox
        .package("metrics", "metrics", &format!("[dependencies]\n{library}"))
        .write("metrics/src/lib.rs", "#[profiler::profile_layer] pub fn accuracy() {}")
        .app(&format!("{library}\nmetrics.path = '../metrics'"), &format!("{MODEL}{main}"))
        .run("", 0);
    assert_eq!(sandbox.rows(), [&MODEL_ROWS[..], &["accuracy"]].concat());
    assert_eq!(sandbox.profile()["layers"][1]["forward"]["allocated_bytes"], 4);
}

#[test]
fn a_signal_or_a_failed_build_changes_nothing_and_the_next_run_works() {
    let (sandbox, flags) = (Sandbox::new("signals"), Sandbox::new("signals-flags"));
    let (hold, held) = (flags.path("hold"), flags.path("held"));
    let script = format!(
        "fn main() {{ std::fs::write({held:?}, \"\").unwrap(); \
         while std::fs::exists({hold:?}).unwrap() {{ std::thread::sleep(std::time::Duration::from_millis(10)); }} }}"
    );
    flags.write("hold", "");
    sandbox
        .app("", &format!("{MODEL}{MAIN}"))
        .write("app/build.rs", &script)
        .tool("cargo", "generate-lockfile");
    let before = files_in(&sandbox.path(""));

    for signal in [SIGINT, SIGKILL] {
        let mut building = start(&sandbox, "-- --quiet");
        while fs::remove_file(&held).is_err() {
            assert_eq!(building.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(20));
        }
        interrupt(&sandbox, building, signal);
    }
    fs::remove_file(hold).unwrap();
    for signal in [SIGINT, SIGTERM, SIGKILL] {
        let _ = fs::remove_dir_all(sandbox.path("app/profiles"));
        let (mut running, mut line) = (start(&sandbox, "-- --quiet -- echo"), String::new());
        BufReader::new(running.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "[6.0]\n");
        interrupt(&sandbox, running, signal);
        if signal != SIGKILL {
            assert_eq!(sandbox.rows(), MODEL_ROWS);
        }
    }
    sandbox.run("", 0);
    // The saved run is a new file in a package whose build script does not list its inputs.
    Outcome::of(sandbox.profiler("").output().unwrap(), 0).omits("Compiling");
    assert!(before == files_in(&sandbox.path("")));

    sandbox.write("app/src/main.rs", &format!("{}{MAIN}", MODEL.replace("self.0", "self.missing")));
    let before = files_in(&sandbox.path(""));
    sandbox.run("", 101).says("no field `missing`").says("src/main.rs:2:").says("the build failed");
    assert!(before == files_in(&sandbox.path("")));
}
