//! Scopes and phases of tasks that take turns on one thread.

use crate::support::{begin, forward, saved_and_loaded, spend, times};
use crate::tasks::{is_done, pause};
use profiler::profile::NoteKind;
use profiler::{Report, in_phase, in_scope, profile_layer};
use std::pin::Pin;

#[profile_layer]
fn model() {
    spend(10);
}

type Task = Pin<Box<dyn Future<Output = ()>>>;

/// Polls each in turn until all are done. Every other round goes backwards if `is_reversed`.
fn run(tasks: impl IntoIterator<Item = Task>, is_reversed: bool) {
    let mut tasks: Vec<_> = tasks.into_iter().collect();
    while !tasks.is_empty() {
        tasks.retain_mut(|task| !is_done(task.as_mut()));
        if is_reversed {
            tasks.reverse();
        }
    }
}

async fn request() {
    pause().await;
    model();
}

fn name_of(task: usize) -> &'static str {
    ["even", "odd"][task % 2]
}

fn note(report: &Report) -> Option<&str> {
    report.profile().notes.iter().find(|note| note.kind == NoteKind::Interleaved).map(|note| &*note.message)
}

#[test]
fn futures_carry_their_phases_and_scopes() {
    let _turn = begin();
    let task = |task| Box::pin(in_phase(name_of(task), in_scope("request", request()))) as Task;
    run((0..100).map(task), false);
    let report = profiler::flush();

    for phase in ["even", "odd"] {
        assert_eq!(times(forward(&report.phase(phase).unwrap(), "model")), (50, 500, 500));
    }
    // The nth request waits for the n before it.
    let scope = &report.scope("request").unwrap().pass;
    assert_eq!(
        (scope.calls, scope.recursive_calls, scope.total_ns, scope.busy_ns),
        (100, 0, 50_500, Some(1000))
    );
    assert_eq!(note(&report), None);
}

#[test]
fn a_future_takes_its_phase_to_another_thread_and_ends_it_when_dropped() {
    let _turn = begin();
    let mut moved = Box::pin(in_phase(format_args!("step {}", 1), request()));
    let mut dropped = Box::pin(in_scope("dropped", request()));
    assert!(!is_done(moved.as_mut()) && !is_done(dropped.as_mut()));
    model();
    drop(dropped);
    drop(in_scope("never polled", request()));
    assert!(std::thread::spawn(move || is_done(moved.as_mut())).join().unwrap());
    let report = profiler::flush();

    assert_eq!(
        (forward(&report, "model").calls, forward(&report.phase("step 1").unwrap(), "model").calls),
        (2, 1)
    );
    assert_eq!(times(&report.scope("dropped").unwrap().pass), (1, 10, 10));
    assert!(report.scope("never polled").is_none());
}

#[test]
fn phases_whose_guards_cross_are_unknown() {
    async fn guarded(task: usize) {
        let _phase = profiler::phase(name_of(task));
        request().await;
    }

    for (tasks, is_reversed) in [(100, false), (100, true), (2, false), (2, true)] {
        let _turn = begin();
        let outer = profiler::phase("serving");
        model();
        run((0..tasks).map(|task| Box::pin(guarded(task)) as Task), is_reversed);
        drop(outer);
        let report = profiler::flush();

        assert_eq!(
            times(forward(&report, "model")),
            (tasks as u64 + 1, 10 * tasks as u64 + 10, 10 * tasks as u64 + 10)
        );
        assert_eq!(Vec::from_iter(report.profile().phases.iter().map(|phase| &phase.name)), ["serving"]);
        let note = note(&report).unwrap();
        assert!(note.contains("`even`, `odd`") && note.contains("profiler::in_phase"), "{note}");
    }
}

#[test]
fn guards_from_two_functions_that_cross_are_unknown_too() {
    async fn first() {
        let _phase = profiler::phase("first");
        request().await;
    }

    async fn second() {
        let _phase = profiler::phase("second");
        request().await;
    }

    let _turn = begin();
    run([Box::pin(first()) as Task, Box::pin(second())], false);
    let report = profiler::flush();
    assert!(report.profile().phases.is_empty() && note(&report).is_some());
}

#[test]
fn scopes_whose_guards_cross_keep_only_their_calls_and_times() {
    async fn guarded() {
        let _scope = profiler::scope("request");
        request().await;
    }

    for is_reversed in [false, true] {
        let _turn = begin();
        run((0..100).map(|_| Box::pin(guarded()) as Task), is_reversed);
        let report = saved_and_loaded(&profiler::flush());

        let scope = &report.scope("request").unwrap().pass;
        assert_eq!((scope.calls, scope.recursive_calls, scope.total_ns), (100, 0, 50_500));
        assert_eq!((scope.interleaved, scope.allocated_bytes, scope.flops), (true, None, None));
        assert_eq!((report.totals().total_ns, report.layers().len()), (1000, 1));
        assert!(note(&report).unwrap().contains("profiler::in_scope"));
    }
}

#[test]
fn guards_that_replace_each_other_or_end_together_are_no_tasks() {
    let _turn = begin();
    let open = |epoch: usize| (profiler::phase(name_of(epoch)), profiler::scope("epoch"));
    let mut guards = None;
    for epoch in 0..6 {
        guards.replace(open(epoch));
        model();
    }
    drop(guards);
    let report = profiler::flush();

    assert_eq!(note(&report), None);
    assert_eq!(times(&report.scope("epoch").unwrap().pass), (6, 60, 0));
    for phase in ["even", "odd"] {
        assert_eq!(forward(&report.phase(phase).unwrap(), "model").calls, 3);
    }
}

#[test]
fn guards_that_a_helper_opens_nest() {
    let _turn = begin();
    let open = |name| profiler::scope(name);
    {
        let _epoch = open("epoch");
        let _batch = open("batch");
        let _sample = open("sample");
        model();
    }
    let report = profiler::flush();
    assert_eq!((note(&report), report.totals().total_ns), (None, 10));
    assert_eq!(times(&report.scope("batch").unwrap().pass), (1, 10, 0));
}

#[test]
fn phases_of_futures_that_are_joined_on_the_stack_are_unknown() {
    async fn guarded(task: usize) {
        let _phase = profiler::phase(name_of(task));
        request().await;
        if task == 0 {
            pause().await;
        }
    }

    let _turn = begin();
    let (first, second) = (std::pin::pin!(guarded(0)), std::pin::pin!(guarded(1)));
    let mut joined = vec![first, second];
    while !joined.is_empty() {
        joined.retain_mut(|task| !is_done(task.as_mut()));
    }
    let report = profiler::flush();
    assert!(report.profile().phases.is_empty() && note(&report).is_some());
}
