//! No command replaces what it reads.

use std::fs;

use crate::support::{Project, parse, profile};

const OLDER: &str = "profiles/2020-01-01T00-00-01.000Z/profile.json";
const NEWER: &str = "profiles/2020-01-01T00-00-02.000Z/profile.json";

fn project() -> Project {
    let project = Project::new();
    let mut named = profile(1);
    named["run"] = serde_json::json!({ "name": "baseline", "ended_unix_ms": 1 });
    project.save(1, named).save(2, profile(2));
    project.write("f.json", profile(3)).write("g.json", profile(4));
    project.write("budgets.toml", "[total]\npeak_memory = '1MB'");
    project
}

#[track_caller]
fn assert_refused(project: &Project, arguments: &str, output: &str) {
    let before = project.read(output);
    project.says(&format!("{arguments} --output {output}"), 2, "would overwrite the input");
    assert_eq!(project.read(output), before, "{arguments}");
}

#[test]
fn every_command_refuses_however_its_input_is_named() {
    let project = project();
    for (arguments, output) in [
        ("export f.json", "f.json"),
        ("export ./f.json --format csv", "profiles/../f.json"),
        ("export", NEWER),
        ("export previous", OLDER),
        ("export baseline", OLDER),
        ("export 2020-01-01T00-00-01.000Z", OLDER),
        ("diff f.json g.json", "f.json"),
        ("diff f.json g.json", "g.json"),
        ("diff f.json latest", NEWER),
        ("diff profiles f.json", OLDER),
        ("check f.json g.json", "f.json"),
        ("check --base f.json --new g.json profiles", OLDER),
        ("check f.json --budgets budgets.toml", "budgets.toml"),
        ("merge f.json g.json", "g.json"),
        ("merge profiles", OLDER),
        ("merge . --job another", "f.json"),
    ] {
        assert_refused(&project, arguments, output);
    }
}

#[test]
#[cfg(unix)]
fn a_link_to_the_input_is_the_input() {
    let project = project();
    std::os::unix::fs::symlink("f.json", project.path("soft.json")).unwrap();
    std::os::unix::fs::symlink(".", project.path("here")).unwrap();
    fs::hard_link(project.path("f.json"), project.path("hard.json")).unwrap();
    for link in ["soft.json", "hard.json", "here/f.json"] {
        assert_refused(&project, "export f.json", link);
        assert_refused(&project, &format!("merge g.json {link}"), "f.json");
    }
}

#[test]
fn an_earlier_result_is_replaced_unless_it_is_read_only() {
    let project = project();
    for _ in 0..2 {
        project.run("merge profiles --output profiles/job.json", 0);
        project.run("export f.json --output out.csv", 0);
    }
    assert_eq!(parse(&project.read("profiles/job.json"))["totals"]["calls"], 60);

    let mut permissions = fs::metadata(project.path("g.json")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path("g.json"), permissions).unwrap();
    project.says("export f.json --output g.json", 2, "read-only");
    assert_eq!(parse(&project.read("g.json")), profile(4));
}
