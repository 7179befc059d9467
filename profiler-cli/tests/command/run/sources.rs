//! Each kind of dependency is annotated, and nothing of the user's changes.

use std::fs;

use serde_json::json;

use super::sandbox::{MODEL, MODEL_ROWS, Outcome, Sandbox, files_in};

const MAIN: &str = r#"fn main() { println!("{:?}", model::Net::new().forward(&[1.0, 2.0])); }"#;

#[test]
fn a_path_dependency_is_profiled_and_no_later_build_is_stale() {
    let sandbox = Sandbox::new("by-path");
    let library = format!("{MODEL}pub const NOTE: &str = include_str!(\"../../note.txt\");");
    sandbox
        .write("libs/Cargo.toml", "[workspace]\nmembers = ['model']\npackage.version = '1.0.0'")
        .write("libs/note.txt", "outside the package")
        .package("libs/model", "model", "version.workspace = true")
        .write("libs/model/build.rs", "fn main() {}")
        .write("libs/model/src/lib.rs", &library)
        .app("model.path = '../libs/model'", MAIN);
    sandbox.tool("cargo", "build");
    let before = files_in(&sandbox.path(""));

    let outcome = sandbox.run("--crate model -- --locked", 0);
    assert_eq!(outcome.says("Net").omits("recorded nothing").stdout, "[6.0, 12.0]\n");
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    let (profile, file) = (sandbox.profile(), sandbox.path("libs/model/src/lib.rs"));
    assert_eq!(profile["layers"][0]["source"], json!({ "file": file, "line": 6 }));
    assert_eq!(profile["layers"][1]["source"], json!({ "file": file, "line": 2 }));
    assert_eq!(profile["layers"][1]["forward"]["allocated_bytes"], 8);

    sandbox.run("--crate model -- --offline", 0).omits("Compiling");
    sandbox.tool("cargo", "build").omits("Compiling");
    assert!(before == files_in(&sandbox.path("")));

    sandbox.write("libs/model/src/lib.rs", &MODEL.replace("3.0", "5.0"));
    assert_eq!(sandbox.run("--crate model", 0).stdout, "[10.0, 20.0]\n");
}

#[test]
fn a_git_dependency_keeps_its_locked_commit_and_one_copy_of_its_sibling() {
    let sandbox = Sandbox::new("by-git");
    let source = format!("{{ git = 'file://{}', branch = 'fix/one' }}", sandbox.path("repo").display());
    let main = r#"fn main() { let base::Unit(x) = model::unit(); println!("{:?}", model::Net::new().forward(&[x])); }"#;
    let library =
        format!("#![deny(dead_code)] fn unused() {{}} {MODEL} pub fn unit() -> base::Unit {{ base::ONE }}");
    sandbox
        .write("repo/Cargo.toml", "[workspace]\nmembers = ['base', 'model']\ndependencies.base.path = 'base'")
        .package("repo/base", "base", "")
        .write("repo/base/src/lib.rs", "pub struct Unit(pub f32); pub const ONE: Unit = Unit(1.0);")
        .package("repo/model", "model", "[dependencies]\nbase.workspace = true")
        .write("repo/model/src/lib.rs", &library)
        .app(&format!("model = {source}\nbase = {source}"), main);
    let commit = || {
        sandbox.tool("git", "-C ../repo add .");
        sandbox.tool(
            "git",
            "-C ../repo -c user.name=t -c user.email=t@example.org -c commit.gpgsign=false commit -m next",
        );
    };
    sandbox.tool("git", "-C ../repo init -b fix/one");
    commit();
    let checkout = sandbox.folder_of("model");
    sandbox.write("repo/base/src/lib.rs", "pub struct Unit(pub f32); pub const ONE: Unit = Unit(7.0);");
    commit();
    let before = (files_in(&sandbox.path("app")), files_in(&checkout));

    assert_eq!(sandbox.run("--crate model", 0).omits("never used").stdout, "[6.0]\n");
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    assert_eq!(sandbox.profile()["layers"][0]["source"]["file"], json!(checkout.join("src/lib.rs")));
    assert!(before == (files_in(&sandbox.path("app")), files_in(&checkout)));
}

