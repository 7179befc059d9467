//! Trains the network for a few steps. Run it with `--features profile` to see where the time goes.

use burn_cnn::{Cnn, backward, stripes};
use burn_core::module::{Module, ModuleMapper, Param};
use burn_core::tensor::{Device, Gradients, Tensor};
use burn_nn::loss::CrossEntropyLossConfig;

const STEPS: usize = 20;
const BATCH: usize = 8;
const LEARNING_RATE: f32 = 0.2;

/// Plain gradient descent, which spares the example burn's optimiser crate.
struct Descend(Gradients);

impl ModuleMapper for Descend {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let Some(gradient) = param.grad_remove(&mut self.0) else { return param };
        param.map(|weight| (weight.inner() - gradient * LEARNING_RATE).autodiff().require_grad())
    }
}

fn main() {
    let device = Device::flex().autodiff();
    device.seed(1);
    let mut model = Cnn::new(&device);
    let cross_entropy = CrossEntropyLossConfig::new().init(&device);
    for step in 1..=STEPS {
        let (images, labels) = stripes(BATCH, &device);
        let loss = cross_entropy.forward(model.forward(images), labels);
        let gradients = backward(&loss);
        profiler::module_gradients(&model, &gradients);
        let optimizer = profiler::scope("optimizer");
        model = model.map(&mut Descend(gradients));
        drop(optimizer);
        profiler::step(BATCH);
        if step % 5 == 0 {
            println!("step {step:2}: loss {:.4}", loss.into_scalar::<f32>());
        }
    }
    profiler::report();
}
