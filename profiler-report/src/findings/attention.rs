//! Knows attention and its cache, and finds attention that is computed again for each new token.

use profiler_model::profile::{FindingKind, FindingRule, Layer, OpCategory, Unit};

use super::advice::KV_CACHE;
use super::draft::Draft;
use super::facts::{Facts, category, own_ns};
use super::kernels::Kernel;
use super::purpose::names_attention;
use crate::rows::LayerRow;
use crate::slices::{median, pick, sort_by};

/// One line may join the keys and the values.
const MOST_JOINS: f64 = 2.0;
/// Lengths that lie further apart are a program's buckets, and not tokens that were added.
const LONGEST_STRIDE: u64 = 4;
const FEWEST_LENGTHS: usize = 8;
/// The share of neighbouring lengths that are one stride apart and were called equally often.
const REGULAR: f64 = 0.75;

/// Whether the kernel adds to a KV cache. A recurrent layer joins its outputs too, but many times a call.
pub(super) fn is_cache(kernel: &Kernel, facts: &Facts) -> bool {
    let Some(row) = facts.rows.layer(kernel.layers.first().copied()) else { return false };
    let is_in_attention =
        || is_attention(row) || row.parent.is_some_and(|parent| is_attention(&facts.rows.layers[parent]));
    let is_once_a_pass = kernel.calls() <= MOST_JOINS * (row.sums.calls as f64) * kernel.layers.len() as f64;
    let joins = matches!(kernel.name, "cat" | "concatenate") && kernel.usual.inputs.len() == 2;
    kernel.name == "append" || (joins && is_once_a_pass && kernel.grows() && is_in_attention())
}

pub(super) fn is_attention(row: &LayerRow) -> bool {
    let mut has_softmax = false;
    let mut has_product = false;
    let mut forward_products = 0.0;
    for call in &row.calls {
        let Some(category) = category(call) else { continue };
        if names_attention(call.callee.name()) {
            return true;
        }
        has_softmax |= call.callee.name().contains("softmax");
        has_product |= category == OpCategory::Matmul;
        if category == OpCategory::Matmul && !call.caller.backward {
            forward_products += call.caller.calls as f64;
        }
    }
    let passes = row.layer.forward.as_ref().map_or(0, |pass| pass.calls);
    // A classifier has a softmax too, but after one product.
    (has_softmax && has_product && forward_products >= 2.0 * passes as f64)
        || names_attention(&row.layer.kind)
}

/// Forward calls whose first input is longer each time along one axis.
struct GrowingInput {
    shortest: u64,
    longest: u64,
    stride: u64,
    lengths: usize,
    /// The time of the positions that an earlier call had seen.
    repeated_ns: f64,
}

/// The calls whose first input had one length.
struct CallsOfLength {
    length: u64,
    calls: f64,
    ns: f64,
}

fn calls_by_length(layer: &Layer) -> Option<Vec<CallsOfLength>> {
    let pass = layer.forward.as_ref().filter(|pass| !pass.launch_time)?;
    let signatures = Some(&pass.signatures).filter(|all| all.len() >= FEWEST_LENGTHS)?;
    let mut calls = pick(signatures, |signature| Some((&signature.inputs.first()?.shape, signature)));
    let (first, _) = *calls.first()?;
    let axis =
        (0..first.len()).find(|&axis| calls.iter().any(|(shape, _)| shape.get(axis) != first.get(axis)))?;
    // With three axes or more, the first is the batch.
    if axis == 0 && first.len() > 2 {
        return None;
    }
    sort_by(&mut calls, |one, other| one.0.get(axis).cmp(&other.0.get(axis)));
    let mut by_length: Vec<CallsOfLength> = Vec::new();
    for (shape, signature) in &calls {
        let length = *shape.get(axis)?;
        if by_length.last().is_none_or(|last| last.length != length) {
            by_length.push(CallsOfLength { length, calls: 0.0, ns: 0.0 });
        }
        let last = by_length.last_mut()?;
        last.calls += signature.calls as f64;
        last.ns += signature.total_ns as f64;
    }
    Some(by_length)
}

