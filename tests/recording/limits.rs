//! Programs that have ever new names or shapes.

use crate::support::{begin, begin_with, forward, paths, spend, times};
use crate::tasks::{is_done, pause};
use profiler::profile::{NoteKind, OTHER};
use profiler::{Report, Session, profile_layer};

struct Leaf(#[expect(dead_code, reason = "an index follows from an element's size")] u8);

#[profile_layer]
impl Leaf {
    fn forward(&self, _x: &[u8]) {
        spend(1);
    }
}

struct Net(Vec<Leaf>);

#[profile_layer]
impl Net {
    fn forward(&self, x: &[u8]) {
        for leaf in &self.0 {
            leaf.forward(x);
        }
    }

    #[profile_layer(name = format_args!("req-{request}"))]
    fn forward_named(&self, request: u64) {
        self.forward(&[request as u8]);
    }
}

fn net(leaves: usize) -> Net {
    Net((0..leaves).map(|_| Leaf(0)).collect())
}

fn limit_notes(report: &Report) -> Vec<&str> {
    let notes = report.profile().notes.iter().filter(|note| note.kind == NoteKind::LimitReached);
    notes.map(|note| &*note.message).collect()
}

/// Names get 100 paths, which 16 of them exceed.
const MAX_PATHS: usize = 3200;

#[test]
fn surplus_scopes_fold_and_each_report_has_names_of_its_own() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let net = net(9);
    let _open = profiler::phase("serving");
    for first in (0..3000).step_by(500) {
        for request in first..first + 500 {
            let _scope = profiler::scope(format_args!("req-{request}"));
            net.forward(&[]);
        }
        drop(profiler::scope("late"));
        let report = profiler::flush();

        assert_eq!((report.layers().len(), times(forward(&report, "Net.0.8"))), (10, (500, 500, 500)));
        assert_eq!(forward(&report.phase("serving").unwrap(), "Net").calls, 500);
        assert_eq!(times(&report.scope(&format!("req-{first}")).unwrap().pass), (1, 9, 0));
        assert_eq!(times(&report.scope(OTHER).unwrap().pass), (484, 484 * 9, 0));
        assert!(report.scope("late").is_some());
        assert!(matches!(limit_notes(&report)[..], [only] if only.starts_with("Names of scopes")));
    }
}

#[test]
fn surplus_phases_fold_and_a_name_that_was_admitted_keeps_all_its_calls() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let net = net(9);
    let epoch = |epoch: u64| {
        let _phase = profiler::phase(format_args!("epoch {epoch}"));
        net.forward(&[]);
    };
    (0..300).for_each(epoch);
    drop(profiler::snapshot());
    std::thread::scope(|threads| _ = threads.spawn(|| (0..300).for_each(epoch)));
    let report = profiler::flush();

    let calls = |phase: &str| forward(&report.phase(phase).unwrap(), "Net.0.8").calls;
    assert_eq!((calls("epoch 15"), calls(OTHER), forward(&report, "Net.0.8").calls), (2, 2 * 284, 600));
}

#[test]
fn surplus_layer_names_fold_with_their_children() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let net = net(9);
    (0..1000).for_each(|request| net.forward_named(request));
    net.forward(&[]);
    let report = profiler::flush();

    assert_eq!(paths(&report).len(), (16 + 1 + 1) * 10);
    let calls = |root: &str| forward(&report, &format!("{root}.0.8")).calls;
    assert_eq!([calls("req-15"), calls(OTHER), calls("Net")], [1, 984, 1]);
}

#[test]
fn a_report_has_the_shapes_of_its_own_calls() {
    let _turn = begin();
    let net = net(150);
    let session = Session::new("all").start();
    let data = [0; 1000];
    (1..=300).for_each(|length| net.forward(&data[..length]));
    let crowded = profiler::flush();
    assert!(
        matches!(limit_notes(&crowded)[..], [only] if only.contains("together") && only.contains("32768"))
    );

    (701..=710).for_each(|length| net.forward(&data[..length]));
    let report = profiler::flush();
    assert_eq!(limit_notes(&report), [""; 0]);
    for path in paths(&report) {
        let lengths = forward(&report, path).signatures.iter().map(|signature| signature.inputs[0].shape[0]);
        assert!(lengths.eq(701..=710), "{path}");
    }

    let whole = session.finish();
    let signatures = || whole.layers().iter().flat_map(|layer| &layer.forward.as_ref().unwrap().signatures);
    assert_eq!(signatures().map(|signature| signature.calls).sum::<u64>(), 310 * 151);
    assert!(signatures().count() <= 32_768 + 151);
}

