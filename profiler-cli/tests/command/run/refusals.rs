//! What cannot work gets a message that says what to do, before anything is built.

use std::fs;

use super::sandbox::{MODEL, Sandbox};

fn refuses(sandbox: &Sandbox, arguments: &str, expected: &str) {
    sandbox.run(arguments, 2).says(expected).omits("Compiling");
}

#[test]
fn a_wrong_name_is_explained() {
    let sandbox = Sandbox::new("names");
    let dependencies = "model-zoo.path = '../zoo'\nderive.path = '../derive'\nextra = { path = '../extra', optional = true }";
    sandbox
        .package("zoo", "model-zoo", "")
        .write("zoo/src/lib.rs", MODEL)
        .package("extra", "extra", "")
        .write("extra/src/lib.rs", "")
        .package("derive", "derive", "[lib]\nproc-macro = true")
        .write("derive/src/lib.rs", "")
        .app(dependencies, "fn main() {}");
    for (arguments, expected) in [
        ("--crate models", "models is not a dependency of names. It has model-zoo@1.0.0."),
        ("--crate model-zoo@2", "is not a dependency"),
        ("--crate extra", "give its --features"),
        ("--crate extra -- --features extra", "extra has no function named forward*"),
        ("--crate derive", "runs inside the compiler"),
        ("", "Name the crate that holds the model with --crate"),
        ("--crate model_zoo --function Net::step", "--function Net::step matches no function"),
        ("--crate model-zoo --profiler ../zoo", "../zoo does not hold the layer-profiler package"),
        ("-- --bin other", "there is no bin other; there are names"),
        ("-- --package other", "the workspace has no package other"),
        ("--cargo test -- --doc", "doctests cannot be profiled"),
        ("-- --example", "--example needs a value"),
        ("-- --locked --manifest-path absent/Cargo.toml", "absent/Cargo.toml"),
    ] {
        refuses(&sandbox, arguments, expected);
    }
}

#[test]
fn a_framework_is_refused_and_an_old_one_is_explained() {
    let sandbox = Sandbox::new("cycle");
    // The versions that the adapters are built for.
    let manifest = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    for name in ["candle-core", "burn-core", "ndarray"] {
        let required = &manifest["workspace"]["dependencies"][name];
        let version = required.get("version").unwrap_or(required).as_str().unwrap();
        sandbox
            .package("framework", name, &format!("version = '{version}.0'"))
            .write("framework/src/lib.rs", "");
        sandbox.app(&format!("{name}.path = '../framework'"), "fn main() {}");
        refuses(&sandbox, &format!("--crate {name}"), "so name the crate that calls them");
        sandbox.package("framework", name, "version = '0.1.0'");
        refuses(&sandbox, "", &format!("{version}, and the program has 0.1.0"));
        refuses(&sandbox, "", &format!("FLOPs need {name} 0."));
    }
}
