//! Weights that cost more to read or to multiply by than they need to.

use profiler_model::profile::{Bound, Effort, FindingKind, FindingRule, Layer, Signature, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, and_more};
use crate::rows::{LayerRow, is_partial};
use crate::slices::{heaviest, pick, total};
use crate::units::{bytes, percent};

/// Weights that together are smaller than this may stay in a cache.
const LARGE_BYTES: f64 = 32e6;
/// A call that uses each weight this often or less is memory-bound on any machine.
const FEW_USES: f64 = 4.0;
const FOUR_BITS: f64 = 0.5;
const MOSTLY_ZERO: f64 = 0.5;

const SMALLER_WEIGHTS: Advice = Advice {
    effort: Effort::Medium,
    text: "The time follows the bytes of the weights. Store them as `f16` or `bf16`, quantise them to 8 or 4 \
        bits, or factor a large matrix into two thin ones (low rank), and check the accuracy. A larger batch \
        shares one reading among its inputs.",
    example: Some(
        "let weight = QMatMul::from_qtensor(QTensor::quantize(&weight, GgmlDType::Q4_0)?)?;\n\
        let y = weight.forward(&x)?;",
    ),
};
const PRUNE: Advice = Advice {
    effort: Effort::High,
    text: "A dense product multiplies by the zeros too. Prune whole rows, channels or heads so that the matrix \
        shrinks, or use a sparse format such as the `sprs` crate's where nearly all are zero.",
    example: Some("let weight = weight.index_select(&rows_to_keep, 0)?;"),
};

/// A layer that multiplies by weights of its own.
struct Weighted<'a> {
    layer: &'a Layer,
    bytes: f64,
    bytes_each: f64,
    /// How often one forward call uses each weight.
    uses: f64,
    ns: f64,
}

fn weighted<'a>(node: &LayerRow<'a>) -> Option<Weighted<'a>> {
    let layer = node.layer;
    let pass = layer.forward.as_ref().filter(|_| node.children.is_empty())?;
    if is_partial(pass.flops_complete) || node.sums.params_partial {
        return None;
    }
    let (params, bytes) = (layer.params.filter(|&count| count > 0)? as f64, layer.param_bytes? as f64);
    let uses = pass.flops? as f64 / (2.0 * params * pass.calls.max(1) as f64);
    // A table that is only looked up in is not read whole.
    (uses >= 0.5).then_some(Weighted {
        layer,
        bytes,
        bytes_each: bytes / params,
        uses,
        ns: pass.total_ns as f64,
    })
}

/// The memory-bound part of a layer's calls: a long prompt is not, though each token after it is.
fn bound_calls(row: Weighted) -> Option<Weighted> {
    let pass = row.layer.forward.as_ref()?;
    if pass.rates.as_ref().is_some_and(|rates| rates.bound == Some(Bound::Memory)) || row.uses <= FEW_USES {
        return Some(row);
    }
    let flops_a_use = 2.0 * row.bytes / row.bytes_each;
    let uses = |of: &Signature| Some(of.flops? as f64 / (flops_a_use * of.calls.max(1) as f64));
    let few =
        pick(&pass.signatures, |of| Some((uses(of).filter(|&uses| uses <= FEW_USES)?, of.total_ns as f64)));
    Some(Weighted { uses: heaviest(&few, |&(_, ns)| ns)?.0, ns: total(&few, |&(_, ns)| ns), ..row })
}

pub(super) fn memory_bound(facts: &Facts) -> Option<Draft> {
    let rows = pick(&facts.measured, |node| bound_calls(weighted(node).filter(|row| row.bytes_each >= 2.0)?));
    let size = Some(total(&rows, |row| row.bytes)).filter(|&size| size >= LARGE_BYTES)?;
    let saving = facts.time_saving(total(&rows, |row| row.ns * (1.0 - FOUR_BITS / row.bytes_each)))?;
    let worst = heaviest(&rows, |row| row.ns)?;
    let ns = total(&rows, |row| row.ns);
    let message = format!(
        "Each pass reads {} of {:.0}-bit weights, in {}, for only {:.0} FLOPs a weight. That takes {}.",
        bytes(size),
        8.0 * worst.bytes_each,
        and_more(&worst.layer.path, rows.len(), "layer"),
        2.0 * worst.uses,
        facts.describe(ns),
    );
    let draft = Draft::new(FindingKind::Memory, FindingRule::LargeWeights, "Memory-bound weights", message)
        .at(worst.layer)
        .share(facts.share(ns))
        .evidence("weights", size, Unit::Bytes)
        .evidence("FLOPs a weight", 2.0 * worst.uses, Unit::Number);
    Some(draft.advise(&SMALLER_WEIGHTS, saving))
}

pub(super) fn sparse(facts: &Facts) -> Option<Draft> {
    let rows = pick(&facts.measured, |node| {
        let zeros = node.layer.health.as_ref()?.parameters.as_ref()?.sparsity?;
        // A layer of nothing but zeros has not been trained yet.
        Some((weighted(node).filter(|_| (MOSTLY_ZERO..1.0).contains(&zeros))?, zeros))
    });
    let lost_ns = |(row, zeros): &(Weighted, f64)| zeros * row.ns;
    let saving = facts.time_saving(total(&rows, lost_ns))?;
    let &(ref worst, zeros) = heaviest(&rows, lost_ns)?;
    let ns = total(&rows, |(row, _)| row.ns);
    let message = format!(
        "{} of the weights of `{}` are zero. Layers with mostly zero weights take {}.",
        percent(zeros),
        worst.layer.path,
        facts.describe(ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::SparseWeights, "Sparse weights", message)
        .at(worst.layer)
        .share(facts.share(ns))
        .evidence("zero weights", zeros, Unit::Share)
        .evidence("sparse layers", rows.len() as f64, Unit::Number);
    Some(draft.advise(&PRUNE, saving))
}
