use profiler_model::profile::OpCategory::{Cast, Copy, Elementwise, Matmul, Normalization};

use super::*;

fn bare(name: &str, category: OpCategory, ns: u64) -> Spec {
    op(name, category, ns, &[], &[])
}

#[test]
fn a_debug_build_has_no_saving_since_none_was_measured() {
    let finding = planted(FindingRule::DebugBuild, |debug| {
        let mut profile = even();
        profile.run.debug_build = debug;
        profile
    });
    let recommendation = finding.recommendation.unwrap();
    assert_eq!((recommendation.saving, recommendation.priority), (None, Priority::High));
    assert!(recommendation.example.unwrap().contains("--release"));
}

#[test]
fn copies_and_casts_get_the_advice_for_the_slowest_of_them() {
    for (name, category, words) in
        [("to_dtype", Cast, "one element type"), ("cat", Copy, "Joining"), ("contiguous", Copy, "views")]
    {
        let body = |slow| [bare(name, category, if slow { MS } else { MS / 20 })];
        let finding =
            planted(FindingRule::CopiesAndCasts, |slow| net(|_, at| layer(at, "Block", MS, body(slow))));
        assert_eq!((saving(&finding), finding.share), (50 * MS, Some(0.5)));
        assert!(advice(&finding).contains(words), "{name}");
    }
    assert_eq!(rules(net(|_, name| layer(name, "Block", MS, [bare("index_select", Copy, MS)]))), []);
}

#[test]
fn attention_is_known_by_its_operations_or_its_name() {
    let by_ops =
        |ns| vec![bare("matmul", Matmul, ns), bare("softmax", Normalization, ns), bare("matmul", Matmul, ns)];
    let mixers: [&dyn Fn(u64) -> Spec; 2] =
        [&|ns| layer("mix", "Mixer", 0, by_ops(ns)), &|ns| leaf("mix", "CausalSelfAttention", 3 * ns)];
    for mixer in mixers {
        let parts = |long| [mixer(if long { MS } else { MS / 20 }), leaf("mlp", "Mlp", MS)];
        let finding =
            planted(FindingRule::Attention, |long| net(|_, name| layer(name, "Block", 0, parts(long))));
        assert_eq!((saving(&finding), finding.path.as_deref()), (150 * MS, Some("Net.blocks.0.mix")));
    }
    assert_eq!(rules(net(|_, name| layer(name, "Classifier", 0, by_ops(MS).split_off(1)))), []);
}

/// The model and its attention see these lengths this often, at 1 ms for each position.
fn decoder(lengths: impl Iterator<Item = (u64, u64)>, attention_is_cached: bool) -> Profile {
    let signatures: Vec<_> =
        lengths.map(|(length, calls)| signature(&[1, length, 64], calls, calls * length * MS)).collect();
    let total_ns: u64 = signatures.iter().map(|signature| signature.total_ns).sum();
    let kind = |index| if index == 0 { "Attention" } else { "Mlp" };
    let mut profile = net(|index, name| leaf(name, kind(index), total_ns / 5 / CALLS));
    forward(&mut profile, 0).signatures = signatures.clone();
    if !attention_is_cached {
        forward(&mut profile, 1).signatures = signatures;
    }
    profile
}

#[test]
fn a_prefix_that_is_computed_again_calls_for_a_cache() {
    let finding =
        planted(FindingRule::GrowingPrefix, |fault| decoder((1..=10).map(|length| (length, 1)), !fault));
    // Of 55 positions, 10 are new.
    assert_eq!((saving(&finding), finding.path.as_deref()), (45 * MS, Some("Net.blocks.0")));
    assert_says(&finding, "`Net` ran on 10 lengths from 1 to 10");
}

#[test]
fn sentences_of_many_lengths_are_not_a_growing_prefix() {
    assert_eq!(rules(decoder((5..).zip([1, 3, 2, 7, 9, 9, 4, 5, 2, 1]), false)), []);
    assert_eq!(
        rules(decoder([3, 4, 9, 11, 17, 18, 25, 31, 40].into_iter().map(|length| (length, 1)), false)),
        []
    );
}

fn linear(name: &str, rows: u64, side: u64, ns: u64) -> Spec {
    let (params, flops) = (Some(side * side), Some(2 * rows * side * side));
    Spec {
        inputs: vec![vec![rows, side]],
        output: vec![rows, side],
        params,
        flops,
        ..leaf(name, "Linear", ns)
    }
}

fn linears(rows: u64, side: u64, ns: u64, bytes_each: u64) -> Profile {
    let mut profile = net(|_, name| linear(name, rows, side, ns));
    profile
        .layers
        .iter_mut()
        .for_each(|layer| layer.param_bytes = layer.params.map(|count| count * bytes_each));
    profile
}

