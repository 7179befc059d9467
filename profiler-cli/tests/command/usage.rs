use std::io;

use crate::support::{Project, profile};

const SUBCOMMANDS: [&str; 9] =
    ["run", "show", "list", "watch", "diff", "check", "merge", "export", "completions"];

#[test]
fn every_subcommand_has_examples_and_completions() {
    let project = Project::new();
    let script = project.run("completions fish", 0);
    for name in SUBCOMMANDS {
        project.says(&format!("{name} --help"), 0, &format!("Examples:\n  layer-profiler {name}"));
        assert!(script.contains(&format!("-a \"{name}\"")), "{name}");
    }
    project.says("", 2, "Usage:");
    project.says("show --sort size", 2, "choose from");
}

#[test]
fn bad_input_names_its_file_and_leaves_the_output_alone() {
    let project = Project::new();
    project
        .write("good.json", profile(1))
        .write("cut.json", &profile(1).to_string()[..99])
        .write("out.json", "old");
    for arguments in [
        "show cut.json",
        "watch cut.json",
        "diff good.json cut.json --output out.json",
        "check cut.json good.json --output out.json",
        "merge good.json cut.json --output out.json",
        "export cut.json --output out.json",
    ] {
        assert_eq!(
            project.run(arguments, 2),
            "error: cut.json: the file is cut off; copy or save it again\n"
        );
        assert_eq!(project.read("out.json"), "old");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let (project, mut running) = (Project::new(), profile(9));
    running["run"]["in_progress"] = true.into();
    project.save(1, profile(1)).save(2, running);
    for (arguments, status) in [
        ("show", 0),
        ("list", 0),
        ("watch", 0),
        ("diff previous latest", 0),
        ("check previous latest", 1),
        ("export --format csv", 0),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let (_, closed) = io::pipe().unwrap();
        let output = project.command(arguments).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(status), &b""[..]), "{arguments}");
    }
}
