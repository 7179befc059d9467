//! Allocating and freeing a block through the counting allocator, against the system's alone.

use crate::harness::{Burst, print_heading, print_row, repeat, rounds};
use profiler::Allocator;
use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::Barrier;

#[inline(never)]
fn allocate(allocator: &impl GlobalAlloc, layout: Layout) -> *mut u8 {
    // SAFETY: no layout here is empty.
    unsafe { allocator.alloc(layout) }
}

/// # Safety
/// As for `GlobalAlloc::dealloc`.
#[inline(never)]
unsafe fn free(allocator: &impl GlobalAlloc, block: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { allocator.dealloc(block, layout) }
}

fn pairs<const IS_FILLED: bool>(allocator: &impl GlobalAlloc, bytes: usize) -> Burst<'_> {
    let layout = Layout::array::<u8>(bytes).expect("a small size");
    repeat(if IS_FILLED { 200 } else { 4000 }, move || {
        let block = black_box(allocate(allocator, black_box(layout)));
        assert!(!block.is_null());
        if IS_FILLED {
            // SAFETY: the block has this many bytes.
            unsafe { block.write_bytes(1, bytes) };
        }
        // SAFETY: it has just been allocated there, with this layout.
        unsafe { free(allocator, block, black_box(layout)) }
    })
}

pub fn run() {
    in_a_scope();
    beside_idle_threads();
}

/// Outside every call, where a large block may be work for another thread's.
fn beside_idle_threads() {
    print_heading("32 kB, beside threads that have recorded", "of system");
    let counting = Allocator::new(System);
    for threads in [1, 512] {
        let barrier = Barrier::new(threads + 1);
        let idle = || {
            drop(profiler::scope("idle"));
            barrier.wait();
            barrier.wait();
        };
        std::thread::scope(|scope| {
            (0..threads).for_each(|_| _ = scope.spawn(idle));
            barrier.wait();
            let times =
                rounds(300, &mut [pairs::<false>(&System, 32_000), pairs::<false>(&counting, 32_000)]);
            print_row(&threads.to_string(), &times[1], &times[0], None);
            barrier.wait();
        });
    }
}

fn in_a_scope() {
    print_heading("Allocating and freeing, in a scope", "of system");
    let (counting, _scope) = (Allocator::new(System), profiler::scope("allocation"));
    for bytes in [64, 1000, 4096, 100_000] {
        let times = rounds(300, &mut [pairs::<false>(&System, bytes), pairs::<false>(&counting, bytes)]);
        print_row(&format!("{bytes} bytes"), &times[1], &times[0], Some(1.25));
    }
    let times = rounds(300, &mut [pairs::<true>(&System, 100_000), pairs::<true>(&counting, 100_000)]);
    print_row("100000 bytes, written once", &times[1], &times[0], None);
}
