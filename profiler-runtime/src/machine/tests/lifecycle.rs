//! Starting, stopping and failing, and windows that overlap.

use std::cell::Cell;

use profiler_model::profile::NoteKind;

use super::*;

#[test]
fn hooks_run_inside_the_wrapper_and_fill_phases_and_the_timeline() {
    thread_local!(static WRAPPED: Cell<bool> = const { Cell::new(false) });
    let running = Running::start(Options {
        wrap: |body| {
            WRAPPED.set(true);
            body();
        },
        now_ns: || 77,
        live_heap_bytes: || WRAPPED.get().then_some(123),
        phase: || Some("decode".into()),
        ..options(OFTEN)
    });
    let (system, notes) = running.read_when(|system, _| system.usage.samples >= 3);
    assert_eq!(notes, []);
    assert_eq!((&*system.phases[0].name, system.phases[0].usage.samples), ("decode", system.usage.samples));
    assert_level(system.usage.process.heap_bytes, 123.0, 123.0);
    assert_eq!(system.timeline[0].end_ns, 77);
}

#[test]
fn restarting_one_window_takes_nothing_from_another() {
    let running = Running::start(options(OFTEN));
    let mut other = Window::open_on(running.shared);
    read_when(&other, |system, _| system.usage.samples >= 5);
    // The sample that is under way is the last.
    running.shared.start(options(NEVER));
    other.restart();
    assert_eq!(other.read(0).0.usage.samples, 0);
    assert!(running.window.read(0).0.usage.samples >= 5);

    drop(other);
    let _reuses_the_slot = Window::open_on(running.shared);
    assert_eq!(running.shared.lock().unwrap().tallies.len(), 2);
}

#[test]
fn a_run_too_short_to_sample_says_so() {
    let (system, notes) = Running::start(options(NEVER)).window.read(0);
    assert_eq!((system.usage.samples, system.usage.process.cpu_cores.peak), (0, None));
    assert_eq!(reason(&system.unmeasured, "timeline"), "the run was too short to sample");
    assert_eq!((system.timeline, notes), (vec![], vec![]));
}

#[test]
fn with_sampling_off_nothing_is_measured_until_it_is_turned_on() {
    let running = Running::start(options(Duration::ZERO));
    let (system, _) = running.window.read(0);
    assert_eq!(reason(&system.unmeasured, "machine"), "sampling is off");
    assert_eq!((system.sampling, system.usage), (None, Default::default()));
    assert!(running.shared.lock().unwrap().status.busy_since.is_none());

    running.shared.start(options(OFTEN));
    running.read_when(|system, _| system.usage.samples > 0);
}

#[test]
fn a_panic_on_the_sampling_thread_becomes_a_note() {
    let running = Running::start(Options { phase: || panic!("no phase today"), ..options(OFTEN) });
    let (system, notes) = running.read_when(|_, notes| !notes.is_empty());
    assert!(notes[0].kind == NoteKind::Sampler && notes[0].message.contains("no phase today"), "{notes:?}");
    assert_eq!(reason(&system.unmeasured, "timeline"), "the sampling thread is not running");
}
