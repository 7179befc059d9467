//! Models whose cost comes from how the program runs them.

use crate::examples::*;
use crate::support::{Outputs, linear, numbers, steps, trainable};
use candle_core::{D, DType, Device, Module, Result, Tensor, Var};
use candle_nn::{Linear, Optimizer, SGD};
use profiler::profile_layer;
use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

struct Stack<Layer> {
    layers: Vec<Layer>,
}

#[profile_layer]
impl<Layer: Module> Module for Stack<Layer> {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.layers.iter().try_fold(x.clone(), |x, layer| layer.forward(&x)?.relu()? + x)
    }
}

fn stack<Layer>(depth: usize, layer: impl Fn() -> Result<Layer>) -> Result<Stack<Layer>> {
    Ok(Stack { layers: (0..depth).map(|_| layer()).collect::<Result<_>>()? })
}

fn repeat(model: &impl Module, x: &Tensor, count: usize) -> Outputs {
    steps(count, || model.forward(x))
}

pub fn large_weights(follows: bool) -> Outputs {
    let (x, weight) = (numbers(&[1, 1536]), || numbers(&[1536, 1536]) / 4.0);
    match follows {
        true => repeat(&stack(10, || quantize::quantized(&weight()?))?, &x, 60),
        false => repeat(&stack(10, || Ok(Linear::new(weight()?, None)))?, &x, 60),
    }
}

pub fn element_type(follows: bool) -> Outputs {
    let stored = || (numbers(&[1024, 1024]) / 4.0)?.to_dtype(DType::BF16);
    let model =
        stack(4, || if follows { cast_once::layer(&stored()?) } else { Ok(Linear::new(stored()?, None)) })?;
    repeat(&model, &numbers(&[1, 1024]).to_dtype(if follows { DType::F32 } else { DType::BF16 })?, 100)
}

/// The environment makes the twin of this and of the next two.
pub fn small_products(_: bool) -> Outputs {
    repeat(&stack(10, || Ok(linear(256, 256)))?, &numbers(&[16, 256]), 300)
}

pub fn large_products(_: bool) -> Outputs {
    repeat(&stack(2, || Ok(linear(2048, 2048)))?, &numbers(&[256, 2048]), 20)
}

pub fn large_temporaries(_: bool) -> Outputs {
    #[profile_layer]
    fn polynomial(x: &Tensor) -> Result<Tensor> {
        let square = x.sqr()?;
        (&square * x)? + (&square + x)?
    }

    let x = numbers(&[1024, 1024]);
    steps(200, || polynomial(&x))
}

pub fn one_at_a_time(follows: bool) -> Outputs {
    let (model, inputs) = (stack(4, || Ok(linear(16, 16)))?, numbers(&[256, 16]).chunk(256, 0)?);
    steps(40, || match follows {
        true => batch::all_at_once(&model, &inputs),
        false => Tensor::cat(&inputs.iter().map(|x| model.forward(x)).collect::<Result<Vec<_>>>()?, 0),
    })
}

pub fn slow_loader(follows: bool) -> Outputs {
    let (model, x) = (stack(4, || Ok(linear(1024, 1024)))?, numbers(&[64, 1024]));
    let loader = std::iter::repeat(x).inspect(|_| std::thread::sleep(Duration::from_millis(5)));
    let mut batches: Box<dyn Iterator<Item = Tensor>> =
        if follows { Box::new(prefetch::prefetched(loader)) } else { Box::new(loader) };
    steps(50, || {
        let loading = profiler::scope("load batch");
        let batch = batches.next().unwrap();
        drop(loading);
        model.forward(&batch)
    })
}

/// Gives weights, and so the sum of all gradients.
pub fn kept_loss(follows: bool) -> Outputs {
    #[profile_layer(autograd)]
    fn loss(model: &Stack<Linear>, x: &Tensor) -> Result<Tensor> {
        model.forward(x)?.sqr()?.mean_all()
    }

    let (model, x) = (stack(4, || Ok(trainable(256, 256)))?, numbers(&[64, 256]));
    let weights = model.layers.iter().map(|layer| Var::from_tensor(layer.weight()));
    let mut optimizer = SGD::new(weights.collect::<Result<_>>()?, 0.5)?;
    let mut total = Tensor::new(0f32, &Device::Cpu)?;
    steps(80, || {
        let loss = loss(&model, &x)?;
        total = if follows { detach::add_up(&total, &loss)? } else { (&total + &loss)? };
        optimizer.backward_step(&loss)?;
        Ok(model.layers[0].weight().clone())
    })
}

pub fn kept_outputs(follows: bool) -> Outputs {
    let (model, x) = (stack(2, || Ok(linear(256, 256)))?, numbers(&[512, 256]));
    let mut history = VecDeque::new();
    steps(100, || {
        let output = model.forward(&x)?;
        if follows {
            bounded::remember(&mut history, output)
        } else {
            history.push_front(output)
        }
        Ok(history[0].clone())
    })
}

pub fn fresh_buffers(follows: bool) -> Outputs {
    #[profile_layer]
    fn corners(cells: &[f32], follows: bool) -> f32 {
        let mut kept = Vec::new();
        let first = |cell: &[f32]| match follows {
            true => black_box(scratch::scaled(cell, 2.0, &mut kept))[0],
            false => black_box(Vec::from_iter(cell.iter().map(|x| x * 2.0)))[0],
        };
        cells.chunks(8).map(first).fold(0.0, f32::max)
    }

    let cells = numbers(&[1 << 20]).to_vec1()?;
    steps(100, || Tensor::new(corners(&cells, follows), &Device::Cpu))
}

/// Gives the largest of the results, since the slow model's smallest are infinite.
pub fn overflow(follows: bool) -> Outputs {
    #[profile_layer]
    fn log_probabilities(logits: &Tensor, follows: bool) -> Result<Tensor> {
        match follows {
            true => log_softmax::log_probabilities(logits),
            false => candle_nn::ops::softmax(logits, D::Minus1)?.log(),
        }
    }

    let logits = (numbers(&[4, 64]) * 4000.0)?;
    steps(3, || {
        let result = log_probabilities(&logits, follows)?;
        profiler::metric("loss", -result.mean_all()?.to_scalar::<f32>()?);
        result.max(D::Minus1)
    })
}
