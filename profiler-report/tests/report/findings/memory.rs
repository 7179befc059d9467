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

#[test]
fn growth_is_a_leak_that_admits_it_may_be_a_cache() {
    let finding = planted(FindingRule::Leak, |leaks| {
        let mut profile = if leaks { leaking(even()) } else { even() };
        profile.system.memory_limit_bytes = Some(1_000 * MB);
        profile.system.usage.process.rss_bytes = level(200e6);
        profile
    });
    assert_eq!((finding.kind, finding.path.as_deref()), (FindingKind::Leak, Some("Net.blocks.2")));
    assert_eq!(saving(&finding), 90 * MB);
    assert_says(&finding, "2.00MB more in each step, 90.0MB since step 5 (confidence 97%)");
    assert_says(&finding, "runs out in 400 steps. A growing KV cache looks the same.");
}

#[test]
fn a_process_near_its_limit_is_warned() {
    let finding = planted(FindingRule::MemoryPressure, |near| {
        let mut profile = even();
        profile.system.memory_total_bytes = Some(64_000 * MB);
        profile.system.memory_limit_bytes = near.then_some(2_000 * MB);
        profile.system.usage.process.rss_bytes = level(1.9e9);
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
fn activations_that_set_the_peak_of_training_call_for_checkpoints() {
    let finding = planted(FindingRule::ActivationPeak, |dominate| {
        let mut profile = at_peak(if dominate { 25 * MB } else { 900 * MB });
        profile.totals.backward_ns = MS;
        profile
    });
    assert_eq!(saving(&finding), 80 * MB);
    assert_says(&finding, "100MB of the heap's peak of 125MB (80%)");
    assert!(advice(&finding).starts_with("Checkpoint"));
}

#[test]
fn activations_that_autograd_keeps_for_nothing_call_for_plain_tensors() {
    let finding = planted(FindingRule::ActivationPeak, |tracked| {
        let mut profile = at_peak(25 * MB);
        forward(&mut profile, 0).signatures[0].outputs =
            vec![make!(TensorShape { requires_grad: Some(tracked) })];
        profile
    });
    assert!(advice(&finding).contains("plain tensors"));
}

#[test]
fn free_memory_is_fragmentation_unless_the_next_call_takes_it_again() {
    let finding = planted(FindingRule::Fragmentation, |lost| {
        let mut profile = even();
        profile.totals.peak_bytes = Some(if lost { 10 * MB } else { 290 * MB });
        profile.system.fragmentation =
            Some(make!(Fragmentation { held_bytes: 400 * MB, unused_bytes: 300 * MB }));
        profile
    });
    assert_eq!(saving(&finding), 290 * MB);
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
    assert_eq!((saving(&finding), finding.path.as_deref()), (10 * MS, Some("Net.blocks.1")));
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
        profile.system.usage.process.rss_bytes = level(1.9e9);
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
