//! Shows that each recommendation works: a slow model gets it first, and a twin that follows it gains about
//! what was promised, with the same outputs. Arguments choose among the cases.
//!
//! Each model runs in a process of its own, which `--slow NAME` or `--twin NAME` starts by hand.

mod decoding;
mod examples;
mod layers;
mod programs;
mod support;

use profiler::profile::FindingRule::{self, *};
use profiler::profile::{Severity, Unit};
use serde::{Deserialize, Serialize};
use std::process::{Command, ExitCode, Stdio};

const ROUNDS: usize = 3;

struct Case {
    name: &'static str,
    run: fn(bool) -> support::Outputs,
    rule: FindingRule,
    /// The variables of the slow model, and of its twin. Without one, the pool has a thread for each core.
    environments: [&'static [(&'static str, &'static str)]; 2],
    /// How far the outputs may differ, against the largest.
    tolerance: f32,
}

const fn case(name: &'static str, run: fn(bool) -> support::Outputs, rule: FindingRule) -> Case {
    Case { name, run, rule, environments: [&[], &[]], tolerance: 1e-4 }
}

const KEEP_PAGES: &[(&str, &str)] =
    &[("MALLOC_TRIM_THRESHOLD_", "1000000000"), ("MALLOC_MMAP_THRESHOLD_", "1000000000")];

const CASES: &[Case] = &[
    case("depthwise-1d", layers::depthwise_1d, GroupedConvolution),
    case("depthwise-2d", layers::depthwise_2d, GroupedConvolution),
    case("strided-linear", layers::strided_linear, StridedInput),
    case("strided-product", layers::strided_product, StridedInput),
    case("weight-copy", layers::weight_copy, CopiesAndCasts),
    case("weight-cast", layers::weight_cast, CopiesAndCasts),
    case("softmax", layers::softmax, UnfusedSoftmax),
    case("batch-norm", layers::batch_norm, UnfoldedNorm),
    case("joined-cache", decoding::joined_cache, CacheCopy),
    case("repeated-heads", decoding::repeated_heads, RepeatedHeads),
    case("scaled-keys", decoding::scaled_keys, RepeatedWork),
    case("no-cache", decoding::no_cache, GrowingPrefix),
    case("variables", decoding::variables, KeptGraph),
    Case { tolerance: 0.02, ..case("large-weights", programs::large_weights, LargeWeights) },
    Case { tolerance: 0.02, ..case("element-type", programs::element_type, ElementType) },
    Case {
        environments: [&[("RAYON_NUM_THREADS", "64")], &[]],
        ..case("many-threads", programs::small_products, Oversubscribed)
    },
    Case {
        environments: [&[("RAYON_NUM_THREADS", "1")], &[]],
        ..case("one-thread", programs::large_products, IdleCores)
    },
    Case {
        environments: [&[], KEEP_PAGES],
        ..case("page-faults", programs::large_temporaries, AllocationChurn)
    },
    Case {
        environments: [&[("RAYON_NUM_THREADS", "")], &[]],
        ..case("core-count", programs::small_products, CoreCount)
    },
    case("one-at-a-time", programs::one_at_a_time, SmallBatches),
    case("slow-loader", programs::slow_loader, DataLoading),
    case("kept-loss", programs::kept_loss, KeptGraph),
    case("kept-outputs", programs::kept_outputs, Leak),
    case("fresh-buffers", programs::fresh_buffers, AllocationChurn),
    case("overflow", programs::overflow, NonFinite),
];

/// What one process tells of its run.
#[derive(Serialize, Deserialize)]
struct Outcome {
    ns: u64,
    peak_bytes: u64,
    /// The rule of each recommendation, and whether it is a high one.
    advised: Vec<(FindingRule, bool)>,
    /// The share that the first would save, and whether that is of the memory.
    promised: Option<(f64, bool)>,
    outputs: Vec<f32>,
}

fn run_here(case: &Case, follows: bool) -> Outcome {
    let outputs = (case.run)(follows).unwrap();
    let report = profiler::report();
    let profile = report.profile();
    let advised: Vec<_> = report.findings().iter().filter(|found| found.recommendation.is_some()).collect();
    let saving = advised.first().and_then(|first| first.recommendation.as_ref()?.saving);
    Outcome {
        ns: profile.steps.as_ref().map_or(0, |steps| steps.total_ns).max(profile.totals.total_ns),
        peak_bytes: profile.memory.peak.as_ref().map_or(0, |peak| peak.bytes),
        advised: advised.iter().map(|found| (found.rule, found.severity >= Severity::High)).collect(),
        promised: saving.and_then(|saving| Some((saving.share?, saving.unit == Unit::Bytes))),
        outputs,
    }
}

/// The fastest runs of the slow model and of its twin, which take turns.
fn run_apart(case: &Case) -> [Outcome; 2] {
    let cores = profiler::flush().profile().run.cores.unwrap_or(1);
    let once = |side: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env("RAYON_NUM_THREADS", cores.to_string());
        command.args([["--slow", "--twin"][side], case.name]).envs(case.environments[side].iter().copied());
        let output = command.env("PROFILER_DIR", "off").stderr(Stdio::null()).output().unwrap();
        serde_json::from_slice::<Outcome>(&output.stdout).unwrap_or_else(|_| panic!("{} failed", case.name))
    };
    let rounds: (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (once(0), once(1))).unzip();
    <[_; 2]>::from(rounds).map(|runs| runs.into_iter().min_by_key(|run| run.ns).unwrap())
}

/// Prints the case's line, and says whether it holds.
fn judge(case: &Case) -> bool {
    let [slow, twin] = run_apart(case);
    let (promised, is_memory) = slow.promised.unwrap_or_default();
    let cost = |run: &Outcome| (if is_memory { run.peak_bytes } else { run.ns }) as f64;
    let gained = 1.0 - cost(&twin) / cost(&slow);
    let largest = slow.outputs.iter().fold(0f32, |most, output| most.max(output.abs()));
    let is_close = |(one, other): (&f32, &f32)| (one - other).abs() <= case.tolerance * largest;
    let checks = [
        (slow.advised.first().is_some_and(|&(rule, _)| rule == case.rule), "another cause comes first"),
        (slow.advised.len() <= 3, "over three recommendations"),
        (!twin.advised.iter().any(|&(_, is_high)| is_high), "the twin has a high one"),
        (slow.promised.is_none() || (2.0 / 3.0..=1.5).contains(&(gained / promised)), "the gain is another"),
        (slow.outputs.iter().zip(&twin.outputs).all(is_close), "the outputs differ"),
    ];
    let faults: Vec<_> = checks.iter().filter(|(holds, _)| !holds).map(|&(_, fault)| fault).collect();
    let figures = match slow.promised {
        Some(_) => format!(
            "{:>8.0}%{:>7.0}%  {}",
            100.0 * promised,
            100.0 * gained,
            ["time", "peak"][usize::from(is_memory)]
        ),
        None => String::new(),
    };
    println!("{:<18}{figures:<25}{}", case.name, faults.join("; "));
    faults.is_empty()
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let chosen =
        CASES.iter().filter(|case| arguments.is_empty() || arguments.iter().any(|name| name == case.name));
    if let Some(side @ ("--slow" | "--twin")) = arguments.first().map(String::as_str) {
        chosen.for_each(|case| {
            println!("{}", serde_json::to_string(&run_here(case, side == "--twin")).unwrap())
        });
        return ExitCode::SUCCESS;
    }
    println!("{:<18}{:>9}{:>8}", "case", "promised", "gained");
    ExitCode::from(u8::from(chosen.filter(|case| !judge(case)).count() > 0))
}
