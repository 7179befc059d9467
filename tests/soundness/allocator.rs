//! The counting allocator neither allocates nor enters the recorder, whatever a block sets off.

#![allow(unsafe_code)]

use crate::support::begin;
use profiler::{Allocator, profile_layer};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Barrier;

/// Calls `inner` at the bottom of so many open calls, each with a row of its own.
#[profile_layer(name = format_args!("level {depth}"))]
fn nested(depth: u32, inner: &dyn Fn()) {
    if depth == 0 { inner() } else { nested(depth - 1, inner) }
}

/// Another thread's bytes reach the open calls inside the allocator. It must take no memory of
/// its own to charge them, however many calls there are.
#[test]
fn other_threads_bytes_are_charged_at_any_depth() {
    const DEPTH: u32 = 70;
    const BYTES: usize = 20_000;
    let _turn = begin();
    let layout = Layout::array::<u8>(BYTES).unwrap();
    let counting = Allocator::new(System);
    // SAFETY: the layout is not empty, and the block is freed with it.
    let block = || unsafe { counting.dealloc(counting.alloc(layout), layout) };
    let barrier = Barrier::new(2);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            barrier.wait();
            block();
            barrier.wait();
        });
        nested(DEPTH, &|| {
            barrier.wait();
            barrier.wait();
            block();
        });
    });
    let report = profiler::flush();
    assert_eq!(report.layers().len(), DEPTH as usize + 1);
    for pass in report.layers().iter().flat_map(|layer| &layer.forward) {
        let others = pass.other_thread_bytes.unwrap();
        assert!(others >= BYTES as u64 && pass.allocated_bytes == Some(others + BYTES as u64), "{pass:?}");
    }
}