/// What one more position adds to a call. The rest of a call, such as reading the weights, no cache spares.
fn position_ns(by_length: &[CallsOfLength]) -> Option<f64> {
    let (shorter, longer) = by_length.split_at(by_length.len() / 2);
    let slope = |(short, long): (&CallsOfLength, &CallsOfLength)| {
        (long.ns / long.calls - short.ns / short.calls) / (long.length - short.length) as f64
    };
    median(&Vec::from_iter(shorter.iter().zip(longer).map(slope))).map(|ns| ns.max(0.0))
}

fn growing_input(layer: &Layer) -> Option<GrowingInput> {
    let by_length = calls_by_length(layer).filter(|by_length| by_length.len() >= FEWEST_LENGTHS)?;
    let mut stride = u64::MAX;
    for pair in by_length.windows(2) {
        stride = stride.min(pair[1].length - pair[0].length);
    }
    let position_ns = position_ns(&by_length)?;
    let mut regular = 0.0;
    let mut repeated_ns = 0.0;
    for pair in by_length.windows(2) {
        if pair[1].length - pair[0].length == stride {
            regular += f64::from(pair[0].calls == pair[1].calls);
            repeated_ns += (position_ns * pair[0].length as f64 * pair[1].calls).min(pair[1].ns);
        }
    }
    let lengths = by_length.len();
    let input = GrowingInput {
        shortest: by_length[0].length,
        longest: by_length[lengths - 1].length,
        stride,
        lengths,
        repeated_ns,
    };
    (stride <= LONGEST_STRIDE && regular >= REGULAR * (lengths - 1) as f64).then_some(input)
}

pub(super) fn growing_prefix(facts: &Facts) -> Option<Draft> {
    let layers = &facts.rows.layers;
    let mut recomputes = vec![false; layers.len()];
    let mut repeated_ns = vec![0.0; layers.len()];
    let mut all_ns = 0.0;
    let mut attention: Option<&LayerRow> = None;
    let mut outermost = None;
    // The saving is that of the outermost layers that see the prefix grow and have such attention in them.
    for position in (0..layers.len()).rev() {
        let row = &layers[position];
        if let Some(input) = growing_input(row.layer) {
            // With a cache the model may still be given the whole prefix, but its attention is not.
            if is_attention(row) {
                recomputes[position] = true;
                attention = attention.filter(|slowest| own_ns(slowest) > own_ns(row)).or(Some(row));
            }
            if recomputes[position] {
                repeated_ns[position] = input.repeated_ns;
                outermost = Some((row.layer, input));
            }
        }
        if let Some(parent) = row.parent {
            repeated_ns[parent] += repeated_ns[position];
            recomputes[parent] |= recomputes[position];
        } else {
            all_ns += repeated_ns[position];
        }
    }
    let saving = facts.time_saving(all_ns)?;
    let (layer, input) = outermost?;
    let message = format!(
        "`{}` ran on {} lengths from {} to {}, each {} longer, as when a prefix is computed again for each new \
         token. Positions that it had seen before account for about {}.",
        layer.path,
        input.lengths,
        input.shortest,
        input.longest,
        input.stride,
        facts.describe(all_ns),
    );
    let draft = Draft::new(FindingKind::Compute, FindingRule::GrowingPrefix, "Prefix is recomputed", message)
        .at(attention?.layer)
        .in_layers(&[&attention?.layer.path, &layer.path])
        .share(facts.share(all_ns))
        .evidence("shortest input", input.shortest as f64, Unit::Number)
        .evidence("longest input", input.longest as f64, Unit::Number)
        .evidence("time on repeated positions", all_ns, Unit::Nanoseconds);
    Some(draft.advise(&KV_CACHE, Some(saving), facts))
}
