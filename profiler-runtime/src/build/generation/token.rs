//! What a decode pass spends its time on, what it reads, and what it adds to the cache.

use super::Found;
use crate::build::view::{Item, View};
use crate::tree::Role;
use profiler_model::hash::FastMap;
use profiler_model::profile::{Generation, OpCategory, TokenSplit};
use profiler_model::rules::highest;
use profiler_model::sequence::CacheWrite;
use profiler_model::signature::Packed;
use profiler_model::work::Formula;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Weights,
    Attention,
    Cache,
    Sampling,
    Other,
}

/// The decode passes whose calls are in the rows.
#[derive(Clone, Copy)]
struct Passes {
    ended: u64,
    /// Whether one more is under way, as at Ctrl-C, and has added its first calls.
    is_interrupted: bool,
}

impl Passes {
    /// What a whole pass adds to a sum over the item's calls.
    fn mean(self, item: &Item<'_>, sum: f64) -> f64 {
        let (each, rest) = (item.calls() / self.ended, item.calls() % self.ended);
        if self.is_interrupted && (1..=each).contains(&rest) {
            sum * each as f64 / item.calls() as f64
        } else {
            sum / self.ended as f64
        }
    }
}

pub(super) fn describe(found: &Found<'_, '_>, generation: &mut Generation) {
    let View { items, basis, .. } = found.view;
    if !basis.settings.ops {
        return;
    }
    let uses = uses(found);
    let of =
        |wanted| items.iter().zip(&uses).filter(move |&(_, &its)| its == Some(wanted)).map(|(item, _)| item);
    // A pass that was guessed wrong, or that has ended since its token was counted, is in these rows too.
    let is_pass = |item: &&Item<'_>| {
        basis.ledger.generations.0.contains_key(&item.place.id) && item.name == found.model
    };
    let passes =
        items.iter().zip(&uses).filter(|(_, its)| its.is_some()).map(|(item, _)| item).filter(is_pass);
    let ended = passes.map(Item::calls).sum::<u64>();
    if ended == 0 {
        return;
    }
    let is_interrupted = of(Use::Weights).any(|item| item.calls() == ended + 1);
    let passes = Passes { ended, is_interrupted };

    let bytes_of = |item: &Item<'_>| Some(passes.mean(item, item.work.direct.bytes.get()? as f64));
    let bytes: f64 = of(Use::Weights).filter_map(bytes_of).sum();
    let is_counted = of(Use::Weights).all(|item| item.work.gap.is_none());
    generation.weight_bytes_per_pass = (bytes > 0.0 && is_counted).then(|| bytes.round() as u64);
    if !found.is_whole_prefix() {
        describe_cache(found, &uses, passes, generation);
    }

    if items.iter().zip(&uses).any(|(item, its)| its.is_some() && item.stats().launch_time) {
        return;
    }
    let mut left = generation.decode_ns;
    let mut take = |ns: u64| {
        let taken = ns.min(left);
        left -= taken;
        taken
    };
    let time = |wanted| {
        let pass_ns: f64 = of(wanted).map(|item| passes.mean(item, item.stats().self_ns as f64)).sum();
        (pass_ns * generation.decode_passes as f64).round() as u64
    };
    let mut split = record!(TokenSplit {
        weights_ns: take(time(Use::Weights)),
        attention_ns: take(time(Use::Attention)),
        cache_ns: take(time(Use::Cache)),
        other_ns: take(time(Use::Other) + found.requests.waiting_ns),
    });
    split.sampling_ns = left;
    generation.split = Some(split);
}

/// For each item of a decode pass, what its own time is for.
fn uses(found: &Found<'_, '_>) -> Vec<Option<Use>> {
    let view = found.view;
    let mut attends = vec![false; view.items.len()];
    for (position, item) in view.items.iter().enumerate().filter(|(_, item)| item.place.is_in_pass) {
        let layer = view.above(position).find(|&above| !view.items[above].is_in_body());
        if let Some(layer) = layer.filter(|_| item.role() == Role::Op && is_attention(item)) {
            attends[layer] = true;
        }
    }
    let mut uses: Vec<Option<Use>> = Vec::with_capacity(view.items.len());
    for (position, item) in view.items.iter().enumerate() {
        let outer = item.parent.and_then(|parent| uses[parent]);
        let is_in_attention = attends[position] || (outer == Some(Use::Attention) && item.is_in_body());
        let its = match outer {
            _ if found.is_decode[position] != Some(true) => None,
            Some(Use::Weights | Use::Cache) if item.is_in_body() => outer,
            _ if !found.is_whole_prefix()
                && item.place.is_in_pass
                && handles_cache(item, is_in_attention, found) =>
            {
                Some(Use::Cache)
            }
            _ if reads_weights(item, is_in_attention) => Some(Use::Weights),
            _ if !item.place.is_in_pass || samples(item) => Some(Use::Sampling),
            _ if is_in_attention || is_attention(item) => Some(Use::Attention),
            _ => Some(Use::Other),
        };
        uses.push(its);
    }
    uses
}

