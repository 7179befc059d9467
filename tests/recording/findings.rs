//! Faults planted in annotated programs. Each program also runs without its fault, and is then not nagged.

use std::hint::black_box;

use candle_core::{DType, Device, Tensor};
use profiler::profile::{Finding, FindingKind, FindingRule};
use profiler::{Report, profile_layer};

use crate::support::*;

const MS: u64 = 1_000_000;

#[derive(Default)]
struct Block {
    extra_ns: u64,
    scratch_bytes: usize,
    scratch_buffers: usize,
}

#[profile_layer]
impl Block {
    const LINE: u32 = line!() + 1;
    fn forward(&mut self) {
        spend(MS + self.extra_ns);
        for _ in 0..self.scratch_buffers {
            black_box(Vec::<u8>::with_capacity(self.scratch_bytes));
        }
        black_box(vec![1_u8; 200_000]);
    }
}

#[derive(Default)]
struct Net {
    blocks: [Block; 5],
}

#[profile_layer]
impl Net {
    fn forward(&mut self) {
        for block in &mut self.blocks {
            block.forward();
        }
    }
}

/// Forty steps. `before` gets the step's index and the third block.
fn run(mut before: impl FnMut(usize, &mut Block)) -> Report {
    let mut net = Net::default();
    for step in 0..40 {
        before(step, &mut net.blocks[2]);
        net.forward();
        profiler::step(1);
    }
    profiler::flush()
}

/// Tests are a debug build more often than not.
fn findings(report: &Report) -> Vec<&Finding> {
    report.findings().iter().filter(|finding| finding.rule != FindingRule::DebugBuild).collect()
}

#[track_caller]
fn only(report: &Report, rule: FindingRule, path: Option<&str>) -> Finding {
    let found = findings(report);
    let names: Vec<_> = found.iter().map(|finding| (finding.rule, finding.path.as_deref())).collect();
    assert_eq!(names, [(rule, path)], "{report}");
    found[0].clone()
}

#[test]
fn a_healthy_program_hears_only_of_its_debug_build() {
    let _turn = begin();
    let rules: Vec<_> = run(|_, _| {}).findings().iter().map(|finding| finding.rule).collect();
    assert_eq!(rules, Vec::from_iter(cfg!(debug_assertions).then_some(FindingRule::DebugBuild)));
}

#[test]
fn a_slow_layer_is_named_with_its_line_and_ends_the_critical_path() {
    let _turn = begin();
    let report = run(|_, block| block.extra_ns = 5 * MS);
    let finding = only(&report, FindingRule::SlowLayer, Some("Net.blocks.2"));
    assert_eq!((finding.kind, finding.share), (FindingKind::Compute, Some(0.6)));
    assert_eq!(finding.source.map(|source| (source.file, source.line)), Some((file!().into(), Block::LINE)));
    assert_eq!(report.critical_path().unwrap().stages[0].chain.last().unwrap().name, "Net.blocks.2");
}

#[test]
fn a_threshold_from_the_settings_finds_what_the_default_lets_pass() {
    let slightly_slow = || run(|_, block| block.extra_ns = MS / 4);
    let turn = begin();
    assert!(findings(&slightly_slow()).is_empty());
    drop(turn);
    let _turn = begin_with(|config| config.bottleneck_share(0.22));
    only(&slightly_slow(), FindingRule::SlowLayer, Some("Net.blocks.2"));
}

#[test]
fn large_and_many_allocations_are_charged_to_their_layer() {
    let _turn = begin();
    let scratch =
        |buffers, bytes| run(|_, block| (block.scratch_buffers, block.scratch_bytes) = (buffers, bytes));
    only(&scratch(1, 30_000_000), FindingRule::HungryLayer, Some("Net.blocks.2"));
    let churning = scratch(300, 100_000);
    let churn = findings(&churning)[0];
    assert_eq!((churn.rule, churn.path.as_deref()), (FindingRule::AllocationChurn, Some("Net.blocks.2")));
}

#[test]
fn slow_calls_are_traced_to_the_layer_that_makes_them() {
    let _turn = begin();
    let cold = run(|step, block| block.extra_ns = if step == 0 { 30 * MS } else { 0 });
    only(&cold, FindingRule::SlowFirstCall, Some("Net.blocks.2"));
    let jittery = run(|step, block| block.extra_ns = if step % 13 == 12 { 12 * MS } else { 0 });
    only(&jittery, FindingRule::LatencyTail, Some("Net.blocks.2"));
}

