//! The sums of what may be a model's requests. Whether they are is decided when a profile is built.

use crate::tree::PlaceId;
use profiler_model::distribution::Distribution;
use profiler_model::hash::FastMap;
use profiler_model::histogram;
use profiler_model::rules::{highest, sum};

/// By the place of the decode passes.
#[derive(Default)]
pub(crate) struct Generations(pub FastMap<PlaceId, Requests>);

/// What a place's calls are to the requests. Decode passes and what follows them have places of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Duty {
    /// They come between the passes, as a head's or a sampler's do.
    Beside,
    Encoder,
    Prompt,
}

#[derive(Clone, Default)]
pub(crate) struct Requests {
    pub places: FastMap<PlaceId, Duty>,
    pub first_token: Distribution,
    pub prompt_passes: u64,
    pub prompt_tokens: u64,
    pub first_tokens: u64,
    pub prompt_is_signal: bool,
    pub between_tokens: Distribution,
    pub decode_tokens: u64,
    /// The decode passes that were given the whole prefix.
    pub prefix_passes: u64,
    /// The part of the time between tokens that other requests' passes took.
    pub waiting_ns: u64,
    /// Histograms over the length of the context.
    pub passes_by_context: Vec<(u64, u64)>,
    pub ns_by_context: Vec<(u64, u64)>,
    /// The tokens in all sequences of a decode pass: summed over the passes, and at most.
    pub held_tokens: u64,
    pub most_held_tokens: u64,
    pub longest_context: u64,
    pub batches: FastMap<u64, ()>,
    /// Attention has met one more key than in the pass before.
    pub keys_grew: bool,
    /// A request has begun with an encoder, or with more than one position.
    pub had_prompt: bool,
    pub most_passes_in_a_row: u64,
    /// The last dimensions of results, among which logits would be.
    pub widths: FastMap<u64, ()>,
}

impl Generations {
    pub fn merge(&mut self, later: &Self) {
        for (&place, requests) in &later.0 {
            self.0.entry(place).or_default().merge(requests);
        }
    }
}

impl Requests {
    /// A width that follows the input's length is no vocabulary's.
    const MOST_WIDTHS: usize = 8;

    pub fn add_place(&mut self, place: PlaceId, duty: Duty) {
        highest(self.places.entry(place).or_insert(duty), duty);
    }

    pub fn add_width(&mut self, width: u64) {
        if self.widths.len() < Self::MOST_WIDTHS {
            self.widths.insert(width, ());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.places.iter().for_each(|(&place, &duty)| self.add_place(place, duty));
        other.widths.keys().for_each(|&width| self.add_width(width));
        self.batches.extend(&other.batches);
        self.first_token.merge(&other.first_token);
        self.between_tokens.merge(&other.between_tokens);
        for (&(bucket, passes), &(_, ns)) in other.passes_by_context.iter().zip(&other.ns_by_context) {
            histogram::add(&mut self.passes_by_context, bucket, passes);
            histogram::add(&mut self.ns_by_context, bucket, ns);
        }
        sum(&mut self.prompt_passes, other.prompt_passes);
        sum(&mut self.prompt_tokens, other.prompt_tokens);
        sum(&mut self.first_tokens, other.first_tokens);
        sum(&mut self.decode_tokens, other.decode_tokens);
        sum(&mut self.prefix_passes, other.prefix_passes);
        sum(&mut self.waiting_ns, other.waiting_ns);
        sum(&mut self.held_tokens, other.held_tokens);
        highest(&mut self.most_held_tokens, other.most_held_tokens);
        highest(&mut self.longest_context, other.longest_context);
        highest(&mut self.most_passes_in_a_row, other.most_passes_in_a_row);
        self.prompt_is_signal |= other.prompt_is_signal;
        self.keys_grew |= other.keys_grew;
        self.had_prompt |= other.had_prompt;
    }
}