#[test]
fn a_registry_dependency_keeps_its_locked_version_and_its_cached_files() {
    let sandbox = Sandbox::new("by-registry");
    sandbox.app("lexopt = '0.3'", r#"fn main() { println!("{:?}", lexopt::Parser::from_env().next()); }"#);
    sandbox.tool("cargo", "update lexopt --precise 0.3.0");
    let cached = sandbox.folder_of("lexopt");
    let before = (files_in(&sandbox.path("")), files_in(&cached));

    let arguments = "--crate lexopt --function Parser::next -- -- --fast";
    assert_eq!(sandbox.run(arguments, 0).stdout, "Ok(Some(Long(\"fast\")))\n");
    let file = cached.join("src/lib.rs");
    let line =
        fs::read_to_string(&file).unwrap().lines().position(|line| line.contains("pub fn next(")).unwrap()
            + 1;
    assert_eq!(sandbox.profile()["layers"][0]["source"], json!({ "file": file, "line": line }));
    assert!(cached.ends_with("lexopt-0.3.0"));
    sandbox.run(arguments, 0).omits("Compiling");
    assert!(before == (files_in(&sandbox.path("")), files_in(&cached)));
}

#[test]
fn a_crate_that_the_profiler_uses_too_can_be_annotated() {
    let sandbox = Sandbox::new("shared-crate");
    let main = r#"fn main() { println!("{}", unicode_width::UnicodeWidthStr::width("four")); }"#;
    sandbox.app("unicode-width = '0.2'", main).with_known_versions();
    assert_eq!(sandbox.run("--crate unicode-width --function str::width", 0).stdout, "4\n");
    assert_eq!(sandbox.rows().len(), 1);
}

#[test]
fn a_crate_is_annotated_wherever_an_override_takes_it_from() {
    let sandbox = Sandbox::new("overridden");
    let main = MAIN.replace("model", "lexopt");
    let check = |folder: &str| {
        assert_eq!(sandbox.run("--crate lexopt", 0).stdout, "[6.0, 12.0]\n");
        assert_eq!(sandbox.rows(), MODEL_ROWS);
        let file = sandbox.path(folder).join("lexopt/src/lib.rs");
        assert_eq!(sandbox.profile()["layers"][0]["source"]["file"], json!(file));
    };
    for folder in ["patch", "replace", "vendor"] {
        sandbox.package(&format!("{folder}/lexopt"), "lexopt", "version = '0.3.0'");
        sandbox.write(&format!("{folder}/lexopt/src/lib.rs"), MODEL);
    }
    sandbox.app("lexopt = '=0.3.0'\n[replace]\n'lexopt:0.3.0'.path = '../replace/lexopt'", &main);
    check("replace");

    sandbox.app("lexopt = '=0.3.0'", &main);
    sandbox.write("app/.cargo/config.toml", "[patch.crates-io]\nlexopt.path = '../patch/lexopt'");
    check("patch");

    // None of the profiler's dependencies is among these sources.
    let vendored = format!(
        "source.crates-io.replace-with = 'vendored'\nsource.vendored.directory = {:?}",
        sandbox.path("vendor")
    );
    sandbox.write("app/.cargo/config.toml", &vendored);
    sandbox.write("vendor/lexopt/.cargo-checksum.json", r#"{"files": {}}"#);
    check("vendor");
}

#[test]
fn a_file_above_a_package_can_be_included_also_by_a_module_that_is_not_annotated() {
    let sandbox = Sandbox::new("includes");
    let main = r#"macro_rules! hidden { ($name:ident) => { mod $name; } } hidden!(deep);
        fn main() { Net::new().forward(&[1.0]); println!("{} {}", include_str!("../../a.txt"), deep::B); }"#;
    let above = sandbox.path("").file_name().unwrap().to_str().unwrap().to_owned();
    let deep = format!("pub const B: &str = include_str!(concat!(\"../../../../{above}/\", \"b.txt\"));");
    sandbox.app("", &format!("{MODEL}{main}")).write("app/src/deep/mod.rs", &deep);
    assert_eq!(sandbox.write("a.txt", "one").write("b.txt", "two").run("", 0).stdout, "one two\n");
    assert_eq!(sandbox.write("b.txt", "three").run("", 0).stdout, "one three\n");
}

#[test]
fn the_own_package_of_an_example_is_the_default_and_gets_no_lock_file() {
    let sandbox = Sandbox::new("by-default");
    sandbox
        .write("app/Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '2'")
        .package("app/crates/other", "other", "")
        .write("app/crates/other/src/main.rs", "does not compile")
        .package("app/crates/model", "model", "[features]\nfast = []")
        .write("app/crates/model/src/lib.rs", "#[cfg(feature = \"fast\")] mod net; pub use net::*;")
        .write("app/crates/model/src/net.rs", MODEL)
        .write("app/crates/model/examples/by-default.rs", MAIN);
    let before = files_in(&sandbox.path(""));

    sandbox.run("--dir profiles/ -- -p model --example=by-default -Ffast", 0);
    assert_eq!(
        sandbox.profile()["layers"][0]["source"],
        json!({ "file": "crates/model/src/net.rs", "line": 6 })
    );
    assert!(before == files_in(&sandbox.path("")));

    let mut elsewhere = sandbox
        .profiler("--dir saved -- --manifest-path app/Cargo.toml --example by-default -F fast -p model");
    Outcome::of(elsewhere.current_dir(sandbox.path("")).output().unwrap(), 0).omits("Compiling");
    assert!(sandbox.path("saved").is_dir());
}
