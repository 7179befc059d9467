//! The heap as a whole.

use crate::support::{MB, Worker, assert_prints, block, configure, note, spend};
use candle_core::{DType, Device, Module, Tensor, Var};
use candle_nn::Linear;
use profiler::profile::{FragmentationMethod, HeapPeak, Memory, NoteKind};
use profiler::{Session, profile_layer};
use std::time::Duration;

struct Maker(usize);

impl Maker {
    fn forward(&self) -> Vec<u8> {
        block(self.0)
    }
}

struct Net {
    first: Maker,
    second: Maker,
}

#[profile_layer]
impl Net {
    fn forward(&self) -> Vec<u8> {
        let _hidden = self.first.forward();
        drop(self.second.forward());
        self.second.forward()
    }

    fn backward(&self, scratch: usize) {
        spend(10);
        drop(block(scratch));
        spend(5);
    }
}

struct Model {
    dense: Linear,
}

impl Model {
    #[profile_layer(autograd)]
    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        self.dense.forward(x)?.sum_all()
    }
}

#[profile_layer]
fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[profile_layer]
fn later<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Starts recording afresh, and gives the live bytes.
fn begin() -> u64 {
    run(|| ());
    profiler::flush().profile().memory.live_bytes.unwrap()
}

fn peak(memory: &Memory) -> &HeapPeak {
    memory.peak.as_ref().expect("a peak")
}

fn holders(memory: &Memory) -> Vec<(Option<&str>, bool, u64)> {
    peak(memory).holders.iter().map(|of| (of.layer.as_deref(), of.backward, of.bytes)).collect()
}

