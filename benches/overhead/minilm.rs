//! MiniLM on two sentences of 16 tokens, recorded against not recorded.

use crate::harness::{Burst, print_heading, print_row, rounds, time_each};
use candle_core::{Device, Tensor};
use candle_models::bert::{BertModel, MINILM};
use profiler::Config;

pub fn run() {
    let model = BertModel::load(&MINILM.fetch().expect("the weights")).expect("the model");
    let ids = Tensor::arange(1000u32, 1032, &Device::Cpu).and_then(|ids| ids.reshape((2, 16))).expect("ids");
    let (types, mask) = (ids.zeros_like().expect("zeros"), ids.ones_like().expect("ones"));
    let pass = || drop(model.forward(&ids, &types, &mask).expect("a forward pass"));
    let passes = |records: bool| -> Burst<'_> {
        Box::new(move || {
            profiler::configure(Config::new().paused(!records).memory(records));
            // The first pass after a change of settings describes every layer anew.
            pass();
            time_each(1, pass)
        })
    };
    let times = rounds(400, &mut [passes(false), passes(true)]);
    profiler::configure(Config::new().paused(false).memory(true));
    print_heading("MiniLM", "of paused");
    print_row("recorded", &times[1], &times[0], Some(1.01));
}