/// Whether it is the softmax over some keys, or all of attention in one.
fn is_attention(item: &Item<'_>) -> bool {
    // A router's softmax is as wide in every pass.
    let is_over_experts = |words: Packed<'_>| {
        words.formula() == Some(Formula::Softmax)
            && words.input_shapes().all(|shape| shape.len() < 4)
            && item.calls() > 1
            && item.signatures().count() == 1
    };
    item.signatures().next().is_some_and(|words| words.keys().is_some() && !is_over_experts(words))
}

fn samples(item: &Item<'_>) -> bool {
    item.layer().is_some_and(|path| path.to_lowercase().contains("sampl"))
}

fn category(item: &Item<'_>) -> Option<OpCategory> {
    Some(item.signatures().next()?.formula()?.category())
}

fn reads_weights(item: &Item<'_>, is_in_attention: bool) -> bool {
    let Some(words) = item.signatures().next() else { return false };
    match category(item) {
        Some(OpCategory::Matmul | OpCategory::Convolution) if item.role() == Role::Layer => true,
        // Attention's own products are of two activations, with an axis for the heads or keys that grow.
        Some(OpCategory::Matmul | OpCategory::Convolution) if is_in_attention => {
            let operand = |words: Packed<'_>| words.input_shapes().nth(1).map(<[usize]>::to_vec);
            let first = operand(words);
            words.keys().is_none()
                && words.input_shapes().all(|shape| shape.len() < 4)
                && item.signatures().all(|other| operand(other) == first)
        }
        Some(OpCategory::Matmul | OpCategory::Convolution) => words.keys().is_none(),
        Some(OpCategory::Copy) => words.tokens().and(words.width()).is_some() && item.role() == Role::Layer,
        _ => item.work.replaces_body && !is_in_attention,
    }
}

fn writes(item: &Item<'_>) -> Option<CacheWrite> {
    item.signatures().take(2).find_map(Packed::cache_write).filter(|_| item.role() == Role::Op)
}

/// Whether it writes to the cache, or copies something whose length follows the context.
fn handles_cache(item: &Item<'_>, is_in_attention: bool, found: &Found<'_, '_>) -> bool {
    let is_copy = matches!(category(item), Some(OpCategory::Copy | OpCategory::Cast));
    let grows = item.signatures().count() > found.requests.batches.len();
    writes(item).is_some() || (is_in_attention && is_copy && grows)
}

fn describe_cache(found: &Found<'_, '_>, uses: &[Option<Use>], passes: Passes, generation: &mut Generation) {
    let (items, requests) = (&found.view.items, &found.requests);
    let mut per_token = 0.0;
    let mut reserved = 0.0;
    let mut appends = false;
    for (item, _) in items.iter().zip(uses).filter(|&(_, &its)| its == Some(Use::Cache)) {
        let is_outermost = item.parent.is_none_or(|parent| uses[parent] != Some(Use::Cache));
        let Some(write) = writes(item).filter(|_| is_outermost) else { continue };
        // A recurrent model's window of inputs is joined too, and stays as long.
        let is_join = item.signatures().any(|words| words.joined_length().is_some());
        if is_join && item.calls() > 1 && item.signatures().count() == 1 && !requests.keys_grew {
            continue;
        }
        let batch = if requests.batches.len() == 1 { generation.largest_batch } else { write.batch };
        let calls = passes.mean(item, item.calls() as f64);
        per_token += calls * write.bytes as f64 / batch as f64;
        reserved += calls * write.reserved_bytes.unwrap_or(0) as f64;
        // An `append` that joins allocates all that it returns, and one that has reserved next to nothing.
        let cached =
            write.bytes as f64 * requests.held_tokens as f64 / (batch as f64 * found.decode_passes() as f64);
        appends |= is_append(item) && (item.stats().allocated_bytes as f64) < cached * item.calls() as f64;
    }
    // No call shows the write to a cache that is no tensor.
    for (item, _) in items.iter().zip(uses).filter(|&(_, &its)| its == Some(Use::Attention)) {
        let entry = item.signatures().next().and_then(Packed::raw_cache_entry).unwrap_or(0);
        per_token += passes.mean(item, item.calls() as f64) * entry as f64;
    }
    let Some(per_token) = Some(per_token.round() as u64).filter(|&bytes| bytes > 0) else { return };
    let used = per_token.saturating_mul(requests.most_held_tokens);
    generation.cache_bytes_per_token = Some(per_token);
    generation.cache_bytes = Some(used);
    generation.cache_bytes_per_pass =
        per_token.saturating_mul(requests.held_tokens).checked_div(found.decode_passes());
    let reserved = if appends { reserved_by_append(found) } else { reserved.round() as u64 };
    generation.cache_reserved_bytes = (reserved >= used).then_some(reserved);
}

fn is_append(item: &Item<'_>) -> bool {
    item.label().op.and_then(|site| site.work).is_some_and(|work| work.formula == Formula::Append)
}

/// The framework's cache hides its tensors, and allocates them in its first call. This has their headers too.
fn reserved_by_append(found: &Found<'_, '_>) -> u64 {
    let prompts = found
        .view
        .items
        .iter()
        .zip(&found.is_decode)
        .filter(|&(item, &stage)| stage == Some(false) && is_append(item));
    let mut by_layer: FastMap<_, u64> = FastMap::default();
    for (item, _) in prompts {
        highest(by_layer.entry((item.caller, item.place.key)).or_default(), item.stats().peak_bytes);
    }
    by_layer.values().sum()
}
