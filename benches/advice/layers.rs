//! Models in which one kind of layer is slow. `follows` makes each its twin.

use crate::examples::*;
use crate::support::{Outputs, linear, numbers, steps};
use candle_core::{D, DType, Module, ModuleT, Result, Tensor};
use candle_nn::{BatchNorm, Conv1d, Conv1dConfig, Conv2d, Conv2dConfig, Linear};
use profiler::profile_layer;

pub fn depthwise_1d(follows: bool) -> Outputs {
    #[profile_layer]
    fn mixer(x: &Tensor, fc: &Linear, conv: &Conv1d, taps: Option<&Tensor>) -> Result<Tensor> {
        let x = fc.forward(x)?;
        match taps {
            Some(taps) => depthwise_1d::depthwise(&x, taps),
            None => conv.forward(&x.transpose(1, 2)?.contiguous()?)?.transpose(1, 2)?.contiguous(),
        }
    }

    let (x, fc, kernel) = (numbers(&[1, 32, 1024]), linear(1024, 1024), numbers(&[1024, 1, 3]));
    let taps = kernel.squeeze(1)?.t()?.contiguous()?;
    let conv = Conv1d::new(kernel, None, Conv1dConfig { groups: 1024, ..Default::default() });
    steps(30, || mixer(&x, &fc, &conv, follows.then_some(&taps)))
}

pub fn depthwise_2d(follows: bool) -> Outputs {
    #[profile_layer]
    fn block(x: &Tensor, fc: &Linear, conv: &Conv2d, taps: Option<&Tensor>) -> Result<Tensor> {
        let x = match taps {
            Some(taps) => {
                let padded = x.get(0)?.pad_with_zeros(0, 3, 3)?.pad_with_zeros(1, 3, 3)?;
                depthwise_2d::depthwise(&padded, taps)?.unsqueeze(0)?
            }
            None => {
                conv.forward(&x.permute((0, 3, 1, 2))?.contiguous()?)?.permute((0, 2, 3, 1))?.contiguous()?
            }
        };
        fc.forward(&x)
    }

    let (x, fc, kernel) = (numbers(&[1, 14, 14, 384]), linear(384, 1536), numbers(&[384, 1, 7, 7]));
    let taps = kernel.squeeze(1)?.permute((1, 2, 0))?.contiguous()?;
    let conv = Conv2d::new(kernel, None, Conv2dConfig { groups: 384, padding: 3, ..Default::default() });
    steps(20, || block(&x, &fc, &conv, follows.then_some(&taps)))
}

struct Head {
    body: Linear,
    head: Linear,
    follows: bool,
}

impl Head {
    fn new(words: usize, follows: bool) -> Self {
        Self { body: linear(512, 512), head: linear(512, words), follows }
    }

    fn last(&self, hidden: &Tensor) -> Result<Tensor> {
        if self.follows { contiguous::last_position(hidden) } else { hidden.narrow(1, 7, 1) }
    }
}

#[profile_layer]
impl Head {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.last(&self.body.forward(x)?)?)
    }

    fn forward_broadcast(&self, x: &Tensor) -> Result<Tensor> {
        self.last(&self.body.forward(x)?)?.broadcast_matmul(&self.head.weight().t()?)
    }

    fn forward_transposed(&self, x: &Tensor) -> Result<Tensor> {
        let (x, table) = (self.body.forward(x)?, self.head.weight());
        if self.follows { view::logits(&x, table) } else { x.matmul(&table.t()?.contiguous()?) }
    }
}

pub fn strided_linear(follows: bool) -> Outputs {
    let (model, x) = (Head::new(4096, follows), numbers(&[128, 8, 512]));
    steps(20, || model.forward(&x))
}

pub fn strided_product(follows: bool) -> Outputs {
    let (model, x) = (Head::new(8000, follows), numbers(&[4, 8, 512]));
    steps(20, || model.forward_broadcast(&x))
}

pub fn weight_copy(follows: bool) -> Outputs {
    let (model, x) = (Head::new(8000, follows), numbers(&[1, 512]));
    steps(40, || model.forward_transposed(&x))
}

pub fn weight_cast(follows: bool) -> Outputs {
    #[profile_layer]
    fn project(x: &Tensor, stored: &Tensor, ready: Option<&Linear>) -> Result<Tensor> {
        match ready {
            Some(layer) => layer.forward(x),
            None => x.matmul(&stored.to_dtype(DType::F32)?.t()?),
        }
    }

    let (x, stored) = (numbers(&[8, 1024]), numbers(&[2048, 1024]).to_dtype(DType::F16)?);
    let ready = cast_once::layer(&stored)?;
    steps(40, || project(&x, &stored, follows.then_some(&ready)))
}

pub fn softmax(follows: bool) -> Outputs {
    #[profile_layer]
    fn attend(x: &Tensor, follows: bool) -> Result<Tensor> {
        let scores = x.matmul(&x.t()?)?;
        let weights = match follows {
            true => fused_softmax::attention_weights(&scores)?,
            false => candle_nn::ops::softmax(&scores, D::Minus1)?,
        };
        weights.matmul(x)
    }

    let x = numbers(&[1, 4, 256, 64]);
    steps(60, || attend(&x, follows))
}

pub fn batch_norm(follows: bool) -> Outputs {
    #[profile_layer]
    fn block(x: &Tensor, conv: &Conv2d, norm: Option<&BatchNorm>) -> Result<Tensor> {
        let x = conv.forward(x)?;
        norm.map_or_else(|| Ok(x.clone()), |norm| norm.forward_t(&x, false))
    }

    let (x, each) = (numbers(&[1, 32, 56, 56]), || numbers(&[64]));
    let conv = Conv2d::new(numbers(&[64, 32, 1, 1]), None, Default::default());
    let norm = BatchNorm::new(64, each(), (each() + 1.0)?, each(), each(), 1e-5)?;
    let folded = fold_norm::folded(&conv, &norm)?;
    steps(100, || if follows { block(&x, &folded, None) } else { block(&x, &conv, Some(&norm)) })
}
