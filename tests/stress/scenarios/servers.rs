//! A server's requests, each with a name, a session or a task of its own.

use crate::forward;
use crate::loads::{Net, flush_and_write, net};
use profiler::profile::OTHER;
use profiler::{Session, profile_layer};

const REQUESTS: u64 = 50_000;

fn serve(request: impl Fn(u64, &Net)) -> profiler::Report {
    let net = net(50);
    (0..REQUESTS).for_each(|number| request(number, &net));
    let report = flush_and_write();
    report.export(profiler::Format::Html, std::io::sink()).unwrap();
    report
}

pub fn a_scope_for_each_request() {
    let report = serve(|number, net| {
        let _scope = profiler::scope(format_args!("req-{number}"));
        net.forward(&[0; 4]);
    });
    assert_eq!((report.layers().len(), forward(&report, "Net.0.49").calls), (51, REQUESTS));
    assert_eq!(report.profile().scopes.iter().map(|scope| scope.pass.calls).sum::<u64>(), REQUESTS);
}

pub fn a_phase_for_each_request() {
    let report = serve(|number, net| {
        let _phase = profiler::phase(format_args!("epoch {number}"));
        net.forward(&[0; 4]);
    });
    assert_eq!((report.layers().len(), forward(&report, "Net.0.49").calls), (51, REQUESTS));
    assert_eq!(report.profile().phases.iter().map(|phase| phase.totals.calls).sum::<u64>(), 51 * REQUESTS);
}

pub fn a_layer_name_for_each_request() {
    #[profile_layer(name = format_args!("req-{number}"))]
    fn request(number: u64, net: &Net) {
        net.forward(&[0; 4]);
    }

    let report = serve(request);
    let last_leaves = report.layers().iter().filter(|layer| layer.path.ends_with(".net.0.49"));
    assert_eq!(last_leaves.map(|layer| forward(&report, &layer.path).calls).sum::<u64>(), REQUESTS);
    assert!(report.layer(&format!("{OTHER}.net.0.49")).is_some());
}

/// Every name is known before the first has a layer below it.
pub fn names_before_their_layers() {
    let net = net(50);
    for net in [None, Some(&net)] {
        for number in 0..4000 {
            let _phase = profiler::phase(format_args!("req-{number}"));
            net.inspect(|net| net.forward(&[0; 4]));
        }
    }
    let report = flush_and_write();
    assert_eq!((report.layers().len(), forward(&report, "Net.0.49").calls), (51, 4000));
}

pub fn names_and_flushes_without_end() {
    let net = net(50);
    for number in 0..10_000 {
        let name = format!("req-{number}");
        let scope = profiler::scope(&name);
        net.forward(&[0; 4]);
        drop(scope);
        if number % 10 == 9 {
            let report = profiler::flush();
            assert_eq!((report.profile().scopes.len(), forward(&report, "Net.0.49").calls), (10, 10));
            assert!(report.scope(&name).is_some());
        }
    }
}

pub fn two_thousand_overlapping_sessions() {
    let net = net(2);
    let start = |_| {
        let session = Session::new("request").start();
        net.forward(&[0; 4]);
        session
    };
    for (calls, session) in (1..=2000).rev().zip(Vec::from_iter((0..2000).map(start))) {
        assert_eq!(forward(&session.finish(), "Net").calls, calls);
    }
}

/// Guards that end in the order in which they began, as those of tasks on one thread do.
pub fn ten_thousand_tasks_with_guards() {
    let net = net(50);
    let guards = Vec::from_iter((0..10_000).map(|number| profiler::scope(format_args!("req-{number}"))));
    for _guard in guards {
        net.forward(&[0; 4]);
    }
    let report = flush_and_write();
    assert_eq!((report.layers().len(), forward(&report, "Net.0.49").calls), (51, 10_000));
    assert_eq!(report.profile().scopes.iter().map(|scope| scope.pass.calls).sum::<u64>(), 10_000);
}
