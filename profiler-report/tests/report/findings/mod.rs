//! Each rule against a planted fault and its healthy twin. Expected figures are worked out by hand.

mod bottlenecks;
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

#[track_caller]
fn assert_says(finding: &Finding, words: &str) {
    assert!(finding.message.contains(words), "no {words:?} in {:?}", finding.message);
}

fn advice(finding: &Finding) -> &str {
    &finding.recommendation.as_ref().unwrap().advice
}

fn level(value: f64) -> Level {
    make!(Level { average: Some(value), peak: Some(value) })
}

/// Says that the machine was sampled throughout, and that the process kept `busy` of 8 cores busy.
fn sampled(mut profile: Profile, busy: f64) -> Profile {
    profile.run.threads = Some(8);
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