#[test]
fn sessions_that_overlap_in_any_order_have_their_own_calls() {
    let _turn = begin();
    let net = net(1);
    let mut open = Vec::new();
    for (round, pick) in (0..400u64).zip((0usize..).map(|round| round * round * 7919 % 1009)) {
        open.push((round, Session::new("one").start()));
        net.forward(&[]);
        if pick % 3 == 0 {
            let (start, session) = open.remove(pick % open.len());
            assert_eq!(forward(&session.finish(), "Net").calls, round + 1 - start);
        }
        if pick % 41 == 0 {
            profiler::flush();
        }
    }
    for (start, session) in open {
        assert_eq!(forward(&session.finish(), "Net").calls, 400 - start);
    }
}

#[test]
fn names_that_all_begin_before_any_runs_fold_too() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let net = net(50);
    let request = |number| {
        let work = profiler::in_scope("request", async {
            pause().await;
            net.forward(&[]);
        });
        Box::pin(profiler::in_phase(format!("req-{number}"), work))
    };
    let mut requests = Vec::from_iter((0..100).map(request));
    while !requests.is_empty() {
        requests.retain_mut(|request| !is_done(request.as_mut()));
    }
    let report = profiler::flush();

    assert_eq!((report.layers().len(), times(forward(&report, "Net.0.49"))), (51, (100, 100, 100)));
    let calls = |phase: &str| forward(&report.phase(phase).unwrap(), "Net.0.49").calls;
    assert_eq!((report.profile().phases.len(), calls("req-15"), calls(OTHER)), (17, 1, 84));
    assert_eq!(report.scope("request").unwrap().pass.calls, 100);
}

#[test]
fn a_name_that_folds_after_its_first_call_leaves_no_partial_row() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let net = net(50);
    for leaves in [None, Some(&net)] {
        for request in 0..100 {
            let _scope = profiler::scope(format_args!("req-{request}"));
            leaves.inspect(|net| net.forward(&[]));
        }
    }
    let report = profiler::flush();

    assert_eq!((report.layers().len(), forward(&report, "Net.0.49").calls), (51, 100));
    let scope = |name: &str| times(&report.scope(name).unwrap().pass);
    assert_eq!(
        (report.profile().scopes.len(), scope("req-15"), scope(OTHER)),
        (17, (2, 50, 0), (168, 84 * 50, 0))
    );
}

#[test]
fn a_phase_around_a_large_model_leaves_room_for_other_names() {
    let _turn = begin_with(|config| config.max_paths(MAX_PATHS));
    let _phase = profiler::phase("decode");
    net(500).forward(&[]);
    (0..32).for_each(|kernel| drop(profiler::scope(format_args!("gpu.{kernel}"))));
    let report = profiler::flush();
    assert_eq!((report.profile().scopes.len(), limit_notes(&report)), (32, vec![]));
}

#[test]
fn threads_that_see_the_same_shapes_keep_them_up_to_a_limit_of_their_own() {
    let _turn = begin();
    let net = net(150);
    let decode_on_16_threads = |lengths: usize| {
        let barrier = std::sync::Barrier::new(16);
        let decode = || {
            (1..=lengths).for_each(|length| net.forward(&[0; 100][..length]));
            barrier.wait();
        };
        std::thread::scope(|threads| (0..16).for_each(|_| _ = threads.spawn(decode)));
        profiler::flush()
    };
    let report = decode_on_16_threads(30);
    assert_eq!((forward(&report, "Net.0.149").signatures.len(), limit_notes(&report)), (30, vec![]));
    let report = decode_on_16_threads(70);
    assert!(matches!(limit_notes(&report)[..], [only] if only.starts_with("The threads together")));
}
