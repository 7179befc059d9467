//! The sum of the layers' backward times under `autograd`, against a plain backward pass.

use crate::harness::{Burst, print_heading, print_row, rounds, time_each};
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_models::mlp::{BATCH, Mlp};
use candle_nn::{Linear, VarBuilder, VarMap, linear};
use profiler::{Config, profile_layer};

const WIDTH: usize = 64;
const BLOCKS: usize = 16;

/// Many small nodes, on which the taps weigh most.
struct Gated(Vec<[Linear; 3]>);

#[profile_layer(autograd)]
impl Module for Gated {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let mut x = x.clone();
        for [gate, up, down] in &self.0 {
            x = (&x + down.forward(&(gate.forward(&x)?.relu()? * up.forward(&x)?.tanh()?)?)?)?;
        }
        Ok(x)
    }
}

pub fn run() {
    let variables = VarMap::new();
    let weights = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
    let layer = |block: usize, part| linear(WIDTH, WIDTH, weights.pp(block).pp(part)).expect("a layer");
    let gated = Gated((0..BLOCKS).map(|block| [0, 1, 2].map(|part| layer(block, part))).collect());
    compare("Backward of the MLP", &Mlp::new(&weights).expect("the model"), (BATCH, 784));
    compare("Backward of 16 gated blocks", &gated, (16, WIDTH));
}

fn compare(title: &str, model: &dyn Module, input: (usize, usize)) {
    let input = Tensor::randn(0f32, 0.1, input, &Device::Cpu).expect("an input");
    // The time of the whole pass, and that of the layers in it.
    let pass = |records: bool| {
        profiler::configure(Config::new().paused(!records));
        let loss = model.forward(&input).and_then(|output| output.sum_all()).expect("a loss");
        let mut gradients = None;
        let whole = time_each(1, || gradients = Some(loss.backward().expect("gradients")));
        (whole, profiler::flush().totals().backward_ns as f64)
    };
    let mut cases: [Burst<'_>; 3] =
        [Box::new(|| pass(false).0), Box::new(|| pass(true).1), Box::new(|| pass(true).0)];
    let times = rounds(300, &mut cases);
    profiler::configure(Config::new().paused(false));
    print_heading(title, "of plain");
    print_row("sum of the layers", &times[1], &times[0], None);
    print_row("with the taps", &times[2], &times[0], None);
}
