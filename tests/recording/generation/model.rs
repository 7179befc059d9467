//! Small language models on candle. Each part spends a time of its own on the test's clock.

use crate::support::{linear, spend, zeros};
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::kv_cache::{ConcatKvCache, KvCache};
use candle_nn::{Embedding, Linear};
use profiler::profile_layer;

pub const VOCABULARY: usize = 50;
pub const WIDTH: usize = 8;
pub const BLOCKS: usize = 2;
pub const RESERVED: usize = 256;
/// Keys and values of 4 bytes in each block.
pub const BYTES_PER_TOKEN: u64 = (2 * BLOCKS * WIDTH * 4) as u64;
/// The blocks' inputs and outputs, the head's weights, input and output, and a row of the embedding read and written.
pub const WEIGHT_BYTES: u64 =
    4 * (BLOCKS * 2 * WIDTH + VOCABULARY * WIDTH + WIDTH + VOCABULARY + 2 * WIDTH) as u64;

pub const ATTENTION_NS_PER_KEY: u64 = 10;
pub const WEIGHTS_NS_PER_POSITION: u64 = 1_000;
pub const BLOCK_NS: u64 = 100;
pub const HEAD_NS: u64 = 300;
pub const SAMPLING_NS: u64 = 70;

/// What a pass over `positions` takes, without the head.
pub fn pass_ns(positions: u64, keys: u64) -> u64 {
    BLOCKS as u64 * (BLOCK_NS + WEIGHTS_NS_PER_POSITION * positions + ATTENTION_NS_PER_KEY * keys)
}

pub fn ids(batch: usize, positions: usize) -> Tensor {
    Tensor::zeros((batch, positions), DType::U32, &Device::Cpu).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caching {
    None,
    Cat,
    FrameworkCat,
    FrameworkReserved,
    InPlace,
    /// It attends to all that is reserved, as a captured graph must.
    Static,
    Window(usize),
}

struct Attention {
    caching: Caching,
    kept: Option<(Tensor, Tensor)>,
    length: usize,
    joining: ConcatKvCache,
    reserved: KvCache,
}

impl Attention {
    fn new(caching: Caching) -> Self {
        Self {
            caching,
            kept: None,
            length: 0,
            joining: ConcatKvCache::new(2),
            reserved: KvCache::new(2, RESERVED),
        }
    }

    #[profile_layer]
    fn forward(&mut self, x: &Tensor) -> Result<Tensor> {
        let (batch, positions, _) = x.dims3()?;
        let q = x.unsqueeze(1)?;
        let (k, v) = match (self.caching, self.kept.take()) {
            (Caching::Cat | Caching::Window(_), Some((k, v))) => {
                (Tensor::cat(&[&k, &q], 2)?, Tensor::cat(&[&v, &q], 2)?)
            }
            (Caching::FrameworkCat, _) => self.joining.append(&q, &q)?,
            (Caching::FrameworkReserved, _) => self.reserved.append(&q, &q)?,
            (Caching::InPlace | Caching::Static, kept) => {
                let room = || zeros(&[batch, 1, RESERVED, WIDTH]);
                let (k, v) = kept.unwrap_or_else(|| (room(), room()));
                k.slice_set(&q, 2, self.length)?;
                v.slice_set(&q, 2, self.length)?;
                (k, v)
            }
            _ => (q.clone(), q.clone()),
        };
        self.length += positions;
        let (first, keys) = match self.caching {
            Caching::InPlace => (0, self.length),
            Caching::Window(most) => (k.dim(2)?.saturating_sub(most), k.dim(2)?.min(most)),
            _ => (0, k.dim(2)?),
        };
        let seen = (k.narrow(2, first, keys)?, v.narrow(2, first, keys)?);
        self.kept = Some(if first > 0 { seen.clone() } else { (k, v) });
        spend(ATTENTION_NS_PER_KEY * keys as u64);
        let scores = candle_nn::ops::softmax_last_dim(&q.matmul(&seen.0.t()?)?)?;
        scores.matmul(&seen.1)?.squeeze(1)
    }
}

struct Dense;

impl Dense {
    #[profile_layer(flops = 2 * WIDTH * WIDTH)]
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        spend(WEIGHTS_NS_PER_POSITION * x.dim(1)? as u64);
        Ok(x.clone())
    }
}

pub struct Block {
    attn: Attention,
    mlp: Dense,
    on_entry: Option<Box<dyn FnOnce() + Send>>,
}

impl Block {
    pub fn new(caching: Caching) -> Self {
        Self { attn: Attention::new(caching), mlp: Dense, on_entry: None }
    }

    #[profile_layer]
    pub fn forward(&mut self, x: &Tensor) -> Result<Tensor> {
        if let Some(interrupt) = self.on_entry.take() {
            interrupt();
        }
        spend(BLOCK_NS);
        self.mlp.forward(&self.attn.forward(x)?)
    }
}

/// It gives features, and leaves the logits to a head.
pub struct Body {
    embed: Embedding,
    blocks: Vec<Block>,
}

impl Body {
    pub fn new(caching: Caching) -> Self {
        let embed = Embedding::new(zeros(&[VOCABULARY, WIDTH]), WIDTH);
        Self { embed, blocks: (0..BLOCKS).map(|_| Block::new(caching)).collect() }
    }

    pub fn clear(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.attn = Attention::new(block.attn.caching));
    }

    /// Runs `interrupt` in the next pass, before the last block.
    pub fn interrupt(&mut self, interrupt: impl FnOnce() + Send + 'static) {
        self.blocks[BLOCKS - 1].on_entry = Some(Box::new(interrupt));
    }

    pub fn swap_caches(&mut self, other: &mut Self) {
        for (own, theirs) in self.blocks.iter_mut().zip(&mut other.blocks) {
            std::mem::swap(&mut own.attn, &mut theirs.attn);
        }
    }

    #[profile_layer]
    pub fn forward(&mut self, tokens: &Tensor, _encoded: Option<&Tensor>) -> Result<Tensor> {
        let mut x = self.embed.forward(tokens)?;
        for block in &mut self.blocks {
            x = block.forward(&x)?;
        }
        Ok(x)
    }
}

pub struct Head(Linear);

impl Head {
    pub fn new() -> Self {
        Self(linear(WIDTH, VOCABULARY))
    }

    #[profile_layer]
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        spend(HEAD_NS);
        self.0.forward(x)
    }
}

pub struct Lm {
    pub body: Body,
    head: Head,
}

impl Lm {
    pub fn new(caching: Caching) -> Self {
        Self { body: Body::new(caching), head: Head::new() }
    }

    #[profile_layer]
    pub fn forward(&mut self, tokens: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.body.forward(tokens, None)?)
    }

    /// One request, with a cache or without.
    pub fn generate(&mut self, batch: usize, prompt: usize, new: usize) {
        self.body.clear();
        let is_cached = self.body.blocks[0].attn.caching != Caching::None;
        for made in 0..new {
            self.forward(&ids(batch, if is_cached && made > 0 { 1 } else { prompt + made })).unwrap();
            spend(SAMPLING_NS);
        }
    }
}
