//! The trace, read by the rules that Perfetto holds it to.

use std::collections::HashMap;
use std::io::ErrorKind;

use profiler_model::profile::*;
use profiler_report::{Format, Report};
use proptest::prelude::*;
use serde_json::Value;

use super::bytes;
use crate::names::HOSTILE_NAMES;
use crate::support::*;

/// Each call is its thread, its start, its length and whether it is detached.
fn traced(name: &str, calls: &[(u32, u64, u64, bool)]) -> Profile {
    let event = |&(thread, start_ns, duration_ns, detached)| {
        make!(TraceEvent {
            thread: thread,
            start_ns: start_ns,
            duration_ns: duration_ns,
            detached: detached,
            net_bytes: Some(-64)
        })
    };
    let subject = make!(TraceSubject { name: name.into(), input_shapes: Some(vec![vec![2, 3]]) });
    let trace = make!(Trace {
        threads: vec![name.into(); 2],
        subjects: vec![subject],
        events: calls.iter().map(event).collect()
    });
    make!(Profile { trace: Some(trace) })
}

fn events(profile: &Profile, phase: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&bytes(profile, Format::Trace)).unwrap();
    trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase).cloned().collect()
}

fn ns(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u64
}

#[test]
fn a_call_has_its_time_from_the_start_of_the_run_and_its_figures() {
    let mut profile = traced("Net", &[(0, 7_001_500, 20, false), (1, 7_002_000, 3_000, true)]);
    profile.run.started_ns = 7_000_000;
    let [slice] = &events(&profile, "X")[..] else { panic!("not one slice") };
    assert_eq!((ns(&slice["ts"]), ns(&slice["dur"])), (1_500, 20));
    assert_eq!(slice["args"], serde_json::json!({ "inputs": "[[2, 3]]", "net_bytes": -64 }));
    let [begin, end] = ["b", "e"].map(|phase| events(&profile, phase).remove(0));
    assert_eq!((ns(&begin["ts"]), ns(&end["ts"]), &begin["id"]), (2_000, 5_000, &end["id"]));
}

#[test]
fn steps_have_a_track_and_counters_hold_only_numbers() {
    let mut profile = traced("Net", &[(0, 0, 10, false)]);
    let step = make!(Step { number: 4, count: 1, total_ns: 900, live_heap_bytes: Some(77) });
    profile.steps = Some(make!(Steps { history: vec![step] }));
    let gpu = make!(GpuMoment { power_watts: make!(Level { average: Some(250.0) }) });
    profile.system.gpus.push(make!(Gpu { index: 3 }));
    profile.system.timeline.push(make!(Moment { gpus: vec![gpu] }));

    let slices = events(&profile, "X");
    assert!(slices[0]["name"] == "step 4" && slices[0]["tid"] != slices[1]["tid"]);
    let counters: Vec<_> =
        events(&profile, "C").iter().map(|each| format!("{} {}", each["name"], each["args"])).collect();
    assert_eq!(counters, [r#""GPU 3 power" {"watts":250.0}"#, r#""live heap after a step" {"bytes":77.0}"#]);
}

#[test]
fn names_stay_text() {
    for &name in HOSTILE_NAMES {
        let profile = traced(name, &[(0, 0, 10, false)]);
        assert!(events(&profile, "X")[0]["name"] == name && events(&profile, "M")[1]["args"]["name"] == name);
    }
}

#[test]
fn a_run_without_a_trace_says_how_to_get_one() {
    let mut out = Vec::new();
    let error = Report::new(Profile::default()).export(Format::Trace, &mut out).unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotFound
            && error.to_string().contains("PROFILER_TRACE=1")
            && out.is_empty()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

    #[test]
    fn slices_nest_strictly_and_none_is_lost(calls in prop::collection::vec((0..2u32, 0..3000u64, 0..3000u64, prop::bool::weighted(0.1)), 0..40)) {
        let profile = traced("Net", &calls);
        let slices = events(&profile, "X");
        prop_assert_eq!(slices.len() + events(&profile, "b").len(), calls.len());
        let mut earlier: HashMap<_, Vec<(u64, u64)>> = HashMap::new();
        for slice in &slices {
            let (start, end) = (ns(&slice["ts"]), ns(&slice["ts"]) + ns(&slice["dur"]));
            let track = earlier.entry(slice["tid"].as_u64()).or_default();
            prop_assert!(track.iter().all(|&(from, to)| from <= start && (to <= start || end <= to)));
            track.push((start, end));
        }
    }
}
