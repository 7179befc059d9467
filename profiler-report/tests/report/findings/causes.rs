//! Without peaks or a faster kernel, the limits are 20 GFLOP/s and 5 GB/s, and each call takes 1 µs more.

use profiler_model::profile::OpCategory::{Cast, Copy, Elementwise, Matmul, Normalization};

use super::*;

/// Five blocks, each with `part` and a product of 100 MFLOP in 1 ms, which makes the limit 100 GFLOP/s.
fn beside_products(part: impl Fn() -> Vec<Spec>) -> Profile {
    let block =
        |_, name: &str| layer(name, "Attention", 0, [linear("fc", 200, 500, MS)].into_iter().chain(part()));
    in_candle(net(block), false)
}

fn first(profile: Profile) -> Finding {
    analysed(profile).findings.remove(0)
}

fn setting(name: &str, value: i64) -> Vec<Setting> {
    vec![make!(Setting { name: name.into(), values: vec![value] })]
}

fn depthwise(ns: u64, shape: &[u64]) -> Profile {
    beside_products(|| {
        let (inputs, output, settings) = (vec![shape.to_vec()], shape.to_vec(), setting("groups", 100));
        vec![Spec { inputs, output, settings, flops: Some(10_000), ..leaf("conv", "Conv", ns) }]
    })
}

#[test]
fn a_cost_that_is_spread_over_many_layers_is_one_finding() {
    let run = |slow| depthwise(if slow { 9 * MS } else { 2_000 }, &[1, 100, 10]);
    let finding = planted(FindingRule::GroupedConvolution, run);
    assert_eq!(rules(run(true)).len(), 1);
    assert_eq!(finding.layers, Vec::from_iter((0..5).map(|index| format!("Net.blocks.{index}.conv"))));
    assert_says(
        &finding,
        "`Net.blocks.*.conv` (5 layers) takes 450ms (90% of the time) for <.1% of the FLOPs",
    );
    assert_says(&finding, "once for each of its 100 groups");
    assert_eq!((finding.severity, finding.source), (Severity::High, run(true).layers[3].source.clone()));
    assert!((445 * MS..450 * MS).contains(&saving(&first(run(true)))));
}

#[test]
fn advice_that_stops_gradients_is_for_inference_only() {
    let softmax = || {
        let scores = moving("softmax", Normalization, 2 * MS, &[&[100, 100]], &[100, 100]);
        beside_products(|| vec![Spec { settings: setting("dim", -1), ..scores.clone() }])
    };
    let cases = [
        (softmax(), "softmax_last_dim"),
        (depthwise(9 * MS, &[1, 100, 3, 3]), "plain loop"),
        (joined(&[1, 8, 1, 64]), "KvCache"),
    ];
    for (profile, words) in cases {
        let inference = first(profile.clone());
        assert!(advice(&inference).contains(words), "{inference:?}");
        let training = first(in_candle(profile, true));
        assert_eq!((training.rule, training.recommendation), (inference.rule, None));
    }
    assert!(first(in_candle(depthwise(9 * MS, &[1, 100, 10]), true)).recommendation.is_some());
}

#[test]
fn another_framework_is_not_told_about_candle() {
    let mut profile = depthwise(9 * MS, &[1, 100, 10]);
    let signatures =
        profile.layers.iter_mut().flat_map(|layer| &mut layer.forward.as_mut().unwrap().signatures);
    signatures.flat_map(|of| &mut of.outputs).for_each(|output| output.contiguous = None);
    let finding = first(profile);
    assert_eq!((finding.rule, &finding.recommendation), (FindingRule::SlowMatmul, &None));
    assert!(!finding.message.contains("candle"));
}

#[test]
fn a_strided_input_is_named_only_where_it_costs() {
    let run = |ns, contiguous| {
        let head = Spec { inputs: vec![vec![200, 1, 500]], ..linear("head", 200, 500, ns) };
        let mut profile = beside_products(|| vec![head.clone()]);
        for head in profile.layers.iter_mut().filter(|layer| layer.path.ends_with("head")) {
            head.forward.as_mut().unwrap().signatures[0].inputs[0].contiguous = Some(contiguous);
        }
        profile
    };
    let finding = planted(FindingRule::StridedInput, |slow| run(if slow { 3 * MS } else { MS }, false));
    assert_says(&finding, "3× what the work needs. Its 200×1×500 input is strided");
    assert_eq!(saving(&finding), 50 * (2 * MS - 1_000));
    assert_eq!(rules(run(3 * MS, true)), []);
}

