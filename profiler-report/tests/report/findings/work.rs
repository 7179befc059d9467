use super::*;

#[test]
fn a_debug_build_names_the_command_that_fits_the_run() {
    for (unedited, command) in [(false, "`cargo run --release`"), (true, "`layer-profiler run -- --release`")]
    {
        let finding = planted(FindingRule::DebugBuild, |debug| {
            let mut profile = even();
            (profile.run.debug_build, profile.run.unedited) = (debug, unedited);
            profile
        });
        assert_eq!(finding.severity, Severity::High);
        assert_says(&finding, command);
    }
}

#[test]
fn attention_may_take_most_of_the_time() {
    let parts = || [leaf("mix", "CausalSelfAttention", 3 * MS), leaf("mlp", "Mlp", MS)];
    assert_eq!(rules(net(|_, name| layer(name, "ResidualAttentionBlock", 0, parts()))), []);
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
fn a_cache_spares_only_the_time_that_grows_with_the_length() {
    let mut profile = decoder((11..=20).map(|length| (length, 1)), false);
    for signature in &mut forward(&mut profile, 0).signatures {
        signature.inputs[0].shape[1] -= 10;
    }
    // Each call takes 10 ms, and 1 ms for each of its 1 to 10 positions.
    assert_eq!(saving(&analysed(profile).findings[0]), 45 * MS);
}

#[test]
fn sentences_of_many_lengths_are_not_a_growing_prefix() {
    assert_eq!(rules(decoder((5..).zip([1, 3, 2, 7, 9, 9, 4, 5, 2, 1]), false)), []);
    assert_eq!(
        rules(decoder([3, 4, 9, 11, 17, 18, 25, 31, 40].into_iter().map(|length| (length, 1)), false)),
        []
    );
}

fn linears(rows: u64, side: u64, ns: u64, bytes_each: u64) -> Profile {
    let mut profile = in_candle(net(|_, name| linear(name, rows, side, ns)), false);
    profile
        .layers
        .iter_mut()
        .for_each(|layer| layer.param_bytes = layer.params.map(|count| count * bytes_each));
    profile
}

#[test]
fn large_weights_that_are_used_once_call_for_fewer_bits() {
    let finding =
        planted(FindingRule::LargeWeights, |single| linears(if single { 1 } else { 64 }, 2000, 8 * MS, 4));
    // 8 bits cost 1.2 bytes of 4.
    assert_eq!((saving(&finding), finding.severity), (280 * MS, Severity::Medium));
    assert_eq!(analysed(in_candle(linears(1, 2000, 8 * MS, 4), true)).findings[0].recommendation, None);
    assert_says(&finding, "80.0MB of 32-bit weights");
    assert_eq!(rules(linears(1, 4000, 8 * MS, 1)), [], "quantised already");
    assert_eq!(rules(linears(1, 500, MS / 8, 4)), [], "small enough for a cache");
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
    assert_eq!(saving(&analysed(profile).findings[0]), 112 * MS);
}

#[test]
fn many_tiny_calls_call_for_a_batch() {
    let run = |tiny| {
        let (rows, calls) = if tiny { (1, 6_400) } else { (64, 100) };
        let mut profile = linears(rows, 32, if tiny { MS } else { MS / 10 }, 4);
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
fn a_slow_first_call_is_named_unless_it_had_more_to_do() {
    let run = |slow| calls(&[if slow { 41 * MS } else { 2 * MS }, MS, MS, MS, MS]);
    let finding = planted(FindingRule::SlowFirstCall, run);
    assert!(lost_ns(&finding, 45 * MS).abs_diff(40 * MS) < MS / 30, "{finding:?}");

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
    assert!(lost_ns(&finding, 140 * MS).abs_diff(40 * MS) < 2 * MS, "{finding:?}");
    assert_says(&finding, "4 of 100 calls of `Net`");
    assert_eq!(rules(every(3)), [], "two sorts of call");
    assert_eq!(rules(calls(&[&[50 * MS][..], &[MS; 99]].concat())), [FindingRule::SlowFirstCall]);
}
