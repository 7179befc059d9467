//! Calls that take much longer than others of the same size.

use profiler_model::histogram::{bucket_of, middle_of};
use profiler_model::profile::{FindingKind, FindingRule, Latency, Layer, Signature, Unit};

use super::draft::Draft;
use super::facts::Facts;
use crate::rows::Row;
use crate::slices::{heaviest, pick, total};
use crate::units::{exact, rounded_time};

/// A slow call takes this many times the median.
const SLOW: f64 = 3.0;
const FEWEST_CALLS_FOR_A_TAIL: f64 = 20.0;
/// More slow calls than this share are a second sort of call, and not a tail.
const THICKEST_TAIL: f64 = 0.2;
/// A smaller row that holds this much of the excess is the better place to look.
const EXPLAINS: f64 = 0.7;

/// The calls of one row, or the steps.
#[derive(Clone, Copy)]
struct Series<'a> {
    /// `None` for the steps.
    row: Option<&'a Row<'a>>,
    layer: Option<&'a Layer>,
    latency: &'a Latency,
    total_ns: u64,
    /// Its own, or those of the slowest root where it shows no tensors.
    signatures: &'a [Signature],
}

impl Series<'_> {
    fn name(&self) -> String {
        match self.row {
            Some(row) => format!("`{}`{}", row.name(), if row.backward { " (backward)" } else { "" }),
            None => "the step".into(),
        }
    }

    fn calls(&self) -> f64 {
        total(&self.latency.histogram, |&(_, count)| count as f64)
    }

    fn median_ns(&self) -> f64 {
        self.latency.p50_ns.max(1) as f64
    }

    /// Whether some shapes take much longer than others, which would explain slow calls.
    fn sizes_differ(&self) -> bool {
        let mut fastest = f64::INFINITY;
        let mut slowest = 0.0_f64;
        for signature in self.signatures {
            let mean_ns = signature.total_ns as f64 / signature.calls.max(1) as f64;
            fastest = fastest.min(mean_ns);
            slowest = slowest.max(mean_ns);
        }
        slowest >= 2.0 * fastest
    }
}

fn all_series<'a>(facts: &Facts<'a>) -> Vec<Series<'a>> {
    let roots = pick(&facts.roots, |root| root.layer.forward.as_ref());
    let of_root = heaviest(&roots, |pass| pass.total_ns as f64).map_or(&[][..], |pass| &pass.signatures);
    let of_row = |row: &'a Row<'a>| {
        let pass = row.pass;
        let shows_tensors = pass.signatures.iter().any(|signature| !signature.inputs.is_empty());
        let signatures = if shows_tensors { &pass.signatures } else { of_root };
        // An operation or a scope with several callers mixes calls that have nothing in common.
        let latency = pass.latency.as_ref().filter(|_| row.callers().len() <= 1)?;
        // Launch times do not tell whether some shapes take longer.
        if pass.launch_time || !row.sums().times_its_work() {
            return None;
        }
        Some(Series {
            row: Some(row),
            layer: facts.layer_of(row),
            latency,
            total_ns: pass.total_ns,
            signatures,
        })
    };
    let mut all = Vec::new();
    for layer in &facts.measured {
        all.append(&mut pick(&layer.passes, of_row));
    }
    all.append(&mut pick(facts.rows.ops_and_scopes(), of_row));
    if let Some(steps) = &facts.profile.steps
        && let Some(latency) = &steps.latency
    {
        all.push(Series { row: None, layer: None, latency, total_ns: steps.total_ns, signatures: of_root });
    }
    all
}