#[test]
fn steps_that_wait_for_data_could_save_that_time() {
    let _turn = begin();
    let report = run(|_, _| {
        let _scope = profiler::scope("load batch");
        spend(3 * MS);
    });
    let saving = only(&report, FindingRule::DataLoading, None).recommendation.unwrap().saving.unwrap();
    assert_eq!((saving.amount, saving.share), (120 * MS, Some(0.375)));
}

struct Decoder {
    attention: Attention,
    mlp: Mlp,
}

#[profile_layer]
impl Decoder {
    fn forward(&self, x: &Tensor) -> Tensor {
        self.mlp.forward(&self.attention.forward(x))
    }
}

struct Attention;

#[profile_layer]
impl Attention {
    fn forward(&self, x: &Tensor) -> Tensor {
        spend(x.dims()[1] as u64 * MS);
        x.clone()
    }
}

struct Mlp;

#[profile_layer]
impl Mlp {
    fn forward(&self, x: &Tensor) -> Tensor {
        spend(x.dims()[1] as u64 * 3 * MS);
        x.clone()
    }
}

#[test]
fn generating_without_a_cache_is_found_from_the_shapes() {
    let _turn = begin();
    let generate = |is_cached: bool| {
        for length in 6..18 {
            let new = if is_cached && length > 6 { 1 } else { length };
            let x = Tensor::zeros((1, new, 8), DType::F32, &Device::Cpu).unwrap();
            Decoder { attention: Attention, mlp: Mlp }.forward(&x);
        }
        let report = profiler::flush();
        findings(&report).into_iter().filter_map(|finding| finding.recommendation.clone()).collect::<Vec<_>>()
    };
    assert_eq!(generate(true), []);
    // Positions 6 + 7 + … + 16 are repeated, at 4 ms each.
    assert!(matches!(&generate(false)[..], [only] if only.saving.unwrap().amount == 484 * MS));
}

struct Logarithm;

#[profile_layer]
impl Logarithm {
    fn forward(&self, x: &[f32]) -> Vec<f32> {
        x.iter().map(|value| value.ln()).collect()
    }
}

#[test]
fn the_first_nan_is_named_with_its_layer_and_step() {
    let _turn = begin_with(|config| config.health(true));
    let run = |inputs: [f32; 3]| {
        for input in inputs {
            Logarithm.forward(&[2.0, input]);
            profiler::step(1);
        }
        profiler::flush()
    };
    assert!(findings(&run([1.0, 2.0, 3.0])).is_empty());
    let report = run([1.0, -2.0, 3.0]);
    let finding = only(&report, FindingRule::NonFinite, Some("Logarithm"));
    let second_step = report.profile().steps.as_ref().unwrap().history[1].number;
    assert_eq!(finding.evidence[0].value, second_step as f64);
    assert_eq!(report.findings()[0], finding, "it comes before the debug build");
}

#[profile_layer]
fn mixer(x: &Tensor, convolution: &candle_nn::Conv1d) -> candle_core::Result<Tensor> {
    let x = x.t()?.contiguous()?;
    x.apply(convolution)?.t()?.contiguous()
}
const MIXER_END: u32 = line!() - 1;

#[test]
fn an_operation_is_split_by_its_lines_and_a_convolution_tells_its_groups() {
    let _turn = begin();
    let config = candle_nn::Conv1dConfig { groups: 8, ..Default::default() };
    mixer(&zeros(&[1, 5, 8]), &candle_nn::Conv1d::new(zeros(&[8, 1, 3]), None, config)).unwrap();
    let report = saved_and_loaded(&profiler::flush());
    let copies = report.profile().ops.iter().find(|op| op.name == "contiguous").unwrap();
    let sites = copies.sites.iter().map(|site| {
        (
            MIXER_END - site.source.as_ref().unwrap().line,
            &*site.layers[0],
            site.pass.calls,
            site.pass.bytes_moved,
        )
    });
    // Each reads and writes its floats.
    assert_eq!(Vec::from_iter(sites), [(2, "mixer", 1, Some(2 * 4 * 40)), (1, "mixer", 1, Some(2 * 4 * 24))]);
    let setting = &forward(&report, "mixer.convolution").signatures[0].settings[0];
    assert_eq!((&*setting.name, &setting.values[..]), ("groups", &[8][..]));
}
