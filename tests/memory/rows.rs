//! The heap figures of a row.

use crate::support::{MB, Worker, block, configure, forward, note, scope};
use candle_core::{DType, Device, Tensor};
use profiler::profile::{NoteKind, Pass};
use profiler::profile_layer;
use std::sync::Barrier;

/// Not annotated, as a framework's layers are not.
struct Inner;

impl Inner {
    fn forward(&self) -> Vec<u8> {
        block(500)
    }
}

struct Outer {
    inner: Inner,
}

#[profile_layer]
impl Outer {
    fn forward(&self) -> Vec<u8> {
        let _scratch = block(1000);
        self.inner.forward()
    }

    fn backward(&self) {
        drop(block(7000));
        drop(block(3000));
    }
}

#[profile_layer]
fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[profile_layer]
fn look_at(x: &Tensor) -> &Tensor {
    x
}

/// Allocated, self, net and peak bytes, and blocks.
fn heap(pass: &Pass) -> (u64, u64, i64, u64, u64) {
    let all = || {
        Some((
            pass.allocated_bytes?,
            pass.self_allocated_bytes?,
            pass.net_bytes?,
            pass.peak_bytes?,
            pass.allocations?,
        ))
    };
    all().expect("heap figures")
}

crate::scenarios! {
    fn a_parent_has_its_childs_bytes_and_its_own_apart() {
        let outer = Outer { inner: Inner };
        // The first call sets the rows up, and the later ones are warm.
        for calls in [1, 1, 100] {
            (0..calls).for_each(|_| drop(outer.forward()));
            outer.backward();
            let report = profiler::flush();
            let net = 500 * calls as i64;
            assert_eq!(heap(forward(&report, "Outer")), (1500 * calls, 1000 * calls, net, 1500, 2 * calls));
            assert_eq!(heap(forward(&report, "Outer.inner")), (500 * calls, 500 * calls, net, 500, calls));
            assert_eq!(heap(report.layer("Outer").unwrap().backward.as_ref().unwrap()), (10_000, 10_000, 0, 7000, 2));
        }
    }

    fn freeing_what_was_allocated_elsewhere_is_negative() {
        let (here, there) = (block(2048), Worker::new(|| block(2048)).run());
        for elsewhere in [here, there] {
            run(|| drop(elsewhere));
            assert_eq!(heap(forward(&profiler::flush(), "run")), (0, 0, -2048, 0, 0));
        }
    }

    fn growing_a_block_counts_the_new_one_and_a_refusal_keeps_nothing() {
        let mut grown = block(100);
        run(|| grown.reserve_exact(50_000));
        assert_eq!(heap(forward(&profiler::flush(), "run")), (50_000, 50_000, 49_900, 49_900, 1));
        assert!(run(|| std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(isize::MAX as usize).is_err()));
        assert_eq!(heap(forward(&profiler::flush(), "run")), (0, 0, 0, 0, 0));
        assert!(run(|| grown.try_reserve(isize::MAX as usize).is_err()));
        assert_eq!(forward(&profiler::flush(), "run").net_bytes, Some(0));
    }

    fn a_workers_bytes_are_charged_to_the_layer() {
        let worker = Worker::new(|| vec![0f32; 1_000_003]);
        let _kept = run(|| worker.run());
        let report = profiler::flush();
        assert_eq!(heap(forward(&report, "run")), (4_000_012, 4_000_012, 4_000_012, 4_000_012, 1));
        assert_eq!(forward(&report, "run").other_thread_bytes, Some(4_000_012));
        assert_eq!(note(&report, NoteKind::SharedMemory), None);

        let _outside = worker.run();
        run(|| ());
        assert_eq!(heap(forward(&profiler::flush(), "run")), (0, 0, 0, 0, 0));
    }

    fn a_workers_small_blocks_are_charged_to_within_a_batch() {
        let worker = Worker::new(|| (0..10_000).for_each(|_| drop(block(100))));
        worker.run();
        run(|| worker.run());
        let (allocated, _, net, _, blocks) = heap(forward(&profiler::flush(), "run"));
        assert!(allocated.abs_diff(1_000_000) <= 16_400 && net.abs() <= 16_400, "{allocated}, {net}");
        assert_eq!(blocks * 100, allocated);
    }

    fn a_convolutions_pool_threads_are_charged_to_it() {
        let zeros = |shape: (usize, usize, usize, usize)| Tensor::zeros(shape, DType::F32, &Device::Cpu).unwrap();
        let (image, kernel) = (zeros((2, 8, 32, 32)), zeros((8, 8, 3, 3)));
        run(|| image.conv2d(&kernel, 1, 1, 1, 1).unwrap());
        profiler::flush();
        profiler::start_checkpoint("all threads");
        run(|| image.conv2d(&kernel, 1, 1, 1, 1).unwrap());
        profiler::end_checkpoint("all threads").unwrap();
        let report = profiler::flush();
        let (row, whole) = (forward(&report, "run"), scope(&report, "all threads").allocated_bytes.unwrap());
        assert!(row.other_thread_bytes.unwrap() > whole / 4, "{row:?}");
        assert!(row.allocated_bytes.unwrap().abs_diff(whole) < whole / 10, "{row:?} against {whole}");
    }

    fn bytes_that_two_threads_layers_could_own_are_said_to_be_shared() {
        let (worker, barrier) = (Worker::new(|| block(MB)), Barrier::new(2));
        std::thread::scope(|threads| {
            threads.spawn(|| run(|| (0..2).for_each(|_| _ = barrier.wait())));
            run(|| (barrier.wait(), worker.run(), barrier.wait()));
        });
        assert!(note(&profiler::flush(), NoteKind::SharedMemory).unwrap().contains("ambiguous"));
    }

    fn a_tensor_whose_shape_was_recorded_is_freed_when_it_is_dropped() {
        let tensor = Tensor::zeros(MB, DType::F16, &Device::Cpu).unwrap();
        look_at(&tensor);
        run(|| drop(tensor));
        let report = profiler::flush();
        assert_eq!(report.layer("look_at").unwrap().activation_bytes, Some(2_000_000));
        assert!(forward(&report, "run").net_bytes.unwrap() <= -2_000_000);
    }

    fn with_the_setting_off_the_figures_are_null_and_they_come_back_right() {
        let before = run(|| block(MB));
        let live = profiler::flush().profile().memory.live_bytes.unwrap();
        configure(|config| config.memory(false));
        drop(before);
        let _kept = run(|| block(3 * MB));
        profiler::step(1);
        let report = profiler::flush();
        assert_eq!((forward(&report, "run").allocated_bytes, forward(&report, "run").allocations), (None, None));
        assert_eq!(report.profile().memory, Default::default());
        assert_eq!(report.profile().steps.as_ref().unwrap().history[0].live_heap_bytes, None);
        assert!(note(&report, NoteKind::Settings).unwrap().contains("PROFILER_MEMORY"));

        configure(|config| config.memory(true));
        run(|| drop(block(5 * MB)));
        let report = profiler::flush();
        let memory = &report.profile().memory;
        assert_eq!((memory.live_bytes, memory.peak.as_ref().unwrap().bytes), (Some(live + 2_000_000), live + 7_000_000));
    }
}
