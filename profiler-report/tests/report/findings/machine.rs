use profiler_report::{Format, View};

use super::*;
use crate::exports::bytes;
use crate::screen::render;

fn heavy() -> Profile {
    net(|_, name| Spec { flops: Some(100_000_000), inputs: vec![vec![64, 64]], ..leaf(name, "Linear", MS) })
}

#[test]
fn idle_cores_matter_only_for_large_work_on_a_machine_with_room() {
    let finding = planted(FindingRule::IdleCores, |idle| sampled(heavy(), if idle { 2.0 } else { 5.5 }));
    assert_eq!((finding.kind, &finding.recommendation), (FindingKind::Synchronization, &None));
    assert_says(&finding, "2.0 of 8 physical cores");

    let mut held_back = sampled(heavy(), 2.0);
    held_back.run.pool_threads = Some(2);
    assert_eq!(saving(&analysed(held_back).findings[0]), 37_500_000);
    let mut hyperthreaded = sampled(heavy(), 3.8);
    hyperthreaded.run.cores = Some(4);
    assert_eq!(rules(hyperthreaded), []);

    assert_eq!(rules(sampled(even(), 1.0)), []);
    let mut crowded = sampled(heavy(), 1.0);
    crowded.system.usage.machine.cpu_busy = level(0.98);
    assert_eq!(rules(crowded), []);
}

/// Five seconds with a long tail, on 0.16 cores.
fn crowded(edit: impl Fn(&mut Usage)) -> Profile {
    let mut profile = sampled(calls(&[&[50 * MS; 9][..], &[550 * MS]].concat().repeat(5)), 0.16);
    edit(&mut profile.system.usage);
    profile
}

#[test]
fn a_starved_run_is_flagged_and_its_layers_are_not_blamed() {
    let cases: [(fn(&mut Usage), _); 3] = [
        (
            |usage| usage.process.queued_ns = Some(4_000 * MS),
            "waited for a core 80% of the time, and got 0.16 cores",
        ),
        (
            |usage| {
                usage.machine.cpu_busy = level(1.0);
                usage.process.involuntary_switches.per_second = level(50.0);
            },
            "other processes filled the machine",
        ),
        (|usage| usage.machine.steal = level(0.6), "the host gave 60% of the time"),
    ];
    let mut has_its_core = crowded(cases[1].0);
    has_its_core.system.usage.process.cpu_cores = level(0.97);
    assert!(!rules(has_its_core).contains(&FindingRule::BusyMachine));
    for (edit, words) in cases {
        let starved = analysed(crowded(edit));
        assert_eq!(rules(starved.clone()), [FindingRule::BusyMachine]);
        assert_says(&starved.findings[0], words);
        let text = render(&starved, View::new());
        assert!(
            text.lines().nth(1).unwrap().contains("Do not trust these times. The run was starved"),
            "{text}"
        );
        assert!(String::from_utf8(bytes(&starved, Format::Html)).unwrap().contains("The run was starved"));
    }
    assert!(rules(crowded(|usage| usage.machine.cpu_busy = level(1.0))).contains(&FindingRule::LatencyTail));
}

#[test]
fn a_phase_without_samples_of_its_own_is_as_starved_as_the_run() {
    let mut starved = crowded(|usage| usage.process.queued_ns = Some(4_000 * MS));
    starved.phases.push(crate::job::phase("decode", starved.clone()));
    let phase = profiler_report::Report::new(analysed(starved)).phase("decode").unwrap();
    assert_eq!(rules(phase.profile().clone()), [FindingRule::BusyMachine]);
}

#[cfg(feature = "runs")]
#[test]
fn a_comparison_says_first_which_run_was_starved() {
    let starved = crowded(|usage| usage.process.queued_ns = Some(4_000 * MS));
    let [base, new] = [even(), starved].map(|profile| profiler_report::Report::new(analysed(profile)));
    assert!(
        profiler_report::runs::diff(&base, &new).warnings[0]
            .starts_with("Do not trust the times of the new run")
    );
}

#[test]
fn a_pool_of_far_more_threads_than_cores_is_the_one_cause() {
    let run = |threads: u32| {
        let mut profile =
            sampled(net(|_, name| linear(name, 200, 500, if threads > 8 { 10 * MS } else { MS })), 7.0);
        profile.run.pool_threads = Some(threads);
        profile.system.usage.process.threads = level(f64::from(threads + 2));
        profile
    };
    let finding = planted(FindingRule::Oversubscribed, |many| run(if many { 64 } else { 8 }));
    assert_eq!(rules(run(64)).len(), 1);
    assert_says(&finding, "64 threads competed for 8 cores");
    assert!(advice(&finding).contains("RAYON_NUM_THREADS"));

    let mut unused = run(64);
    unused.system.usage.process.threads = level(2.0);
    assert!(!rules(unused).contains(&FindingRule::Oversubscribed));
}

#[test]
fn reads_that_keep_pace_with_the_products_are_candle_counting_its_cores() {
    let finding = planted(FindingRule::CoreCount, |counts| {
        let mut profile = sampled(in_candle(net(|_, name| linear(name, 200, 500, MS)), false), 6.0);
        (1..6).for_each(|position| forward(&mut profile, position).calls = 50);
        let process = &mut profile.system.usage.process;
        (process.read_calls.total, process.system_ns) = (Some(if counts { 500 } else { 40 }), Some(30 * MS));
        profile
    });
    assert_eq!((saving(&finding), finding.severity), (20 * MS, Severity::Medium));
}

