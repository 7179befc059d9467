use super::*;

pub fn leaking(mut profile: Profile) -> Profile {
    profile.memory.growth.push(make!(Growth {
        layer: Some("Net.blocks.2".into()),
        bytes_per_step: 2e6,
        since_step: 5,
        retained_bytes: 90 * MB,
        confidence: 0.97,
    }));
    profile
}

/// Each block keeps 0.4 MB a step, on a machine with 800 MB to spare.
fn all_leaking(mut profile: Profile) -> Profile {
    let blocks = (0..5).map(|index| Some(format!("Net.blocks.{index}")));
    let growth =
        |layer| make!(Growth { layer: layer, bytes_per_step: 4e5, since_step: 2, retained_bytes: 50 * MB });
    profile.memory.growth = blocks.map(growth).collect();
    profile.memory.peak = Some(make!(HeapPeak { bytes: 209 * MB }));
    profile.system.memory_limit_bytes = Some(1_000 * MB);
    profile.system.usage.process.anonymous_bytes = level(200e6);
    profile
}

#[test]
fn all_growth_is_one_leak_at_the_sum_of_its_rates_and_within_the_peak() {
    let finding = planted(FindingRule::Leak, |leaks| if leaks { all_leaking(even()) } else { even() });
    assert_eq!((rules(all_leaking(even())).len(), finding.layers.len(), saving(&finding)), (1, 5, 209 * MB));
    assert_says(&finding, "gains 2.00MB in each step, 209MB since step 2");
    assert_says(&finding, "runs out in 400 steps");
}

#[test]
fn a_small_leak_is_a_small_share_of_the_peak() {
    let mut profile = leaking(even());
    (profile.memory.growth[0].retained_bytes, profile.memory.growth[0].bytes_per_step) = (400_000, 4e3);
    profile.memory.peak = Some(make!(HeapPeak { bytes: 100 * MB }));
    let finding = analysed(profile).findings.remove(0);
    assert_eq!(
        (finding.severity, finding.recommendation.unwrap().saving.unwrap().share),
        (Severity::Low, Some(0.004))
    );
}

/// Each block adds `elements` to a cache in each step.
fn decoding(elements: u64, tracked: bool) -> Profile {
    let cache: &[u64] = &[1, 1, 100, elements];
    let join = || moving("cat", OpCategory::Copy, 2_000, &[cache, &[1, 1, 1, elements]], &[1, 1, 1, 1]);
    in_candle(growing(net(|_, name| layer(name, "Block", MS, [join()])), "cat"), tracked)
}

#[test]
fn a_kv_cache_is_no_leak_unless_more_stays_than_it_adds() {
    let judged = |elements, tracked| rules(all_leaking(with_steps(decoding(elements, tracked), &[], 0)));
    assert_eq!(judged(100_000, false), []);
    assert_eq!(judged(1_000, false), [FindingRule::Leak]);
    assert_eq!(judged(1_000, true), [FindingRule::KeptGraph]);
}

#[test]
fn a_tracked_cache_keeps_its_graphs_with_steps_or_without() {
    let finding = planted(FindingRule::KeptGraph, |tracked| {
        let mut profile = decoding(1_000, tracked);
        (profile.memory.peak, profile.totals.peak_bytes) = (at_peak(25 * MB).memory.peak, Some(MB));
        profile
    });
    assert_eq!(saving(&finding), 99 * MB);
    assert!(advice(&finding).starts_with("For inference, load the weights as plain tensors"));

    let mut training = all_leaking(decoding(1_000, true));
    training.totals.backward_ns = MS;
    assert!(advice(&analysed(training).findings[0]).starts_with("`detach`"));
}

#[test]
fn a_process_near_its_limit_is_warned_unless_files_fill_it() {
    let finding = planted(FindingRule::MemoryPressure, |near| {
        let mut profile = even();
        profile.system.memory_total_bytes = Some(64_000 * MB);
        profile.system.memory_limit_bytes = Some(2_000 * MB);
        profile.system.usage.process.rss_bytes = level(1.99e9);
        profile.system.usage.process.anonymous_bytes = level(if near { 1.9e9 } else { 1e9 });
        profile
    });
    assert_says(&finding, "1.90GB of the 2.00GB");
}

/// Each block holds 20 MB at the peak, beside the weights.
fn at_peak(weights: u64) -> Profile {
    let mut profile = even();
    let blocks =
        profile.layers[1..].iter().map(|of| make!(Holder { layer: Some(of.path.clone()), bytes: 20 * MB }));
    let holders = blocks.chain([make!(Holder { bytes: weights })]).collect();
    profile.memory.peak = Some(make!(HeapPeak { bytes: 100 * MB + weights, holders: holders }));
    profile
}

