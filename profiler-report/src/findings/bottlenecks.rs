//! The layers that stand out, in time or in bytes allocated.

use profiler_model::profile::{Bound, FindingKind, FindingRule, Thresholds, Unit};

use super::draft::Draft;
use super::facts::{Facts, LEAST_NS, name_layers, own_ns};
use super::purpose::Purpose;
use super::stalls::waiting_ns;
use crate::rows::{Call, LayerRow, Row};
use crate::slices::{heaviest, median, nth_lowest, pick, sort_falling, total};
use crate::units::{bytes, counted, percent};

const DEFAULT_SHARE: f64 = 0.25;
const DEFAULT_SHARE_OUTSIDE_LAYERS: f64 = 0.5;
/// By default a bottleneck is this many times the layers that hold the rest,
const TIMES_THE_REST: f64 = 2.0;
/// or this many times the median of its kind.
const TIMES_ITS_KIND: f64 = 3.0;
const LEAST_BYTES_A_CALL: f64 = 1e6;

/// A layer with its own time or its own bytes.
type Weighed<'a> = (&'a LayerRow<'a>, f64);

fn self_ns(call: &Call) -> f64 {
    call.caller.self_ns as f64
}

fn blamed_ns(row: &LayerRow) -> f64 {
    row.blamed_ns() as f64
}

/// Under fusion, a root's own time is what its children have left unlaunched.
fn has_true_own_time(facts: &Facts, row: &LayerRow) -> bool {
    row.sums.times_its_work() && !row.children.iter().any(|&child| facts.rows.layers[child].sums.blurred)
}

pub(super) fn slow(facts: &Facts) -> Vec<Draft> {
    let times = pick(&facts.measured, |&row| has_true_own_time(facts, row).then(|| (row, blamed_ns(row))));
    // A layer that does most of the work may take most of the time.
    let is_slow = |(row, ns): Weighed| {
        ns >= LEAST_NS && share_of_flops(facts, row).unwrap_or(0.0) < facts.share(ns) / 2.0
    };
    let chosen = select(&times, facts.whole_ns, facts.thresholds, &is_slow);
    let drafts = pick(&chosen, |(row, _)| Some(slow_layer(facts, row)));
    // Where work is counted, what is slow in it has a finding of its own.
    drafts
        .into_iter()
        .map(|draft| if facts.kernels.is_empty() { draft } else { draft.at_most_medium() })
        .collect()
}

/// An operation or a scope that no layer answers for. One that waits or copies has a rule of its own.
pub(super) fn slow_outside_layers(facts: &Facts) -> Option<Draft> {
    let mut outside = Vec::new();
    for row in facts.rows.ops_and_scopes() {
        for caller in row.callers() {
            if caller.layer.is_none()
                && row.sums().times_its_work()
                && Purpose::of(row.of, facts.any_accelerator).is_none()
            {
                outside.push(Call { callee: row.of, caller });
            }
        }
    }
    let part = heaviest(&outside, self_ns)?;
    let ns = self_ns(part);
    let is_alone = facts.rows.layers.len() + facts.rows.ops_and_scopes().len() == 1;
    let passes = match facts.thresholds.bottleneck_share {
        Some(least) => facts.share(ns) >= least,
        None => facts.share(ns) > DEFAULT_SHARE_OUTSIDE_LAYERS && ns >= LEAST_NS && !is_alone,
    };
    passes.then(|| {
        let message = format!("`{}` takes {} outside every layer.", part.callee.name(), facts.describe(ns));
        Draft::new(FindingKind::Compute, FindingRule::SlowLayer, "Compute bottleneck", message)
            .on_line(part.caller.source.as_ref())
            .share(facts.share(ns))
            .evidence("self time", ns, Unit::Nanoseconds)
            .loses(facts.share(ns))
    })
}

