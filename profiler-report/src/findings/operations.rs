//! Time that goes to how the work is built and cut up, and not to the work.

use profiler_model::profile::{Effort, FindingKind, FindingRule, Layer, OpCategory, Severity, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, and_more, category, total_ns};
use super::purpose::Purpose;
use crate::rows::{LayerRow, Row};
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, counted, exact, rounded_time, shape};

const SHORTEST_CHAIN: f64 = 4.0;
/// A call with less arithmetic than this, and this short, is mostly dispatch and allocation.
const SMALL_CALL_FLOPS: f64 = 50e3;
const SMALL_CALL_NS: f64 = 50e3;
const SMALL_BATCH: u64 = 8;
const MANY_CALLS: u64 = 100;
const SMALL_CALLS_DOMINATE: f64 = 0.3;

const RELEASE: Advice = Advice {
    effort: Effort::Low,
    text: "Profile a release build before you act on any time here.",
    example: Some("cargo run --release --features profile"),
};
const FEWER_CASTS: Advice = Advice {
    effort: Effort::Low,
    text: "Keep one element type through the model. Convert weights, masks and tables once, when you build \
        the layer, and not in `forward`.",
    example: Some("// In `new`, not in `forward`:\nlet weight = weight.to_dtype(DType::F32)?;"),
};
const FEWER_JOINS: Advice = Advice {
    effort: Effort::Medium,
    text: "Joining tensors copies all of them each time. Allocate the result once and write each part into \
        it, or collect the parts and join them once.",
    example: Some(
        "let all = Tensor::zeros((batch, longest, width), dtype, device)?;\nall.slice_set(&part, 1, position)?;",
    ),
};
const FEWER_COPIES: Advice = Advice {
    effort: Effort::Medium,
    text: "Pass views or references in place of copies. A matrix product takes a transposed view as it is, \
        and a weight can be stored in the layout in which it is used.",
    example: Some("let scores = query.matmul(&key.t()?)?; // not key.t()?.contiguous()?"),
};
const FUSE: Advice = Advice {
    effort: Effort::Medium,
    text: "Each operation reads and writes a whole tensor. Fuse them: use a ready kernel (`candle_nn::ops` has \
        softmax, layer norm, RMS norm and SiLU), burn's `fusion` feature, or one `Zip` or `mapv_inplace` in \
        ndarray.",
    example: Some("Zip::from(&mut x).and(&bias).for_each(|x, &b| *x = (*x * scale + b).max(0.0));"),
};
const BATCH: Advice = Advice {
    effort: Effort::Medium,
    text: "Each call pays for dispatch and allocation whatever its size. Stack inputs and run them as one batch.",
    example: Some("let outputs = model.forward(&Tensor::cat(&inputs, 0)?)?;"),
};

pub(super) fn debug_build(facts: &Facts) -> Option<Draft> {
    (facts.profile.run.debug_build && facts.profile.totals.calls > 0).then(|| {
        let message = "The program was built with debug assertions, and so most likely without optimisation. \
            That slows some layers far more than others.";
        Draft::new(FindingKind::Compute, FindingRule::DebugBuild, "Debug build", message.into())
            .advise(&RELEASE, None)
            .severity(Severity::High)
    })
}

pub(super) fn copies_and_casts(facts: &Facts) -> Option<Draft> {
    let copies = pick(facts.rows.ops(), |row| {
        row.op().filter(|_| Purpose::of(row.of, facts.any_accelerator) == Some(Purpose::Copying))
    });
    let ns = total(&copies, |op| op.pass.self_ns as f64);
    let saving = facts.time_saving(ns)?;
    let worst = heaviest(&copies, |op| op.pass.self_ns as f64)?;
    let worst_ns = worst.pass.self_ns as f64;
    let caller = worst.callers.first();
    let message = format!(
        "Copies and casts take {} and compute nothing. `{}` takes {} in {}.",
        facts.describe(ns),
        worst.name,
        rounded_time(worst_ns),
        counted(worst.pass.calls, "call"),
    );
    let advice = match (worst.category, &*worst.name) {
        (OpCategory::Cast, _) => &FEWER_CASTS,
        (_, "cat" | "stack" | "concatenate") => &FEWER_JOINS,
        _ => &FEWER_COPIES,
    };
    let draft = Draft::new(FindingKind::Memory, FindingRule::CopiesAndCasts, "Copies and casts", message)
        .at(facts.layer(caller.and_then(|caller| caller.layer.as_deref())))
        .on_line(caller.and_then(|caller| caller.source.as_ref()))
        .share(facts.share(ns))
        .evidence("time in copies and casts", ns, Unit::Nanoseconds)
        .evidence("time in the slowest of them", worst_ns, Unit::Nanoseconds);
    Some(draft.advise(advice, saving))
}

