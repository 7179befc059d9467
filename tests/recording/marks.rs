//! Scopes, phases, sessions, switches, and what the program supplies itself.

use crate::support::{backward, begin, begin_with, forward, paths, spend, times};
use profiler::profile::NoteKind;
use profiler::{Config, Measured, RowKind, Session, profile_layer, profile_op};
use std::sync::{Arc, Mutex};
use std::time::Duration;

struct Inner;

#[profile_layer]
impl Inner {
    fn forward(&self, x: &[u8]) {
        spend(x.len() as u64);
        tick();
    }
}

struct Outer {
    inner: Inner,
}

#[profile_layer]
impl Outer {
    fn forward(&self, x: &[u8], between: &dyn Fn()) {
        spend(1000);
        self.inner.forward(x);
        between();
    }
}

#[profile_op]
fn tick() {
    spend(1);
}

const MODEL: Outer = Outer { inner: Inner };

fn run(length: usize) {
    MODEL.forward(&vec![0; length], &|| ());
}

#[test]
fn every_row_is_split_by_phase_and_keeps_its_path() {
    let _turn = begin();
    let mut phase = profiler::phase("prefill");
    run(100);
    // The new phase begins before the old one ends.
    drop(std::mem::replace(&mut phase, profiler::phase("decode")));
    [2, 2, 2].into_iter().for_each(run);
    drop(phase);
    run(50);
    let report = profiler::flush();

    let [prefill, decode] = ["prefill", "decode"].map(|name| report.phase(name).unwrap());
    assert!([&report, &prefill, &decode].iter().all(|each| paths(each) == ["Outer", "Outer.inner"]));
    assert_eq!(times(forward(&prefill, "Outer.inner")), (1, 101, 100));
    assert_eq!(times(forward(&decode, "Outer.inner")), (3, 9, 6));
    assert_eq!(times(forward(&report, "Outer.inner")), (5, 161, 156));
    assert_eq!(forward(&prefill, "Outer").input_shapes, [[100]]);
    assert_eq!((decode.op("tick").unwrap().pass.calls, decode.totals().total_ns), (3, 3009));
}

#[test]
fn a_scope_in_a_layer_has_its_own_time_and_a_phase_has_none() {
    let _turn = begin();
    MODEL.forward(&[], &|| {
        let _phase = profiler::phase("sampling");
        spend(20);
        let _scope = profiler::scope(format_args!("top-{}", 5));
        spend(300);
    });
    let report = profiler::flush();
    assert_eq!(times(forward(&report, "Outer")), (1, 1321, 1020));
    let scope = report.scope("top-5").unwrap();
    assert_eq!((times(&scope.pass), scope.callers[0].layer.as_deref()), ((1, 300, 300), Some("Outer")));
}

#[test]
fn a_report_inside_an_open_call_shows_what_has_finished() {
    let _turn = begin();
    MODEL.forward(&[0; 4], &|| {
        let report = profiler::flush();
        assert_eq!(times(forward(&report, "Outer.inner")), (1, 5, 4));
        assert!(report.layer("Outer").unwrap().forward.is_none());
    });
    let report = profiler::flush();
    assert_eq!((paths(&report), times(forward(&report, "Outer"))), (vec!["Outer"], (1, 1005, 1000)));
}

#[test]
fn sessions_overlap_and_take_nothing_from_a_flush() {
    let _turn = begin();
    run(1);
    let first = Session::new("first").model("outer").mode("eval").batch_size(8).start();
    run(1);
    let second = Session::new("second").start();
    assert_eq!(forward(&profiler::flush(), "Outer").calls, 2);
    run(1);
    let first = first.finish();
    let listed: Vec<_> = profiler::sessions().into_iter().map(|each| (each.name, each.is_active)).collect();
    [1, 1].into_iter().for_each(run);

    assert!(listed.ends_with(&[("first".into(), false), ("second".into(), true)]));
    assert_eq!(
        [&first, &second.finish(), &profiler::flush()].map(|each| forward(each, "Outer").calls),
        [2, 3, 3]
    );
    let run = &first.profile().run;
    assert_eq!(
        (run.name.as_deref(), run.model.as_deref(), run.mode.as_deref()),
        (Some("first"), Some("outer"), Some("eval"))
    );
    assert_eq!((run.batch_size, run.wall_ns), (Some(8), 2004));
}

#[test]
fn a_pause_records_nothing_and_lets_open_calls_finish() {
    let _turn = begin();
    MODEL.forward(&[], &profiler::pause);
    [1, 1].into_iter().for_each(run);
    assert!(profiler::snapshot().profile().notes.iter().any(|note| note.kind == NoteKind::Paused));
    profiler::resume();
    run(1);
    assert_eq!(times(forward(&profiler::flush(), "Outer")), (2, 2003, 2000));
}

