use profiler_model::profile::OpCategory::Matmul;

use super::*;

/// `head` is the slowest leaf, but `body` is the slowest child.
fn model() -> Profile {
    let attention = layer("attention", "Mixer", MS, [op("matmul", Matmul, 2 * MS, &[], &[])]);
    let body = layer("body", "Body", 0, [leaf("mlp", "Mlp", 2 * MS), attention]);
    with_scope(profile(&layer("Net", "Net", 0, [leaf("head", "Linear", 4 * MS), body])), "data", 10 * MS)
}

fn outline(profile: Profile) -> Vec<String> {
    let stages = analysed(profile).critical_path.unwrap().stages;
    let link = |link: &Link| format!(" > {} {}", link.name, link.total_ns / MS);
    let stage =
        |of: &Stage| format!("{} {}{}", of.name, of.share, of.chain.iter().map(link).collect::<String>());
    stages.iter().map(stage).collect()
}

#[test]
fn the_path_follows_the_slowest_callee_at_each_level() {
    let forward = "forward 0.9 > Net 90 > Net.body 50 > Net.body.attention 30 > matmul 20";
    assert_eq!(outline(model()), [forward, "data 0.1"]);
}

#[test]
fn with_steps_it_holds_what_the_stepping_thread_did() {
    let stages = outline(with_steps(model(), &[], 110 * MS));
    assert!(
        matches!(&stages[..], [first, second] if first == "unattributed 0.55" && second.starts_with("forward 0.45"))
    );
}

#[test]
fn calls_outside_the_steps_are_not_charged_to_them() {
    let stepped = |forward_ms| {
        let mut profile = with_steps(model(), &[], 0);
        profile.steps.as_mut().unwrap().split.forward_ns = forward_ms * MS;
        profile
    };
    let is_estimated = |profile| analysed(profile).critical_path.unwrap().stages[0].estimated;
    assert_eq!(
        outline(stepped(45)),
        ["forward 1 > Net 45 > Net.body 25 > Net.body.attention 15 > matmul 10"]
    );
    assert!(is_estimated(stepped(45)) && !is_estimated(stepped(90)));

    let mut evaluated = stepped(90);
    evaluated.layers.push(make!(Layer { path: "Judge".into(), forward: Some(timed(500 * MS)) }));
    assert_eq!(outline(evaluated.clone()), outline(stepped(90)));
    assert!(!is_estimated(evaluated));
}

#[test]
fn a_callee_on_several_threads_is_no_longer_than_its_caller() {
    let mut profile = model();
    profile.layers[1].forward = Some(timed(300 * MS));
    assert_eq!(outline(profile)[0], "forward 0.9 > Net 90 > Net.head 90");
}

#[test]
fn the_backward_pass_has_its_own_chain_which_ends_at_a_layers_own_work() {
    let mut profile = model();
    profile.layers[0].backward = Some(make!(Pass { calls: 1, total_ns: 300 * MS }));
    profile.layers[1].backward = Some(timed(100 * MS));
    profile.layers[2].backward = Some(make!(Pass { calls: 1, total_ns: 200 * MS, self_ns: 150 * MS }));
    profile.layers[3].backward = Some(timed(50 * MS));
    assert_eq!(outline(profile)[0], "backward 0.75 > Net 300 > Net.body 200");
}

#[test]
fn an_empty_profile_has_no_path_and_no_findings() {
    let empty = analysed(Profile::default());
    assert_eq!((empty.critical_path, empty.findings), (None, vec![]));
}
