//! Decoders that handle their keys and values badly, or keep their graphs.

use crate::examples::*;
use crate::support::{Outputs, linear, numbers, steps, trainable};
use candle_core::{Module, Result, Tensor};
use candle_nn::Linear;
use candle_nn::kv_cache::KvCache;
use candle_nn::ops::softmax_last_dim;
use profiler::profile_layer;

const HEADS: usize = 8;

enum Past {
    None,
    Joined(Tensor, Tensor),
    Reserved(KvCache),
}

struct Attention {
    query: Linear,
    key: Linear,
    past: Past,
    kv_heads: usize,
    repeats: bool,
}

#[profile_layer]
fn repeated(x: &Tensor, times: usize) -> Result<Tensor> {
    let (batch, heads, length, size) = x.dims4()?;
    Tensor::cat(&vec![x; times], 2)?.reshape((batch, heads * times, length, size))
}

impl Attention {
    fn new(kv_heads: usize, prompt: usize, is_reserved: bool) -> Result<Self> {
        let earlier = numbers(&[1, kv_heads, prompt, 64]);
        let mut cache = KvCache::new(2, prompt + 128);
        cache.append(&earlier, &earlier)?;
        let past = if is_reserved { Past::Reserved(cache) } else { Past::Joined(earlier.clone(), earlier) };
        Ok(Self { query: linear(512, 512), key: linear(512, 64 * kv_heads), past, kv_heads, repeats: false })
    }
}

#[profile_layer]
impl Attention {
    /// Gives the result for the last position.
    fn forward(&mut self, x: &Tensor) -> Result<Tensor> {
        let length = x.dim(1)?;
        let new = self.key.forward(x)?.reshape((1, length, self.kv_heads, 64))?.transpose(1, 2)?;
        let (keys, values) = match &mut self.past {
            Past::None => (new.contiguous()?, new.contiguous()?),
            Past::Reserved(cache) => kv_cache::with_past(cache, &new, &new)?,
            Past::Joined(keys, values) => {
                (*keys, *values) = (Tensor::cat(&[&*keys, &new], 2)?, Tensor::cat(&[&*values, &new], 2)?);
                (keys.clone(), values.clone())
            }
        };
        let times = HEADS / self.kv_heads;
        let (keys, values) =
            if self.repeats { (repeated(&keys, times)?, repeated(&values, times)?) } else { (keys, values) };
        let queries = self.query.forward(x)?.narrow(1, length - 1, 1)?.reshape((1, HEADS, 1, 64))?;
        softmax_last_dim(&grouped_queries::scores(&queries, &keys)?)?.matmul(&values)?.reshape((1, 512))
    }
}

fn decode(mut attention: Attention) -> Outputs {
    let x = numbers(&[1, 1, 512]);
    steps(100, || attention.forward(&x))
}

pub fn joined_cache(follows: bool) -> Outputs {
    decode(Attention::new(HEADS, 2000, follows)?)
}

pub fn repeated_heads(follows: bool) -> Outputs {
    decode(Attention { repeats: !follows, ..Attention::new(2, 2000, true)? })
}

pub fn no_cache(follows: bool) -> Outputs {
    let past = if follows { Past::Reserved(KvCache::new(2, 256)) } else { Past::None };
    let mut attention = Attention { past, ..Attention::new(HEADS, 1, true)? };
    let (text, mut length) = (numbers(&[1, 256, 512]), 0);
    steps(256, || {
        length += 1;
        attention.forward(&if follows { text.narrow(1, length - 1, 1)? } else { text.narrow(1, 0, length)? })
    })
}

pub fn variables(follows: bool) -> Outputs {
    let layer =
        || if follows { plain_weights::for_inference(&trainable(512, 512)) } else { trainable(512, 512) };
    decode(Attention { query: layer(), key: layer(), ..Attention::new(HEADS, 100, false)? })
}

pub fn scaled_keys(follows: bool) -> Outputs {
    #[profile_layer]
    fn attend(queries: &Tensor, keys: &Tensor, ready: Option<&Tensor>) -> Result<Tensor> {
        let scores = match ready {
            Some(ready) => queries.matmul(ready)?,
            None => queries.matmul(&(keys.t()? * 0.35)?)?,
        };
        softmax_last_dim(&scores)?.matmul(keys)
    }

    let (queries, keys) = (numbers(&[1, 6, 4, 64]), numbers(&[1, 6, 1500, 64]));
    let ready = prepare_once::ready_keys(&keys, 0.35)?;
    steps(100, || attend(&queries, &keys, follows.then_some(&ready)))
}