/// The element-wise operations in one pass of a layer.
struct Chain<'a> {
    layer: &'a Layer,
    length: f64,
    ns: f64,
    /// A fused kernel still does the work of the slowest one.
    saving_ns: f64,
}

fn chain<'a>(layer: &LayerRow<'a>, row: &Row) -> Option<Chain<'a>> {
    let passes = row.pass.calls.max(1) as f64;
    let mut calls = 0.0;
    let mut ns = 0.0;
    let mut slowest_ns = 0.0_f64;
    for call in &layer.calls {
        let from = call.caller;
        if category(call) == Some(OpCategory::Elementwise) && from.backward == row.backward {
            calls += from.calls as f64;
            ns += from.self_ns as f64;
            slowest_ns = slowest_ns.max(from.self_ns as f64 * passes / (from.calls as f64).max(passes));
        }
    }
    let chain = Chain { layer: layer.layer, length: calls / passes, ns, saving_ns: ns - slowest_ns };
    (chain.length >= SHORTEST_CHAIN).then_some(chain)
}

pub(super) fn elementwise_chains(facts: &Facts) -> Option<Draft> {
    let mut chains = Vec::new();
    for layer in &facts.measured {
        chains.append(&mut pick(&layer.passes, |row| chain(layer, row)));
    }
    let saving = facts.time_saving(total(&chains, |chain| chain.saving_ns))?;
    let worst = heaviest(&chains, |chain| chain.saving_ns)?;
    let ns = total(&chains, |chain| chain.ns);
    let message = format!(
        "Chains of element-wise operations take {} in {}, which runs {:.0} of them in each call.",
        facts.describe(ns),
        match chains.len() {
            1 => format!("`{}`", worst.layer.path),
            passes => format!("{passes} layers, most of all in `{}`", worst.layer.path),
        },
        worst.length,
    );
    let draft = Draft::new(FindingKind::Memory, FindingRule::ElementwiseChain, "Unfused operations", message)
        .at(worst.layer)
        .share(facts.share(ns))
        .evidence("time in the chains", ns, Unit::Nanoseconds)
        .evidence("operations in a call", worst.length, Unit::Number);
    Some(draft.advise(&FUSE, saving))
}

pub(super) fn small_batches(facts: &Facts) -> Option<Draft> {
    let root = heaviest(&facts.roots, |root| root.sums.total_ns as f64)?.layer;
    let pass = root.forward.as_ref().filter(|pass| pass.calls >= MANY_CALLS)?;
    let input = pass.input_shapes.first().filter(|input| input.len() < 2 || input[0] <= SMALL_BATCH)?;
    let work = |kernel: &Row| kernel.sums().all_flops().unwrap_or(0) as f64;
    let small = pick(&facts.kernels, |&kernel| {
        let count = kernel.pass.calls as f64;
        let is_small = work(kernel) < SMALL_CALL_FLOPS * count && total_ns(kernel) < SMALL_CALL_NS * count;
        (kernel.pass.flops.is_some() && !kernel.sums().flops_partial && is_small).then_some(*kernel)
    });
    let calls = total(&small, |kernel| kernel.pass.calls as f64);
    let flops = total(&small, work);
    let ns = Some(total(&small, total_ns)).filter(|&ns| facts.share(ns) >= SMALL_CALLS_DOMINATE)?;
    let saving = facts.time_saving(ns)?;
    let message = format!(
        "`{}` ran {} times on inputs of {}. Calls with a mean of {} FLOPs and {} take {}, in {}.",
        root.path,
        exact(pass.calls),
        shape(input),
        amount((flops / calls).round()),
        rounded_time(ns / calls),
        facts.describe(ns),
        and_more(heaviest(&small, total_ns)?.name(), small.len(), "row"),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SmallBatches, "Small batches", message)
        .at(root)
        .share(facts.share(ns))
        .evidence("small calls", calls, Unit::Number)
        .evidence("FLOPs in each", flops / calls, Unit::Number)
        .evidence("their time", ns, Unit::Nanoseconds);
    Some(draft.advise(&BATCH, saving))
}
