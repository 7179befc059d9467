//! What is built, with which settings, and what the build leaves behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::sandbox::{LIBRARY, MODEL, MODEL_ROWS, Outcome, Sandbox, TARGET, files_in};

const MAIN: &str = r#"fn main() { println!("{:?}", Net::new().forward(&[1.0])); }"#;

/// A program and `top`, which both use `model`, and `base`, which `model` uses.
fn chain(name: &'static str) -> Sandbox {
    let sandbox = Sandbox::new(name);
    sandbox
        .package("base", "base", "")
        .write("base/src/lib.rs", "")
        .package("model", "model", "[dependencies]\nbase.path = '../base'")
        .write("model/src/lib.rs", MODEL)
        .package("top", "top", "[dependencies]\nmodel.path = '../model'")
        .write("top/src/lib.rs", "pub use model::Net;")
        .app("top.path = '../top'", &format!("use top::Net; {MAIN}"));
    sandbox
}

fn executable(sandbox: &Sandbox, name: &str, script: &str) {
    sandbox.write(name, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_program_keeps_what_it_saves_in_its_own_folder() {
    let sandbox = Sandbox::new("epochs");
    let main = r#"fn main() {
        Net::new().forward(&[1.0]);
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        assert_eq!(folder, std::env::var_os("CARGO_MANIFEST_DIR").unwrap());
        let epoch = std::fs::read_to_string(folder.join("epoch")).unwrap().parse::<u32>().unwrap() + 1;
        std::fs::write(folder.join("next"), epoch.to_string()).unwrap();
        std::fs::rename(folder.join("next"), folder.join("epoch")).unwrap();
        print!("{epoch}");
    }"#;
    sandbox.app("", &format!("{MODEL}{main}")).write("app/epoch", "0");
    assert_eq!([(); 3].map(|()| sandbox.run("", 0).stdout), ["1", "2", "3"]);
    assert_eq!(fs::read_to_string(sandbox.path("app/epoch")).unwrap(), "3");
}

#[test]
fn only_annotated_crates_and_their_dependents_are_built_and_the_plain_program_stays() {
    let sandbox = chain("dependents");
    sandbox.tool("cargo", "build");
    let plain = format!("{TARGET}/debug/dependents");
    let before = fs::read(&plain).unwrap();

    let first = sandbox.run("--crate model", 0);
    assert_eq!(first.says("Annotating model v1.0.0: 2 functions").compiled(), ["model", "top", "dependents"]);
    assert!(sandbox.run("--crate model", 0).compiled().is_empty());
    sandbox.run("--crate model --skip Net::*", 0).says("Annotating model v1.0.0: 1 function\n");
    assert_eq!(sandbox.rows(), ["Scale"]);
    assert!(sandbox.run("--crate model", 0).compiled().is_empty());
    assert_eq!(sandbox.rows(), MODEL_ROWS);

    sandbox.tool("cargo", "run").omits("Compiling").omits("Saved");
    assert!(before == fs::read(&plain).unwrap());
}

#[test]
fn a_lock_file_that_is_missing_or_out_of_date_stays_so() {
    let sandbox = Sandbox::new("locks");
    let main = r#"fn main() { Net::new().forward(&[1.0]); print!("{:?}", std::fs::read_to_string("Cargo.lock").ok()); }"#;
    sandbox.package("base", "base", "").write("base/src/lib.rs", "").app("", &format!("{MODEL}{main}"));
    assert_eq!(sandbox.run("-- --offline", 0).stdout, "None");
    sandbox.run("-- --locked", 2).says("--locked");
    assert!(!sandbox.path("app/Cargo.lock").exists());

    sandbox.tool("cargo", "generate-lockfile");
    sandbox.run("-- --frozen", 0);
    sandbox.app("base.path = '../base'", &format!("{MODEL}{main}"));
    let before = files_in(&sandbox.path(""));
    assert!(!sandbox.run("", 0).stdout.contains("base"));
    sandbox.run("-- --locked", 2).says("--locked");
    assert!(before == files_in(&sandbox.path("")));
}

#[test]
fn the_users_wrapper_gets_each_call_with_the_users_codegen_units() {
    let sandbox = chain("wrapped");
    for name in ["variable", "setting"] {
        let log = sandbox.path(&format!("{name}.log"));
        executable(&sandbox, &format!("app/tools/{name}"), &format!("echo \"$@\" >>{log:?}; exec \"$@\""));
    }
    let units_in = |log: &str, name: &str| {
        let log = fs::read_to_string(sandbox.path(log)).unwrap();
        let call = log.lines().find(|call| call.contains(&format!("--crate-name {name} "))).unwrap();
        call.split(' ').find_map(|argument| argument.strip_prefix("codegen-units=")).map(String::from)
    };
    let settings = "build.rustc-wrapper = 'tools/setting'\nprofile.dev.package.model.codegen-units = 3";
    sandbox.write("app/.cargo/config.toml", settings).run("--crate model", 0);
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    assert_eq!(
        ["base", "model", "wrapped"].map(|name| units_in("setting.log", name)),
        [None, Some("3".into()), None]
    );

    sandbox.write("model/src/lib.rs", &MODEL.replace("3.0", "5.0"));
    let mut command = sandbox.profiler("--crate model");
    let output = command.env("RUSTC_WRAPPER", sandbox.path("app/tools/variable")).output().unwrap();
    assert_eq!(Outcome::of(output, 0).says("Net").stdout, "[10.0]\n");
    assert_eq!(units_in("variable.log", "model"), Some("3".into()));
}

#[test]
fn one_build_of_the_profiler_serves_lto_abort_and_another_project() {
    Sandbox::new("first-project").app("", &format!("{MODEL}{MAIN}")).run("", 0);
    let sandbox = Sandbox::new("tuned");
    let profile = "[profile.release]\nopt-level = 0\nlto = true\npanic = 'abort'\ncodegen-units = 1";
    let main = r#"fn main() { Net::new().forward(&[1.0]); print!("{} {}", cfg!(panic = "abort"), cfg!(debug_assertions)); }"#;
    let generated = r#"const _: &str = include_str!("../elsewhere/generated.txt");"#;
    sandbox.app(profile, &format!("{MODEL}{main}{generated}")).write("app/elsewhere/generated.txt", "");
    let outcome = sandbox.run("-- -rp tuned --target-dir elsewhere", 0);
    assert_eq!(outcome.omits("Compiling layer-profiler").stdout, "true false");
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    assert!(sandbox.path("app/elsewhere/layer-profiler/release/tuned").exists());
}

#[test]
fn runs_that_overlap_each_get_their_own_options() {
    let sandbox = chain("overlapping");
    let start = |options| {
        let mut command = sandbox.profiler(&format!("--crate model {options}"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    sandbox.tool("cargo", "generate-lockfile");
    let [layers, root] = ["--skip Net::*", "--skip Scale::*"].map(start);
    Outcome::of(layers.wait_with_output().unwrap(), 0).says("Scale").omits("Net.layers");
    Outcome::of(root.wait_with_output().unwrap(), 0).says("Net.layers");
}

#[test]
fn a_long_build_shows_progress_in_a_log() {
    let sandbox = Sandbox::new("progress");
    let hold = sandbox.path("hold");
    let script = format!(
        "fn main() {{ while std::fs::exists({hold:?}).unwrap() {{ \
         std::thread::sleep(std::time::Duration::from_millis(10)); }} }}"
    );
    sandbox.app("", &format!("{MODEL}{MAIN}")).write("app/build.rs", &script).write("hold", "");
    let mut run = sandbox.profiler("").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("Building the program: ") && line.contains(" reused after ")));
    fs::remove_file(hold).unwrap();
    assert!(lines.any(|line| line.starts_with("Saved.")));
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_job_that_a_waiting_layer_steals_is_not_its_child() {
    let sandbox = Sandbox::new("stealing");
    let main = "struct Waiting; impl Waiting { fn forward(&self) { rayon_core::yield_local(); } }
        struct Other; impl Other { fn forward(&self) {} }
        fn main() {
            rayon_core::ThreadPoolBuilder::new().num_threads(1).build().unwrap().scope(|scope| {
                Other.forward();
                scope.spawn(|_| Other.forward());
                Waiting.forward();
            });
        }";
    sandbox.app("rayon-core = '1'", main).with_known_versions().run("", 0);
    assert_eq!(sandbox.rows(), ["Other", "Waiting"]);
}

#[test]
#[ignore = "builds the profiler once more"]
fn an_optimised_build_for_a_given_target_gets_a_profiler_to_match() {
    let sandbox = Sandbox::new("targeted");
    sandbox.app("[profile.release]\nlto = 'thin'", &format!("{MODEL}{MAIN}"));
    let host = sandbox.tool("rustc", "--print host-tuple").stdout;
    sandbox.run(&format!("-- --release --target {host}"), 0).omits("debug build");
    assert_eq!(sandbox.rows(), MODEL_ROWS);
}

#[test]
#[ignore = "builds the profiler once more"]
fn an_edit_of_the_library_rebuilds_it_and_the_program() {
    let sandbox = Sandbox::new("edited-library");
    sandbox.app("", &format!("{MODEL}{MAIN}"));
    let files = sandbox.tool("git", &format!("-C {LIBRARY} ls-files -co --exclude-standard")).stdout;
    for name in files.lines() {
        if let Ok(text) = fs::read_to_string(format!("{LIBRARY}/{name}")) {
            sandbox.write(&format!("library/{name}"), &text);
        }
    }
    sandbox.run("--profiler ../library", 0).says("Saved.");
    let source = fs::read_to_string(sandbox.path("library/src/live/mod.rs")).unwrap();
    sandbox.write("library/src/live/mod.rs", &source.replace("Saved.", "Stored."));
    sandbox.run("--profiler ../library", 0).says("Stored.");
}
