//! Calls that take much longer than others of the same size.

use profiler_model::histogram::{bucket_of, middle_of};
use profiler_model::profile::{Effort, FindingKind, FindingRule, Latency, Layer, Pass, Signature, Unit};

use super::cores::taken_by_others;
use super::draft::{Advice, Draft};
use super::facts::{Facts, heaviest, time};
use crate::graph::directions;
use crate::units::exact;

/// A slow call takes this many times the median.
const SLOW: f64 = 3.0;
const FEWEST_CALLS_FOR_A_TAIL: f64 = 20.0;
/// More slow calls than this share are a second sort of call, and not a tail.
const THICKEST_TAIL: f64 = 0.2;
/// A smaller row that holds this much of the excess is the better place to look.
const EXPLAINS: f64 = 0.7;

const WARM_UP: Advice = Advice {
    effort: Effort::Low,
    text: "The first call pays for lazy set-up, such as paging in weights and starting threads. Run one input \
        at start-up so that no request pays it, and leave that call out of the profile.",
    example: Some("model.forward(&example_input)?;\nprofiler::flush(); // drops what was recorded so far"),
};
const STEADY: Advice = Advice {
    effort: Effort::Medium,
    text: "Look for work that happens now and then: a buffer that grows, a lock, logging, or more threads than \
        free cores. A trace shows what each slow call did.",
    example: Some("PROFILER_TRACE=1 cargo run --release --features profile"),
};
const QUIET_MACHINE: Advice = Advice {
    effort: Effort::Low,
    text: "Profile on an idle machine, or give the program cores of its own. Until then, trust medians over sums.",
    example: None,
};

/// The calls of one row, or the steps.
struct Series<'a> {
    name: String,
    layer: Option<&'a Layer>,
    latency: &'a Latency,
    total_ns: u64,
    /// Its own, or those of the slowest root where it shows no tensors.
    signatures: &'a [Signature],
}

impl Series<'_> {
    fn calls(&self) -> f64 {
        self.latency.histogram.iter().map(|&(_, count)| count as f64).sum()
    }

    fn median_ns(&self) -> f64 {
        self.latency.p50_ns.max(1) as f64
    }

    /// Whether some shapes take much longer than others, which would explain slow calls.
    fn sizes_differ(&self) -> bool {
        let means = || self.signatures.iter().map(|of| of.total_ns as f64 / of.calls.max(1) as f64);
        means().fold(0.0, f64::max) >= 2.0 * means().fold(f64::INFINITY, f64::min)
    }
}

/// The series that `excess_ns` finds most at fault, or a smaller one that explains it.
fn culprit<'a>(facts: &Facts<'a>, excess_ns: impl Fn(&Series) -> Option<f64>) -> Option<(Series<'a>, f64)> {
    let profile = facts.profile;
    let root = heaviest(facts.roots().filter_map(|root| root.forward.as_ref()), |pass| pass.total_ns as f64);
    let of_root = root.map_or(&[][..], |pass| &pass.signatures);
    let of_pass = |name, layer, pass: &'a Pass| {
        let shows_tensors = pass.signatures.iter().any(|signature| !signature.inputs.is_empty());
        let signatures = if shows_tensors { &pass.signatures } else { of_root };
        Some(Series { name, layer, latency: pass.latency.as_ref()?, total_ns: pass.total_ns, signatures })
    };
    let layers = facts.measured().flat_map(|node| directions(node.layer).map(|pass| (node.layer, pass)));
    let layers = layers.filter_map(|(layer, (backward, pass))| {
        of_pass(format!("`{}`{}", layer.path, if backward { " (backward)" } else { "" }), Some(layer), pass)
    });
    // An operation or a scope with several callers mixes calls that have nothing in common.
    let ops = profile.ops.iter().map(|op| (&op.name, &op.pass, &op.callers));
    let rows = ops.chain(profile.scopes.iter().map(|scope| (&scope.name, &scope.pass, &scope.callers)));
    let rows = rows.filter(|(.., callers)| callers.len() <= 1).filter_map(|(name, pass, callers)| {
        of_pass(format!("`{name}`"), facts.calling_layer(callers.first()), pass)
    });
    let steps = profile.steps.iter().filter_map(|steps| {
        let (latency, total_ns) = (steps.latency.as_ref()?, steps.total_ns);
        Some(Series { name: "the step".into(), layer: None, latency, total_ns, signatures: of_root })
    });

    let all = layers.chain(rows).chain(steps).filter(|series| !series.sizes_differ());
    let found: Vec<_> = all.filter_map(|series| excess_ns(&series).map(|ns| (series, ns))).collect();
    let most_ns = found.iter().map(|&(_, ns)| ns).fold(0.0, f64::max);
    let explains = |&(_, ns): &(Series, f64)| ns >= EXPLAINS * most_ns && facts.time_saving(ns).is_some();
    // Of equals the last, since a child follows its parent.
    found.into_iter().filter(explains).rev().min_by_key(|(series, _)| series.total_ns)
}

