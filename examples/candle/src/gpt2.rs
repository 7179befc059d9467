//! distilgpt2, with a cache of keys and values.

use std::path::Path;

use candle_core::{D, Device, IndexOp, Module, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm};
use profiler::profile_layer;

use crate::hub::Repository;

/// The weights and the tokenizer on the Hugging Face hub.
pub const DISTILGPT2: Repository =
    Repository { name: "distilbert/distilgpt2", files: &[crate::WEIGHTS_FILE, crate::TOKENIZER_FILE] };

/// The most tokens in a text, prompt included.
pub const POSITIONS: usize = 1024;

const VOCABULARY: usize = 50_257;
const LAYERS: usize = 6;
const WIDTH: usize = 768;
const HEADS: usize = 12;
const HEAD_SIZE: usize = WIDTH / HEADS;
const NORM_EPSILON: f64 = 1e-5;

/// The keys and values of the tokens so far.
#[derive(Default)]
pub struct Cache {
    tokens: usize,
    layers: [Option<(Tensor, Tensor)>; LAYERS],
}

/// Gives the logits of the token that follows each one.
pub struct Gpt2 {
    words: Embedding,
    positions: Embedding,
    blocks: Vec<Block>,
    norm: LayerNorm,
    head: Linear,
}

#[profile_layer]
impl Gpt2 {
    /// Reads `model.safetensors` in `folder`.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        crate::load_weights(folder, |weights| Self::new(weights.pp("transformer")))
    }

    fn new(weights: VarBuilder) -> Result<Self> {
        let words = embedding(VOCABULARY, WIDTH, weights.pp("wte"))?;
        Ok(Self {
            head: Linear::new(words.embeddings().clone(), None),
            words,
            positions: embedding(POSITIONS, WIDTH, weights.pp("wpe"))?,
            blocks: (0..LAYERS).map(|index| Block::new(weights.pp("h").pp(index))).collect::<Result<_>>()?,
            norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("ln_f"))?,
        })
    }

    /// From `[batch, tokens]` to `[batch, tokens, 50257]`. The tokens follow those in `cache`, and join them.
    pub fn forward(&self, token_ids: &Tensor, cache: &mut Cache) -> Result<Tensor> {
        let (start, device) = (cache.tokens, token_ids.device());
        cache.tokens += token_ids.dim(1)?;
        let positions = Tensor::arange(start as u32, cache.tokens as u32, device)?.unsqueeze(0)?;
        let mask = causal_mask(start, cache.tokens, device)?;
        let mut x = self.words.forward(token_ids)?.broadcast_add(&self.positions.forward(&positions)?)?;
        for (block, past) in self.blocks.iter().zip(&mut cache.layers) {
            x = block.forward(&x, &mask, past)?;
        }
        self.head.forward(&self.norm.forward(&x)?)
    }

    /// Continues `prompt` with the likeliest token, `count` times. Each token is a step.
    pub fn generate(&self, prompt: &[u32], count: usize) -> Result<Vec<u32>> {
        let (mut cache, mut tokens) = (Cache::default(), prompt.to_vec());
        for _ in 0..count {
            let _phase = profiler::phase(if cache.tokens == 0 { "prefill" } else { "decode" });
            let unseen = &tokens[cache.tokens..];
            let logits = self.forward(&Tensor::new(unseen, &Device::Cpu)?.unsqueeze(0)?, &mut cache)?;
            let next = logits.i((0, unseen.len() - 1))?.argmax(0)?.to_scalar()?;
            tokens.push(next);
            profiler::step(1);
        }
        Ok(tokens.split_off(prompt.len()))
    }
}

/// Added to the attention scores, so that a token sees none after it.
fn causal_mask(start: usize, end: usize, device: &Device) -> Result<Tensor> {
    let row = |query| (0..end).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
    Tensor::from_vec((start..end).flat_map(row).collect(), (end - start, end), device)
}

/// The hub keeps these weights as `[inputs, outputs]`.
fn linear(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Linear> {
    Ok(Linear::new(weights.get((inputs, outputs), "weight")?.t()?, Some(weights.get(outputs, "bias")?)))
}

struct Block {
    attention_norm: LayerNorm,
    attention: Attention,
    mlp_norm: LayerNorm,
    up: Linear,
    down: Linear,
}

#[profile_layer]
impl Block {
    fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            attention_norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("ln_1"))?,
            attention: Attention {
                input: linear(WIDTH, 3 * WIDTH, weights.pp("attn.c_attn"))?,
                output: linear(WIDTH, WIDTH, weights.pp("attn.c_proj"))?,
            },
            mlp_norm: layer_norm(WIDTH, NORM_EPSILON, weights.pp("ln_2"))?,
            up: linear(WIDTH, 4 * WIDTH, weights.pp("mlp.c_fc"))?,
            down: linear(4 * WIDTH, WIDTH, weights.pp("mlp.c_proj"))?,
        })
    }

    fn forward(&self, x: &Tensor, mask: &Tensor, past: &mut Option<(Tensor, Tensor)>) -> Result<Tensor> {
        let x = (x + self.attention.forward(&x.apply(&self.attention_norm)?, mask, past)?)?;
        &x + x.apply(&self.mlp_norm)?.apply(&self.up)?.gelu()?.apply(&self.down)?
    }
}

struct Attention {
    input: Linear,
    output: Linear,
}

#[profile_layer]
impl Attention {
    fn forward(&self, x: &Tensor, mask: &Tensor, past: &mut Option<(Tensor, Tensor)>) -> Result<Tensor> {
        let (batch, tokens, _) = x.dims3()?;
        let parts = self.input.forward(x)?.reshape((batch, tokens, 3, HEADS, HEAD_SIZE))?;
        let by_head = |part: usize| parts.i((.., .., part))?.transpose(1, 2)?.contiguous();
        let (query, mut key, mut value) = (by_head(0)?, by_head(1)?, by_head(2)?);
        if let Some((past_key, past_value)) = past.take() {
            key = Tensor::cat(&[past_key, key], D::Minus2)?;
            value = Tensor::cat(&[past_value, value], D::Minus2)?;
        }

        let scores = (query.matmul(&key.t()?)? / (HEAD_SIZE as f64).sqrt())?.broadcast_add(mask)?;
        let mixed = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&value)?;
        *past = Some((key, value));
        self.output.forward(&mixed.transpose(1, 2)?.reshape(x.shape())?)
    }
}