#[test]
fn activations_that_set_the_peak_of_training_are_named() {
    let finding = planted(FindingRule::ActivationPeak, |dominate| {
        let mut profile = at_peak(if dominate { 25 * MB } else { 900 * MB });
        profile.totals.backward_ns = MS;
        profile
    });
    assert_says(&finding, "100MB of the heap's peak of 125MB (80%)");
}

#[test]
fn activations_that_autograd_keeps_for_nothing_are_named() {
    let finding = planted(FindingRule::ActivationPeak, |tracked| {
        let mut profile = at_peak(25 * MB);
        forward(&mut profile, 0).signatures[0].outputs =
            vec![make!(TensorShape { requires_grad: Some(tracked) })];
        profile
    });
    assert_says(&finding, "none was recorded");
}

#[test]
fn what_a_dropped_model_leaves_free_is_no_finding() {
    let mut profile = even();
    profile.system.fragmentation =
        Some(make!(Fragmentation { held_bytes: 400 * MB, unused_bytes: 300 * MB }));
    assert_eq!(rules(profile), []);
}

#[test]
fn many_small_blocks_are_churn_in_the_layer_that_allocates_them() {
    let finding = planted(FindingRule::AllocationChurn, |churns| {
        let mut profile = even();
        for position in [0, 2] {
            forward(&mut profile, position).allocations = Some(if churns { 200_000 } else { 200 });
        }
        profile
    });
    assert_eq!((saving(&finding), finding.path.as_deref()), (6 * MS, Some("Net.blocks.1")));
    assert_says(&finding, "20.0k blocks in each call, one every 50ns");
}

#[test]
fn a_call_that_allocates_far_more_than_it_holds_is_churn() {
    let finding = planted(FindingRule::AllocationChurn, |churns| {
        let mut profile = even();
        let pass = forward(&mut profile, 2);
        (pass.allocated_bytes, pass.peak_bytes) = (Some(8 * MB), Some(if churns { 400 } else { 800_000 }));
        profile
    });
    assert_says(&finding, "`Net.blocks.1` allocates 800kB in each call, but never holds more than 400B");
}

#[test]
fn pages_that_are_faulted_in_again_and_again_are_churn() {
    let finding = planted(FindingRule::AllocationChurn, |churns| {
        let mut profile = sampled(even(), 1.0);
        profile.totals.allocated_bytes = Some(4_000 * MB);
        let process = &mut profile.system.usage.process;
        (process.user_ns, process.system_ns, process.rss_bytes) =
            (Some(30 * MS), Some(20 * MS), level(100e6));
        process.minor_faults.total = Some(if churns { 900_000 } else { 25_000 });
        profile.system.fragmentation = Some(make!(Fragmentation { method: FragmentationMethod::Mallinfo }));
        profile
    });
    assert_eq!(saving(&finding), 20 * MS);
}

/// The layer at which the finding of `rule` points.
fn blamed(rule: FindingRule, profile: Profile) -> Option<String> {
    analysed(profile).findings.into_iter().find(|finding| finding.rule == rule).unwrap().path
}

#[test]
fn faulted_pages_point_at_a_layer_only_if_layers_allocated_the_bytes_themselves() {
    for (by_others, expected) in [(0, Some("Net.blocks.1")), (3_000 * MB, None), (3_999 * MB, None)] {
        let mut profile = sampled(even(), 1.0);
        profile.totals.allocated_bytes = Some(4_000 * MB);
        for position in [0, 2] {
            let pass = forward(&mut profile, position);
            (pass.allocated_bytes, pass.other_thread_bytes) = (Some(4_000 * MB), Some(by_others));
            pass.peak_bytes = Some(90 * MB);
        }
        let process = &mut profile.system.usage.process;
        (process.user_ns, process.system_ns) = (Some(30 * MS), Some(20 * MS));
        (process.rss_bytes, process.minor_faults.total) = (level(100e6), Some(900_000));
        assert_eq!(blamed(FindingRule::AllocationChurn, profile).as_deref(), expected, "{by_others}");
    }
}

#[test]
fn full_memory_points_at_the_layer_that_filled_it_and_not_at_the_open_one() {
    for (by_others, expected) in [(0, Some("Net.blocks.1")), (1_799 * MB, None)] {
        let mut profile = even();
        profile.system.memory_limit_bytes = Some(2_000 * MB);
        profile.system.usage.process.anonymous_bytes = level(1.9e9);
        let holder = make!(Holder {
            layer: Some("Net.blocks.1".into()),
            bytes: 1_800 * MB,
            other_thread_bytes: by_others
        });
        profile.memory.peak = Some(make!(HeapPeak {
            bytes: 1_800 * MB,
            layer: Some("Net.blocks.4".into()),
            holders: vec![holder]
        }));
        assert_eq!(blamed(FindingRule::MemoryPressure, profile).as_deref(), expected);
    }
}
