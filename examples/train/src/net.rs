//! The network: a stack of residual blocks between two dense layers.

use fastrand::Rng;
use ndarray::Array2;
use profiler::{profile_layer, profile_op};

use crate::layers::{Dense, Relu};

struct Block {
    up: Dense,
    relu: Relu,
    down: Dense,
}

#[profile_layer]
impl Block {
    fn new(width: usize, rng: &mut Rng) -> Self {
        Self {
            up: Dense::new(width, 4 * width, rng),
            relu: Relu::default(),
            down: Dense::new(4 * width, width, rng),
        }
    }

    fn forward(&mut self, x: Array2<f32>) -> Array2<f32> {
        let hidden = self.relu.forward(self.up.forward(x.clone()));
        x + self.down.forward(hidden)
    }

    fn backward(&mut self, gradient: Array2<f32>) -> Array2<f32> {
        let hidden = self.relu.backward(self.down.backward(&gradient));
        gradient + self.up.backward(&hidden)
    }
}

pub struct Net {
    embed: Dense,
    blocks: Vec<Block>,
    head: Dense,
}

#[profile_layer]
impl Net {
    pub fn new(features: usize, width: usize, blocks: usize, classes: usize, rng: &mut Rng) -> Self {
        Self {
            embed: Dense::new(features, width, rng),
            blocks: (0..blocks).map(|_| Block::new(width, rng)).collect(),
            head: Dense::new(width, classes, rng),
        }
    }

    pub fn forward(&mut self, points: Array2<f32>) -> Array2<f32> {
        let mut x = self.embed.forward(points);
        for block in &mut self.blocks {
            x = block.forward(x);
        }
        self.head.forward(x)
    }

    pub fn backward(&mut self, gradient: Array2<f32>) {
        let mut gradient = self.head.backward(&gradient);
        for block in self.blocks.iter_mut().rev() {
            gradient = block.backward(gradient);
        }
        self.embed.backward(&gradient);
    }

    /// One step of gradient descent.
    #[profile_op(flops = 0)]
    pub fn descend(&mut self, rate: f32) {
        self.embed.descend(rate);
        for block in &mut self.blocks {
            block.up.descend(rate);
            block.down.descend(rate);
        }
        self.head.descend(rate);
    }
}
