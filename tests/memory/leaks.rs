//! Bytes that keep growing from step to step.

use crate::support::{MB, Worker, block, spend};
use profiler::profile::{FindingKind, Unit};
use profiler::{Report, profile_layer};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

/// A leaf that is not annotated. It does `work` with the step's number, and gives a large output.
struct Leaf<F>(F);

impl<F: FnMut(usize)> Leaf<F> {
    fn forward(&mut self, step: usize) -> Vec<u8> {
        (self.0)(step);
        block(16 * MB)
    }
}

struct Net<A, B> {
    first: Leaf<A>,
    second: Leaf<B>,
}

#[profile_layer]
impl<A: FnMut(usize), B: FnMut(usize)> Net<A, B> {
    fn forward(&mut self, step: usize) -> Vec<u8> {
        let _hidden = self.first.forward(step);
        self.second.forward(step)
    }
}

fn train(steps: usize, first: impl FnMut(usize), second: impl FnMut(usize)) -> Report {
    let mut net = Net { first: Leaf(first), second: Leaf(second) };
    for step in 1..=steps {
        let _output = net.forward(step);
        profiler::step(1);
    }
    profiler::flush()
}

fn leak(bytes: usize) {
    std::mem::forget(block(bytes));
}

/// Each layer that is named, with its bytes a step and its first step.
fn named(report: &Report) -> Vec<(Option<&str>, u64, u64)> {
    let growth = report.profile().memory.growth.iter();
    growth.map(|of| (of.layer.as_deref(), of.bytes_per_step.round() as u64, of.since_step)).collect()
}

