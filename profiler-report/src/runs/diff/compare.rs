//! Pairs the rows of two profiles.

use std::collections::HashMap;

use profiler_model::profile::{Pass, Profile, Run, WARM_UP};

use super::{Change, Diff, Figures, Whole};
use crate::Report;
use crate::redact::Redactor;
use crate::rows::{backward_is_partial, by_device_time};
use crate::runs::differences::warnings;
use crate::runs::halves::{halves, outer_calls};
use crate::runs::ports::{Comparison, LayerMap};
use crate::runs::stats::median;
use crate::save::timestamp::folder_name;

/// Layers under this share of a pass are too jumpy to say what the machine did.
const LEAST_COMMON_SHARE: f64 = 0.001;
const FEWEST_COMMON_LAYERS: usize = 5;

/// Compares two runs row by row.
pub fn diff(base: &Report, new: &Report) -> Diff {
    diff_with_map(base, new, &LayerMap::default())
}

/// Compares two runs, with the pairs of the map in place of those that would be found.
pub fn diff_with_map(base: &Report, new: &Report, map: &LayerMap) -> Diff {
    let [base, new] = [base, new].map(|run| by_device_time(run.profile()));
    let (base, new) = (&*base, &*new);
    let comparison = Comparison::of([base, new], map);
    let renamed = comparison.renamed(base);
    let (base, passes) = (renamed.as_ref().unwrap_or(base), comparison.passes);
    let changes = |rows: fn(&Profile, f64) -> Vec<Row<'_>>| pair(rows(base, passes[0]), rows(new, passes[1]));
    let layers = changes(layers);
    let [mut base_whole, mut new_whole] = [whole(base, passes[0]), whole(new, passes[1])];
    if comparison.is_port {
        [base_whole.time_ns, new_whole.time_ns] = comparison.pass_ns();
    }
    Diff {
        common_ratio: common_ratio(&layers, base_whole.time_ns),
        base: base_whole,
        new: new_whole,
        warnings: [comparison.warnings.clone(), warnings(base, new, comparison.is_port)].concat(),
        layers,
        ops: changes(|run, passes| run.ops.iter().map(|op| flat(&op.name, &op.pass, passes)).collect()),
        scopes: changes(|run, passes| {
            run.scopes.iter().map(|scope| flat(&scope.name, &scope.pass, passes)).collect()
        }),
        phases: changes(phases),
        comparison,
        redactor: Redactor::of(&[base, new]),
    }
}

fn whole(profile: &Profile, passes: f64) -> Whole {
    let totals = &profile.totals;
    let flops = totals.flops.into_iter().chain(totals.backward_flops).reduce(u128::saturating_add);
    let roots = halves(profile).into_iter().filter(|half| half.parent.is_none());
    let allocations =
        roots.map(|root| Some(root.pass.allocations? as f64)).reduce(|all, next| Some(all? + next?));
    let steps = profile.steps.as_ref().filter(|steps| steps.timed_count() > 0);
    let generation = profile.generation.as_ref();
    Whole {
        label: label(&profile.run),
        phase: profile.run.phase.clone(),
        passes: passes as u64,
        time_ns: totals.total_ns as f64 / passes,
        flops: flops.map(|flops| flops as f64 / passes),
        flops_complete: if backward_is_partial(totals, &profile.layers) {
            Some(false)
        } else {
            totals.flops_complete
        },
        allocated_bytes: totals.allocated_bytes.map(|bytes| bytes as f64 / passes),
        allocations: allocations.flatten().map(|blocks| blocks / passes),
        peak_bytes: totals.peak_bytes,
        heap_peak_bytes: profile.memory.peak.as_ref().map(|peak| peak.bytes),
        step_ns: steps.map(|steps| steps.total_ns as f64 / steps.timed_count() as f64),
        samples_per_second: steps.and_then(|steps| steps.samples_per_second),
        time_to_first_token_ns: generation.and_then(|of| of.time_to_first_token_ns),
        prompt_tokens_per_second: generation.and_then(|of| of.prompt_tokens_per_second),
        tokens_per_second: generation.and_then(|of| of.tokens_per_second),
        between_tokens_p95_ns: generation.and_then(|of| Some(of.between_tokens.as_ref()?.p95_ns)),
        cache_bytes_per_token: generation.and_then(|of| of.cache_bytes_per_token),
        params: totals.params,
        params_complete: totals.params_complete,
    }
}

/// The date is written as in the name of the run's folder, which is how the command names a run.
fn label(run: &Run) -> String {
    let parts = [run.program.clone(), run.name.clone(), run.ended_unix_ms.map(folder_name)];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "unnamed".into() } else { parts.join(" · ") }
}

struct Row<'a> {
    key: (&'a str, bool),
    parent: Option<&'a str>,
    figures: Figures,
}

/// A row's sums over all calls, less what it calls.
struct Own {
    ns: u64,
    flops: Option<u128>,
    allocated: Option<u64>,
}