#[test]
fn each_switch_drops_only_its_own_figures_and_says_so() {
    let with = |switch: fn(Config, bool) -> Config| {
        let _turn = begin_with(|config| switch(config, false));
        [3, 3, 3].into_iter().for_each(run);
        let report = profiler::flush();
        assert!(report.profile().notes.iter().any(|note| note.kind == NoteKind::Settings));
        let inner = report.layer("Outer.inner").and_then(|layer| layer.forward.as_ref());
        let figures =
            inner.map(|pass| (pass.total_ns, !pass.input_shapes.is_empty(), pass.allocated_bytes.is_some()));
        (figures, report.op("tick").map(|op| op.pass.calls))
    };
    assert_eq!(with(Config::layers), (None, Some(3)));
    assert_eq!(with(Config::ops), (Some((12, true, true)), None));
    assert_eq!(with(Config::shapes), (Some((12, false, true)), Some(3)));
    assert_eq!(with(Config::memory), (Some((12, true, false)), Some(3)));
}

#[test]
fn supplied_calls_are_marked_and_are_children_of_the_open_layer() {
    let _turn = begin();
    MODEL.forward(&[], &|| {
        spend(700);
        let kernel = Measured::new(Duration::from_nanos(600)).kind("Fused").params(12).flops(48);
        profiler::record_layer("kernel", kernel);
    });
    profiler::record_layer("Outer", Measured::new(Duration::from_nanos(90)).backward());
    profiler::record_op("all_reduce", Measured::new(Duration::from_nanos(50)).bytes(4096));
    let report = profiler::flush();

    let (kernel, layer) = (forward(&report, "Outer.kernel"), report.layer("Outer.kernel").unwrap());
    assert_eq!((times(kernel), kernel.supplied_calls, kernel.allocated_bytes), ((1, 600, 600), 1, None));
    assert_eq!((layer.kind.as_str(), layer.params, report.totals().flops), ("Fused", Some(12), Some(48)));
    assert_eq!(
        (times(forward(&report, "Outer")), forward(&report, "Outer").supplied_calls),
        ((1, 1701, 1100), 0)
    );
    assert_eq!(backward(&report, "Outer").total_ns, 90);
    assert_eq!(report.op("all_reduce").unwrap().pass.bytes_moved, Some(4096));
}

#[test]
fn a_metric_goes_to_the_innermost_row() {
    let _turn = begin();
    MODEL.forward(&[], &|| {
        [3.0, 9.0, f64::NAN].into_iter().for_each(|tokens| profiler::metric("tokens", tokens))
    });
    profiler::metric("epoch", 2);
    let report = profiler::flush();
    let tokens = &forward(&report, "Outer").metrics[0];
    assert_eq!(
        (tokens.count, tokens.non_finite, tokens.sum, tokens.min, tokens.max),
        (2, 1, Some(12.0), Some(3.0), Some(9.0))
    );
    assert!(matches!(&report.profile().metrics[..], [only] if only.name == "epoch" && only.sum == Some(2.0)));
}

#[test]
fn the_callback_hears_of_each_call_and_is_charged_to_none() {
    let _turn = begin();
    [4, 4].into_iter().for_each(run);
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    profiler::on_call(move |call| {
        log.lock().unwrap().push((call.row_kind, call.name.to_owned(), call.total_ns));
        run(1_000);
        assert!(profiler::snapshot().is_empty(), "planted");
    });
    run(4);
    profiler::clear_on_call();
    run(4);

    let expected =
        [(RowKind::Op, "tick", 1), (RowKind::Layer, "Outer.inner", 5), (RowKind::Layer, "Outer", 1005)];
    assert_eq!(*heard.lock().unwrap(), expected.map(|(kind, name, ns)| (kind, name.to_owned(), ns)));
    assert_eq!(times(forward(&profiler::flush(), "Outer")), (4, 4020, 4000));
}

#[test]
fn the_trace_keeps_single_calls_and_counts_those_that_do_not_fit() {
    let _turn = begin_with(|config| config.trace(true).max_trace_events(7));
    [4, 4, 9].into_iter().for_each(run);
    let report = profiler::flush();
    let trace = report.profile().trace.as_ref().unwrap();

    let seen = trace.events.iter().map(|event| {
        let subject = &trace.subjects[event.subject as usize];
        (subject.name.as_str(), event.start_ns - trace.events[0].start_ns, event.duration_ns)
    });
    let pass = |at| [("Outer", at, 1005), ("Outer.inner", at + 1000, 5), ("tick", at + 1004, 1)];
    assert_eq!(Vec::from_iter(seen), [&pass(0)[..], &pass(1005), &[("tick", 3019, 1)]].concat());
    assert_eq!((trace.dropped, &trace.subjects[0].input_shapes), (2, &Some(vec![vec![4]])));
    assert_eq!(trace.threads, [std::thread::current().name().unwrap()]);
}