/// Stands for eight threads that take turns. As a step ends, each holds a passing block of some layer's.
/// Gives what the reports after every ten steps name.
fn train_in_turns(steps: usize, leaked_bytes: usize) -> Vec<Vec<String>> {
    let held = RefCell::new([const { Vec::new() }; 8]);
    let seed = Cell::new(1_u64);
    let draw = |below: u64| {
        seed.set(seed.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        ((seed.get() >> 33) % below) as usize
    };
    let hold = |most_bytes| held.borrow_mut()[draw(8)] = block(1 + draw(most_bytes));
    let first = |_| {
        hold(3_000);
        leak(leaked_bytes);
    };
    let mut names = Vec::with_capacity(steps / 10);
    for _ in 0..steps / 10 {
        let report = train(10, first, |_| hold(20_000));
        names.push(named(&report).iter().map(|of| of.0.unwrap_or("").into()).collect());
    }
    names
}

/// A cache that takes an entry of 50 kB in each step, and drops the oldest once it is full.
fn cache(entries: usize) -> impl FnMut(usize) {
    let mut cache = VecDeque::with_capacity(entries + 1);
    move |_| {
        cache.push_back(block(50_000));
        cache.drain(..cache.len().saturating_sub(entries));
    }
}

crate::scenarios! {
    fn a_few_hundred_bytes_a_step_are_found_beside_large_outputs() {
        let report = train(20, |_| leak(300), |_| ());
        // The end of the first step is the first reading.
        assert_eq!(named(&report), [(Some("Net.first"), 300, 2)]);
        let growth = &report.profile().memory.growth[0];
        assert_eq!((growth.retained_bytes, growth.confidence), (19 * 300, 1.0));
        let leaks: Vec<_> = report.profile().findings.iter().filter(|found| found.kind == FindingKind::Leak).collect();
        assert!(matches!(&leaks[..], [only] if only.path.as_deref() == Some("Net.first") && only.message.contains("KV cache")));
    }

    fn two_leaks_are_told_apart_with_their_starts() {
        let report = train(50, |step| leak(if step >= 30 { 200 } else { 0 }), |_| leak(3 * MB));
        assert_eq!(named(&report), [(Some("Net.second"), 3_000_000, 2), (Some("Net.first"), 200, 30)]);
    }

    fn outputs_that_the_caller_frees_are_no_leak() {
        assert_eq!(named(&train(100, |_| (), |_| ())), []);
    }

    fn outputs_of_changing_sizes_are_no_leak_and_hide_none() {
        let mut kept = Vec::new();
        let vary = |step: usize| kept = block(1000 + step * step * 7919 % 90_001);
        assert_eq!(named(&train(60, vary, |_| leak(400))).iter().map(|of| (of.0, of.1)).collect::<Vec<_>>(), [(Some("Net.second"), 400)]);
    }

    fn blocks_that_pass_in_a_level_heap_are_no_leak() {
        assert_eq!(train_in_turns(600, 0).concat(), [""; 0]);
    }

    fn blocks_that_pass_hide_no_leak_and_add_none() {
        let names = train_in_turns(300, 100_000);
        assert!(names[2..].iter().all(|names| names == &["Net.first"]), "{names:?}");
    }

    fn a_cache_that_levels_off_in_a_noisy_heap_is_no_leak() {
        let mut kept = Vec::new();
        let vary = |step: usize| kept = block(1000 + step * step * 7919 % 90_001);
        assert_eq!(named(&train(80, cache(70), vary)), []);
    }

    fn a_cache_that_levels_off_is_no_leak() {
        assert_eq!(named(&train(40, cache(30), |_| ())), []);
    }

    fn a_cache_that_levels_off_after_the_watch_is_no_leak() {
        assert_eq!(named(&train(80, cache(70), |_| ())), []);
    }

    fn a_leak_is_found_beside_a_cache_that_has_levelled_off() {
        assert_eq!(named(&train(50, cache(20), |_| leak(250))), [(Some("Net.second"), 250, 2)]);
    }

    fn a_full_cache_that_replaces_its_entries_is_not_blamed_for_anothers_leak() {
        let mut full = cache(500);
        (0..500).for_each(&mut full);
        assert_eq!(named(&train(40, full, |_| leak(MB))), [(Some("Net.second"), 1_000_000, 2)]);
    }

    fn a_cache_that_is_reset_for_each_sequence_is_no_leak() {
        let mut keys = Vec::new();
        assert_eq!(named(&train(60, |step| keys = block(20_000 * (step % 16)), |_| ())), []);
    }

    fn a_vec_that_grows_by_doubling_is_found() {
        let mut history = Vec::new();
        let report = train(50, |_| history.extend([0u8; 4096]), |_| ());
        assert!(matches!(named(&report)[..], [(Some("Net.first"), 2048..8192, ..10)]), "{:?}", named(&report));
    }

    fn a_leak_on_another_thread_is_found_and_blamed_on_no_layer() {
        let worker = Worker::new(|| leak(300));
        assert_eq!(named(&train(20, |_| (), |_| worker.run())), [(None, 300, 2)]);
    }

    fn a_loaders_bytes_support_no_finding_against_the_layer_that_was_open() {
        let loader = Worker::new(|| {
            (0..2000).for_each(|_| drop(block(100)));
            drop(block(90 * MB));
            leak(8 * MB);
        });
        let sleep = |_| {
            loader.run();
            spend(1000);
        };
        let report = train(20, sleep, |_| spend(1000));
        assert_eq!(named(&report), [(None, 8_000_000, 2)]);
        let is_of_memory = |kind| matches!(kind, FindingKind::Leak | FindingKind::Memory);
        for finding in report.profile().findings.iter().filter(|finding| is_of_memory(finding.kind)) {
            // Each layer's own output of 16 MB may be named, and nothing else.
            let bytes = finding.evidence.iter().filter(|evidence| evidence.unit == Unit::Bytes);
            assert!(finding.path.is_none() || bytes.clone().all(|evidence| evidence.value <= 20.0 * 16e6), "{finding:?}");
            assert!(finding.path.is_none() || finding.kind != FindingKind::Leak, "{finding:?}");
        }
        let holders = &report.profile().memory.peak.as_ref().unwrap().holders;
        let waiting = holders.iter().find(|holder| holder.layer.as_deref() == Some("Net.first")).unwrap();
        assert_eq!(waiting.other_thread_bytes, waiting.bytes);
        let by_others = report.profile().totals.other_thread_bytes.unwrap();
        assert!(by_others.abs_diff(20 * 98_200_000) < 100_000, "{by_others}");
    }

    fn a_leak_outside_every_layer_has_no_path() {
        let mut net = Net { first: Leaf(|_| ()), second: Leaf(|_| ()) };
        for step in 1..=20 {
            net.forward(step);
            leak(500);
            profiler::step(1);
        }
        assert_eq!(named(&profiler::flush()), [(None, 500, 2)]);
    }

    fn a_long_job_keeps_the_start_of_its_leak_across_watches_and_flushes() {
        for _ in 0..6 {
            assert_eq!(named(&train(75, |_| leak(300), |_| ())), [(Some("Net.first"), 300, 2)]);
        }
        assert_eq!(named(&train(10, |_| (), |_| ())), []);
    }
}
