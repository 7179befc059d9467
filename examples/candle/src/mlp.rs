//! A perceptron of 784, 512, 256 and 10 units, trained by candle's autograd.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Activation, Linear, Optimizer, SGD, VarBuilder, VarMap, linear, loss};
use profiler::profile_layer;

/// The pictures in one step.
pub const BATCH: usize = 64;

const PIXELS: usize = 28 * 28;
const CLASSES: usize = 10;
const NOISE: f64 = 2.0;
const LEARNING_RATE: f64 = 0.01;

/// From `[batch, 784]` to ten logits each.
pub struct Mlp {
    first: Linear,
    second: Linear,
    head: Linear,
    relu: Activation,
}

impl Mlp {
    /// Takes its weights from `weights`, which makes them if it holds variables.
    pub fn new(weights: &VarBuilder) -> Result<Self> {
        Ok(Self {
            first: linear(PIXELS, 512, weights.pp("first"))?,
            second: linear(512, 256, weights.pp("second"))?,
            head: linear(256, CLASSES, weights.pp("head"))?,
            relu: Activation::Relu,
        })
    }
}

// `autograd` is all that backward time by layer takes.
#[profile_layer(autograd)]
impl Module for Mlp {
    fn forward(&self, pictures: &Tensor) -> Result<Tensor> {
        let x = pictures.apply(&self.first)?.apply(&self.relu)?;
        x.apply(&self.second)?.apply(&self.relu)?.apply(&self.head)
    }
}

/// Trains a new network to tell ten random patterns apart through noise.
///
/// `on_step` gets the number and the loss of each step.
pub fn train(steps: usize, mut on_step: impl FnMut(usize, f32)) -> Result<()> {
    let (variables, device) = (VarMap::new(), Device::Cpu);
    let model = Mlp::new(&VarBuilder::from_varmap(&variables, DType::F32, &device))?;
    let mut optimizer = SGD::new(variables.all_vars(), LEARNING_RATE)?;
    let labels = Tensor::from_iter((0..BATCH).map(|picture| (picture % CLASSES) as u32), &device)?;
    let patterns = Tensor::randn(0f32, 1.0, (CLASSES, PIXELS), &device)?.index_select(&labels, 0)?;

    for step in 1..=steps {
        let pictures = {
            let _scope = profiler::scope("data");
            (&patterns + patterns.randn_like(0.0, NOISE)?)?
        };
        let loss = loss::cross_entropy(&model.forward(&pictures)?, &labels)?;
        let gradients = loss.backward()?;
        profiler::gradients(&gradients);
        {
            let _scope = profiler::scope("optimizer");
            optimizer.step(&gradients)?;
        }
        profiler::step(BATCH);
        on_step(step, loss.to_scalar()?);
    }
    Ok(())
}
