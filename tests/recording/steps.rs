//! Steps, warm-up and schedules.

use crate::support::{begin, begin_with, forward, saved_and_loaded, spend, times};
use profiler::profile::{StepSplit, WARM_UP};
use profiler::{Report, profile_layer, profile_op};

struct Model;

#[profile_layer]
impl Model {
    fn forward(&self, ns: u64) {
        spend(ns);
    }

    fn backward(&self) {
        spend(200);
    }
}

#[profile_op]
fn update() {
    spend(30);
}

/// Takes `forward_ns` and 280 more.
fn train(forward_ns: u64) {
    {
        let _data = profiler::scope("data");
        spend(40);
    }
    Model.forward(forward_ns);
    spend(10);
    Model.backward();
    update();
    profiler::step(8);
}

fn parts(split: &StepSplit) -> (u64, u64, Vec<(&str, u64)>, u64) {
    let mut other: Vec<_> = split.other.iter().map(|part| (part.name.as_str(), part.ns)).collect();
    other.sort_unstable();
    (split.forward_ns, split.backward_ns, other, split.unattributed_ns)
}

fn history(report: &Report) -> Vec<(u64, u64, bool)> {
    let steps = &report.profile().steps.as_ref().unwrap().history;
    steps.iter().map(|step| (step.count, step.total_ns, step.warmup)).collect()
}

#[test]
fn a_step_is_split_and_the_parts_sum_to_it() {
    let _turn = begin();
    [120, 320].into_iter().for_each(train);
    let report = profiler::flush();
    let steps = report.profile().steps.as_ref().unwrap();

    assert_eq!((steps.count, steps.samples, steps.total_ns), (2, 16, 1000));
    assert_eq!(steps.samples_per_second, Some(16e6));
    assert_eq!(steps.latency.as_ref().map(|latency| (latency.min_ns, latency.max_ns)), Some((400, 600)));
    assert_eq!(parts(&steps.split), (440, 400, vec![("data", 80), ("update", 60)], 20));
    assert_eq!(parts(&steps.history[1].split), (320, 200, vec![("data", 40), ("update", 30)], 10));
}

#[test]
fn warm_up_is_shown_apart_or_left_out() {
    for is_shown in [true, false] {
        let _turn = begin_with(|config| config.warmup_steps(2).show_warmup(is_shown));
        [5000, 3000, 100, 100, 100].into_iter().for_each(train);
        let report = profiler::flush();
        let steps = report.profile().steps.as_ref().unwrap();

        assert_eq!(times(forward(&report, "Model")), (3, 300, 300));
        assert_eq!((steps.count, steps.warmup_count, steps.total_ns), (3, 2, 3 * 380));
        assert_eq!(history(&report)[1..3], [(1, 3280, true), (1, 380, false)]);
        let warmup = report.phase(WARM_UP).map(|warmup| times(forward(&warmup, "Model")));
        assert_eq!(warmup, is_shown.then_some((2, 8000, 8000)));
    }
}

#[test]
fn a_schedule_records_only_its_active_steps() {
    let _turn = begin_with(|config| config.wait_steps(2).warmup_steps(1).active_steps(2).cycles(2));
    (0..20).for_each(|step| train(1 << step));
    let report = profiler::flush();

    let active = [3, 4, 8, 9].map(|step| 1 << step).iter().sum();
    assert_eq!(times(forward(&report, "Model")), (4, active, active));
    let kept = [(2, true), (3, false), (4, false), (7, true), (8, false), (9, false)];
    assert_eq!(history(&report), kept.map(|(step, warmup)| (1, 280 + (1 << step), warmup)));
}

#[test]
fn the_history_joins_neighbours_and_loses_no_time() {
    let _turn = begin_with(|config| config.max_steps(4));
    (0..11).for_each(|_| train(20));
    assert_eq!(history(&profiler::flush()), [(4, 1200, false), (4, 1200, false), (3, 900, false)]);
}

#[test]
fn a_benchmark_leaves_out_its_warm_up() {
    let _turn = begin();
    let mut forward_ns = [9000, 9000, 100, 400, 200, 300].into_iter();
    let bench = profiler::Bench::new().warmup(2).iterations(4).samples(5);
    let result = bench.run(|| {
        Model.forward(forward_ns.next().unwrap());
        vec![0u8; 1000]
    });

    let latency = &result.latency;
    assert_eq!((latency.first_ns, latency.p50_ns, latency.p99_ns, latency.mean_ns), (100, 200, 400, 250.0));
    assert_eq!(result.samples_per_second, Some(2e7));
    assert_eq!(times(forward(&result.report, "Model")), (4, 1000, 1000));
    assert!(result.allocated_bytes >= Some(1000) && result.peak_bytes >= Some(1000));
}

#[test]
fn the_first_step_of_a_thread_that_records_nothing_is_counted_and_not_timed() {
    let _turn = begin();
    let run = || {
        for ns in [5, 100, 300] {
            spend(ns);
            profiler::step(8);
        }
    };
    std::thread::spawn(run).join().unwrap();
    let report = saved_and_loaded(&profiler::flush());
    let steps = report.profile().steps.as_ref().unwrap();
    assert_eq!((steps.count, steps.untimed_count, steps.total_ns), (3, 1, 400));
    assert!(report.to_string().contains("3 steps with 24 samples, 1 not timed"));
}

#[test]
fn a_phase_and_a_scope_around_a_schedule_hold_only_its_active_steps() {
    let _turn = begin();
    let epoch = profiler::scope("epoch");
    profiler::configure(profiler::Config::new().wait_steps(3).active_steps(1));
    let training = profiler::phase("train");
    for _ in 0..10 {
        drop(profiler::phase("each"));
        train(120);
    }
    drop((training, epoch));
    let report = saved_and_loaded(&profiler::flush());

    assert_eq!(times(forward(&report.phase("train").unwrap(), "Model")), (2, 240, 240));
    assert_eq!(times(&report.scope("epoch").unwrap().pass), (1, 800, 20));
    let phases =
        report.profile().phases.iter().map(|phase| (&*phase.name, times(phase.pass.as_ref().unwrap())));
    assert_eq!(phases.collect::<Vec<_>>(), [("train", (1, 800, 20)), ("each", (2, 0, 0))]);
}

#[test]
fn a_step_keeps_its_true_ends_when_the_profiler_works_in_it() {
    let _turn = begin();
    profiler::on_call(|_| spend(1000));
    train(120);
    let report = profiler::flush();
    let step = &report.profile().steps.as_ref().unwrap().history[0];
    assert_eq!(
        (step.start_ns, step.end_ns - step.start_ns, step.total_ns),
        (report.profile().run.started_ns, 4400, 400)
    );
}

#[test]
fn a_save_between_a_phase_and_the_end_of_its_scope_can_be_loaded() {
    let _turn = begin();
    let epoch = |ns| {
        let (scope, _phase) = (profiler::scope("epoch"), profiler::phase("train"));
        spend(ns);
        scope
    };
    drop(epoch(10));
    let _open = epoch(500);
    assert_eq!(times(&saved_and_loaded(&profiler::snapshot()).scope("epoch").unwrap().pass), (1, 10, 10));
}
