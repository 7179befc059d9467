//! The rules that every recorded profile keeps, and that a damaged one may break.

use std::collections::HashSet;

use profiler_model::profile::{Latency, Layer, Merged, Op, Pass, Profile, Scope};

pub(super) fn profile(profile: &Profile) -> Result<(), String> {
    rows(&profile.layers, &profile.ops, &profile.scopes)?;
    profile.merged.as_ref().map_or(Ok(()), merged)
}

fn rows(layers: &[Layer], ops: &[Op], scopes: &[Scope]) -> Result<(), String> {
    let mut paths = HashSet::new();
    for layer in layers {
        let fault = |cause: String| format!("the layer `{}` {cause}", layer.path);
        if let Some(parent) = layer.parent.as_deref().filter(|parent| !paths.contains(parent)) {
            return Err(fault(format!("has the parent `{parent}`, which is not listed before it")));
        }
        if !paths.insert(layer.path.as_str()) {
            return Err(fault("is listed twice".into()));
        }
        layer.passes().try_for_each(pass).map_err(fault)?;
    }
    named("operation", ops.iter().map(|op| (&op.name, &op.pass)))?;
    named("scope", scopes.iter().map(|scope| (&scope.name, &scope.pass)))
}

fn named<'a>(noun: &str, mut rows: impl Iterator<Item = (&'a String, &'a Pass)>) -> Result<(), String> {
    let mut names = HashSet::new();
    rows.try_for_each(|(name, row)| {
        let checked = if names.insert(name) { pass(row) } else { Err("is listed twice".into()) };
        checked.map_err(|cause| format!("the {noun} `{name}` {cause}"))
    })
}

fn pass(pass: &Pass) -> Result<(), String> {
    let Some(outer_calls) = pass.calls.checked_sub(pass.recursive_calls) else {
        return Err(format!("has {} recursive calls among {} calls", pass.recursive_calls, pass.calls));
    };
    if pass.calls == 0 && pass.total_ns > 0 {
        return Err(format!("took {} ns in no calls", pass.total_ns));
    }
    // The outer call of a recursion may still have been open, with no total yet.
    if pass.self_ns > pass.total_ns && pass.recursive_calls == 0 {
        return Err(format!(
            "has a self time of {} ns, above its total of {} ns",
            pass.self_ns, pass.total_ns
        ));
    }
    pass.latency.as_ref().map_or(Ok(()), |distribution| latency(distribution, outer_calls))
}

fn latency(latency: &Latency, calls: u64) -> Result<(), String> {
    if latency.min_ns > latency.max_ns {
        return Err("has a shortest call that is longer than its longest".into());
    }
    if ![latency.mean_ns, latency.std_dev_ns].iter().all(|&ns| is_time(ns)) {
        return Err("has a mean or a standard deviation that is no time".into());
    }
    if !latency.histogram.is_sorted_by(|(lower, _), (higher, _)| lower < higher) {
        return Err("has a histogram whose buckets do not rise".into());
    }
    let counted = latency.histogram.iter().fold(0, |sum: u64, &(_, count)| sum.saturating_add(count));
    if counted != calls && !latency.histogram.is_empty() {
        return Err(format!("has {calls} calls, but {counted} in its histogram"));
    }
    Ok(())
}

fn merged(merged: &Merged) -> Result<(), String> {
    let of_spreads = merged.spreads.iter().flat_map(|spread| [spread.fastest, spread.slowest]);
    let mut members = of_spreads.chain(merged.straggler.as_ref().map(|straggler| straggler.member));
    match members.find(|&member| member >= merged.members.len()) {
        Some(member) => Err(format!("`merged` refers to run {member}, but lists {}", merged.members.len())),
        None => Ok(()),
    }
}

fn is_time(ns: f64) -> bool {
    (0.0..=u64::MAX as f64).contains(&ns)
}