pub(super) fn slow_first_call(facts: &Facts) -> Option<Draft> {
    let (series, excess_ns) = culprit(facts, |series| {
        let (first_ns, median_ns) = (series.latency.first_ns as f64, series.median_ns());
        (series.calls() >= 3.0 && first_ns >= SLOW * median_ns).then_some(first_ns - median_ns)
    })?;
    let (first_ns, median_ns) = (series.latency.first_ns as f64, series.median_ns());
    let message = format!(
        "The first call of {} took {}, {:.1}× the median of {}. The excess is {}.",
        series.name,
        time(first_ns),
        first_ns / median_ns,
        time(median_ns),
        facts.describe(excess_ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SlowFirstCall, "Slow first call", message)
        .at(series.layer)
        .share(facts.share(excess_ns))
        .evidence("first call", first_ns, Unit::Nanoseconds)
        .evidence("median", median_ns, Unit::Nanoseconds);
    Some(draft.advise(&WARM_UP, facts.time_saving(excess_ns)?))
}

/// How many calls were slow and their time beyond the median, without the first call of each run.
fn tail(series: &Series, runs: f64) -> (f64, f64) {
    let (latency, median_ns) = (series.latency, series.median_ns());
    let typical = |lowest_ns| middle_of(bucket_of(lowest_ns)).min(latency.max_ns) as f64;
    let buckets = latency.histogram.iter().map(|&(lowest_ns, count)| (typical(lowest_ns), count as f64));
    let (calls, ns) = (buckets.filter(|&(ns, _)| ns >= SLOW * median_ns))
        .fold((0.0, 0.0), |(calls, sum), (ns, count)| (calls + count, sum + count * (ns - median_ns)));
    let first_ns = typical(latency.first_ns);
    if first_ns >= SLOW * median_ns {
        (calls - runs, ns - runs * (first_ns - median_ns))
    } else {
        (calls, ns)
    }
}

pub(super) fn long_tail(facts: &Facts) -> Option<Draft> {
    let runs = facts.profile.merged.as_ref().map_or(1, |merged| merged.members.len().max(1)) as f64;
    let (series, excess_ns) = culprit(facts, |series| {
        let ((slow, excess_ns), calls) = (tail(series, runs), series.calls());
        (calls >= FEWEST_CALLS_FOR_A_TAIL && (2.0..=THICKEST_TAIL * calls).contains(&slow))
            .then_some(excess_ns)
    })?;
    let (latency, (slow, _)) = (series.latency, tail(&series, runs));
    let message = format!(
        "{} of {} calls of {} took over {SLOW}× the median of {}, and the slowest {}. Their excess is {}.",
        exact(slow as u64),
        exact(series.calls() as u64),
        series.name,
        time(series.median_ns()),
        time(latency.max_ns as f64),
        facts.describe(excess_ns),
    );
    let pushed_off = facts.profile.system.usage.process.involuntary_switches.total;
    let crowd = taken_by_others(facts).zip(pushed_off).filter(|&(_, switches)| switches as f64 >= slow);
    let kind = FindingKind::Synchronization;
    let (draft, advice) = match crowd {
        // The layer is not to blame.
        Some((cores, switches)) => {
            let message = format!(
                "Other processes kept {cores:.1} cores busy, and pushed this one off its cores {} times. {message}",
                exact(switches)
            );
            (Draft::new(kind, FindingRule::BusyMachine, "Busy machine", message), &QUIET_MACHINE)
        }
        None => (
            Draft::new(kind, FindingRule::LatencyTail, "Long latency tail", message).at(series.layer),
            &STEADY,
        ),
    };
    let draft = draft
        .share(facts.share(excess_ns))
        .evidence("median", series.median_ns(), Unit::Nanoseconds)
        .evidence("99th percentile", latency.p99_ns as f64, Unit::Nanoseconds)
        .evidence("slow calls", slow, Unit::Number);
    Some(draft.advise(advice, facts.time_saving(excess_ns)?))
}