#[test]
fn only_a_copy_of_a_weight_gets_advice() {
    let run = |name, category, size: u64| {
        let copy = moving(name, category, 4 * MS, &[&[500, size]], &[500, size]);
        let product = Spec {
            flops: Some(4_000_000),
            ..op("matmul", Matmul, MS, &[&[1, 500], &[500, 4000]], &[1, 4000])
        };
        first(beside_products(|| vec![copy.clone(), product.clone()]))
    };
    let (copied, cast) = (run("contiguous", Copy, 4000), run("to_dtype", Cast, 4000));
    assert_says(&copied, "copies a matrix of 500×4000 (8.00MB)");
    assert_eq!(
        (saving(&copied), advice(&copied).contains("view"), advice(&cast).contains("once")),
        (200 * MS, true, true)
    );
    let other = run("contiguous", Copy, 3000);
    assert_eq!((other.rule, other.recommendation), (FindingRule::CopiesAndCasts, None));
    let look_up = moving("index_select", Copy, MS, &[&[5000, 1000]], &[1000, 1000]);
    assert_eq!(rules(beside_products(|| vec![look_up.clone()])), []);
}

#[test]
fn fixed_keys_that_are_scaled_for_each_query_call_for_doing_it_once() {
    let run = |queries| {
        let keys: &[u64] = &[1, 6, 64, 1500];
        let scores = op("matmul", Matmul, MS, &[&[1, 6, queries, 64], keys], &[1, 6, queries, 1500]);
        let scaling = moving("mul", Elementwise, MS, &[keys], keys);
        beside_products(|| vec![scaling.clone(), Spec { flops: Some(100_000_000), ..scores.clone() }])
    };
    assert!(!rules(run(1500)).contains(&FindingRule::RepeatedWork));
    let finding = first(run(1));
    assert_says(&finding, "a tensor of 1×6×64×1500 (2.30MB) in each of 50 calls");
    assert_eq!(saving(&finding), 50 * MS);
}

const CACHE: &[u64] = &[1, 8, 1000, 64];

fn joined(second: &[u64]) -> Profile {
    growing(beside_products(|| vec![moving("cat", Copy, 3 * MS, &[CACHE, second], CACHE)]), "cat")
}

#[test]
fn a_join_of_a_growing_tensor_is_a_cache_or_a_repeat_of_its_heads() {
    let (cache, repeat) = (first(joined(&[1, 8, 1, 64])), first(joined(CACHE)));
    assert_eq!((cache.rule, repeat.rule), (FindingRule::CacheCopy, FindingRule::RepeatedHeads));
    assert_eq!((saving(&cache), saving(&repeat)), (150 * MS, 150 * MS));
}

#[test]
fn half_precision_that_is_converted_calls_for_single_precision() {
    let mut profile = in_candle(net(|_, name| linear(name, 1, 2000, 8 * MS)), false);
    for layer in &mut profile.layers[1..] {
        layer.param_bytes = Some(8 * MB);
        let pass = layer.forward.as_mut().unwrap();
        (pass.signatures[0].inputs[0].dtype, pass.allocated_bytes) = ("bf16".into(), Some(160 * MB));
    }
    let findings = analysed(profile).findings;
    assert!(matches!(&findings[..], [only] if only.rule == FindingRule::ElementType), "{findings:#?}");
    assert!(advice(&findings[0]).contains("`f32`"));
}

#[test]
fn a_scalar_function_is_named_with_its_time_for_an_element() {
    let run = |slow| {
        let shape: &[u64] = &[100, 1000];
        beside_products(|| {
            vec![moving("gelu_erf", Elementwise, if slow { MS } else { MS / 20 }, &[shape], shape)]
        })
    };
    assert_says(&planted(FindingRule::ScalarFunction, run), "10.0ns an element");
}

#[test]
fn convolutions_that_are_all_alike_are_still_seen_to_copy() {
    let finding = planted(FindingRule::SlowMatmul, |copies| {
        let mut profile =
            in_candle(net(|_, name| Spec { kind: "Conv2d".into(), ..linear(name, 200, 500, MS) }), false);
        (1..6).for_each(|position| {
            forward(&mut profile, position).allocated_bytes = Some(if copies { 40 * MB } else { 4 * MB })
        });
        profile
    });
    assert_says(&finding, "(im2col), so the slowest allocates 10× its result");
}

