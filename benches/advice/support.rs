//! What the models are made of.

use candle_core::{Device, Result, Tensor, Var};
use candle_nn::Linear;

/// Some of a model's outputs or gradients, which its twin must give too.
pub type Outputs = Result<Vec<f32>>;

/// The same in every process, which candle's random numbers are not.
pub fn numbers(dims: &[usize]) -> Tensor {
    let count = dims.iter().product::<usize>() as u32;
    let number = |at: u32| ((at ^ at >> 7).wrapping_mul(0x9e37_79b9) >> 16) as f32 / 655_360.0 - 0.05;
    Tensor::from_vec((1..=count).map(number).collect(), dims, &Device::Cpu).unwrap()
}

pub fn linear(from: usize, to: usize) -> Linear {
    Linear::new(numbers(&[to, from]), Some(numbers(&[to])))
}

pub fn trainable(from: usize, to: usize) -> Linear {
    let variable = |dims| Var::from_tensor(&numbers(dims)).unwrap().into_inner();
    Linear::new(variable(&[to, from]), Some(variable(&[to])))
}

/// Runs `pass` in so many steps, and gives the start of its last result.
pub fn steps(count: usize, mut pass: impl FnMut() -> Result<Tensor>) -> Outputs {
    // Building the model is no part of the first step.
    profiler::flush();
    for _ in 1..count {
        pass()?;
        profiler::step(1);
    }
    let last = pass()?;
    profiler::step(1);
    let last = last.flatten_all()?.to_dtype(candle_core::DType::F32)?;
    last.narrow(0, 0, last.elem_count().min(64))?.to_vec1()
}
