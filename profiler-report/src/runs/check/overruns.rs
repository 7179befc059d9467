//! Holds the new runs against their budgets.

use std::collections::BTreeMap;

use profiler_model::profile::{Pass, Profile};

use super::budgets::{Budgets, Limit, Section};
use super::quantity::{PEAK_HEAP, PEAK_MEMORY};
use super::{Outcome, Overrun};
use crate::runs::halves::{halves, is_group, model_passes, outer_calls, timed};
use crate::runs::stats::median;

pub(super) fn find(budgets: &Budgets, runs: &[&Profile], outcome: &mut Outcome) {
    for limit in &budgets.limits {
        let mut by_row: BTreeMap<&str, Vec<Option<f64>>> = BTreeMap::new();
        for (name, value) in runs.iter().flat_map(|run| measure(limit, run)) {
            by_row.entry(name).or_default().push(value);
        }
        let (budget, backward) = (limit.quantity.key, limit.section == Section::Backward);
        // A budget that guards nothing must not pass for one that holds.
        let mut doubt = by_row.is_empty().then(|| format!("`{}`, but no such row ran", limit.pattern));
        for (name, values) in by_row {
            match median(values.into_iter().flatten()) {
                Some(measured) if measured > limit.value => {
                    outcome.overruns.push(Overrun {
                        name: name.into(),
                        backward,
                        budget: budget.into(),
                        limit: limit.value,
                        measured,
                    });
                }
                Some(_) => {}
                None => doubt = Some(format!("`{name}`, where it was not measured")),
            }
        }
        outcome.doubts.extend(doubt.map(|doubt| format!("The budget `{budget}` is for {doubt}.")));
    }
}

fn measure<'a>(limit: &Limit, run: &'a Profile) -> Vec<(&'a str, Option<f64>)> {
    let layers = run.layers.iter();
    let rows: Vec<(&String, &Pass)> = match limit.section {
        Section::Total => return vec![("total", measure_whole(limit, run))],
        Section::Steps => return vec![("steps", measure_steps(limit, run))],
        Section::Layers => layers.filter_map(|layer| Some((&layer.path, layer.forward.as_ref()?))).collect(),
        Section::Backward => {
            layers.filter_map(|layer| Some((&layer.path, layer.backward.as_ref()?))).collect()
        }
        Section::Ops => run.ops.iter().map(|op| (&op.name, &op.pass)).collect(),
        Section::Scopes => run.scopes.iter().map(|scope| (&scope.name, &scope.pass)).collect(),
        Section::Phases => {
            run.phases.iter().filter_map(|phase| Some((&phase.name, phase.pass.as_ref()?))).collect()
        }
    };
    // A group cannot have every figure, so only a budget that names it may ask for one that it lacks.
    let is_exempt =
        |pass| limit.pattern.contains('*') && is_group(pass) && (limit.quantity.measure)(pass).is_none();
    let rows = rows.into_iter().filter(|&(name, pass)| limit.applies_to(name) && !is_exempt(pass));
    rows.map(|(name, pass)| (name.as_str(), (limit.quantity.measure)(pass))).collect()
}

fn measure_steps(limit: &Limit, run: &Profile) -> Option<f64> {
    let steps = run.steps.as_ref().filter(|steps| steps.timed_count() > 0)?;
    (limit.quantity.measure)(&timed(steps.timed_count(), steps.latency.as_ref()?))
}

fn measure_whole(limit: &Limit, run: &Profile) -> Option<f64> {
    if limit.quantity.key == PEAK_HEAP {
        return run.memory.peak.as_ref().map(|peak| peak.bytes as f64);
    }
    if limit.quantity.key == PEAK_MEMORY {
        return run.totals.peak_bytes.map(|bytes| bytes as f64);
    }
    let passes = model_passes(&[run])[0];
    let roots = halves(run).into_iter().filter(|half| half.parent.is_none());
    let each =
        roots.map(|root| Some((limit.quantity.measure)(root.pass)? * (outer_calls(root.pass) / passes)));
    each.reduce(|sum, part| Some(sum? + part?))?
}