/// The series that `excess_ns` finds most at fault, or a smaller one that explains it.
#[inline(never)]
fn culprit<'a>(facts: &Facts<'a>, excess_ns: &dyn Fn(&Series) -> Option<f64>) -> Option<(Series<'a>, f64)> {
    let found = pick(&all_series(facts), |series| {
        Some((*series, excess_ns(series).filter(|_| !series.sizes_differ())?))
    });
    let &(_, most_ns) = heaviest(&found, |&(_, ns)| ns)?;
    let mut smallest: Option<(Series, f64)> = None;
    for &(series, ns) in &found {
        let explains = ns >= EXPLAINS * most_ns && facts.time_saving(ns).is_some();
        // Of equals the last, since a child follows its parent.
        if explains && smallest.is_none_or(|(so_far, _)| series.total_ns <= so_far.total_ns) {
            smallest = Some((series, ns));
        }
    }
    smallest
}

pub(super) fn slow_first_call(facts: &Facts) -> Option<Draft> {
    let (series, excess_ns) = culprit(facts, &|series| {
        let (first_ns, median_ns) = (series.latency.first_ns as f64, series.median_ns());
        (series.calls() >= 3.0 && first_ns >= SLOW * median_ns).then_some(first_ns - median_ns)
    })?;
    let (first_ns, median_ns) = (series.latency.first_ns as f64, series.median_ns());
    let message = format!(
        "The first call of {} took {}, {:.1}× the median of {}. The excess is {}, which later calls do not \
         pay.",
        series.name(),
        rounded_time(first_ns),
        first_ns / median_ns,
        rounded_time(median_ns),
        facts.describe(excess_ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SlowFirstCall, "Slow first call", message)
        .at(series.layer)
        .share(facts.share(excess_ns))
        .evidence("first call", first_ns, Unit::Nanoseconds)
        .evidence("median", median_ns, Unit::Nanoseconds);
    Some(draft.loses(facts.notable(excess_ns)?).at_most_medium())
}

/// How many calls were slow and their time beyond the median, without the first call of each run.
fn tail(series: &Series, runs: f64) -> (f64, f64) {
    let (latency, median_ns) = (series.latency, series.median_ns());
    let typical = |lowest_ns| middle_of(bucket_of(lowest_ns)).min(latency.max_ns) as f64;
    let mut calls = 0.0;
    let mut ns = 0.0;
    for &(lowest_ns, count) in &latency.histogram {
        if typical(lowest_ns) >= SLOW * median_ns {
            calls += count as f64;
            ns += count as f64 * (typical(lowest_ns) - median_ns);
        }
    }
    let first_ns = typical(latency.first_ns);
    if first_ns >= SLOW * median_ns {
        (calls - runs, ns - runs * (first_ns - median_ns))
    } else {
        (calls, ns)
    }
}

pub(super) fn long_tail(facts: &Facts) -> Option<Draft> {
    let runs = facts.profile.merged.as_ref().map_or(1, |merged| merged.members.len().max(1)) as f64;
    let (series, excess_ns) = culprit(facts, &|series| {
        let ((slow, excess_ns), calls) = (tail(series, runs), series.calls());
        (calls >= FEWEST_CALLS_FOR_A_TAIL && (2.0..=THICKEST_TAIL * calls).contains(&slow))
            .then_some(excess_ns)
    })?;
    let (latency, (slow, _)) = (series.latency, tail(&series, runs));
    let message = format!(
        "{} of {} calls of {} took over {SLOW}× the median of {}, and the slowest {}. Their excess is {}.",
        exact(slow as u64),
        exact(series.calls() as u64),
        series.name(),
        rounded_time(series.median_ns()),
        rounded_time(latency.max_ns as f64),
        facts.describe(excess_ns),
    );
    let draft =
        Draft::new(FindingKind::Synchronization, FindingRule::LatencyTail, "Long latency tail", message)
            .at(series.layer)
            .share(facts.share(excess_ns))
            .evidence("median", series.median_ns(), Unit::Nanoseconds)
            .evidence("99th percentile", latency.p99_ns as f64, Unit::Nanoseconds)
            .evidence("slow calls", slow, Unit::Number);
    Some(draft.loses(facts.notable(excess_ns)?).at_most_medium())
}
