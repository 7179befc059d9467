//! The layers that stand out, in time or in bytes allocated.

use std::collections::HashMap;

use profiler_model::profile::{Bound, Caller, FindingKind, FindingRule, Pass, Thresholds, Unit};

use super::draft::{Draft, severity_of};
use super::facts::{Facts, LEAST_NS, Node, heaviest, median};
use super::purpose::Purpose;
use super::stalls::waiting_ns;
use crate::units::{bytes, counted, percent};

const DEFAULT_SHARE: f64 = 0.25;
const DEFAULT_SHARE_OUTSIDE_LAYERS: f64 = 0.5;
/// By default a bottleneck is this many times the layers that hold the rest,
const TIMES_THE_REST: f64 = 2.0;
/// or this many times the median of its kind.
const TIMES_ITS_KIND: f64 = 3.0;
const LEAST_BYTES_A_CALL: f64 = 1e6;

/// An operation or a scope, as one layer calls it.
struct Part<'a> {
    name: &'a str,
    caller: &'a Caller,
    purpose: Option<Purpose>,
}

pub(super) fn slow<'a>(facts: &Facts<'a>) -> Vec<Draft> {
    let times: Vec<_> = facts.measured().map(|node| (node, node.own_ns)).collect();
    let chosen = select(&times, facts.whole_ns, facts.thresholds, |_, ns| ns >= LEAST_NS);
    let mut by_layer: HashMap<_, Vec<Part>> = HashMap::new();
    for part in parts(facts) {
        by_layer.entry(part.caller.layer.as_deref()).or_default().push(part);
    }
    let parts_of = |node: &Node<'a>| by_layer.get(&Some(&*node.layer.path)).map_or(&[][..], Vec::as_slice);
    chosen.into_iter().map(|(node, _)| slow_layer(facts, node, parts_of(node))).collect()
}

/// An operation or a scope that no layer answers for. One that waits or copies has a rule of its own.
pub(super) fn slow_outside_layers(facts: &Facts) -> Option<Draft> {
    let profile = facts.profile;
    let outside = parts(facts).filter(|part| part.caller.layer.is_none() && part.purpose.is_none());
    let part = heaviest(outside, |part| part.caller.self_ns as f64)?;
    let (ns, is_alone) =
        (part.caller.self_ns as f64, profile.layers.len() + profile.ops.len() + profile.scopes.len() == 1);
    let passes = match facts.thresholds.bottleneck_share {
        Some(least) => facts.share(ns) >= least,
        None => facts.share(ns) > DEFAULT_SHARE_OUTSIDE_LAYERS && ns >= LEAST_NS && !is_alone,
    };
    passes.then(|| {
        let message = format!("`{}` takes {} outside every layer.", part.name, facts.describe(ns));
        Draft::new(FindingKind::Compute, FindingRule::SlowLayer, "Compute bottleneck", message)
            .on_line(part.caller.source.as_ref())
            .share(facts.share(ns))
            .evidence("self time", ns, Unit::Nanoseconds)
            .severity(severity_of(facts.share(ns)))
    })
}

pub(super) fn hungry(facts: &Facts) -> Vec<Draft> {
    let allocated = |node| Some((node, facts.own(node, |pass| Some(pass.allocated_bytes? as f64))?));
    let sizes: Vec<_> = facts.measured().filter_map(allocated).collect();
    let in_layers: f64 = sizes.iter().map(|(_, size)| size).sum();
    let whole = in_layers.max(facts.profile.totals.allocated_bytes.unwrap_or(0) as f64);
    let calls = |node: &Node| node.layer.passes().map(|pass| pass.calls).max().unwrap_or(0).max(1);
    let is_large = |node: &Node, size| size / calls(node) as f64 >= LEAST_BYTES_A_CALL;

    let draft = |(node, size): (&Node, f64)| {
        let peak = node.layer.passes().filter_map(|pass| pass.peak_bytes).max().map(|peak| peak as f64);
        let message = format!(
            "`{}` itself allocates {} in {}, {} of all bytes{}. Its own time is {}.",
            node.layer.path,
            bytes(size),
            counted(calls(node), "call"),
            percent(size / whole),
            peak.map(|peak| format!(", and raises the heap by up to {}", bytes(peak))).unwrap_or_default(),
            facts.describe(node.own_ns),
        );
        Draft::new(FindingKind::Memory, FindingRule::HungryLayer, "Memory bottleneck", message)
            .at(node.layer)
            .share(facts.share(node.own_ns))
            .evidence("allocated", size, Unit::Bytes)
            .evidence("share of all bytes", size / whole, Unit::Share)
            .evidence("peak within a call", peak, Unit::Bytes)
            .severity(severity_of(size / whole))
    };
    select(&sizes, whole, facts.thresholds, is_large).into_iter().map(draft).collect()
}

/// The rows that pass the thresholds, the heaviest first. Thresholds that were set apply as they are.
fn select<'n, 'a>(
    rows: &[(&'n Node<'a>, f64)],
    whole: f64,
    thresholds: Thresholds,
    is_large: impl Fn(&Node, f64) -> bool,
) -> Vec<(&'n Node<'a>, f64)> {
    let mut chosen = rows.to_vec();
    chosen.retain(|&(_, value)| value > 0.0);
    chosen.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    match (thresholds.bottleneck_share, thresholds.bottleneck_percentile) {
        (None, None) => {
            chosen.truncate(DEFAULT_SHARE.recip() as usize);
            chosen.retain(|&(node, value)| {
                value / whole >= DEFAULT_SHARE && is_large(node, value) && stands_out(node, value, rows)
            });
        }
        (share, percentile) => {
            let above = percentile.and_then(|percentile| nearest_rank(rows, percentile)).unwrap_or(0.0);
            chosen.retain(|&(_, value)| value / whole >= share.unwrap_or(0.0) && value > above);
        }
    }
    chosen
}

