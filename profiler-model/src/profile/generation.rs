//! A language model's requests, as its calls show them.

use super::Latency;

/// The name of the phase in which a model reads its prompts.
pub const PREFILL: &str = "prefill";
/// The name of the phase in which it makes each further token.
pub const DECODE: &str = "decode";

record! {
    /// The requests of one model that generates tokens. A request is a pass over a prompt, which gives the first
    /// token, and the decode passes after it, which give one more each.
    pub struct Generation {
        /// The path of the layer whose passes give the tokens.
        pub model: String,
        /// The path of the layer that runs before a request and whose output that one reads.
        pub encoder: Option<String>,
        /// Each decode pass is given all the tokens so far, and not only the last.
        pub whole_prefix: bool,
        /// A batch is one request.
        pub requests: u64,
        /// The tokens of the requests' prompts, in all sequences. Where the encoder takes tokens, they are those.
        pub prompt_tokens: u64,
        /// The tokens that were generated, in all sequences and with the first of each.
        pub new_tokens: u64,
        /// Those of them that decode passes gave.
        pub decode_tokens: u64,
        /// The decode passes. Each gives a token for every sequence of its batch.
        pub decode_passes: u64,
        /// The model's passes that are part of no request, as in a warm-up or in training.
        pub other_passes: u64,
        /// The most sequences in one pass.
        pub largest_batch: u64,
        /// The most tokens that one sequence has had in a pass.
        pub longest_context: u64,
        /// The mean of `first_token`.
        pub time_to_first_token_ns: Option<u64>,
        /// From the start of a request's first pass, or of its encoder's, to that of its first decode pass. `None`
        /// where no request began.
        pub first_token: Option<Latency>,
        /// The encoder takes no tokens, so that the time to the first one does not follow from `prompt_tokens`.
        pub prompt_is_signal: bool,
        /// `prompt_tokens` over the time to the first tokens. `None` under `prompt_is_signal`.
        pub prompt_tokens_per_second: Option<f64>,
        /// `decode_tokens` over `decode_ns`. With several requests at once, it is the rate of each.
        pub tokens_per_second: Option<f64>,
        /// The time from each token of a request to the next, summed.
        pub decode_ns: u64,
        /// The distribution of those times.
        pub between_tokens: Option<Latency>,
        /// Where `decode_ns` went. `None` without operations' rows, or where those have only launch times.
        pub split: Option<TokenSplit>,
        /// The weights that a decode pass reads, with the operands of their products.
        pub weight_bytes_per_pass: Option<u64>,
        /// The part of the KV cache that a decode pass reads, on average.
        pub cache_bytes_per_pass: Option<u64>,
        /// What one token of one sequence adds to the KV cache, in all layers. `None` where no write to one was seen.
        pub cache_bytes_per_token: Option<u64>,
        /// The most that one request has used of it.
        pub cache_bytes: Option<u64>,
        /// Its size, where it is reserved ahead.
        pub cache_reserved_bytes: Option<u64>,
        /// The decode passes by the length of their context, with 16 entries to a doubling.
        pub by_context: Vec<ContextTime>,
    }
}

record! {
    /// Where the time between tokens went. The parts sum to it.
    pub struct TokenSplit {
        /// Products with weights, and embeddings.
        pub weights_ns: u64,
        /// The rest of the layers that attend: scores, masks, softmax and rotation.
        pub attention_ns: u64,
        /// Writes to the KV cache, and copies of it.
        pub cache_ns: u64,
        /// All that the program does between two passes, sampling among it.
        pub sampling_ns: u64,
        /// Norms, activations and the like, and the passes of other requests.
        pub other_ns: u64,
    }
}

record! {
    /// The decode passes whose contexts are of about one length.
    pub struct ContextTime {
        /// The least length that belongs to this entry.
        pub context: u64,
        /// How many passes there were.
        pub passes: u64,
        /// Their part of `decode_ns`.
        pub total_ns: u64,
    }
}

impl Generation {
    /// Works out the figures that follow from the sums.
    #[doc(hidden)]
    pub fn fill_rates(&mut self) {
        let rate = |tokens: u64, ns: f64| (tokens > 0 && ns > 0.0).then(|| tokens as f64 * 1e9 / ns);
        let first_ns = self.first_token.as_ref().map(|latency| latency.mean_ns);
        self.time_to_first_token_ns = first_ns.map(|ns| ns.round() as u64);
        self.prompt_tokens_per_second = first_ns
            .filter(|_| !self.prompt_is_signal)
            .and_then(|ns| rate(self.prompt_tokens, ns * self.requests as f64));
        self.tokens_per_second = rate(self.decode_tokens, self.decode_ns as f64);
    }

    /// The weights and the cache together.
    pub fn bytes_per_pass(&self) -> Option<u64> {
        Some(self.weight_bytes_per_pass?.saturating_add(self.cache_bytes_per_pass.unwrap_or(0)))
    }
}