/// In a model of a framework's operations, the time that layers spend in none of them.
pub(super) fn own_code(facts: &Facts) -> Option<Draft> {
    let has_parts =
        |row: &LayerRow| !row.children.is_empty() || !row.calls.is_empty() || row.sums.flops_partial;
    let self_ns = |row: &&LayerRow| row.layer.forward.as_ref().map_or(0.0, |pass| pass.self_ns as f64);
    let mut rows = pick(&facts.measured, |&row| {
        (has_parts(row) && facts.is_candle && !facts.any_accelerator).then_some(row)
    });
    sort_falling(&mut rows, self_ns);
    let overhead_ns = facts.profile.run.overhead.as_ref().map_or(0.0, |overhead| overhead.total_ns as f64);
    let ns = Some(total(&rows, self_ns) - overhead_ns).filter(|&ns| facts.share(ns) >= DEFAULT_SHARE)?;
    let layers = pick(&rows, |row| (self_ns(row) >= self_ns(&rows[0]) / 4.0).then_some(&*row.layer.path));
    let message = format!(
        "{} is in no operation or child layer, mostly in {}. That is plain code, the freeing of tensors, or a function \
         that is not annotated: {} shows which.",
        facts.describe(ns),
        name_layers(&layers),
        if facts.profile.run.unedited {
            "`--sample`"
        } else {
            "`#[profile_op]` on it, or `PROFILER_SAMPLE_CPU=1`,"
        },
    );
    let draft =
        Draft::new(FindingKind::Other, FindingRule::UnattributedTime, "Time outside operations", message)
            .at(rows[0].layer)
            .in_layers(&layers)
            .share(facts.share(ns))
            .evidence("self time", ns, Unit::Nanoseconds);
    Some(draft.loses(facts.notable(ns)?).at_most_medium())
}

pub(super) fn hungry(facts: &Facts) -> Vec<Draft> {
    let own_bytes = |row: &LayerRow| facts.own_bytes(row).filter(|_| !row.has_whole_backward());
    let sizes = pick(&facts.measured, |&row| Some((row, own_bytes(row)?)));
    let whole =
        total(&sizes, |&(_, size)| size).max(facts.profile.totals.allocated_bytes.unwrap_or(0) as f64);
    let calls =
        |row: &LayerRow| row.sums.calls.max(row.layer.backward.as_ref().map_or(1, |pass| pass.calls)).max(1);
    let heap_peak = facts.profile.memory.peak.as_ref().map(|peak| peak.bytes as f64);
    let each_call = |row: &LayerRow, size: f64| {
        (size / calls(row) as f64).min(row.sums.peak_bytes.map_or(f64::INFINITY, |peak| peak as f64))
    };
    let least = LEAST_BYTES_A_CALL.max(DEFAULT_SHARE * heap_peak.unwrap_or(0.0));
    let chosen = select(&sizes, whole, facts.thresholds, &|(row, size)| each_call(row, size) >= least);

    let draft = |node: &LayerRow, size: f64| {
        let peak = node.sums.peak_bytes.filter(|_| facts.allocates_alone(node)).map(|peak| peak as f64);
        let message = format!(
            "`{}` itself allocates {} in {}, {} of all bytes{}. Its own time is {}.",
            node.layer.path,
            bytes(size),
            counted(calls(node), "call"),
            percent(size / whole),
            peak.map(|peak| format!(", and raises the heap by up to {}", bytes(peak))).unwrap_or_default(),
            facts.describe(own_ns(node)),
        );
        Draft::new(FindingKind::Memory, FindingRule::HungryLayer, "Memory bottleneck", message)
            .at(node.layer)
            .share(facts.share(own_ns(node)))
            .evidence("allocated", size, Unit::Bytes)
            .evidence("share of all bytes", size / whole, Unit::Share)
            .evidence("peak within a call", peak, Unit::Bytes)
            .loses(heap_peak.map_or(size / whole, |peak| each_call(node, size) / peak))
            .at_most_medium()
    };
    pick(&chosen, |&(row, size)| Some(draft(row, size)))
}

