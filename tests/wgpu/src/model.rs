//! A model whose layers differ in work by known factors.

use burn::module::Module;
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};
use burn_core as burn;
use burn_nn::{Linear, LinearConfig};
use profiler::profile_layer;

pub const WIDTH: usize = 256;

#[derive(Module, Debug)]
pub struct Block {
    layers: Vec<Linear>,
}

#[profile_layer]
impl Block {
    fn new(depth: usize, device: &Device) -> Self {
        Self { layers: (0..depth).map(|_| LinearConfig::new(WIDTH, WIDTH).init(device)).collect() }
    }

    fn forward(&self, mut x: Tensor<2>) -> Tensor<2> {
        for layer in &self.layers {
            x = relu(layer.forward(x));
        }
        x
    }
}

/// `deep` has four times the work of `shallow`, and `wide` of `narrow`.
#[derive(Module, Debug)]
pub struct Net {
    narrow: Linear,
    shallow: Block,
    deep: Block,
    wide: Linear,
}

#[profile_layer]
impl Net {
    pub fn new(device: &Device) -> Self {
        Self {
            narrow: LinearConfig::new(WIDTH, WIDTH).init(device),
            shallow: Block::new(2, device),
            deep: Block::new(8, device),
            wide: LinearConfig::new(WIDTH, 4 * WIDTH).init(device),
        }
    }

    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let x = self.narrow.forward(x);
        let x = self.shallow.forward(x);
        let x = self.deep.forward(x);
        self.wide.forward(x)
    }
}