#[test]
fn a_matmul_far_below_the_roofline_could_save_its_distance_from_it() {
    // 50 MFLOP take 0.5 ms at the peak.
    let run = |slow| {
        let mut profile = linears(100, 500, if slow { 10 * MS } else { MS }, 4);
        profile.system.peak_flops = peak(100e9, PeakOrigin::Setting);
        profile
    };
    let finding = planted(FindingRule::SlowMatmul, run);
    assert_eq!(saving(&finding), 475 * MS);
    assert_says(&finding, "5.00G FLOP/s, 5.0% of what");

    let mut debug = run(true);
    debug.run.debug_build = true;
    assert_eq!(rules(debug), [FindingRule::DebugBuild]);
}

#[test]
fn large_weights_that_are_used_once_call_for_fewer_bits() {
    let finding =
        planted(FindingRule::LargeWeights, |single| linears(if single { 1 } else { 64 }, 2000, 8 * MS, 4));
    // 4 bits are an eighth of 32.
    assert_eq!((saving(&finding), finding.kind), (350 * MS, FindingKind::Memory));
    assert_says(&finding, "80.0MB of 32-bit weights");
    assert_eq!(rules(linears(1, 4000, 8 * MS, 1)), [], "quantised already");
    assert_eq!(rules(linears(1, 500, 8 * MS, 4)), [], "small enough for a cache");
}

#[test]
fn a_long_prompt_does_not_hide_memory_bound_decoding() {
    let mut profile = linears(64, 2000, 8 * MS, 4);
    for position in 1..6 {
        let sized = |rows: u128, calls: u64, ns| {
            make!(Signature { calls: calls, total_ns: ns, flops: Some(rows * 8_000_000 * u128::from(calls)) })
        };
        forward(&mut profile, position).signatures = vec![sized(1, 9, 32 * MS), sized(631, 1, 48 * MS)];
    }
    assert_eq!(saving(&analysed(profile).findings[0]), 140 * MS);
}

#[test]
fn weights_that_are_mostly_zero_call_for_pruning() {
    let finding = planted(FindingRule::SparseWeights, |sparse| {
        let mut profile = linears(100, 500, MS, 4);
        let values = make!(Values { sparsity: Some(if sparse { 0.9 } else { 0.01 }) });
        profile.layers[2].health = Some(make!(Health { parameters: Some(values) }));
        profile
    });
    assert_eq!((saving(&finding), finding.path.as_deref()), (9 * MS, Some("Net.blocks.1")));
}

#[test]
fn a_fused_chain_saves_all_but_its_slowest_operation() {
    let body = |length| {
        let cheap = ["add", "mul", "sub"].map(|name| bare(name, Elementwise, MS));
        [bare("tanh", Elementwise, 2 * MS)].into_iter().chain(cheap).take(length)
    };
    let run = |long| net(|_, name| layer(name, "Gelu", 0, body(if long { 4 } else { 2 })));
    let finding = planted(FindingRule::ElementwiseChain, run);
    assert_eq!(saving(&finding), 150 * MS);
    assert_says(&finding, "runs 4 of them");
}

#[test]
fn many_tiny_calls_call_for_a_batch() {
    let run = |tiny| {
        let (rows, calls) = if tiny { (1, 6_400) } else { (64, 100) };
        let mut profile = linears(rows, 32, MS, 4);
        for position in 0..6 {
            let pass = forward(&mut profile, position);
            (pass.calls, pass.flops) = (calls, pass.flops.map(|flops| flops * u128::from(calls / CALLS)));
            pass.input_shapes = vec![vec![rows, 32]];
        }
        profile
    };
    let finding = planted(FindingRule::SmallBatches, run);
    assert_eq!(finding.path.as_deref(), Some("Net"));
    assert_says(&finding, "ran 6,400 times on inputs of 1×32. Calls with a mean of 2.05k FLOPs");
}

#[test]
fn a_slow_first_call_could_save_its_excess_unless_it_had_more_to_do() {
    let run = |slow| calls(&[if slow { 41 * MS } else { 2 * MS }, MS, MS, MS, MS]);
    let finding = planted(FindingRule::SlowFirstCall, run);
    assert!(saving(&finding).abs_diff(40 * MS) < MS / 30, "{finding:?}");

    let mut prefill = run(true);
    forward(&mut prefill, 0).signatures =
        vec![signature(&[1, 1], 4, 4 * MS), signature(&[1, 50], 1, 41 * MS)];
    assert_eq!(rules(prefill), []);
}

#[test]
fn a_tail_is_a_few_slow_calls_other_than_the_first() {
    let every =
        |nth: usize| calls(&Vec::from_iter((1..=100).map(|at| if at % nth == 0 { 11 * MS } else { MS })));
    let finding = planted(FindingRule::LatencyTail, |tail| every(if tail { 25 } else { 1000 }));
    assert!(saving(&finding).abs_diff(40 * MS) < 2 * MS, "{finding:?}");
    assert_says(&finding, "4 of 100 calls of `Net`");
    assert_eq!(rules(every(3)), [], "two sorts of call");
    assert_eq!(rules(calls(&[&[50 * MS][..], &[MS; 99]].concat())), [FindingRule::SlowFirstCall]);
}
