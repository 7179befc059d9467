//! From sentences to their similarities, with MiniLM.

use std::path::Path;

use anyhow::{Error, Result};
use candle_core::{DType, Device, Tensor};
use profiler::profile_op;
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

use crate::bert::BertModel;

/// Longer sentences are cut, as the model's own pipeline does.
const MAX_TOKENS: usize = 256;

/// MiniLM with its tokenizer.
pub struct SentenceEncoder {
    tokenizer: Tokenizer,
    model: BertModel,
}

impl SentenceEncoder {
    /// Reads `model.safetensors` and `tokenizer.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let model = BertModel::load(folder)?;
        let mut tokenizer = crate::load_tokenizer(folder)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(Error::from_boxed)?;
        tokenizer.with_padding(Some(PaddingParams::default()));
        Ok(Self { tokenizer, model })
    }

    /// The cosine similarity of each sentence to each, from -1 to 1.
    pub fn similarities(&self, sentences: &[&str]) -> Result<Vec<Vec<f32>>> {
        let [token_ids, token_types, mask] = self.tokenize(sentences)?;
        let tokens = self.model.forward(&token_ids, &token_types, &mask)?;
        let directions = pool(&tokens, &mask)?;
        Ok(directions.matmul(&directions.t()?)?.to_vec2()?)
    }

    #[profile_op]
    fn tokenize(&self, sentences: &[&str]) -> Result<[Tensor; 3]> {
        let encodings = self.tokenizer.encode_batch(sentences.to_vec(), true).map_err(Error::from_boxed)?;
        let stack = |part: fn(&Encoding) -> &[u32]| {
            Tensor::new(encodings.iter().map(part).collect::<Vec<_>>(), &Device::Cpu)
        };
        Ok([stack(Encoding::get_ids)?, stack(Encoding::get_type_ids)?, stack(Encoding::get_attention_mask)?])
    }
}

/// The direction of the mean of each sentence's tokens, without the padding.
#[profile_op]
fn pool(tokens: &Tensor, mask: &Tensor) -> candle_core::Result<Tensor> {
    let sums = tokens.broadcast_mul(&mask.to_dtype(DType::F32)?.unsqueeze(2)?)?.sum(1)?;
    sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)
}
