use profiler_model::profile::OpCategory::Matmul;
use profiler_model::profile::*;
use profiler_report::Report;

use crate::support::*;

/// `attention` has little self time, but its matmul makes it the slowest layer.
fn net() -> Report {
    let attention = layer("attention", "Attention", 100, [op("matmul", Matmul, 5_000, &[], &[])]);
    let mut profile = profile(&layer("Net", "Net", 10, [leaf("embed", "Embedding", 3_000), attention]));
    profile.scopes.push(make!(Scope { name: "load".into(), pass: timed(7) }));
    Report::new(profile)
}

#[test]
fn rows_are_found_by_their_whole_name() {
    let report = net();
    assert_eq!(report.layer("Net.embed").unwrap().total_ns(), 30_000);
    assert_eq!(report.op("matmul").unwrap().pass.total_ns, 50_000);
    assert_eq!(report.scope("load").unwrap().pass.total_ns, 7);
    assert_eq!((report.layer("embed"), report.op("mat"), report.scope("matmul")), (None, None, None));
    assert_eq!(report.totals().total_ns, 81_100);
}

#[test]
fn layers_sort_by_time_with_children_included() {
    let report = net();
    let paths: Vec<_> = report.layers_by_time().iter().map(|layer| &layer.path).collect();
    assert_eq!(paths, ["Net", "Net.attention", "Net.embed"]);
}

#[test]
fn the_slowest_layer_counts_its_operations_and_not_its_child_layers() {
    assert_eq!(net().slowest_layer().unwrap().path, "Net.attention");
}

#[test]
fn backward_time_counts_towards_the_slowest_layer() {
    let mut profile = net().profile().clone();
    profile.layers[1].backward = Some(timed(21_001));
    assert_eq!(Report::new(profile).slowest_layer().unwrap().path, "Net.embed");
}

#[test]
fn a_layer_with_no_finished_call_is_never_the_slowest() {
    let report = Report::new(make!(Profile { layers: vec![make!(Layer { path: "Open".into() })] }));
    assert_eq!((report.slowest_layer(), report.is_empty()), (None, false));
}

#[test]
fn a_lone_metric_is_something() {
    assert!(Report::new(Profile::default()).is_empty());
    assert!(!Report::new(make!(Profile { metrics: vec![Metric::default()] })).is_empty());
}
