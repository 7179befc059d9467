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

/// These hold even beside the name of a weight, as in `grad_w1`.
const STATE_WORDS: &str = "cache caches cached running prev saved history grad grads gradient gradients velocity \
    momentum moment";

const BUFFER_WORDS: &str = "mask masks causal tril kv cos sin freq freqs rope rotary pe sinusoid sinusoids sinusoidal \
    inf eps buffer buf scratch input inputs activations state last past noise alibi slopes window zeros ones";

/// With one of these, or the name of a weight, a buffer's word says nothing: `mask_token`, `w_kv`.
const LEARNED_WORDS: &str = "token tokens proj emb";

const WEIGHT_WORDS: &str = "w b weight weights bias biases gamma beta gain scale kernel kernels filters embedding \
    embeddings embed wq wk wv wo wte wpe";

pub(crate) fn is_buffer_in_checkpoint(name: &str) -> bool {
    SAVED_BUFFERS.iter().any(|end| name.ends_with(end))
}

/// Whether a field of this name holds a table, a mask, a cache or the state of training.
pub(crate) fn is_buffer_field(name: &str) -> bool {
    let may_be_learned = has_word(name, WEIGHT_WORDS) || has_word(name, LEARNED_WORDS);
    has_word(name, STATE_WORDS) || (has_word(name, BUFFER_WORDS) && !may_be_learned)
}

pub(super) fn is_weight_field(name: &str) -> bool {
    // `d_weight` is a gradient.
    let may_be_buffer = has_word(name, STATE_WORDS) || has_word(name, BUFFER_WORDS) || name.starts_with("d_");
    has_word(name, WEIGHT_WORDS) && !may_be_buffer
}

fn has_word(name: &str, words: &str) -> bool {
    let is_listed = |own: &str| words.split(' ').any(|word| word == own.trim_end_matches(char::is_numeric));
    name.split('_').any(is_listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_by_its_whole_words() {
        assert!(["kv_cache", "inv_freq", "grad_w1", "cos", "input"].into_iter().all(is_buffer_field));
        assert!(!["cosine_scale", "single", "gamma"].into_iter().any(is_buffer_field));
        assert!(["w1", "q_bias", "token_embedding"].into_iter().all(is_weight_field));
        for mixed in ["w_kv", "mask_token", "alibi_bias"] {
            assert!(!is_buffer_field(mixed) && !is_weight_field(mixed), "{mixed}");
        }
        assert!(!["d_weight", "width", "input"].into_iter().any(is_weight_field));
    }
}
