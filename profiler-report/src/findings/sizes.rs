//! Calls that are too small to be worth their fixed cost.

use profiler_model::profile::{FindingKind, FindingRule, Unit};

use super::advice::BATCH;
use super::draft::Draft;
use super::facts::Facts;
use super::kernels::Kernel;
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, exact, rounded_time, shape};

/// A call with less work than this, and this short, is mostly dispatch and allocation.
const SMALL_CALL_FLOPS: f64 = 50e3;
const SMALL_CALL_BYTES: f64 = 20e3;
const SMALL_CALL_NS: f64 = 50e3;
const SMALL_BATCH: u64 = 8;
const MANY_CALLS: u64 = 100;
const SMALL_CALLS_DOMINATE: f64 = 0.3;

pub(super) fn small_batches(facts: &Facts) -> Option<Draft> {
    let root = heaviest(&facts.roots, |root| root.sums.total_ns as f64)?.layer;
    let pass = root.forward.as_ref().filter(|pass| pass.calls >= MANY_CALLS)?;
    let input = pass.input_shapes.first().filter(|input| input.len() < 2 || input[0] <= SMALL_BATCH)?;
    // Each token of a decoder needs the one before it.
    if facts.kernels.iter().any(|kernel| kernel.grows() || kernel.name == "append") {
        return None;
    }
    let is_small = |of: &Kernel| {
        let calls = of.calls();
        of.flops < SMALL_CALL_FLOPS * calls
            && of.bytes < SMALL_CALL_BYTES * calls
            && of.ns < SMALL_CALL_NS * calls
    };
    let (small, large): (Vec<_>, Vec<_>) =
        pick(&facts.kernels, Some).into_iter().partition(|of| is_small(of));
    let (calls, flops) = (total(&small, |of| of.calls()), total(&small, |of| of.flops));
    let ns = Some(total(&small, |of| of.ns)).filter(|&ns| facts.share(ns) >= SMALL_CALLS_DOMINATE)?;
    // The code between the calls runs as often as they do.
    let fixed_ns = (pass.total_ns as f64 - total(&large, |of| of.ns)).max(ns);
    let saving = facts.time_saving(0.9 * fixed_ns)?;
    let message = format!(
        "`{}` ran {} times on inputs of {}. Calls with a mean of {} FLOPs and {} take {}, which is mostly their \
         fixed cost.",
        root.path,
        exact(pass.calls),
        shape(input),
        amount((flops / calls).round()),
        rounded_time(ns / calls),
        facts.describe(ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SmallBatches, "Small batches", message)
        .at(root)
        .share(facts.share(ns))
        .evidence("small calls", calls, Unit::Number)
        .evidence("FLOPs in each", flops / calls, Unit::Number)
        .evidence("their time", ns, Unit::Nanoseconds);
    Some(draft.advise(&BATCH, Some(saving), facts))
}
