//! Rules that fit one field only.

use std::collections::BTreeSet;

use profiler_model::histogram;
use profiler_model::population::Population;
use profiler_model::profile::{
    Caller, DeviceWork, Function, Latency, Metric, NativeFunction, Note, Pass, System, Totals, Unmeasured,
};
use profiler_model::stats::Stats;

/// The recorder's default limit for one row.
const MOST_SIGNATURES: usize = 1024;
const MOST_NOTES_OF_A_KIND: usize = 8;

pub(super) fn in_all(ours: &mut Vec<Function>, theirs: Vec<Function>) {
    let theirs = BTreeSet::from_iter(theirs);
    ours.retain(|function| theirs.contains(function));
}

/// Notes that quote a figure differ from rank to rank, so only the first few are kept.
pub(super) fn distinct_notes(ours: &mut Vec<Note>, theirs: Vec<Note>) {
    for note in theirs {
        let of_its_kind = ours.iter().filter(|known| known.kind == note.kind).count();
        if of_its_kind < MOST_NOTES_OF_A_KIND && !ours.contains(&note) {
            ours.push(note);
        }
    }
}

pub(super) fn weigh_totals(ours: &mut Totals, theirs: &mut Totals) {
    let counted = |totals: &Totals| totals.flop_coverage.map(|share| share * totals.total_ns as f64);
    let whole = ours.total_ns as f64 + theirs.total_ns as f64;
    let counted = counted(ours).into_iter().chain(counted(theirs)).reduce(|a, b| a + b);
    ours.flop_coverage = counted.filter(|_| whole > 0.0).map(|counted| counted / whole);

    mark_partial((&mut ours.device, ours.calls), (&mut theirs.device, theirs.calls));

    // A run that recorded nothing missed nothing.
    let excuse = |empty: &mut Totals, other: &Totals| {
        if empty.calls == 0 {
            empty.params_complete = empty.params_complete.or(other.params_complete);
            empty.flops_complete = empty.flops_complete.or(other.flops_complete);
        }
    };
    excuse(ours, theirs);
    excuse(theirs, ours);

    // A run that recorded nothing used no memory, whether or not it says so.
    for totals in [ours, theirs].into_iter().filter(|totals| totals.calls == 0) {
        totals.allocated_bytes.get_or_insert(0);
        totals.other_thread_bytes.get_or_insert(0);
        totals.net_bytes.get_or_insert(0);
        totals.peak_bytes.get_or_insert(0);
    }
}

pub(super) fn slowest_site(ours: &mut Caller, theirs: &mut Caller) {
    if ours.source.is_none() || (theirs.total_ns > ours.total_ns && theirs.source.is_some()) {
        ours.source = theirs.source.take();
    }
}

pub(super) fn add_calls(ours: &mut Pass, theirs: &mut Pass) {
    mark_partial((&mut ours.device, ours.calls), (&mut theirs.device, theirs.calls));
    let mut stats = Stats::of(ours);
    let their_stats = Stats::of(theirs);
    pool((&mut ours.latency, stats.timed_calls()), (&mut theirs.latency, their_stats.timed_calls()));
    stats.merge(&their_stats);
    stats.write_to(ours);

    let listed = |pass: &Pass| pass.signatures.iter().filter(|signature| !signature.other).count();
    let limit = MOST_SIGNATURES.max(listed(ours)).max(listed(theirs));
    let mut all = std::mem::take(&mut ours.signatures);
    all.append(&mut theirs.signatures);
    ours.set_signatures(all, limit);
}

/// Marks device time that only one of two runs with calls has.
fn mark_partial(ours: (&mut Option<Box<DeviceWork>>, u64), theirs: (&mut Option<Box<DeviceWork>>, u64)) {
    if let ((Some(work), _), (None, 1..)) | ((None, 1..), (Some(work), _)) = (ours, theirs) {
        work.partial = true;
    }
}

pub(super) fn pool_device_calls(ours: &mut DeviceWork, theirs: &mut DeviceWork) {
    let calls = |work: &DeviceWork| {
        let buckets = work.latency.iter().flat_map(|latency| &latency.histogram);
        buckets.fold(0, |all: u64, &(_, calls)| all.saturating_add(calls))
    };
    let (our_calls, their_calls) = (calls(ours), calls(theirs));
    pool((&mut ours.latency, our_calls), (&mut theirs.latency, their_calls));
}

/// Each distribution comes with the number of its calls.
pub(super) fn pool(
    (ours, our_calls): (&mut Option<Latency>, u64),
    (theirs, their_calls): (&mut Option<Latency>, u64),
) {
    // Without a finished outer call there is no distribution, and none is missing.
    if our_calls == 0 {
        *ours = theirs.as_ref().map(empty_like);
    }
    if their_calls == 0 {
        *theirs = ours.as_ref().map(empty_like);
    }
    if let (Some(ours), Some(theirs)) = (ours, theirs) {
        let mut pooled = Population::with_std_dev(our_calls, ours.mean_ns, ours.std_dev_ns);
        pooled.merge(Population::with_std_dev(their_calls, theirs.mean_ns, theirs.std_dev_ns));
        ours.mean_ns = pooled.mean;
        ours.std_dev_ns = pooled.std_dev();
    }
}

fn empty_like(latency: &Latency) -> Latency {
    let mut empty = latency.clone();
    empty.histogram.clear();
    empty
}

pub(super) fn add_buckets(ours: &mut Vec<(u64, u64)>, theirs: Vec<(u64, u64)>) {
    for (lowest_ns, calls) in theirs {
        histogram::add(ours, lowest_ns, calls);
    }
}

/// The list is cut only when all runs are in, so that their grouping makes no difference.
pub(super) fn add_functions(ours: &mut Vec<NativeFunction>, theirs: Vec<NativeFunction>) {
    ours.extend(theirs);
    NativeFunction::rank(ours, usize::MAX);
}

pub(super) fn add_metric_sums(ours: &mut Metric, theirs: &mut Metric) {
    ours.sum = match (ours.count, theirs.count) {
        (0, _) => theirs.sum,
        (_, 0) => ours.sum,
        _ => ours.sum.zip(theirs.sum).map(|(ours, theirs)| ours + theirs).filter(|sum| sum.is_finite()),
    };
}

pub(super) fn say_samples_are_dropped(ours: &mut System, theirs: &mut System) {
    let mut samples = Unmeasured::default();
    samples.figure = "use of the machines".into();
    samples.reason = "samples are not merged, and each run keeps its own".into();
    ours.unmeasured = vec![samples];
    for gpu in ours.gpus.iter_mut().chain(&mut theirs.gpus) {
        (gpu.usage, gpu.energy_per_sample, gpu.unmeasured) = Default::default();
    }
}