crate::scenarios! {
    fn the_peak_has_its_time_step_layer_and_holders() {
        let (_weights, net) = (block(20 * MB), Net { first: Maker(3 * MB), second: Maker(2 * MB) });
        let live = begin();
        for scratch in [MB, MB, 8 * MB, MB] {
            let _output = net.forward();
            net.backward(scratch);
            profiler::step(1);
        }
        let report = profiler::flush();
        let memory = &report.profile().memory;
        let HeapPeak { bytes, at_ns, step, layer, backward, .. } = peak(memory);
        assert_eq!((*bytes, *at_ns, *step), (live + 10_000_000, 15 + 15 + 10, Some(3)));
        assert_eq!((layer.as_deref(), *backward), (Some("Net"), true));
        assert_eq!(holders(memory), [(None, false, live), (Some("Net"), true, 8_000_000), (Some("Net.second"), false, 2_000_000)]);
        let history = &report.profile().steps.as_ref().unwrap().history;
        assert!(history.len() == 4 && history.iter().all(|step| step.live_heap_bytes == Some(live + 2_000_000)));
        assert_prints(&report, "in step 3, under `Net` (backward)");
    }

    fn small_blocks_make_a_peak_too() {
        let live = begin();
        run(|| [block(1000), block(500)].len());
        let report = profiler::flush();
        let HeapPeak { bytes, step, layer, .. } = peak(&report.profile().memory);
        assert_eq!((*bytes, *step, layer.as_deref()), (live + 1500, None, Some("run")));

        run(|| (0..100_000).map(|_| block(76)).collect::<Vec<_>>().len());
        let missed = live + 10_000_000 - peak(&profiler::flush().profile().memory).bytes;
        assert!(missed <= 10_000_000 / 4096, "{missed}");
    }

    fn a_workers_blocks_are_held_by_the_layer_that_waited_for_them() {
        let (keeper, user) = (Worker::new(|| block(2 * MB)), Worker::new(|| drop(block(5 * MB))));
        let _outside = keeper.run();
        let live = begin();
        let _kept = run(|| keeper.run());
        later(|| user.run());
        let report = profiler::flush();
        let memory = &report.profile().memory;
        assert_eq!((peak(memory).bytes, peak(memory).layer.as_deref()), (live + 7_000_000, Some("later")));
        assert_eq!(holders(memory), [(Some("later"), false, 5_000_000), (None, false, live), (Some("run"), false, 2_000_000)]);
    }

    fn gradients_at_the_peak_are_held_by_the_backward_pass_of_their_layer() {
        configure(|config| config.cpu_time(true));
        let weight = Var::zeros((500, 500), DType::F32, &Device::Cpu).unwrap();
        let model = Model { dense: Linear::new(weight.as_tensor().clone(), None) };
        let loss = model.forward(&Tensor::zeros((1, 500), DType::F32, &Device::Cpu).unwrap()).unwrap();
        loss.backward().unwrap();
        let report = profiler::flush();
        let memory = &report.profile().memory;
        assert_eq!((peak(memory).layer.as_deref(), peak(memory).backward), (Some("Model.dense"), true));
        assert!(matches!(holders(memory)[0], (Some("Model.dense"), true, 1_000_000..)), "{memory:?}");
        let backward = report.layer("Model.dense").unwrap().backward.as_ref().unwrap();
        assert!(backward.peak_bytes >= Some(1_000_000) && backward.cpu_ns.is_some() == cfg!(unix));
    }

    fn each_consumer_has_the_peak_and_the_counts_of_its_own_time() {
        let live = begin();
        run(|| drop(block(9 * MB)));
        let session = Session::new("middle").start();
        later(|| drop(block(4 * MB)));
        let first = profiler::flush();
        run(|| drop(block(MB)));
        let (middle, last) = (session.finish(), profiler::flush());
        let large = |memory: &Memory| memory.sizes.iter().filter(|class| class.from_bytes > 1000).map(|class| class.count).sum();
        let seen = [&first, &middle, &last].map(|report| &report.profile().memory).map(|memory| {
            ((peak(memory).bytes - live + 1000) / 1_000_000, holders(memory)[0].0, large(memory))
        });
        assert_eq!(seen, [(9, Some("run"), 2u64), (4, Some("later"), 2), (1, Some("run"), 1)]);
    }

    fn blocks_are_counted_by_size_on_every_thread() {
        let worker = Worker::new(|| block(24));
        begin();
        let before = profiler::flush().profile().memory.live_blocks.unwrap();
        let _kept = (block(1), worker.run(), block(31));
        run(|| [32, 63, 70_000].map(block).len());
        let report = profiler::flush();
        let memory = &report.profile().memory;
        assert_eq!((memory.allocations, memory.frees, memory.live_blocks), (Some(6), Some(3), Some(before + 3)));
        let sizes: Vec<_> = memory.sizes.iter().map(|class| (class.from_bytes, class.count)).collect();
        assert_eq!(sizes, [(1, 1), (16, 2), (32, 2), (65_536, 1)]);
        assert_eq!(memory.lifetimes, []);
    }

    fn threads_that_come_and_go_leave_the_level_as_it_was() {
        let trade = |given: Vec<u8>| std::thread::spawn(move || (drop(given), block(77))).join().unwrap();
        trade(block(10));
        let live = begin();
        // More than there are slots for, if none were used again.
        (0..4200).for_each(|_| drop(trade(block(333))));
        assert_eq!(profiler::flush().profile().memory.live_bytes, Some(live));
    }

    fn threads_that_allocate_at_once_make_no_false_peak() {
        let live = begin();
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..3000).for_each(|_| run(|| drop(block(MB)))));
            }
        });
        let report = profiler::flush();
        let memory = &report.profile().memory;
        assert!((1_000_000..4_100_000).contains(&(peak(memory).bytes - live)), "{memory:?}");
        assert_eq!(holders(memory).iter().map(|of| of.2).sum::<u64>(), peak(memory).bytes);
    }

    fn large_blocks_have_lifetimes_on_request() {
        configure(|config| config.block_lifetimes(true));
        begin();
        let long = block(MB);
        for _ in 0..3 {
            run(|| (block(20_000), block(100), spend(1500)).2);
        }
        drop(long);
        let report = profiler::flush();
        let classes = report.profile().memory.lifetimes.iter().map(|class| (class.from_ns, class.count, class.bytes));
        assert_eq!(classes.collect::<Vec<_>>(), [(1024, 3, 60_000), (4096, 1, 1_000_000)]);
        assert_prints(&report, "large blocks freed: 4 (1.06MB), half within 2.05µs, all within 8.19µs");
    }

    fn the_machines_figures_have_the_exact_peak_and_the_right_method() {
        configure(|config| config.sample_interval(Duration::from_millis(1)).nvml_path("off"));
        let _touched = vec![1u8; MB];
        begin();
        run(|| drop(block(50 * MB)));
        let report = std::iter::repeat_with(profiler::snapshot)
            .find(|report| report.profile().system.usage.samples > 1)
            .unwrap();
        let (system, memory) = (&report.profile().system, &report.profile().memory);
        assert_eq!(system.usage.process.heap_bytes.peak, Some(peak(memory).bytes as f64));
        assert!(system.usage.process.heap_bytes.average.unwrap() >= 1e6);
        if cfg!(all(target_os = "linux", target_env = "gnu")) {
            let is_mallinfo = system.fragmentation.as_ref().unwrap().method == FragmentationMethod::Mallinfo;
            assert_eq!(is_mallinfo, !cfg!(feature = "own-allocator"));
        }
    }

    fn supplied_levels_are_kept_in_order_and_a_bad_one_is_named() {
        profiler::record_memory("workspace", 9_000_000);
        spend(40);
        profiler::record_memory("workspace", 2_000_000u64);
        profiler::record_memory("arena", -1);
        let report = profiler::flush();
        let levels = report.profile().memory.snapshots.iter().map(|level| (&*level.name, level.at_ns, level.bytes));
        assert_eq!(levels.collect::<Vec<_>>(), [("workspace", 0, 9_000_000), ("workspace", 40, 2_000_000)]);
        assert!(note(&report, NoteKind::Other).unwrap().contains("-1 for `arena`"));
        assert_prints(&report, "`workspace` 2.00MB (highest 9.00MB)");
        assert_eq!(profiler::flush().profile().memory.snapshots, []);
    }
}
