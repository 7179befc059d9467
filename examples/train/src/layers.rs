//! The layers. `forward` keeps what `backward` needs; `backward` takes the gradient of the output,
//! stores those of the parameters and returns that of the input.

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis};
use profiler::{LayerLike, Tensors, profile_layer};

pub struct Dense {
    weight: Array2<f32>,
    bias: Array1<f32>,
    weight_gradient: Array2<f32>,
    bias_gradient: Array1<f32>,
    input: Array2<f32>,
}

#[profile_layer]
impl Dense {
    pub fn new(inputs: usize, outputs: usize, rng: &mut Rng) -> Self {
        let mut random = || (2.0 * rng.f32() - 1.0) / (inputs as f32).sqrt();
        Self {
            weight: Array2::from_shape_simple_fn((inputs, outputs), &mut random),
            bias: Array1::from_shape_simple_fn(outputs, &mut random),
            weight_gradient: Array2::zeros((inputs, outputs)),
            bias_gradient: Array1::zeros(outputs),
            input: Array2::zeros((0, inputs)),
        }
    }

    pub fn forward(&mut self, x: Array2<f32>) -> Array2<f32> {
        self.input = x;
        self.input.dot(&self.weight) + &self.bias
    }

    pub fn backward(&mut self, gradient: &Array2<f32>) -> Array2<f32> {
        self.weight_gradient = self.input.t().dot(gradient);
        self.bias_gradient = gradient.sum_axis(Axis(0));
        profiler::gradients(&(&self.weight_gradient, &self.bias_gradient));
        gradient.dot(&self.weight.t())
    }

    pub fn descend(&mut self, rate: f32) {
        self.weight.scaled_add(-rate, &self.weight_gradient);
        self.bias.scaled_add(-rate, &self.bias_gradient);
    }
}

impl LayerLike for Dense {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.weight);
        params.add(&self.bias);
    }
}

#[derive(Default)]
pub struct Relu {
    input: Array2<f32>,
}

#[profile_layer]
impl Relu {
    pub fn forward(&mut self, x: Array2<f32>) -> Array2<f32> {
        self.input = x;
        self.input.mapv(|value| value.max(0.0))
    }

    // The profiler does not know what `zip_mut_with` does, so a formula says what it costs.
    #[profile_layer(flops = profiler::flops::elementwise(gradient.len(), 1))]
    pub fn backward(&self, mut gradient: Array2<f32>) -> Array2<f32> {
        gradient.zip_mut_with(&self.input, |slope, &input| *slope = if input > 0.0 { *slope } else { 0.0 });
        gradient
    }
}
