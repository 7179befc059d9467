use super::*;

fn heavy() -> Profile {
    net(|_, name| Spec { flops: Some(100_000_000), inputs: vec![vec![64, 64]], ..leaf(name, "Linear", MS) })
}

#[test]
fn idle_cores_matter_only_for_large_work_on_a_machine_with_room() {
    let finding = planted(FindingRule::IdleCores, |idle| sampled(heavy(), if idle { 2.0 } else { 5.5 }));
    assert_eq!((finding.kind, saving(&finding)), (FindingKind::Synchronization, 37_500_000));
    assert_says(&finding, "2.0 of 8 cores");

    assert_eq!(rules(sampled(even(), 1.0)), []);
    let mut crowded = sampled(heavy(), 1.0);
    crowded.system.usage.machine.cpu_busy = level(0.98);
    assert_eq!(rules(crowded), []);
}

#[test]
fn a_tail_on_a_crowded_machine_is_not_the_layers_fault() {
    let crowded = |machine_busy, slow_ns| {
        let mut profile = sampled(calls(&[MS, MS, MS, MS, MS, MS, MS, MS, MS, slow_ns].repeat(5)), 0.6);
        profile.system.usage.machine.cpu_busy = level(machine_busy);
        profile.system.usage.process.involuntary_switches.total = Some(30);
        profile
    };
    let finding = planted(FindingRule::BusyMachine, |tail| crowded(1.0, if tail { 9 * MS } else { MS }));
    assert_eq!(finding.path, None);
    assert_says(&finding, "Other processes kept 7.4 cores busy");
    assert_eq!(rules(crowded(0.1, 9 * MS)), [FindingRule::LatencyTail]);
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
    assert_eq!((finding.kind, saving(&finding)), (FindingKind::Io, 16 * MS));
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
fn an_idle_gpu_could_save_its_idle_share() {
    let run = |idle| on_gpu(|usage| usage.utilization = level(if idle { 0.2 } else { 0.9 }));
    assert_eq!(saving(&planted(FindingRule::IdleGpu, run)), 40 * MS);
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
    assert_eq!(saving(&finding), 12_500_000);
    assert_says(&finding, "GPU 0 (`A10`) was slowed down in 60% of the samples, mostly by heat");

    let mut on_cpu = sampled(heavy(), 5.5);
    on_cpu.system.gpus = run(true).system.gpus;
    assert_eq!(rules(on_cpu), []);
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