#[test]
fn a_loss_without_a_known_cause_suggests_sampling_or_quotes_it() {
    let slow = || beside_products(|| vec![Spec { kind: "Odd".into(), ..linear("odd", 200, 500, 9 * MS) }]);
    let finding = first(slow());
    assert_eq!(
        (finding.rule, finding.severity, &finding.recommendation),
        (FindingRule::SlowMatmul, Severity::Medium, &None)
    );
    assert_says(
        &finding,
        "9× what the work needs. It runs at 11.1G FLOP/s. Run with `PROFILER_SAMPLE_CPU=1`",
    );

    let mut unedited = slow();
    unedited.run.unedited = true;
    assert_says(&first(unedited), "`--sample`");

    let mut sampled = slow();
    let function = |name: &str, cpu_ns| make!(NativeFunction { name: name.into(), cpu_ns: cpu_ns });
    forward(&mut sampled, 3).functions =
        vec![function("im2col", 70), function("gemm", 25), function("free", 5)];
    assert!(first(sampled).message.ends_with("Of the CPU time, 70% in `im2col`, 25% in `gemm`."));
}

#[test]
fn a_run_that_is_slow_throughout_is_judged_by_the_machine() {
    let run = |peak_flops| {
        let mut profile = net(|_, name| linear(name, 200, 500, 4 * MS));
        profile.system.peak_flops = peak_flops;
        profile
    };
    assert_eq!(rules(run(None)), []);
    assert_says(&first(run(peak(400e9, PeakOrigin::Calibration))), "8× what the work needs");
    let mut debug = run(peak(400e9, PeakOrigin::Calibration));
    debug.run.debug_build = true;
    assert_eq!(rules(debug), [FindingRule::DebugBuild]);
}

#[test]
fn the_line_of_a_dependency_cannot_be_changed_in_place() {
    let mut profile = depthwise(9 * MS, &[1, 100, 10]);
    let file = "/home/me/.cargo/registry/src/index-0123456789abcdef/models-1.0.0/src/net.rs";
    profile.layers.iter_mut().for_each(|layer| layer.source.as_mut().unwrap().file = file.into());
    assert!(advice(&first(profile)).ends_with("copy its file into your project first."));
}

#[test]
fn a_join_that_is_no_cache_is_to_be_done_once() {
    let mut outside_attention = joined(&[1, 8, 1, 64]);
    outside_attention
        .layers
        .iter_mut()
        .filter(|layer| layer.kind == "Attention")
        .for_each(|layer| layer.kind = "Rows".into());
    let mut recurrent = joined(&[1, 8, 1, 64]);
    recurrent.ops[0].pass.calls *= 20;
    for profile in [outside_attention, recurrent] {
        assert!(advice(&first(profile)).contains("join them once"));
    }
}

#[test]
fn advice_is_withheld_where_it_would_not_fit_the_shapes() {
    let mut strided = depthwise(9 * MS, &[1, 100, 10]);
    for layer in strided.layers.iter_mut().filter(|layer| layer.kind == "Conv") {
        layer.forward.as_mut().unwrap().signatures[0].outputs[0].shape[2] = 5;
    }
    let finding = first(strided);
    assert_eq!((finding.rule, finding.recommendation), (FindingRule::GroupedConvolution, None));

    let product = op("broadcast_matmul", Matmul, 9 * MS, &[&[8, 1024, 256], &[256, 16]], &[8, 1024, 16]);
    let mut large_input = beside_products(|| vec![Spec { flops: Some(67_000_000), ..product.clone() }]);
    large_input.ops[0].pass.signatures[0].inputs[0].contiguous = Some(false);
    assert!(!rules(large_input).contains(&FindingRule::StridedInput));
}

#[test]
fn a_weight_or_a_table_that_is_computed_in_each_call_is_one_finding() {
    let weight: &[u64] = &[500, 4000];
    let merged = [
        Spec { flops: Some(32_000_000), ..op("matmul", Matmul, MS, &[&[500, 8], &[8, 4000]], weight) },
        moving("add", Elementwise, 2 * MS, &[weight, weight], weight),
        Spec {
            flops: Some(4_000_000),
            ..op("broadcast_matmul", Matmul, MS / 2, &[&[1, 500], weight], &[1, 4000])
        },
    ];
    let angles: &[u64] = &[2048, 64];
    let table = ["sin", "cos"].map(|name| moving(name, Elementwise, 3 * MS / 2, &[angles], angles));
    for body in [&merged[..], &table] {
        let finding = first(beside_products(|| body.to_vec()));
        assert_eq!((finding.rule, saving(&finding)), (FindingRule::RepeatedWork, 150 * MS));
    }
}

#[test]
fn time_in_no_operation_says_how_to_see_it() {
    let run = |hidden| {
        in_candle(
            net(|_, name| {
                layer(name, "Block", if hidden { 3 * MS } else { 0 }, [linear("fc", 200, 500, MS)])
            }),
            false,
        )
    };
    let finding = planted(FindingRule::UnattributedTime, run);
    assert_says(
        &finding,
        "150ms (75% of the time) is in no operation or child layer, mostly in `Net.blocks.*`",
    );
}
