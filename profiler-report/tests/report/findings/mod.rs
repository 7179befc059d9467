//! Each rule against a planted fault and its healthy twin. Expected figures are worked out by hand.

mod bottlenecks;
mod causes;
mod critical_path;
mod machine;
mod memory;
mod numerics;
mod output;
mod stalls;
mod work;

use profiler_model::histogram::{bucket_of, lowest_in};
use profiler_model::profile::*;
use profiler_report::analyse;

use crate::support::*;

const MS: u64 = 1_000_000;
const MB: u64 = 1_000_000;

/// Five blocks, each made by `block` from its index and its name. Ten calls of 1 ms in each make 50 ms.
fn net(block: impl Fn(usize, &str) -> Spec) -> Profile {
    profile(&layer("Net", "Net", 0, (0..5).map(|index| block(index, &format!("blocks.{index}")))))
}

fn even() -> Profile {
    net(|_, name| leaf(name, "Block", MS))
}

fn analysed(mut profile: Profile) -> Profile {
    analyse(&mut profile);
    profile
}

fn rules(profile: Profile) -> Vec<FindingRule> {
    analysed(profile).findings.iter().map(|finding| finding.rule).collect()
}

/// The finding of `rule` in `run(true)`, where `run(false)` must have no finding at all.
#[track_caller]
fn planted(rule: FindingRule, run: impl Fn(bool) -> Profile) -> Finding {
    assert_eq!(analysed(run(false)).findings, [], "the healthy twin");
    let faulty = analysed(run(true));
    assert_eq!(analysed(faulty.clone()), faulty, "a second analysis");
    let finding = faulty.findings.iter().find(|finding| finding.rule == rule);
    finding.unwrap_or_else(|| panic!("no {rule:?} in {:#?}", faulty.findings)).clone()
}

fn saving(finding: &Finding) -> u64 {
    finding.recommendation.as_ref().unwrap().saving.unwrap().amount
}

fn lost_ns(finding: &Finding, whole_ns: u64) -> u64 {
    (finding.share.unwrap() * whole_ns as f64).round() as u64
}

#[track_caller]
fn assert_says(finding: &Finding, words: &str) {
    assert!(finding.message.contains(words), "no {words:?} in {:?}", finding.message);
}

fn advice(finding: &Finding) -> &str {
    &finding.recommendation.as_ref().unwrap().advice
}

/// Makes its tensors those of candle, on weights that are variables if `tracked`.
fn in_candle(mut profile: Profile, tracked: bool) -> Profile {
    let of_layers = profile.layers.iter_mut().filter_map(|layer| layer.forward.as_mut());
    for signature in
        of_layers.chain(profile.ops.iter_mut().map(|op| &mut op.pass)).flat_map(|pass| &mut pass.signatures)
    {
        for tensor in signature.inputs.iter_mut().chain(&mut signature.outputs) {
            (tensor.requires_grad, tensor.contiguous) = (Some(tracked), tensor.contiguous.or(Some(true)));
        }
    }
    profile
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

/// An operation whose bytes are counted.
fn moving(name: &str, category: OpCategory, ns: u64, inputs: &[&[u64]], output: &[u64]) -> Spec {
    Spec { flops: Some(0), ..op(name, category, ns, inputs, output) }
}

/// Spreads the calls of the operation `name` over ten lengths, in the third axis of its first input.
fn growing(mut profile: Profile, name: &str) -> Profile {
    let pass = &mut profile.ops.iter_mut().find(|op| op.name == name).unwrap().pass;
    let whole = pass.signatures[0].clone();
    let longer = |by| {
        let mut part = whole.clone();
        (part.calls, part.total_ns) = (whole.calls / 10, whole.total_ns / 10);
        part.inputs
            .iter_mut()
            .filter(|input| **input == whole.inputs[0])
            .for_each(|input| input.shape[2] += by);
        part
    };
    pass.signatures = (0..10).map(longer).collect();
    profile
}

fn level(value: f64) -> Level {
    make!(Level { average: Some(value), peak: Some(value) })
}

/// Says that the machine was sampled throughout, and that the process kept `busy` of 8 cores busy.
fn sampled(mut profile: Profile, busy: f64) -> Profile {
    (profile.run.threads, profile.run.cores) = (Some(8), Some(8));
    profile.system.usage = make!(Usage { samples: 20, duration_ns: profile.totals.total_ns });
    profile.system.usage.process.cpu_cores = level(busy);
    profile.system.usage.machine.cpu_busy = level(busy / 8.0);
    profile
}

/// Adds ten passes through a scope outside every layer.
fn with_scope(mut profile: Profile, name: &str, total_ns: u64) -> Profile {
    let callers = vec![make!(Caller { calls: CALLS, total_ns: total_ns, self_ns: total_ns })];
    let pass = make!(Pass { calls: CALLS, total_ns: total_ns, self_ns: total_ns });
    profile.scopes.push(make!(Scope { name: name.into(), pass: pass, callers: callers }));
    profile.totals.total_ns += total_ns;
    profile.run.wall_ns += total_ns;
    profile
}

/// Adds ten steps that hold the forward passes, these parts and unattributed time.
fn with_steps(mut profile: Profile, parts: &[(&str, u64)], unattributed_ns: u64) -> Profile {
    let forward_ns = profile.totals.forward_ns;
    let total_ns = forward_ns + unattributed_ns + parts.iter().map(|(_, ns)| ns).sum::<u64>();
    let other = parts.iter().map(|&(name, ns)| make!(StepPart { name: name.into(), ns: ns })).collect();
    let split = make!(StepSplit { forward_ns: forward_ns, other: other, unattributed_ns: unattributed_ns });
    profile.steps = Some(make!(Steps { count: CALLS, total_ns: total_ns, split: split }));
    profile
}

/// One layer whose calls took these times, in this order.
fn calls(times: &[u64]) -> Profile {
    let mut buckets = std::collections::BTreeMap::new();
    times.iter().for_each(|&ns| *buckets.entry(lowest_in(bucket_of(ns))).or_default() += 1);
    let (min_ns, max_ns) = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
    let histogram = buckets.into_iter().collect();
    let mut latency =
        make!(Latency { first_ns: times[0], min_ns: min_ns, max_ns: max_ns, histogram: histogram });
    latency.fill_percentiles();
    let pass = timed(times.iter().sum());
    let mut profile = profile(&leaf("Net", "Net", 0));
    (profile.totals.total_ns, profile.layers[0].forward) = (pass.total_ns, Some(pass));
    let pass = profile.layers[0].forward.as_mut().unwrap();
    (pass.calls, pass.latency) = (times.len() as u64, Some(latency));
    profile
}

fn signature(shape: &[u64], calls: u64, total_ns: u64) -> Signature {
    make!(Signature { inputs: vec![tensor(shape, "cpu")], calls: calls, total_ns: total_ns })
}

fn forward(profile: &mut Profile, position: usize) -> &mut Pass {
    profile.layers[position].forward.as_mut().unwrap()
}
