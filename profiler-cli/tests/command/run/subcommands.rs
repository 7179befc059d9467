//! `--cargo test` and `--cargo bench`.

use super::sandbox::{MODEL, MODEL_ROWS, Sandbox};

#[test]
fn tests_and_benchmarks_are_profiled() {
    let sandbox = Sandbox::new("tested");
    let library = format!(
        "/// ```\n/// tested::Net::new();\n/// ```\n{MODEL}\
         #[cfg(test)] mod tests {{ #[test] fn unit() {{ super::Scale(2.0).forward(&[1.0]); }} }}"
    );
    let tests = "#[test] fn whole() { assert_eq!(tested::Net::new().forward(&[1.0]), [6.0]); }
        #[test] #[ignore] fn failing() { whole(); panic!(); }";
    let bench = "fn main() { for _ in 0..5 { tested::Net::new().forward(&[1.0]); } }";
    sandbox
        .write("app/Cargo.toml", "[workspace]\nmembers = ['tested', 'idle']\nresolver = '2'")
        .package("app/idle", "idle", "")
        .write("app/idle/src/lib.rs", "")
        .package("app/tested", "tested", "[[bench]]\nname = 'speed'\nharness = false")
        .write("app/tested/src/lib.rs", &library)
        .write("app/tested/tests/outside.rs", tests)
        .write("app/tested/benches/speed.rs", bench);

    assert!(sandbox.run("--cargo test -- unit --workspace", 0).stdout.contains("tests::unit ... ok"));
    assert_eq!(sandbox.rows(), ["Scale"]);
    assert!(sandbox.profile()["cpu_samples"].is_null());
    sandbox.run("--sample --cargo test -- --test outside", 0).omits("Compiling");
    assert_eq!(sandbox.profile()["cpu_samples"].is_object(), cfg!(target_os = "linux"));
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    assert!(sandbox.run("--cargo test -- --test outside -- --ignored", 101).stdout.contains("1 failed"));
    assert_eq!(sandbox.rows(), MODEL_ROWS);

    // An optimised build of the profiler takes too long for this suite.
    sandbox.run("--cargo bench -- -p tested --bench speed --config profile.bench.opt-level=0", 0);
    assert_eq!(sandbox.profile()["layers"][0]["forward"]["calls"], 5);
    assert!(!sandbox.path("app/Cargo.lock").exists());
}
