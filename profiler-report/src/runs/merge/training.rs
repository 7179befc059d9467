//! The rule for each field of phases, steps, tensor health and the heap.

use profiler_model::profile::*;

use super::declare::merge_table;
use super::params;
use super::rules::*;
use super::special::pool;

merge_table! {
    Phase key(name: String) before(params::of_phases) {
        name: first,
        recognised: any,
        pass: nested_known,
        totals: nested,
        layers: by_key,
        ops: by_key,
        scopes: by_key,
    }
    Steps before(pool_steps) {
        count: sum,
        untimed_count: sum,
        warmup_count: sum,
        samples: sum,
        total_ns: sum,
        // Ranks run side by side.
        samples_per_second: sum_known,
        latency: nested_if_all,
        split: nested,
        history: dropped,
    }
    StepSplit {
        forward_ns: sum,
        backward_ns: sum,
        other: by_key,
        unattributed_ns: sum,
    }
    StepPart key(name: String) {
        name: first,
        ns: sum,
    }
    Health {
        gradients: nested_known,
        activations: nested_known,
        parameters: nested_known,
        gradient_norms: dropped,
    }
    Values before(weigh_values) {
        readings: sum,
        elements: sum,
        mean_magnitude: computed,
        // Pooling needs the signed means, which are not kept.
        std_dev: dropped,
        min: lowest_known,
        max: highest,
        l2_norm: highest,
        zeros: sum,
        nans: sum,
        infinities: sum,
        sparsity: computed,
    }
    Memory {
        allocations: sum_if_all,
        frees: sum_if_all,
        live_blocks: sum_if_all,
        live_bytes: sum_if_all,
        sizes: rising_sizes,
        lifetimes: rising_lifetimes,
        peak: highest_peak,
        growth: fastest_growth,
        snapshots: highest_levels,
        pools: fullest_pools,
    }
    LifetimeClass key(from_ns: u64) {
        from_ns: first,
        count: sum,
        bytes: sum,
    }
    SizeClass key(from_bytes: u64) {
        from_bytes: first,
        count: sum,
    }
}

fn pool_steps(ours: &mut Steps, theirs: &mut Steps) {
    let (our_count, their_count) = (ours.timed_count(), theirs.timed_count());
    pool((&mut ours.latency, our_count), (&mut theirs.latency, their_count));
}

fn weigh_values(ours: &mut Values, theirs: &mut Values) {
    let weighted = |values: &Values| {
        let finite = values.elements.saturating_sub(values.nans).saturating_sub(values.infinities) as f64;
        values.mean_magnitude.map_or((0.0, 0.0), |mean| (mean, finite))
    };
    let ((our_mean, our_count), (their_mean, their_count)) = (weighted(ours), weighted(theirs));
    let weight = their_count / (our_count + their_count);
    ours.mean_magnitude = Some(our_mean + weight * (their_mean - our_mean)).filter(|mean| mean.is_finite());
    let sparsity =
        (ours.zeros as f64 + theirs.zeros as f64) / (ours.elements as f64 + theirs.elements as f64);
    ours.sparsity = Some(sparsity).filter(|share| share.is_finite());
}

pub(super) fn earliest(ours: &mut Option<NonFinite>, theirs: Option<NonFinite>) {
    *ours = ours.take().into_iter().chain(theirs).min_by_key(|first| first.step);
}

/// Each process has a heap of its own, and the highest is the one that must fit.
fn highest_peak(ours: &mut Option<HeapPeak>, theirs: Option<HeapPeak>) {
    *ours = theirs.into_iter().chain(ours.take()).max_by_key(|peak| peak.bytes);
}

fn rising_sizes(ours: &mut Vec<SizeClass>, theirs: Vec<SizeClass>) {
    by_key(ours, theirs);
    ours.sort_by_key(|class| class.from_bytes);
}

fn rising_lifetimes(ours: &mut Vec<LifetimeClass>, theirs: Vec<LifetimeClass>) {
    by_key(ours, theirs);
    ours.sort_by_key(|class| class.from_ns);
}

/// For each device, the run that reserved the most of it.
fn fullest_pools(ours: &mut Vec<Pool>, theirs: Vec<Pool>) {
    ours.extend(theirs);
    ours.sort_by(|one, other| {
        one.device.cmp(&other.device).then(other.peak_reserved_bytes.cmp(&one.peak_reserved_bytes))
    });
    ours.dedup_by(|later, kept| later.device == kept.device);
}

/// For each layer, the run in which it grows fastest.
fn fastest_growth(ours: &mut Vec<Growth>, theirs: Vec<Growth>) {
    let faster = |one: &Growth, other: &Growth| other.bytes_per_step.total_cmp(&one.bytes_per_step);
    ours.extend(theirs);
    ours.sort_by(|one, other| one.layer.cmp(&other.layer).then(faster(one, other)));
    ours.dedup_by(|later, kept| later.layer == kept.layer);
    ours.sort_by(faster);
}

/// The highest level of each name. The runs' clocks differ, so there is no order to keep.
fn highest_levels(ours: &mut Vec<MemorySnapshot>, theirs: Vec<MemorySnapshot>) {
    ours.extend(theirs);
    ours.sort_by(|one, other| one.name.cmp(&other.name).then(other.bytes.cmp(&one.bytes)));
    ours.dedup_by(|later, kept| later.name == kept.name);
}
