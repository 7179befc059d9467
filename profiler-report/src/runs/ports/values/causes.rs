//! What usually makes a layer of this kind differ, narrowed by what the values show.

use profiler_model::profile::SketchedCall;

use super::blame::Rotation;
use super::tensors::UNRELATED;
use super::{Point, Trace};
use crate::runs::ports::Cause;
use crate::runs::ports::kind::{Kind, activation};
use crate::runs::ports::model::Node;
use crate::runs::ports::precision::is_float;
use crate::units::number;

/// The tanh form of GELU is within this of the exact one.
const GELU_FORMS: f64 = 5e-3;

/// Where rounding may reach this, it has hidden what happened before.
const DROWNED: f64 = 0.75;

const MASK: &str = "The mask: one side has no causal or padding mask, or has it inverted.";
const ROTARY: &str =
    "The rotary layout: halves (`rope`, `rotate_half`) against neighbours (`rope_i`), or another base.";
const SCALE: &str = "The scale of the scores, usually 1/√(head size).";
const HEADS: &str = "The order of the heads, or which query heads share a key head.";
const FUSED: &str = "The order of the query, key and value in the fused layer.";
const RESIDUAL: &str = "A residual that one side leaves out, or adds elsewhere.";
const PADDING: &str = "The padding's size or mode, the dilation, or the groups.";
const GELU: &str = "GELU's form: candle's `gelu` is the tanh approximation and `gelu_erf` the exact one, which is \
    PyTorch's default and burn's `gelu`.";

pub(super) fn likely(
    trace: &Trace,
    point: &Point,
    culprits: [usize; 2],
    cause: Cause,
    operation: Option<&SketchedCall>,
    rotation: Rotation,
) -> Vec<String> {
    let models = trace.pairing.models;
    let nodes = [0, 1].map(|side| &models[side][culprits[side]]);
    let compared = &point.compared;
    let [base, new] = compared.tensors.map(|tensor| &tensor.whole);
    let operation = operation.and_then(|operation| activation(operation.op.as_ref()?));
    let [in_base, in_new] =
        nodes.map(|node| if let Kind::Activation(name) = node.kind { Some(name) } else { None });
    let activations = [in_base, in_new.or(operation)];
    // One body may have both the attention and the activation of a block.
    let is_attention = activations == [None; 2] && nodes.into_iter().any(attends);
    let one = |text: &str| vec![text.to_string()];

    if point.limit >= DROWNED && cause == Cause::Layer && base.nans == new.nans {
        return one(
            "Any earlier layer: rounding was already large enough to hide a fault. Compare in a finer type.",
        );
    }
    if cause == Cause::Weights {
        return one(
            "Another checkpoint, a tensor loaded under the wrong name or not at all, or a missing bias.",
        );
    }
    for (side, run) in ["base", "new run"].into_iter().enumerate() {
        let maker = trace.origin(point, side).maker.map(|(node, _)| node);
        if let Some(extra) =
            maker.filter(|&node| models[side][node].is_holder && trace.pairing.is_free(side, node))
        {
            return vec![format!(
                "A layer that is left out: only the {run} has `{}`.",
                models[side][extra].path()
            )];
        }
    }
    if cause == Cause::Shape {
        return one("Padding, stride, dilation, or the rounding of a pooled size.");
    }
    if base.nans != new.nans {
        let side = if new.nans > base.nans { "new run" } else { "base" };
        return vec![format!(
            "The {side} has NaN here: an overflow, a division by 0, or a row that is masked whole."
        )];
    }
    if compared.is_rearranged(point.limit) {
        let what = if is_attention {
            "swapped heads, or a reshape without its transpose"
        } else {
            "a transpose or a reshape"
        };
        return vec![format!("The values are the same, in another order: {what}.")];
    }
    if let Some(factor) =
        compared.factor().filter(|_| compared.error > GELU_FORMS && is_float(compared.tensors[1]))
    {
        return vec![format!("A scale: the new values are {} times the base's.", number(factor))];
    }
    if point.pass > 0 {
        return one(
            "The first pass agrees, so look at what is kept between passes: a cache, or the position's offset.",
        );
    }
    if is_attention {
        if compared.last_position_error().is_some_and(|error| error <= point.limit) {
            return one("The mask: only the last position agrees, so one side has no causal mask.");
        }
        let has_rotary = |node: &Node| node.kind == Kind::Rotary || calls(node, "rope");
        let is_rotary = match rotation {
            Rotation::Wrong(_) => return one(ROTARY),
            Rotation::Right => false,
            Rotation::Unknown => models.iter().any(|model| model.nodes.iter().any(has_rotary)),
        };
        let mut links = trace
            .pairing
            .links
            .iter()
            .filter(|link| link.is_fused() && trace.pairing.last_nodes(link).is_none());
        let has_fused = links.any(|link| models[1].encloses(culprits[1], link.first()[1]));
        let is_block = nodes.iter().all(|node| node.kind != Kind::Attention);
        let causes = [
            is_rotary.then_some(ROTARY),
            Some(MASK),
            Some(SCALE),
            Some(HEADS),
            has_fused.then_some(FUSED),
            is_block.then_some(RESIDUAL),
        ];
        return causes.into_iter().flatten().map(Into::into).collect();
    }
    let has_gelu = activations.contains(&Some("GELU")) || nodes.iter().any(|node| calls(node, "gelu"));
    let texts: &[&str] = match (nodes[1].kind, activations) {
        _ if has_gelu && compared.error < GELU_FORMS => &[GELU],
        (_, [Some(base), Some(new)]) if base != new => {
            return vec![format!("Another activation: {base} in the base, {new} in the new run.")];
        }
        (_, [Some(_), _] | [_, Some(_)]) => {
            &["Another activation or another form of it, or none on one side."]
        }
        _ if trace.pairing.links[point.link].folded_norm.is_some() && point.is_output => {
            &["The batch norm that one side has folded in: its epsilon, its mean or its bias.", PADDING]
        }
        (Kind::Norm, _) => &[
            "The epsilon: its value, or whether it is added inside the root.",
            "Whether the mean is taken off, the variance is biased, or the scale is 1 + weight.",
        ],
        (Kind::BatchNorm, _) => {
            &["The epsilon.", "Training mode, in which the batch's statistics replace the running ones."]
        }
        (Kind::Linear, _) if compared.error > UNRELATED => {
            &["A square weight that is transposed on one side."]
        }
        (Kind::Linear | Kind::Embedding, _) => {
            &["A bias or a scale that one side applies, or a coarser type for the sums."]
        }
        (Kind::Convolution | Kind::Pooling, _) => &[PADDING],
        (Kind::Dropout, _) => &["Training mode: call `model.eval()` in PyTorch."],
        (Kind::Rotary, _) => &[ROTARY],
        _ => &["A residual, a scale, an activation or a table of positions in its own code."],
    };
    texts.iter().map(|&text| text.into()).collect()
}

fn attends(node: &Node) -> bool {
    node.kind == Kind::Attention
        || (calls(node, "softmax") && calls(node, "matmul"))
        || ["attention", "attn", "sdpa"].iter().any(|name| calls(node, name))
}

fn calls(node: &Node, operation: &str) -> bool {
    node.operations.iter().any(|call| call.callee.name().contains(operation))
}
