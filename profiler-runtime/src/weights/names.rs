//! What a tensor's name says about it.

/// The ends of names that PyTorch saves with a model, and leaves out of its parameters.
const SAVED_BUFFERS: &[&str] = &[
    "running_mean",
    "running_var",
    "num_batches_tracked",
    "inv_freq",
    "rope_freqs.weight",
    "position_ids",
    "relative_position_index",
    "masked_bias",
    "inited",
    "initialized",
    "cluster_size",
    "cluster_usage",
    "embed_avg",
    "embed_sum",
    "embedding_sum",
    "codebook.embed",
];

const BUFFER_WORDS: &[&str] = &[
    "mask",
    "masks",
    "cache",
    "caches",
    "cached",
    "kv",
    "cos",
    "sin",
    "freq",
    "freqs",
    "rope",
    "rotary",
    "running",
    "inf",
    "eps",
    "buffer",
    "buf",
    "scratch",
    "state",
    "last",
    "prev",
    "past",
    "saved",
    "history",
    "grad",
    "grads",
    "gradient",
    "gradients",
    "velocity",
    "momentum",
    "moment",
    "noise",
    "alibi",
    "slopes",
    "window",
    "zeros",
    "ones",
];

const WEIGHT_WORDS: &[&str] = &[
    "w",
    "b",
    "weight",
    "weights",
    "bias",
    "biases",
    "gamma",
    "beta",
    "gain",
    "scale",
    "kernel",
    "kernels",
    "filters",
    "embedding",
    "embeddings",
    "embed",
    "wq",
    "wk",
    "wv",
    "wo",
    "wte",
    "wpe",
];

pub(crate) fn is_buffer_in_checkpoint(name: &str) -> bool {
    SAVED_BUFFERS.iter().any(|end| name.ends_with(end))
}

/// Whether a field of this name holds a table, a mask, a cache or the state of training.
pub(crate) fn is_buffer_field(name: &str) -> bool {
    has_word(name, BUFFER_WORDS)
}

pub(super) fn is_weight_field(name: &str) -> bool {
    // `d_weight` is a gradient.
    has_word(name, WEIGHT_WORDS) && !name.starts_with("d_")
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| words.contains(&word.trim_end_matches(char::is_numeric)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_by_its_whole_words() {
        assert!(["kv_cache", "inv_freq", "grad_w1", "cos"].into_iter().all(is_buffer_field));
        assert!(!["cosine_scale", "single", "gamma"].into_iter().any(is_buffer_field));
        assert!(["w1", "q_bias", "token_embedding"].into_iter().all(is_weight_field));
        assert!(!["d_weight", "width", "input"].into_iter().any(is_weight_field));
    }
}