fn nearest_rank(rows: &[(&Node, f64)], percentile: f64) -> Option<f64> {
    let mut values: Vec<f64> = rows.iter().map(|&(_, value)| value).collect();
    let rank = ((percentile * values.len() as f64 / 100.0).ceil() as usize).min(values.len());
    Some(*values.select_nth_unstable_by(rank.checked_sub(1)?, f64::total_cmp).1)
}

fn stands_out(node: &Node, value: f64, rows: &[(&Node, f64)]) -> bool {
    let others = || rows.iter().filter(|(other, _)| !std::ptr::eq(*other, node));
    // The only layer of a model holds all of it, which is no news.
    if !others().any(|(other, _)| other.children.is_empty()) {
        return false;
    }
    // A mean weighted by the values themselves, so that many tiny layers do not lower it.
    let (sum, squares) = others().fold((0.0, 0.0), |(sum, squares), (_, x)| (sum + x, squares + x * x));
    let twins: Vec<f64> =
        others().filter(|(other, _)| other.layer.kind == node.layer.kind).map(|&(_, x)| x).collect();
    value * sum >= TIMES_THE_REST * squares
        || (twins.len() >= 3 && median(twins).is_some_and(|median| value >= TIMES_ITS_KIND * median))
}

fn parts<'a>(facts: &Facts<'a>) -> impl Iterator<Item = Part<'a>> {
    let (ops, scopes) = (facts.profile.ops.iter(), facts.profile.scopes.iter());
    let ops = ops.map(|op| (&op.name, &op.callers, Purpose::of_op(op, facts.any_accelerator)));
    let scopes = scopes.map(|scope| (&scope.name, &scope.callers, Purpose::of_name(&scope.name)));
    let rows = ops.chain(scopes);
    rows.flat_map(|(name, callers, purpose)| callers.iter().map(move |caller| Part { name, caller, purpose }))
}

fn slow_layer(facts: &Facts, node: &Node, parts: &[Part]) -> Draft {
    let (layer, share) = (node.layer, facts.share(node.own_ns));
    let mut message =
        format!("`{}` takes {} without its child layers.", layer.path, facts.describe(node.own_ns));
    let main = heaviest(parts, |part| part.caller.self_ns as f64)
        .filter(|part| part.caller.self_ns as f64 >= node.own_ns / 2.0);
    if let Some(part) = main {
        let of_own = percent(part.caller.self_ns as f64 / node.own_ns);
        message += &format!(" Of that, {of_own} is in `{}`.", part.name);
    }
    let totals = &facts.profile.totals;
    let all_flops = totals.flops.unwrap_or(0) as f64 + totals.backward_flops.unwrap_or(0) as f64;
    let own_flops = facts.own(node, |pass| Some(pass.flops? as f64)).filter(|&flops| flops > 0.0);
    let of_flops = own_flops.filter(|&flops| flops <= all_flops).map(|flops| flops / all_flops);
    if let Some(of_flops) = of_flops {
        message += &format!(" It does {} of the counted FLOPs.", percent(of_flops));
    }
    let (kind, title) = match purpose(facts, node, parts) {
        Some(Purpose::Data) => (FindingKind::Io, "Data bottleneck"),
        Some(Purpose::Transfer | Purpose::Communication) => (FindingKind::Transfer, "Transfer bottleneck"),
        Some(Purpose::Waiting) => (FindingKind::Synchronization, "Synchronisation bottleneck"),
        Some(Purpose::Copying) => (FindingKind::Memory, "Memory traffic bottleneck"),
        None => (FindingKind::Compute, "Compute bottleneck"),
    };
    Draft::new(kind, FindingRule::SlowLayer, title, message)
        .at(layer)
        .on_line(main.and_then(|part| part.caller.source.as_ref()))
        .share(share)
        .evidence("own time", node.own_ns, Unit::Nanoseconds)
        .evidence("share of the FLOPs", of_flops, Unit::Share)
        .severity(severity_of(share))
}

/// What half or more of the layer's own time is for. `None` for computing.
fn purpose(facts: &Facts, node: &Node, parts: &[Part]) -> Option<Purpose> {
    let is_most = |ns: f64| ns >= node.own_ns / 2.0;
    let time_for = |purpose| {
        parts.iter().filter(|part| part.purpose == purpose).map(|part| part.caller.self_ns as f64).sum()
    };
    let is_memory_bound = |pass: &Pass| pass.rates.as_ref().is_some_and(|to| to.bound == Some(Bound::Memory));
    (Purpose::ALL.into_iter().find(|&purpose| is_most(time_for(Some(purpose)))))
        .or_else(|| Purpose::of_name(&node.layer.kind).filter(|&purpose| purpose != Purpose::Waiting))
        .or_else(|| is_most(waiting_ns(facts, node)).then_some(Purpose::Waiting))
        .or_else(|| {
            (node.children.is_empty() && node.layer.passes().all(is_memory_bound)).then_some(Purpose::Copying)
        })
}