/// The rows that pass the thresholds, the heaviest first. Thresholds that were set apply as they are.
fn select<'a>(
    rows: &[Weighed<'a>],
    whole: f64,
    thresholds: Thresholds,
    is_large: &dyn Fn(Weighed) -> bool,
) -> Vec<Weighed<'a>> {
    let Thresholds { bottleneck_share: share, bottleneck_percentile: percentile, .. } = thresholds;
    let above = percentile.and_then(|percentile| nearest_rank(rows, percentile)).unwrap_or(0.0).max(0.0);
    let is_default = share.is_none() && percentile.is_none();
    let least_share = share.unwrap_or(if is_default { DEFAULT_SHARE } else { 0.0 });
    let mut chosen = pick(rows, |&row| (row.1 > above && row.1 / whole >= least_share).then_some(row));
    sort_falling(&mut chosen, |&(_, value)| value);
    if !is_default {
        return chosen;
    }
    chosen.truncate(DEFAULT_SHARE.recip() as usize);
    pick(&chosen, |&row| (is_large(row) && stands_out(row, rows)).then_some(row))
}

fn nearest_rank(rows: &[Weighed], percentile: f64) -> Option<f64> {
    let rank = ((percentile * rows.len() as f64 / 100.0).ceil() as usize).min(rows.len());
    nth_lowest(&pick(rows, |&(_, value)| Some(value)), rank.checked_sub(1)?)
}

fn stands_out((row, value): Weighed, all: &[Weighed]) -> bool {
    let others = pick(all, |&other| (!std::ptr::eq(other.0, row)).then_some(other));
    // The only layer of a model holds all of it, which is no news.
    if !others.iter().any(|(other, _)| other.children.is_empty()) {
        return false;
    }
    let of_its_kind = pick(&others, |&(other, x)| (other.layer.kind == row.layer.kind).then_some(x));
    // A mean weighted by the values themselves, so that many tiny layers do not lower it.
    value * total(&others, |&(_, x)| x) >= TIMES_THE_REST * total(&others, |&(_, x)| x * x)
        || (of_its_kind.len() >= 3
            && median(&of_its_kind).is_some_and(|median| value >= TIMES_ITS_KIND * median))
}

fn share_of_flops(facts: &Facts, row: &LayerRow) -> Option<f64> {
    let own = facts.own(row, |pass| Some(pass.flops? as f64))?;
    Some(own / facts.all_flops()).filter(|&share| share > 0.0 && share <= 1.0)
}

fn slow_layer(facts: &Facts, node: &LayerRow) -> Draft {
    let layer = node.layer;
    let share = facts.share(blamed_ns(node));
    let mut message =
        format!("`{}` takes {} without its child layers.", layer.path, facts.describe(blamed_ns(node)));
    let main = heaviest(&node.calls, self_ns)
        .filter(|part| self_ns(part) >= blamed_ns(node) / 2.0 && !part.is_launch());
    if let Some(part) = main {
        let of_own = percent(self_ns(part) / blamed_ns(node));
        message += &format!(" Of that, {of_own} is in `{}`.", part.callee.name());
    }
    let of_flops = share_of_flops(facts, node);
    if let Some(of_flops) = of_flops {
        message += &format!(" It does {} of the counted FLOPs.", percent(of_flops));
    }
    let (kind, title) = match purpose(facts, node) {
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
        .evidence("own time", blamed_ns(node), Unit::Nanoseconds)
        .evidence("share of the FLOPs", of_flops, Unit::Share)
        .loses(share)
}

/// What half or more of the layer's own time is for. `None` for computing.
fn purpose(facts: &Facts, node: &LayerRow) -> Option<Purpose> {
    let is_most = |ns: f64| ns >= blamed_ns(node) / 2.0;
    let mut time_for = [0.0; Purpose::ALL.len()];
    for call in node.calls.iter().filter(|call| !call.is_launch()) {
        if let Some(purpose) = Purpose::of(call.callee, facts.any_accelerator) {
            time_for[purpose as usize] += self_ns(call);
        }
    }
    let is_memory_bound =
        |row: &Row| row.pass.rates.as_ref().is_some_and(|to| to.bound == Some(Bound::Memory));
    (Purpose::ALL.iter().copied().find(|&purpose| is_most(time_for[purpose as usize])))
        .or_else(|| Purpose::of_name(&node.layer.kind).filter(|&purpose| purpose != Purpose::Waiting))
        .or_else(|| is_most(waiting_ns(facts, node)).then_some(Purpose::Waiting))
        .or_else(|| {
            (node.children.is_empty() && node.passes.iter().all(is_memory_bound)).then_some(Purpose::Copying)
        })
}
