//! A small convolutional network that tells horizontal stripes from vertical ones.

use burn::module::Module;
use burn::tensor::{Device, Distribution, Gradients, Int, Tensor, TensorData};
use burn_core as burn;
use burn_nn::conv::{Conv2d, Conv2dConfig};
use burn_nn::pool::{AdaptiveAvgPool2d, AdaptiveAvgPool2dConfig, MaxPool2d, MaxPool2dConfig};
use burn_nn::{BatchNorm, BatchNormConfig, Linear, LinearConfig, PaddingConfig2d};
use profiler::profile_layer;

/// The height and width of an image.
pub const SIDE: usize = 16;

/// Halves an image's height and width.
#[derive(Module, Debug)]
pub struct Block {
    conv: Conv2d,
    norm: BatchNorm,
    pool: MaxPool2d,
}

#[profile_layer]
impl Block {
    fn new(channels: [usize; 2], device: &Device) -> Self {
        Self {
            conv: Conv2dConfig::new(channels, [3, 3]).with_padding(PaddingConfig2d::Same).init(device),
            norm: BatchNormConfig::new(channels[1]).init(device),
            pool: MaxPool2dConfig::new([2, 2]).init(),
        }
    }

    fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        let x = self.norm.forward(self.conv.forward(x));
        self.pool.forward(burn::tensor::activation::relu(x))
    }
}

/// Gives two logits for each image of one channel.
#[derive(Module, Debug)]
pub struct Cnn {
    blocks: Vec<Block>,
    pool: AdaptiveAvgPool2d,
    head: Linear,
}

#[profile_layer]
impl Cnn {
    /// A network with random weights.
    pub fn new(device: &Device) -> Self {
        Self {
            blocks: vec![Block::new([1, 8], device), Block::new([8, 16], device)],
            pool: AdaptiveAvgPool2dConfig::new([1, 1]).init(),
            head: LinearConfig::new(16, 2).init(device),
        }
    }

    /// From `[batch, 1, height, width]` to `[batch, 2]`.
    pub fn forward(&self, images: Tensor<4>) -> Tensor<2> {
        let mut x = images;
        for block in &self.blocks {
            x = block.forward(x);
        }
        self.head.forward(self.pool.forward(x).flatten(1, 3))
    }
}

/// burn's backward pass cannot be split by layer, so all of it goes to the network's row.
#[profile_layer(name = "Cnn", backward)]
pub fn backward(loss: &Tensor<1>) -> Gradients {
    loss.backward()
}

/// Noisy images with their labels: 0 for horizontal stripes, 1 for vertical ones.
pub fn stripes(batch: usize, device: &Device) -> (Tensor<4>, Tensor<1, Int>) {
    let pixels = (0..batch * SIDE * SIDE).map(|pixel| {
        let (image, row, column) = (pixel / (SIDE * SIDE), pixel / SIDE % SIDE, pixel % SIDE);
        let across = if image % 2 == 0 { row } else { column };
        (across / 2 % 2) as f32
    });
    let images = Tensor::<4>::from_data(TensorData::new(pixels.collect(), [batch, 1, SIDE, SIDE]), device);
    let noise = images.random_like(Distribution::Normal(0.0, 0.5));
    (images + noise, Tensor::arange(0..batch as i64, device).remainder_scalar(2))
}
