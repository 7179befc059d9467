use profiler_report::{Format, Group, Sort, View, runs};

use crate::support::{Project, parse, profile};

#[test]
fn a_run_can_be_given_in_many_ways() {
    let (project, mut named) = (Project::new(), profile(1));
    named["run"]["name"] = "baseline".into();
    project.save(1, named).save(2, profile(2)).save(3, profile(3)).write("elsewhere/a.json", profile(7));
    for (run, program) in [
        ("", "head3"),
        ("latest", "head3"),
        ("profiles", "head3"),
        ("previous", "head2"),
        ("2020-01-01T00-00-02.000Z", "head2"),
        ("profiles/2020-01-01T00-00-02.000Z/profile.json", "head2"),
        ("baseline", "head1"),
        ("--dir elsewhere", "head7"),
    ] {
        project.says(&format!("show {run}"), 0, program);
    }
    let output = project.command("show").env("PROFILER_DIR", "elsewhere").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("head7"));
    project.says("show typo", 2, "typo: no such file, and no run of that name in profiles");
    Project::new().says("show", 2, "there is no folder profiles");
}

#[test]
fn the_options_of_show_are_those_of_a_view() {
    let project = Project::new();
    let report = runs::load(project.write("run.json", profile(9)).path("run.json")).unwrap();
    let plain = project.run("show run.json", 0);
    assert_eq!(plain, report.render(&View::new()));
    for (options, view) in [
        ("--sort time", View::new().sort(Sort::Time)),
        ("--depth 1", View::new().depth(1)),
        ("--top 1", View::new().top(1)),
        ("--filter head", View::new().filter("head")),
        ("--group kind", View::new().group(Group::Kind)),
        ("--full --width 60 --color always", View::new().full(true).width(60).color(true)),
    ] {
        let text = project.run(&format!("show run.json {options}"), 0);
        assert!(text == report.render(&view) && text != plain, "{options}: {text}");
    }
}

#[test]
fn twins_stay_folded_in_full_until_they_are_unfolded() {
    let mut twins = profile(4);
    for index in 0..2 {
        twins["layers"][index + 1]["path"] = format!("Net.layers.{index}").into();
        twins["layers"][index + 1]["kind"] = "Linear".into();
    }
    let project = Project::new();
    project.write("run.json", twins);
    let [full, unfolded] =
        ["--full", "--unfold"].map(|option| project.run(&format!("show run.json {option}"), 0));
    assert!(full.contains("└ (rest)") && full.contains("├ layers.0..1 ×2: Linear"), "{full}");
    assert!(unfolded.contains("├ layers.0: Linear") && unfolded.contains("├ layers.1: Linear"), "{unfolded}");
}

#[test]
fn list_shows_the_sound_runs_and_names_the_damaged() {
    let project = Project::new();
    project.save(2, profile(2)).save(1, profile(1)).save(3, profile(3));
    let listed = parse(&project.run("list --last 2 --format json", 0));
    assert_eq!([&listed[0]["run"]["program"], &listed[1]["run"]["program"]], ["head2", "head3"]);

    let text = project.save(2, "not a profile".into()).run("list", 2);
    assert!(text.contains("head1") && text.contains("head3") && text.contains("02.000Z"), "{text}");
}

#[test]
fn export_writes_every_format_as_the_library_does() {
    let project = Project::new();
    let report = runs::load(project.write("run.json", profile(1)).path("run.json")).unwrap();
    for &format in Format::ALL {
        let (mut expected, file) = (Vec::new(), format!("out.{}", format.extension()));
        if report.export(format, &mut expected).is_err() {
            project.says(&format!("export run.json --format {format}"), 2, "cannot export");
            continue;
        }
        project.run(&format!("export run.json --output {file}"), 0);
        assert_eq!(std::fs::read(project.path(&file)).unwrap(), expected, "{format}");
        let piped = project.command(&format!("export run.json --format {format}")).output().unwrap();
        assert_eq!(piped.stdout, expected, "{format}");
    }
    assert_eq!(project.run("show out.msgpack", 0), project.run("show run.json", 0));
    project.says("export run.json --output out.xyz", 2, "give a --format");
    project.says("export run.json --output missing/out.csv", 2, "missing/out.csv");
}

#[test]
fn a_phase_stands_for_its_run() {
    let with_decode = |head_ms| {
        let (mut run, mut decode) = (profile(1), profile(head_ms));
        decode["name"] = "decode".into();
        run["phases"] = [decode].into();
        run
    };
    let project = Project::new();
    project.save(1, with_decode(2)).save(2, with_decode(8));
    project.says("show --phase decode", 0, "Net.head, 80.0ms of its own");
    project.says("diff previous latest --phase decode", 0, "`Net.head`, +6.00ms");
    project.says("check previous latest --phase decode", 1, "`Net.head` regressed");
    project.says("check previous latest", 0, "Passed");
    project.says("export --phase decode --format csv", 0, "Net.head,Linear,forward,Net,10,80000000");
    project.says("show --phase prefill", 2, r#"02.000Z: no phase "prefill": the run has "decode""#);
}

#[test]
fn show_judges_a_run_again_by_other_thresholds() {
    let project = Project::new();
    project.save(1, profile(5));
    project.says("show --bottleneck-share 45%", 0, "`Net.head` takes 50.0ms (50% of the time)");
    project.says("show --bottleneck-percentile 30", 0, "`Net.body` takes 40.0ms");
    project.says("show --min-saving 1%", 0, "Nothing to report");
    project.says("show --min-saving 150%", 2, "100% at most");
    project.says("show --bottleneck-percentile NaN", 2, "from 0 to 100");
}
