//! ResNet-18 for ImageNet's 1,000 classes.

use std::path::Path;

use candle_core::{Device, Module, Result, Tensor};
use candle_nn::{BatchNorm, Conv2d, Conv2dConfig, Linear, VarBuilder, batch_norm, conv2d_no_bias, linear};
use profiler::profile_layer;

use crate::hub::Repository;

/// The weights on the Hugging Face hub.
pub const RESNET18: Repository = Repository { name: "timm/resnet18.a1_in1k", files: &[crate::WEIGHTS_FILE] };

const CLASSES: usize = 1000;
const NORM_EPSILON: f64 = 1e-5;

/// A `[1, 3, 224, 224]` picture of slanted stripes, with values from -1 to 1.
pub fn striped_image() -> Result<Tensor> {
    const SIDE: usize = 224;
    let pixels = (0..3 * SIDE * SIDE).map(|index| {
        let (channel, row, column) = (index / (SIDE * SIDE), index / SIDE % SIDE, index % SIDE);
        ((31 * channel + 7 * row + 13 * column) % 256) as f32 / 128.0 - 1.0
    });
    Tensor::from_iter(pixels, &Device::Cpu)?.reshape((1, 3, SIDE, SIDE))
}

/// Turns `[batch, 3, height, width]` images into `[batch, 1000]` logits.
pub struct ResNet {
    conv1: Conv2d,
    bn1: BatchNorm,
    layer1: Vec<BasicBlock>,
    layer2: Vec<BasicBlock>,
    layer3: Vec<BasicBlock>,
    layer4: Vec<BasicBlock>,
    fc: Linear,
}

impl ResNet {
    /// Reads `model.safetensors` in `folder`.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        crate::load_weights(folder, Self::new)
    }

    /// Takes its weights by the names that they have on the hub.
    pub fn new(weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            conv1: convolution(3, 64, 7, 2, weights.pp("conv1"))?,
            bn1: batch_norm(64, NORM_EPSILON, weights.pp("bn1"))?,
            layer1: stage(64, 64, weights.pp("layer1"))?,
            layer2: stage(64, 128, weights.pp("layer2"))?,
            layer3: stage(128, 256, weights.pp("layer3"))?,
            layer4: stage(256, 512, weights.pp("layer4"))?,
            fc: linear(512, CLASSES, weights.pp("fc"))?,
        })
    }
}

#[profile_layer]
impl Module for ResNet {
    fn forward(&self, images: &Tensor) -> Result<Tensor> {
        let x = images.apply(&self.conv1)?.apply_t(&self.bn1, false)?.relu()?;
        // After ReLU nothing is below 0, so zeros at the edge never change a maximum.
        let mut x = x.pad_with_zeros(2, 1, 1)?.pad_with_zeros(3, 1, 1)?.max_pool2d_with_stride(3, 2)?;
        for block in &self.layer1 {
            x = block.forward(&x)?;
        }
        for block in &self.layer2 {
            x = block.forward(&x)?;
        }
        for block in &self.layer3 {
            x = block.forward(&x)?;
        }
        for block in &self.layer4 {
            x = block.forward(&x)?;
        }
        x.mean((2, 3))?.apply(&self.fc)
    }
}

fn stage(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Vec<BasicBlock>> {
    Ok(vec![
        BasicBlock::new(inputs, outputs, weights.pp(0))?,
        BasicBlock::new(outputs, outputs, weights.pp(1))?,
    ])
}

fn convolution(
    inputs: usize,
    outputs: usize,
    kernel: usize,
    stride: usize,
    weights: VarBuilder,
) -> Result<Conv2d> {
    let config = Conv2dConfig { stride, padding: kernel / 2, ..Conv2dConfig::default() };
    conv2d_no_bias(inputs, outputs, kernel, config, weights)
}

struct BasicBlock {
    conv1: Conv2d,
    bn1: BatchNorm,
    conv2: Conv2d,
    bn2: BatchNorm,
    downsample: Option<Downsample>,
}

impl BasicBlock {
    /// A block that adds channels also halves the height and width.
    fn new(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Self> {
        let halves = inputs != outputs;
        Ok(Self {
            conv1: convolution(inputs, outputs, 3, if halves { 2 } else { 1 }, weights.pp("conv1"))?,
            bn1: batch_norm(outputs, NORM_EPSILON, weights.pp("bn1"))?,
            conv2: convolution(outputs, outputs, 3, 1, weights.pp("conv2"))?,
            bn2: batch_norm(outputs, NORM_EPSILON, weights.pp("bn2"))?,
            downsample: halves
                .then(|| Downsample::new(inputs, outputs, weights.pp("downsample")))
                .transpose()?,
        })
    }
}

#[profile_layer]
impl Module for BasicBlock {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let update = x.apply(&self.conv1)?.apply_t(&self.bn1, false)?.relu()?;
        let update = update.apply(&self.conv2)?.apply_t(&self.bn2, false)?;
        let shortcut = match &self.downsample {
            Some(downsample) => downsample.forward(x)?,
            None => x.clone(),
        };
        (update + shortcut)?.relu()
    }
}

struct Downsample {
    conv: Conv2d,
    bn: BatchNorm,
}

impl Downsample {
    fn new(inputs: usize, outputs: usize, weights: VarBuilder) -> Result<Self> {
        Ok(Self {
            conv: convolution(inputs, outputs, 1, 2, weights.pp(0))?,
            bn: batch_norm(outputs, NORM_EPSILON, weights.pp(1))?,
        })
    }
}

#[profile_layer]
impl Module for Downsample {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.apply(&self.conv)?.apply_t(&self.bn, false)
    }
}