fn layers(profile: &Profile, passes: f64) -> Vec<Row<'_>> {
    let halves = halves(profile);
    let mut own: Vec<_> = halves
        .iter()
        .map(|half| Own { ns: half.own_ns, flops: half.pass.flops, allocated: half.pass.allocated_bytes })
        .collect();
    for half in &halves {
        if let Some(Own { flops, allocated, .. }) = half.parent.map(|parent| &mut own[parent]) {
            *flops = flops.map(|flops| flops.saturating_sub(half.pass.flops.unwrap_or(0)));
            *allocated = allocated.map(|bytes| bytes.saturating_sub(half.pass.allocated_bytes.unwrap_or(0)));
        }
    }
    let rows = halves.iter().zip(own).map(|(half, own)| Row {
        key: half.key(),
        parent: half.parent.map(|parent| halves[parent].key().0),
        figures: figures(half.pass, own, passes),
    });
    rows.collect()
}

fn phases(profile: &Profile, passes: f64) -> Vec<Row<'_>> {
    let ended = profile.phases.iter().filter_map(|phase| Some((&phase.name, phase.pass.as_ref()?)));
    let rows = ended.filter(|(name, _)| *name != WARM_UP).map(|(name, pass)| {
        let own = Own { ns: pass.total_ns, flops: None, allocated: None };
        Row { key: (name, false), parent: None, figures: figures(pass, own, passes) }
    });
    rows.collect()
}

fn flat<'a>(name: &'a str, pass: &Pass, passes: f64) -> Row<'a> {
    // A signature has the FLOPs of the row's own formula.
    let flops = pass.signatures.iter().filter_map(|signature| signature.flops).reduce(u128::saturating_add);
    let own = Own { ns: pass.self_ns, flops, allocated: pass.self_allocated_bytes };
    Row { key: (name, false), parent: None, figures: figures(pass, own, passes) }
}

fn figures(pass: &Pass, own: Own, passes: f64) -> Figures {
    let calls = outer_calls(pass);
    let latency = pass.latency.as_ref().filter(|_| calls > 1.0);
    Figures {
        calls_per_pass: calls / passes,
        time_ns: pass.total_ns as f64 / calls,
        own_ns: own.ns as f64 / calls,
        error_ns: latency.map(|latency| latency.std_dev_ns / (calls - 1.0).sqrt()),
        flops: pass.flops.map(|flops| flops as f64 / calls),
        own_flops: own.flops.map(|flops| flops as f64 / calls),
        flops_complete: pass.flops_complete,
        allocated_bytes: pass.allocated_bytes.map(|bytes| bytes as f64 / calls),
        own_allocated_bytes: own.allocated.map(|bytes| bytes as f64 / calls),
        allocations: pass.allocations.map(|blocks| blocks as f64 / calls),
        peak_bytes: pass.peak_bytes,
        input_shapes: pass.input_shapes.clone(),
        output_shapes: pass.output_shapes.clone(),
    }
}

fn pair(base: Vec<Row>, new: Vec<Row>) -> Vec<Change> {
    let positions: HashMap<_, usize> = base.iter().map(|row| row.key).zip(0..).collect();
    let mut unpaired: Vec<_> = base.into_iter().map(Some).collect();
    let mut changes = Vec::new();
    for row in new {
        let before = positions.get(&row.key).and_then(|&position| unpaired[position].take());
        changes.push(change(row.key, row.parent, [before.map(|row| row.figures), Some(row.figures)]));
    }
    let removed = unpaired.into_iter().flatten();
    changes.extend(removed.map(|row| change(row.key, row.parent, [Some(row.figures), None])));
    changes.sort_by(|one, other| other.effect_ns.abs().total_cmp(&one.effect_ns.abs()));
    changes
}

fn change((name, backward): (&str, bool), parent: Option<&str>, [base, new]: [Option<Figures>; 2]) -> Change {
    let within_noise = base.as_ref().zip(new.as_ref()).is_some_and(|(base, new)| {
        let error = base.error_ns.unwrap_or(0.0).hypot(new.error_ns.unwrap_or(0.0));
        base.calls_per_pass == new.calls_per_pass && (new.own_ns - base.own_ns).abs() <= 2.0 * error
    });
    let (name, parent) = (name.into(), parent.map(Into::into));
    let change = Change { name, backward, parent, base, new, effect_ns: 0.0, within_noise };
    Change { effect_ns: change.effect_of(|side| side.own_ns), ..change }
}

fn common_ratio(layers: &[Change], pass_ns: f64) -> Option<f64> {
    let sizeable = |change: &&Change| {
        change.base.as_ref().is_some_and(|base| base.own_ns_per_pass() >= LEAST_COMMON_SHARE * pass_ns)
    };
    let ratios: Vec<_> = layers.iter().filter(sizeable).filter_map(Change::ratio).collect();
    if ratios.len() < FEWEST_COMMON_LAYERS { None } else { median(ratios) }
}
