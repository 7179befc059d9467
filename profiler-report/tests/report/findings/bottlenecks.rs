use profiler_model::config::{Config, Settings};
use profiler_model::profile::OpCategory::{Copy, Matmul, Other, Transfer};
use profiler_report::Report;

use super::*;

/// Blocks of 1, 2, 3, 4 and 5 ms a call.
fn ramp() -> Report {
    Report::new(analysed(net(|index, name| leaf(name, "Block", (1 + index as u64) * MS))))
}

fn paths(report: &Report) -> Vec<&str> {
    report.findings().iter().map(|finding| finding.path.as_deref().unwrap()).collect()
}

#[test]
fn a_slow_layer_is_named_with_its_line_and_share() {
    let run = |slow| net(|index, name| leaf(name, "Block", if slow && index == 2 { 6 * MS } else { MS }));
    let finding = planted(FindingRule::SlowLayer, run);
    assert_eq!((finding.kind, finding.severity), (FindingKind::Compute, Severity::High));
    assert_eq!((finding.path.as_deref(), finding.share), (Some("Net.blocks.2"), Some(0.6)));
    assert_eq!(finding.source, run(true).layers[3].source);
    assert_says(&finding, "60.0ms (60% of the time)");
}

#[test]
fn two_slow_layers_stand_out_among_their_kind_but_two_halves_do_not() {
    let twins = net(|index, name| leaf(name, "Block", if index < 2 { 9 * MS } else { MS }));
    assert_eq!(rules(twins), [FindingRule::SlowLayer; 2]);
    let halves =
        net(|index, name| if index < 2 { leaf(name, "Linear", 9 * MS) } else { leaf(name, "Relu", MS) });
    assert_eq!(rules(halves), []);
}

#[test]
fn a_layer_that_does_most_of_the_work_may_take_most_of_the_time() {
    let sized = |name: &str, times| linear(name, 200 * times, 500, times * MS);
    assert!(
        !rules(net(|index, name| sized(name, if index == 2 { 6 } else { 1 })))
            .contains(&FindingRule::SlowLayer)
    );
}

#[test]
fn a_lone_layer_and_a_run_of_microseconds_are_no_news() {
    assert_eq!(rules(profile(&layer("Net", "Net", 10, [leaf("only", "Linear", MS)]))), []);
    assert_eq!(rules(net(|index, name| leaf(name, "Block", if index == 0 { 9_000 } else { 200 }))), []);
}

#[test]
fn a_bottleneck_takes_its_kind_from_what_the_layer_does() {
    let cases = [
        ("matmul", Matmul, FindingKind::Compute),
        ("contiguous", Copy, FindingKind::Memory),
        ("read_shard", Other, FindingKind::Io),
        ("to_device", Transfer, FindingKind::Transfer),
        ("AllReduce", Other, FindingKind::Transfer),
        ("wait_for_lock", Other, FindingKind::Synchronization),
    ];
    for (name, category, kind) in cases {
        let body = |slow| [op(name, category, if slow { 9 * MS } else { 0 }, &[], &[])];
        let run = |slow| net(|index, block| layer(block, "Block", MS, body(slow && index == 4)));
        let finding = planted(FindingRule::SlowLayer, run);
        assert_eq!((finding.kind, finding.path.as_deref()), (kind, Some("Net.blocks.4")), "{name}");
        assert_says(&finding, &format!("90% is in `{name}`"));
    }
}

#[test]
fn a_slow_scope_outside_every_layer_is_named() {
    let run = |slow| with_scope(even(), "optimizer", if slow { 150 * MS } else { 10 * MS });
    let finding = planted(FindingRule::SlowLayer, run);
    assert_eq!((finding.path.as_deref(), finding.share), (None, Some(0.75)));
    assert_says(&finding, "`optimizer`");
}

#[test]
fn the_layer_that_allocates_most_is_named_and_not_its_parent() {
    let elements = |hungry| if hungry { 4_000_000 } else { 1_000_000 };
    let block = |name: &str, hungry| Spec { output: vec![elements(hungry)], ..leaf(name, "Block", MS) };
    let run = |fault| net(|index, name| block(name, fault && index == 1));
    let finding = planted(FindingRule::HungryLayer, run);
    assert_eq!((finding.kind, finding.path.as_deref()), (FindingKind::Memory, Some("Net.blocks.1")));
    assert_says(&finding, "160MB in 10 calls, 50% of all bytes");
    assert_eq!(rules(run(true)).len(), 1);
}

#[test]
fn thresholds_choose_layers_by_share_by_percentile_or_by_both() {
    let (report, set) = (ramp(), Thresholds::new());
    assert_eq!(paths(&report), [""; 0]);
    let by_share = report.with_thresholds(set.bottleneck_share(0.2));
    assert_eq!(paths(&by_share), ["Net.blocks.4", "Net.blocks.3", "Net.blocks.2"]);
    // Of six layers, the root among them, the fourth is the 60th percentile.
    let by_percentile = set.bottleneck_percentile(60.0);
    assert_eq!(paths(&report.with_thresholds(by_percentile)), ["Net.blocks.4", "Net.blocks.3"]);
    assert_eq!(paths(&report.with_thresholds(by_percentile.bottleneck_share(0.3))), ["Net.blocks.4"]);
    assert_eq!(by_share.with_thresholds(set).profile(), report.profile());
}

#[test]
fn the_least_saving_can_be_lowered_and_raised() {
    let report = Report::new(with_scope(even(), "data", 4 * MS));
    let count = |share| report.with_thresholds(Thresholds::new().min_saving(share)).findings().len();
    assert_eq!([count(0.07), count(0.08)], [1, 0]);
}

#[test]
fn a_bad_threshold_gives_one_note_and_the_default() {
    let report = ramp().with_thresholds(Thresholds::new().bottleneck_share(f64::NAN).min_saving(0.5));
    let again = analysed(report.profile().clone());
    assert_eq!(again.thresholds, Some(Thresholds::new().min_saving(0.5)));
    assert!(matches!(&again.notes[..], [note] if note.message.contains("`bottleneck_share` is NaN")));
}

#[test]
fn thresholds_come_from_variables_and_from_code() {
    let (mut settings, warnings) = Settings::from_variables(|name| match name {
        "PROFILER_BOTTLENECK_SHARE" => Some("20%".into()),
        "PROFILER_BOTTLENECK_PERCENTILE" => Some("p90".into()),
        "PROFILER_MIN_SAVING" => Some("5".into()),
        _ => None,
    });
    assert!(matches!(&warnings[..], [only] if only.contains("PROFILER_MIN_SAVING")), "{warnings:?}");
    let expected = Thresholds::new().bottleneck_share(0.2).bottleneck_percentile(90.0);
    assert_eq!(settings.thresholds(), expected);
    assert_eq!(settings.apply(Config::new().min_saving(0.05).bottleneck_percentile(101.0)).len(), 1);
    assert_eq!(settings.thresholds(), expected.min_saving(0.05));
}
