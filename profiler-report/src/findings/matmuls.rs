//! Matrix products and convolutions that are far from what the machine can do.

use profiler_model::profile::{Effort, FindingKind, FindingRule, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, and_more, flops_per_call, total_ns};
use crate::rows::Row;
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, percent};

const FAR_BELOW: f64 = 0.15;
/// A smaller product cannot reach the peak in any library.
const LEAST_FLOPS_A_CALL: f64 = 1e6;
/// Without a peak bandwidth, a product with fewer FLOPs a byte may be at a limit that is not known.
const SURELY_COMPUTE_BOUND: f64 = 10.0;

const FASTER_MATMUL: Advice = Advice {
    effort: Effort::Low,
    text: "Build for this CPU, and use a tuned library: candle's `mkl` or `accelerate` feature, or ndarray's \
        `blas`. Replace hand-written loops with `matmul` or `dot`, give them contiguous inputs, and prefer \
        `f32` on a CPU.",
    example: Some("RUSTFLAGS=\"-C target-cpu=native\" cargo run --release --features profile"),
};

fn roofline_share(kernel: &Row) -> Option<f64> {
    let rates = kernel.pass.rates.as_ref()?;
    let limit_is_known =
        rates.bound.is_some() || rates.flops_per_byte.is_none_or(|ratio| ratio >= SURELY_COMPUTE_BOUND);
    let is_counted = !kernel.sums().flops_partial && kernel.pass.counted_ns >= kernel.pass.total_ns / 2;
    rates
        .roofline_share
        .filter(|_| limit_is_known && is_counted && flops_per_call(kernel) >= Some(LEAST_FLOPS_A_CALL))
}

pub(super) fn far_below_roofline(facts: &Facts) -> Option<Draft> {
    // A debug build is far below it for a reason that has its own finding.
    if facts.profile.run.debug_build || facts.profile.system.peak_flops.is_none() {
        return None;
    }
    let slow = pick(&facts.kernels, |&kernel| {
        Some((roofline_share(kernel).filter(|&share| share < FAR_BELOW)?, kernel))
    });
    let lost_ns = |(share, kernel): &(f64, &Row)| total_ns(kernel) * (1.0 - share);
    let saving = facts.time_saving(total(&slow, lost_ns))?;
    let (share, worst) = heaviest(&slow, lost_ns)?;
    let ns = total(&slow, |(_, kernel)| total_ns(kernel));
    let rate = worst.sums().flops_per_second()?;
    let message = format!(
        "`{}` runs at {} FLOP/s, {} of what the machine allows for its shapes. Work under {} of the roofline \
         takes {}, in {}.",
        worst.name(),
        amount(rate),
        percent(*share),
        percent(FAR_BELOW),
        facts.describe(ns),
        if slow.len() > 1 { and_more(worst.name(), slow.len(), "row") } else { "that row alone".into() },
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SlowMatmul, "Far below the roofline", message)
        .at(facts.layer_of(worst))
        .on_line(worst.callers().first().and_then(|caller| caller.source.as_ref()))
        .share(facts.share(ns))
        .evidence("rate", rate, Unit::FlopsPerSecond)
        .evidence("share of the roofline", *share, Unit::Share);
    Some(draft.advise(&FASTER_MATMUL, saving))
}