#[test]
fn samples_show_a_pool_that_spins() {
    let finding = planted(FindingRule::IdleCores, |spins| {
        let mut profile = even();
        let function = |name: &str, cpu_ns| make!(NativeFunction { name: name.into(), cpu_ns: cpu_ns });
        let waiting = function("candle_core::utils::BarrierPool::new", if spins { 48 } else { 3 });
        forward(&mut profile, 1).functions = vec![function("vec_dot", 52), waiting];
        profile
    });
    assert_says(&finding, "48% of the CPU time");
}

#[test]
fn io_wait_counts_where_this_process_used_the_disk() {
    let finding = planted(FindingRule::DiskWait, |ours| {
        let mut profile = sampled(even(), 0.6);
        profile.system.usage.machine.io_wait = level(0.04);
        profile.system.usage.process.disk_read_bytes.total = Some(if ours { 900 * MB } else { 0 });
        profile
    });
    // 4% of 8 cores is 0.32 of one.
    assert_eq!((finding.kind, lost_ns(&finding, 50 * MS)), (FindingKind::Io, 16 * MS));
}

fn on_gpu(edit: impl Fn(&mut GpuUsage)) -> Profile {
    let mut profile = sampled(heavy(), 1.0);
    forward(&mut profile, 1).signatures[0].inputs[0].device = "cuda:0".into();
    let mut usage = make!(GpuUsage { utilization: level(0.9), throttled: Some(0.0) });
    edit(&mut usage);
    profile.system.gpus.push(make!(Gpu {
        name: "A10".into(),
        memory_total_bytes: Some(24_000 * MB),
        usage: usage
    }));
    profile
}

#[test]
fn an_idle_gpu_is_named_with_its_idle_share() {
    let run = |idle| on_gpu(|usage| usage.utilization = level(if idle { 0.2 } else { 0.9 }));
    assert_eq!(planted(FindingRule::IdleGpu, run).share, Some(0.8));
}

#[test]
fn throttling_is_named_with_its_cause_unless_the_gpu_is_someone_elses() {
    let run = |hot| {
        on_gpu(|usage| {
            let share = if hot { 0.6 } else { 0.02 };
            usage.throttled = Some(share);
            usage.throttling = vec![make!(Throttling { cause: ThrottleCause::Thermal, share: share })];
            usage.clock_mhz = make!(Level { average: Some(1200.0), peak: Some(1600.0) });
        })
    };
    let finding = planted(FindingRule::GpuThrottling, run);
    assert_says(&finding, "Its clock averaged 1200MHz and reached 1600MHz.");
    assert_says(&finding, "GPU 0 (`A10`) was slowed down in 60% of the samples, mostly by heat");

    let mut on_cpu = sampled(heavy(), 5.5);
    on_cpu.system.gpus = run(true).system.gpus;
    assert_eq!(rules(on_cpu), []);
}

/// A node of three as a container sees it, with no process id. The first is someone else's, and in trouble.
fn on_shared_node(device: &str, cuda_indexes: [Option<u32>; 3]) -> Profile {
    let mut profile = on_gpu(|usage| {
        (usage.utilization, usage.throttled, usage.memory_bytes) = (level(0.1), Some(0.9), level(23.9e9));
    });
    forward(&mut profile, 1).signatures[0].inputs[0].device = device.into();
    profile
        .system
        .gpus
        .extend([on_gpu(|_| ()), on_gpu(|_| ())].map(|mut healthy| healthy.system.gpus.remove(0)));
    for (gpu, cuda_index) in profile.system.gpus.iter_mut().zip(cuda_indexes) {
        gpu.cuda_index = cuda_index;
    }
    profile
}

#[test]
fn only_a_gpu_that_holds_the_programs_tensors_or_lists_its_id_is_judged() {
    let of_gpus = [FindingRule::IdleGpu, FindingRule::GpuThrottling, FindingRule::MemoryPressure];
    let found = |profile| rules(profile).into_iter().filter(|rule| of_gpus.contains(rule)).count();
    assert_eq!(found(on_shared_node("cuda:0", [Some(0), Some(1), Some(2)])), 3);
    assert_eq!(found(on_shared_node("cuda:1", [Some(1), Some(0), None])), 3);
    assert_eq!(found(on_shared_node("cuda:1", [Some(0), Some(1), Some(2)])), 0);
    assert_eq!(found(on_shared_node("cuda:0", [None, None, Some(0)])), 0);
    assert_eq!(found(on_shared_node("cuda:0", [None; 3])), 0, "it is unclear which is meant");

    let mut on_wgpu = on_shared_node("accelerator:0", [Some(0), Some(1), Some(2)]);
    assert_eq!(found(on_wgpu.clone()), 0, "wgpu counts in its own way");
    on_wgpu.system.gpus[0].usage.process_memory_bytes = level(1e9);
    assert_eq!(found(on_wgpu), 3);
}

#[test]
fn a_gpu_that_is_nearly_full_is_named() {
    let run = |full| on_gpu(|usage| usage.memory_bytes = level(if full { 23.5e9 } else { 12e9 }));
    assert_says(&planted(FindingRule::MemoryPressure, run), "23.5GB of its 24.0GB");
}

#[cfg(feature = "runs")]
#[test]
fn a_merged_job_names_its_straggler() {
    let finding = planted(FindingRule::Straggler, |lags| {
        let mut merger = profiler_report::runs::Merger::new();
        for rank in 0..4 {
            let ns = |index| if lags && rank == 2 && index == 3 { 6 * MS } else { MS };
            let mut run = net(|index, name| leaf(name, "Block", ns(index)));
            run.run.rank = Some(rank);
            merger.add("run", &profiler_report::Report::new(analysed(run)));
        }
        merger.finish().profile().clone()
    });
    assert_eq!((finding.path.as_deref(), finding.share), (Some("Net.blocks.3"), Some(0.5)));
    assert_says(&finding, "Rank 2 takes 2.00×");
}
