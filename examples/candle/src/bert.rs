//! The BERT encoder of all-MiniLM-L6-v2, without the pooler.

use std::path::Path;

use candle_core::{DType, Module, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use profiler::profile_layer;

use crate::hub::Repository;

/// The weights and the tokenizer on the Hugging Face hub.
pub const MINILM: Repository = Repository {
    name: "sentence-transformers/all-MiniLM-L6-v2",
    files: &[crate::WEIGHTS_FILE, crate::TOKENIZER_FILE],
};

const VOCABULARY: usize = 30_522;
const POSITIONS: usize = 512;
const TOKEN_TYPES: usize = 2;
const LAYERS: usize = 6;
const WIDTH: usize = 384;
const HEADS: usize = 12;
const HEAD_SIZE: usize = WIDTH / HEADS;
const FEED_FORWARD_WIDTH: usize = 1536;
const NORM_EPSILON: f64 = 1e-12;

/// Turns token ids into one vector for each token.
pub struct BertModel {
    embeddings: Embeddings,
    encoder: Encoder,
}

#[profile_layer]
impl BertModel {
    /// Reads `model.safetensors` in `folder`.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        crate::load_weights(folder, Self::new)
    }

    /// Takes its weights by the names that they have on the hub.
    pub fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            embeddings: Embeddings::new(weights.pp("embeddings"))?,
            encoder: Encoder::new(weights.pp("encoder"))?,
        })
    }

    /// From three `[batch, tokens]` tensors to `[batch, tokens, 384]`. `mask` is 0 at padding, else 1.
    pub fn forward(&self, token_ids: &Tensor, token_types: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let (batch, tokens) = mask.dims2()?;
        // Added to the attention scores: 0 for a token, and so low for padding that softmax ignores it.
        let padding = ((mask.to_dtype(DType::F32)? - 1.0)? * 1e9)?.reshape((batch, 1, 1, tokens))?;
        let x = self.embeddings.forward(token_ids, token_types)?;
        self.encoder.forward(&x, &padding)
    }
}

struct Embeddings {
    words: Embedding,
    positions: Embedding,
    token_types: Embedding,
    norm: LayerNorm,
}

#[profile_layer]
impl Embeddings {
    fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            words: embedding(VOCABULARY, WIDTH, weights.pp("word_embeddings"))?,
            positions: embedding(POSITIONS, WIDTH, weights.pp("position_embeddings"))?,
            token_types: embedding(TOKEN_TYPES, WIDTH, weights.pp("token_type_embeddings"))?,
            norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("LayerNorm"))?,
        })
    }

    fn forward(&self, token_ids: &Tensor, token_types: &Tensor) -> Result<Tensor> {
        let positions = Tensor::arange(0, token_ids.dim(1)? as u32, token_ids.device())?.unsqueeze(0)?;
        let x = (self.words.forward(token_ids)? + self.token_types.forward(token_types)?)?;
        self.norm.forward(&x.broadcast_add(&self.positions.forward(&positions)?)?)
    }
}

struct Encoder {
    layers: Vec<EncoderLayer>,
}

#[profile_layer]
impl Encoder {
    fn new(weights: VarBuilder) -> Result<Self> {
        let layers = (0..LAYERS).map(|index| EncoderLayer::new(weights.pp("layer").pp(index)));
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    fn forward(&self, x: &Tensor, padding: &Tensor) -> Result<Tensor> {
        let mut x = x.clone();
        for layer in &self.layers {
            x = layer.forward(&x, padding)?;
        }
        Ok(x)
    }
}

struct EncoderLayer {
    attention: Attention,
    feed_forward: FeedForward,
}

#[profile_layer]
impl EncoderLayer {
    fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            attention: Attention::new(weights.pp("attention"))?,
            feed_forward: FeedForward::new(weights)?,
        })
    }

    fn forward(&self, x: &Tensor, padding: &Tensor) -> Result<Tensor> {
        self.feed_forward.forward(&self.attention.forward(x, padding)?)
    }
}

struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    norm: LayerNorm,
}

#[profile_layer]
impl Attention {
    fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            query: linear(WIDTH, WIDTH, weights.pp("self.query"))?,
            key: linear(WIDTH, WIDTH, weights.pp("self.key"))?,
            value: linear(WIDTH, WIDTH, weights.pp("self.value"))?,
            output: linear(WIDTH, WIDTH, weights.pp("output.dense"))?,
            norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("output.LayerNorm"))?,
        })
    }

    fn forward(&self, x: &Tensor, padding: &Tensor) -> Result<Tensor> {
        let (batch, tokens, _) = x.dims3()?;
        let by_head = (batch, tokens, HEADS, HEAD_SIZE);
        let query = self.query.forward(x)?.reshape(by_head)?.transpose(1, 2)?.contiguous()?;
        let key = self.key.forward(x)?.reshape(by_head)?.transpose(1, 2)?.contiguous()?;
        let value = self.value.forward(x)?.reshape(by_head)?.transpose(1, 2)?.contiguous()?;

        let scores = (query.matmul(&key.t()?)? / (HEAD_SIZE as f64).sqrt())?.broadcast_add(padding)?;
        let attention = candle_nn::ops::softmax_last_dim(&scores)?;
        let mixed = attention.matmul(&value)?.transpose(1, 2)?.contiguous()?.reshape(x.shape())?;
        self.norm.forward(&(self.output.forward(&mixed)? + x)?)
    }
}

struct FeedForward {
    up: Linear,
    down: Linear,
    norm: LayerNorm,
}

impl FeedForward {
    fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            up: linear(WIDTH, FEED_FORWARD_WIDTH, weights.pp("intermediate.dense"))?,
            down: linear(FEED_FORWARD_WIDTH, WIDTH, weights.pp("output.dense"))?,
            norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("output.LayerNorm"))?,
        })
    }
}

#[profile_layer]
impl Module for FeedForward {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let update = x.apply(&self.up)?.gelu_erf()?.apply(&self.down)?;
        (update + x)?.apply(&self.norm)
    }
}
