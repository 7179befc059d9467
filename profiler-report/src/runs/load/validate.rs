//! The rules that every recorded profile keeps, and that a damaged one may break.

use std::collections::HashSet;

use profiler_model::profile::{Latency, Layer, Merged, Op, Pass, Phase, Profile, Scope, Steps, Values};

use crate::rows::readings;

const TWICE: &str = "is listed twice";

pub(super) fn profile(profile: &Profile) -> Result<(), String> {
    parents(&profile.layers)?;
    rows(&profile.layers, &profile.ops, &profile.scopes)?;
    phases(&profile.phases)?;
    profile.steps.iter().try_for_each(steps).map_err(|cause| format!("`steps` {cause}"))?;
    profile.merged.iter().try_for_each(merged)
}

fn parents(layers: &[Layer]) -> Result<(), String> {
    let mut paths = HashSet::new();
    for Layer { path, parent, .. } in layers {
        if let Some(parent) = parent.as_ref().filter(|parent| !paths.contains(parent)) {
            return Err(format!(
                "the layer `{path}` has the parent `{parent}`, which is not listed before it"
            ));
        }
        paths.insert(path);
    }
    Ok(())
}

/// A layer's parent may be missing from a phase that began inside it.
fn phases(phases: &[Phase]) -> Result<(), String> {
    let mut names = HashSet::new();
    phases.iter().try_for_each(|phase| {
        let name = &phase.name;
        let own = if names.insert(name) { phase.pass.iter().try_for_each(pass) } else { Err(TWICE.into()) };
        own.map_err(|cause| format!("the phase `{name}` {cause}"))?;
        rows(&phase.layers, &phase.ops, &phase.scopes)
            .map_err(|cause| format!("in the phase `{name}`, {cause}"))
    })
}

fn steps(steps: &Steps) -> Result<(), String> {
    if steps.timed_count() == 0 && steps.total_ns > 0 {
        return Err(format!("took {} ns in no steps", steps.total_ns));
    }
    if steps.samples_per_second.is_some_and(|rate| !(0.0..=f64::MAX).contains(&rate)) {
        return Err("has a `samples_per_second` that is no rate".into());
    }
    steps.latency.iter().try_for_each(|distribution| latency(distribution, steps.timed_count()))
}

fn values((tensors, values): (&str, &Values)) -> Result<(), String> {
    let counted = [values.zeros, values.nans, values.infinities].map(u128::from).iter().sum::<u128>();
    if counted > values.elements.into() {
        let elements = values.elements;
        return Err(format!(
            "has {counted} zeros, NaN and infinities among {elements} elements of {tensors}"
        ));
    }
    Ok(())
}

fn rows(layers: &[Layer], ops: &[Op], scopes: &[Scope]) -> Result<(), String> {
    let mut paths = HashSet::new();
    for layer in layers {
        let fault = |cause: String| format!("the layer `{}` {cause}", layer.path);
        if !paths.insert(&layer.path) {
            return Err(fault(TWICE.into()));
        }
        layer.passes().try_for_each(pass).map_err(fault)?;
        layer.health.iter().flat_map(readings).try_for_each(values).map_err(fault)?;
    }
    named("operation", ops.iter().map(|op| (&op.name, &op.pass)))?;
    named("scope", scopes.iter().map(|scope| (&scope.name, &scope.pass)))
}

fn named<'a>(noun: &str, mut rows: impl Iterator<Item = (&'a String, &'a Pass)>) -> Result<(), String> {
    let mut names = HashSet::new();
    rows.try_for_each(|(name, row)| {
        let checked = if names.insert(name) { pass(row) } else { Err(TWICE.into()) };
        checked.map_err(|cause| format!("the {noun} `{name}` {cause}"))
    })
}

fn pass(pass: &Pass) -> Result<(), String> {
    let Some(outer_calls) = pass.calls.checked_sub(pass.recursive_calls) else {
        return Err(format!("has {} recursive calls among {} calls", pass.recursive_calls, pass.calls));
    };
    if pass.supplied_calls > pass.calls {
        return Err(format!("has {} supplied calls among {} calls", pass.supplied_calls, pass.calls));
    }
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
