//! Buffers that change hands while they are written, and recorders that outlive their thread.

use crate::support::begin;
use profiler::profile_layer;
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

#[profile_layer]
fn layer(x: &[u8]) -> Vec<u8> {
    x.to_vec()
}

fn flushed_calls() -> u64 {
    profiler::flush().layer("layer").and_then(|layer| layer.forward.as_ref()).map_or(0, |pass| pass.calls)
}

#[test]
fn drains_beside_a_recording_thread_lose_no_call() {
    let _turn = begin();
    let is_done = AtomicBool::new(false);
    let (made, meanwhile) = thread::scope(|threads| {
        let calls = (0..).take_while(|_| !is_done.load(SeqCst)).map(|call: usize| layer(&[0; 3][..call % 4]));
        let recording = threads.spawn(|| calls.count() as u64);
        let meanwhile: u64 = (0..20).map(|_| flushed_calls()).sum();
        is_done.store(true, SeqCst);
        (recording.join().unwrap(), meanwhile)
    });
    assert_eq!(meanwhile + flushed_calls(), made);
}

#[test]
fn a_destructor_records_before_and_after_its_thread_has_given_the_recorder_back() {
    struct Last(Option<profiler::Guard>);

    impl Drop for Last {
        fn drop(&mut self) {
            layer(&[1]);
            self.0.take();
            layer(&[2]);
        }
    }

    thread_local! {
        static EARLY: RefCell<Last> = const { RefCell::new(Last(None)) };
        static LATE: RefCell<Last> = const { RefCell::new(Last(None)) };
    }

    let _turn = begin();
    let run = || {
        EARLY.with_borrow(|_| ());
        let scope = profiler::scope("thread");
        LATE.with_borrow(|_| ());
        EARLY.with_borrow_mut(|last| last.0 = Some(scope));
    };
    (0..3).for_each(|_| thread::spawn(run).join().unwrap());
    assert_eq!(flushed_calls(), 3 * 4);
}
