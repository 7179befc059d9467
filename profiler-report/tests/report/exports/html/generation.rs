//! A language model that answers one request. Its figures are made up.

use profiler_model::profile::*;

use super::training::phase;
use crate::support::{self, layer, leaf, make};

const MS: u64 = 1_000_000;

/// A prompt of 30 tokens takes 60 ms. The five tokens after the first take 10, 18, 22, 24 and 26 ms.
pub fn profile() -> Profile {
    let model = |ns| support::profile(&layer("Llama", "Llama", 0, [leaf("head", "Linear", ns)]));
    let mut profile = model(16 * MS);
    profile.phases = vec![phase(PREFILL, &model(6 * MS)), phase(DECODE, &model(10 * MS))];
    let at = |context, passes, ms| make!(ContextTime { context: context, passes: passes, total_ns: ms * MS });
    let split = make!(TokenSplit { weights_ns: 60 * MS, attention_ns: 25 * MS, sampling_ns: 15 * MS });
    let mut generation = make!(Generation {
        model: "Llama".into(),
        requests: 1,
        prompt_tokens: 30,
        new_tokens: 6,
        decode_tokens: 5,
        decode_passes: 5,
        largest_batch: 1,
        longest_context: 35,
        first_token: Some(make!(Latency { mean_ns: 6e7 })),
        decode_ns: 100 * MS,
        between_tokens: Some(make!(Latency { p50_ns: 22 * MS, max_ns: 26 * MS })),
        split: Some(split),
        weight_bytes_per_pass: Some(200_000_000),
        cache_bytes_per_token: Some(2_000),
        cache_bytes: Some(70_000),
        by_context: vec![at(31, 1, 10), at(32, 2, 40), at(34, 2, 50)],
    });
    generation.fill_rates();
    profile.generation = Some(generation);
    profile
}

/// A batch of four with no cache, no operations' rows and no phases, which stops at a context of 34.
pub fn uncached() -> Profile {
    let mut profile = profile();
    profile.phases.clear();
    let generation = profile.generation.as_mut().unwrap();
    (generation.whole_prefix, generation.largest_batch, generation.longest_context) = (true, 4, 34);
    (generation.split, generation.cache_bytes) = (None, None);
    profile
}
