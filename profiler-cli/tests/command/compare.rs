use serde_json::json;

use crate::support::{Project, parse, profile};

fn project() -> Project {
    let project = Project::new();
    project.write("base.json", profile(2)).write("same.json", profile(2)).write("slow.json", profile(3));
    project
}

#[test]
fn diff_writes_each_format() {
    let project = project();
    project.says("diff base.json slow.json", 0, "`Net.head`, +1.00ms of +1.00ms");
    project.says("diff base.json slow.json --format markdown", 0, "\n| `Net.head` |");
    assert_eq!(
        parse(&project.run("diff base.json slow.json --format json", 0))["layers"][0]["effect_ns"],
        1e6
    );
    assert_eq!(project.run("diff base.json slow.json --output diff.HTML", 0), "");
    assert!(project.read("diff.HTML").starts_with("<!doctype html>"));
}

#[test]
fn check_exits_with_its_verdict() {
    let project = project();
    project.says("check base.json same.json --max-regression 10%", 0, "Passed.");
    project.says("check base.json slow.json --max-regression 10%", 1, "Failed: `Net.head` regressed.");
    project.says("check base.json slow.json --max-regression 60%", 0, "Passed.");

    let mut short = profile(3);
    (0..3).for_each(|layer| short["layers"][layer]["forward"]["calls"] = 2.into());
    project.write("short.json", short).says("check base.json short.json", 2, "Too little data");

    project.says("check base.json slow.json --output verdict.json", 1, "Net.head");
    assert_eq!(parse(&project.read("verdict.json"))["regressions"][0]["name"], "Net.head");
}

#[test]
fn check_takes_several_runs_a_side() {
    let project = project();
    project.save(1, profile(3)).save(2, profile(3)).save(3, profile(3));
    project.says("check base.json profiles", 1, "3 new runs against 1 base run");
    project.says("check --base base.json same.json --new slow.json", 1, "1 new run against 2 base runs");
    project.says("check base.json same.json slow.json", 2, "--base RUN... --new RUN...");
    project.says("check base.json base.json", 0, "compared with itself");
    project.says("diff base.json profiles", 0, "of the runs in profiles, only");
    project.says("check base.json", 2, "give a BASE and a NEW");
    project.says("check base.json slow.json --max-regression 0.1", 2, "such as 10%");
}

#[test]
fn check_holds_budgets_with_or_without_a_base() {
    let project = project();
    project.write("budgets.toml", "[layers.\"Net.head\"]\nlatency_mean = \"2.5ms\"\npeak_memory = \"5kB\"");
    project.says("check same.json --budgets budgets.toml", 0, "Passed.");
    project.says("check slow.json slow.json --budgets budgets.toml", 1, "1 budget exceeded");
    project.says("check same.json --budgets missing.toml", 2, "missing.toml");
}

/// The run under other names, with the sketch of a `head` whose output is one number.
fn port(root: &str, head: &str, output: f64) -> String {
    let tensor = |value: f64| {
        let mut sums = [0.0; 64];
        sums[0] = value;
        json!([{ "shape": [1], "dtype": "f32", "whole": { "count": 1, "rms": value, "sums": &sums[..] } }])
    };
    let mut run = profile(2);
    run["sketched_calls"] = json!([{ "layer": "Net.head", "began": 0, "ended": 1, "inputs": tensor(1.0), "outputs": tensor(output) }]);
    run.to_string().replace(".head", head).replace("Net", root)
}

#[test]
fn a_map_pairs_the_layers_whose_values_check_gates() {
    let project = project();
    project.write("torch.json", port("Net", ".head", 4.0)).write("rust.json", port("Port", ".last", 3.0));
    project.write("map.toml", "head = \"last\"");
    let diff = parse(&project.run("diff torch.json rust.json --map map.toml --format json", 0));
    let first = ["base", "new", "error"].map(|field| diff["first_divergence"][field].clone());
    assert_eq!(first, [json!("Net.head"), json!("Port.last"), json!(0.25)]);

    project.says("check torch.json rust.json --map map.toml --max-error 0.2", 1, "`Port.last`");
    project.says("check torch.json rust.json --map map.toml --max-error 30%", 0, "Passed.");
    project.says("check base.json same.json --max-error 1e-4", 2, "PROFILER_VALUES=1");
    project.says("check torch.json rust.json --max-error tiny", 2, "such as 1e-4");
    project.says("diff torch.json rust.json --map missing.toml", 2, "missing.toml");
    project.run("diff torch.json rust.json --map map.toml --output map.toml", 2);
    assert_eq!(project.read("map.toml"), "head = \"last\"");
}
