//! Weights that cost more to read than they need to.

use profiler_model::profile::{Bound, FindingKind, FindingRule, Layer, Signature, Unit};

use super::advice::QUANTIZE;
use super::causes;
use super::draft::Draft;
use super::facts::{Facts, name_layers};
use crate::rows::{LayerRow, is_partial};
use crate::slices::{heaviest, pick, sort_falling, total};
use crate::units::bytes;

/// Weights that together are smaller than this may stay in a cache.
const LARGE_BYTES: f64 = 32e6;
/// A call that uses each weight this often or less is memory-bound on any machine.
const FEW_USES: f64 = 4.0;
/// What a weight of 8 bits costs, in bytes of a plain one: its scale and its unpacking add to it.
const QUANTIZED: f64 = 1.2;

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
    if is_partial(pass.flops_complete) || node.sums.params_partial || !node.sums.times_its_work() {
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
    // Its signatures have no times but their launches'.
    if pass.launch_time {
        return None;
    }
    let flops_a_use = 2.0 * row.bytes / row.bytes_each;
    let uses = |of: &Signature| Some(of.flops? as f64 / (flops_a_use * of.calls.max(1) as f64));
    let few =
        pick(&pass.signatures, |of| Some((uses(of).filter(|&uses| uses <= FEW_USES)?, of.total_ns as f64)));
    Some(Weighted { uses: heaviest(&few, |&(_, ns)| ns)?.0, ns: total(&few, |&(_, ns)| ns), ..row })
}

pub(super) fn memory_bound(facts: &Facts) -> Option<Draft> {
    let has_other_cause = |row: &Weighted| {
        let mut own =
            facts.kernels.iter().filter(|kernel| kernel.op.is_none() && kernel.layers[0] == row.layer.path);
        own.any(|kernel| causes::of(kernel, facts).is_some())
    };
    let mut rows =
        pick(&facts.measured, |node| bound_calls(weighted(node).filter(|row| row.bytes_each >= 2.0)?));
    sort_falling(&mut rows, |row| row.ns);
    let worst = rows.first().filter(|worst| !has_other_cause(worst))?;
    let layers = pick(&rows, |row| Some(&*row.layer.path));
    let size = Some(total(&rows, |row| row.bytes)).filter(|&size| size >= LARGE_BYTES)?;
    let saving = facts.time_saving(total(&rows, |row| row.ns * (1.0 - QUANTIZED / row.bytes_each)))?;
    let ns = total(&rows, |row| row.ns);
    let message = format!(
        "Each pass reads {} of {:.0}-bit weights, in {}, for only {:.0} FLOPs a weight. That takes {}, and follows their \
         size.",
        bytes(size),
        8.0 * worst.bytes_each,
        name_layers(&layers),
        2.0 * worst.uses,
        facts.describe(ns),
    );
    let draft = Draft::new(FindingKind::Memory, FindingRule::LargeWeights, "Memory-bound weights", message)
        .at(worst.layer)
        .in_layers(&layers)
        .share(facts.share(ns))
        .evidence("weights", size, Unit::Bytes)
        .evidence("FLOPs a weight", 2.0 * worst.uses, Unit::Number);
    // A quantized block has 32 weights of one row.
    let features = worst.layer.forward.as_ref()?.input_shapes.first().and_then(|input| input.last());
    let fits_blocks = features.is_none_or(|features| features % 32 == 0);
    Some(
        if fits_blocks { draft.advise(&QUANTIZE, Some(saving), facts) } else { draft.loses(saving.share?) }
            .at_most_medium(),
    )
}
