//! Attention that dominates, and attention that is computed again for each new token.

use std::collections::BTreeMap;

use profiler_model::profile::{Effort, FindingKind, FindingRule, Layer, OpCategory, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, Node, and_more, heaviest};
use super::purpose::names_attention;
use crate::units::shape;

const DOMINATES: f64 = 0.3;
const FEWEST_LENGTHS: usize = 8;
/// The share of neighbouring lengths that are one stride apart and were called equally often.
const REGULAR: f64 = 0.75;

const CHEAPER_ATTENTION: Advice = Advice {
    effort: Effort::Medium,
    text: "Its cost grows with the square of the sequence. Pad to the longest input of a batch and not to a \
        fixed length, and batch inputs of like length. Then use a fused kernel (`candle-flash-attn` on CUDA, \
        `candle_nn::ops::sdpa` on Metal) or a sliding window.",
    example: Some("let tokens = tokens.narrow(1, 0, longest_in_batch)?;"),
};
const KV_CACHE: Advice = Advice {
    effort: Effort::Medium,
    text: "Keep each attention layer's keys and values in a cache, and pass only the new token to the model.",
    example: Some(
        "// In `new`: cache: candle_nn::kv_cache::KvCache::new(2, longest_sequence)\n\
        let (keys, values) = self.cache.append(&new_keys, &new_values)?;",
    ),
};

fn is_attention(node: &Node) -> bool {
    let ops = || node.ops.iter().map(|(op, _)| op);
    let mixes_by_softmax =
        ops().any(|op| op.name.contains("softmax")) && ops().any(|op| op.category == OpCategory::Matmul);
    let passes = node.layer.forward.as_ref().map_or(0, |pass| pass.calls);
    let products = node.ops.iter().filter(|(op, from)| op.category == OpCategory::Matmul && !from.backward);
    // A classifier has a softmax too, but after one product.
    (mixes_by_softmax && products.map(|(_, from)| from.calls as f64).sum::<f64>() >= 2.0 * passes as f64)
        || names_attention(&node.layer.kind)
        || ops().any(|op| names_attention(&op.name))
}

pub(super) fn dominant(facts: &Facts) -> Option<Draft> {
    let layers: Vec<&Node> = facts.measured().filter(|node| is_attention(node)).collect();
    let ns = Some(layers.iter().map(|node| node.own_ns).sum()).filter(|&ns| facts.share(ns) >= DOMINATES)?;
    let (saving, worst) = (facts.time_saving(ns)?, heaviest(&layers, |node| node.own_ns)?.layer);
    let input = worst.forward.as_ref().and_then(|pass| pass.input_shapes.first());
    let message = format!(
        "Attention takes {} without its child layers, in {}{}.",
        facts.describe(ns),
        and_more(&worst.path, layers.len(), "layer"),
        input.map(|input| format!(", on inputs of {}", shape(input))).unwrap_or_default(),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::Attention, "Attention dominates", message)
        .at(worst)
        .share(facts.share(ns))
        .evidence("time in attention", ns, Unit::Nanoseconds)
        .evidence("attention layers", layers.len() as f64, Unit::Number);
    Some(draft.advise(&CHEAPER_ATTENTION, saving))
}

/// Forward calls whose first input is longer each time along one axis.
struct Ladder {
    shortest: u64,
    longest: u64,
    stride: u64,
    lengths: usize,
    /// The time of the positions that an earlier call had seen, if all positions cost the same.
    repeated_ns: f64,
}

fn ladder(layer: &Layer) -> Option<Ladder> {
    let signatures = Some(&layer.forward.as_ref()?.signatures).filter(|all| all.len() >= FEWEST_LENGTHS)?;
    let calls =
        || signatures.iter().filter_map(|signature| Some((&signature.inputs.first()?.shape, signature)));
    let (first, _) = calls().next()?;
    let axis = (0..first.len()).find(|&axis| calls().any(|(shape, _)| shape.get(axis) != first.get(axis)))?;
    // With three axes or more, the first is the batch.
    if axis == 0 && first.len() > 2 {
        return None;
    }
    let mut by_length: BTreeMap<u64, (f64, f64)> = BTreeMap::new();
    for (shape, signature) in calls() {
        let (calls, ns) = by_length.entry(*shape.get(axis)?).or_default();
        (*calls, *ns) = (*calls + signature.calls as f64, *ns + signature.total_ns as f64);
    }
    let rungs: Vec<(u64, f64, f64)> =
        by_length.into_iter().map(|(length, (calls, ns))| (length, calls, ns)).collect();
    let stride = rungs.windows(2).map(|pair| pair[1].0 - pair[0].0).min()?;
    let next_rungs = || rungs.windows(2).filter(|pair| pair[1].0 - pair[0].0 == stride);
    let regular = next_rungs().filter(|pair| pair[0].1 == pair[1].1).count();
    let repeated = |pair: &[(u64, f64, f64)]| pair[1].2 * pair[0].0 as f64 / pair[1].0 as f64;
    (rungs.len() >= FEWEST_LENGTHS && regular as f64 >= REGULAR * (rungs.len() - 1) as f64).then(|| Ladder {
        shortest: rungs[0].0,
        longest: rungs[rungs.len() - 1].0,
        stride,
        lengths: rungs.len(),
        repeated_ns: next_rungs().map(repeated).sum(),
    })
}

pub(super) fn growing_prefix(facts: &Facts) -> Option<Draft> {
    let ladders: Vec<Option<Ladder>> = facts.nodes.iter().map(|node| ladder(node.layer)).collect();
    // With a cache the model may still be given the whole prefix, but its attention is not.
    let mut recomputes: Vec<bool> = facts
        .nodes
        .iter()
        .zip(&ladders)
        .map(|(node, ladder)| ladder.is_some() && is_attention(node))
        .collect();
    let (attention, _) =
        heaviest(facts.nodes.iter().zip(&recomputes).filter(|&(_, &it)| it), |(node, _)| node.own_ns)?;
    // The saving is that of the outermost layers that see the prefix grow and have such attention in them.
    let mut repeated_ns = vec![0.0; facts.nodes.len()];
    let (mut all_ns, mut outermost) = (0.0, None);
    for (position, node) in facts.nodes.iter().enumerate().rev() {
        if let Some(ladder) = ladders[position].as_ref().filter(|_| recomputes[position]) {
            (repeated_ns[position], outermost) = (ladder.repeated_ns, Some((node.layer, ladder)));
        }
        let ns = repeated_ns[position];
        *node.parent.map_or(&mut all_ns, |parent| &mut repeated_ns[parent]) += ns;
        if let Some(parent) = node.parent {
            recomputes[parent] |= recomputes[position];
        }
    }
    let (saving, (layer, ladder)) = (facts.time_saving(all_ns)?, outermost?);
    let message = format!(
        "`{}` ran on {} lengths from {} to {}, each {} longer, as when a prefix is computed again for each new \
         token. Positions that it had seen before account for about {}.",
        layer.path,
        ladder.lengths,
        ladder.shortest,
        ladder.longest,
        ladder.stride,
        facts.describe(all_ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::GrowingPrefix, "Prefix is recomputed", message)
        .at(attention.layer)
        .share(facts.share(all_ns))
        .evidence("shortest input", ladder.shortest as f64, Unit::Number)
        .evidence("longest input", ladder.longest as f64, Unit::Number)
        .evidence("time on repeated positions", all_ns, Unit::Nanoseconds);
    Some(draft.advise(&KV_CACHE, saving))
}
