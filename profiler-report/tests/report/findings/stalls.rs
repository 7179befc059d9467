use profiler_model::profile::OpCategory::{Other, Transfer};

use super::*;

#[test]
fn scopes_are_known_by_the_words_of_their_names() {
    let cases = [
        ("load batch", FindingRule::DataLoading, FindingKind::Io),
        ("DataLoader::next", FindingRule::DataLoading, FindingKind::Io),
        ("all_reduce", FindingRule::Communication, FindingKind::Transfer),
        ("upload", FindingRule::Transfers, FindingKind::Transfer),
        ("barrier", FindingRule::Waiting, FindingKind::Synchronization),
    ];
    for (name, rule, kind) in cases {
        let finding = planted(rule, |slow| with_scope(even(), name, if slow { 30 * MS } else { 2 * MS }));
        assert_eq!(
            (finding.kind, finding.severity, finding.share),
            (kind, Severity::High, Some(0.375)),
            "{name}"
        );
    }
    for name in ["load weights", "batch_norm", "decode", "thread pool", "block"] {
        assert_eq!(rules(with_scope(even(), name, 30 * MS)), [], "{name}");
    }
}

#[test]
fn loading_that_no_step_waits_for_is_healthy() {
    let loaded = || with_scope(even(), "data", 30 * MS);
    let waited_for = |waits| with_steps(loaded(), if waits { &[("data", 30 * MS)] } else { &[] }, 0);
    assert_eq!(saving(&planted(FindingRule::DataLoading, waited_for)), 30 * MS);

    assert_eq!(
        saving(&analysed(with_scope(even(), "data", 200 * MS)).findings[0]),
        50 * MS,
        "all that can overlap"
    );

    let mut in_the_background = loaded();
    in_the_background.run.wall_ns = 50 * MS;
    assert_eq!(rules(in_the_background), []);
}

#[test]
fn transfers_include_reading_back_from_a_device() {
    let body = |ns| [op("to_device", Transfer, ns, &[&[4]], &[4]), op("to_scalar", Other, ns, &[&[1]], &[])];
    let finding = planted(FindingRule::Transfers, |slow| {
        let mut profile = net(|_, name| layer(name, "Block", MS, body(if slow { MS / 2 } else { 1000 })));
        profile.ops[0].pass.signatures[0].inputs[0].device = "cuda:0".into();
        profile
    });
    assert_eq!((lost_ns(&finding, 100 * MS), finding.path.as_deref()), (50 * MS, Some("Net.blocks.0")));
}

#[test]
fn a_layer_that_uses_no_cpu_is_waiting() {
    let finding = planted(FindingRule::Waiting, |waits| {
        let mut profile = even();
        forward(&mut profile, 4).cpu_ns = Some(if waits { MS } else { 10 * MS });
        profile
    });
    assert_eq!((lost_ns(&finding, 50 * MS), finding.path.as_deref()), (9 * MS, Some("Net.blocks.3")));
}

#[test]
fn a_process_that_hardly_runs_is_waiting() {
    let finding = planted(FindingRule::Waiting, |waits| sampled(even(), if waits { 0.2 } else { 1.0 }));
    assert_eq!(lost_ns(&finding, 50 * MS), 40 * MS);
}

#[test]
fn steps_that_are_mostly_unrecorded_ask_for_scopes() {
    let run = |blind| with_steps(even(), &[], if blind { 150 * MS } else { 5 * MS });
    assert_says(&planted(FindingRule::UnattributedTime, run), "150ms (75% of the step time)");
}
