//! mimalloc in the counting allocator, and a count of every block below it, the profiler's own included.

#![allow(unsafe_code)]

use crate::support::{MB, block, forward, note};
use candle_core::{DType, Device, Module, Tensor};
use mimalloc::MiMalloc;
use profiler::profile::NoteKind;
use profiler::{Allocator, profile_layer, profile_op};
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

static BLOCKS: AtomicU64 = AtomicU64::new(0);
/// Stands for a program that forgot to wrap its allocator.
static IS_UNWRAPPED: AtomicBool = AtomicBool::new(false);

struct Global(Allocator<MiMalloc>);

#[global_allocator]
static GLOBAL: Global = Global(Allocator::new(MiMalloc));

impl Global {
    fn inner(&self) -> &dyn GlobalAlloc {
        if IS_UNWRAPPED.load(SeqCst) { &MiMalloc } else { &self.0 }
    }
}

// SAFETY: both ways lead to mimalloc, with the same arguments.
unsafe impl GlobalAlloc for Global {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BLOCKS.fetch_add(1, SeqCst);
        // SAFETY: the caller keeps the contract.
        unsafe { self.inner().alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.inner().dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        BLOCKS.fetch_add(1, SeqCst);
        // SAFETY: as above.
        unsafe { self.inner().realloc(block, layout, new_size) }
    }
}

struct Foreign;

impl Module for Foreign {
    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        Ok(x.clone())
    }
}

#[profile_op]
fn operation(x: &Tensor) -> &Tensor {
    x
}

struct Block(Foreign);

#[profile_layer]
impl Block {
    fn forward(&self, x: &Tensor, bytes: usize) -> candle_core::Result<Tensor> {
        drop(block(bytes));
        self.0.forward(operation(x))?.contiguous()
    }
}

struct Net(Vec<Block>);

#[profile_layer]
impl Net {
    fn forward(&self, x: &Tensor, bytes: usize) {
        let _scope = profiler::scope("blocks");
        for block in &self.0 {
            block.forward(x, bytes).unwrap();
        }
    }
}

/// The blocks that 100 warm passes allocate, in each of which each of three layers allocates `bytes`.
fn blocks_of_warm_passes(bytes: usize) -> u64 {
    let net = Net((0..3).map(|_| Block(Foreign)).collect());
    let x = Tensor::zeros((2, 3), DType::F32, &Device::Cpu).unwrap();
    (0..3).for_each(|_| net.forward(&x, 0));
    let before = BLOCKS.load(SeqCst);
    (0..100).for_each(|_| net.forward(&x, bytes));
    BLOCKS.load(SeqCst) - before
}

crate::scenarios! {
    fn a_warm_call_allocates_nothing() {
        profiler::__private::set_clock(None);
        assert_eq!(blocks_of_warm_passes(0), 0);
        assert_eq!(forward(&profiler::flush(), "Net.block.0").calls, 309);
    }

    fn counting_a_block_allocates_nothing() {
        profiler::configure(profiler::Config::new().block_lifetimes(true).cpu_time(true));
        assert_eq!([100, 20_000, MB].map(blocks_of_warm_passes), [300; 3]);
    }

    fn charging_another_threads_blocks_allocates_nothing() {
        #[profile_layer]
        fn nested(depth: u32, inner: &dyn Fn()) {
            if depth == 0 { inner() } else { nested(depth - 1, inner) }
        }

        let worker = crate::support::Worker::new(|| drop(block(MB)));
        nested(300, &|| {
            worker.run();
            let before = BLOCKS.load(SeqCst);
            drop(block(MB));
            assert_eq!(BLOCKS.load(SeqCst) - before, 1);
        });
    }

    fn without_the_counting_allocator_the_figures_are_null_and_a_note_says_why() {
        IS_UNWRAPPED.store(true, SeqCst);
        blocks_of_warm_passes(MB);
        profiler::step(1);
        let report = profiler::flush();
        assert_eq!((forward(&report, "Net").allocated_bytes, forward(&report, "Net").peak_bytes), (None, None));
        assert_eq!(report.profile().memory, Default::default());
        assert_eq!(report.profile().steps.as_ref().unwrap().history[0].live_heap_bytes, None);
        assert!(note(&report, NoteKind::NoAllocator).unwrap().contains("profiler::Allocator::new"));
    }
}
