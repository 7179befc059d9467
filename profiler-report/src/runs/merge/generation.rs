//! The rule for each field of a model's requests.

use profiler_model::profile::*;

use super::declare::merge_table;
use super::rules::*;
use super::special::pool;

merge_table! {
    Generation before(weigh_passes) {
        model: first,
        encoder: first_known,
        whole_prefix: any,
        requests: sum,
        prompt_tokens: sum,
        new_tokens: sum,
        decode_tokens: sum,
        decode_passes: sum,
        other_passes: sum,
        largest_batch: highest,
        longest_context: highest,
        time_to_first_token_ns: computed,
        first_token: nested_known,
        prompt_is_signal: any,
        prompt_tokens_per_second: computed,
        tokens_per_second: computed,
        decode_ns: sum,
        between_tokens: nested_known,
        split: nested_if_all,
        weight_bytes_per_pass: computed,
        cache_bytes_per_pass: computed,
        cache_bytes_per_token: if_same,
        cache_bytes: highest,
        cache_reserved_bytes: highest,
        by_context: by_key,
    }
    TokenSplit {
        weights_ns: sum,
        attention_ns: sum,
        cache_ns: sum,
        sampling_ns: sum,
        other_ns: sum,
    }
    ContextTime key(context: u64) {
        context: first,
        passes: sum,
        total_ns: sum,
    }
}

/// Two models' tokens are not summed: the record is of the one whose name comes first, in any order of merging.
pub(super) fn of_one_model(ours: &mut Option<Generation>, theirs: Option<Generation>) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) if ours.model == theirs.model => ours.merge(theirs),
        (Some(ours), Some(theirs)) if ours.model < theirs.model => {}
        (_, Some(theirs)) => *ours = Some(theirs),
        (_, None) => {}
    }
}

fn weigh_passes(ours: &mut Generation, theirs: &mut Generation) {
    pool((&mut ours.first_token, ours.requests), (&mut theirs.first_token, theirs.requests));
    pool((&mut ours.between_tokens, ours.decode_passes), (&mut theirs.between_tokens, theirs.decode_passes));
    let passes = [ours.decode_passes, theirs.decode_passes].map(|passes| passes as f64);
    let mean = |one: Option<u64>, other: Option<u64>| {
        Some(((one? as f64 * passes[0] + other? as f64 * passes[1]) / (passes[0] + passes[1])).round() as u64)
    };
    ours.weight_bytes_per_pass = mean(ours.weight_bytes_per_pass, theirs.weight_bytes_per_pass);
    ours.cache_bytes_per_pass = mean(ours.cache_bytes_per_pass, theirs.cache_bytes_per_pass);
}
