//! Whole models, recorded against paused, and what the report says of that cost.

use crate::harness::{Burst, median, print_heading, print_row, rounds, time_each};
use crate::transformers::qwen2::{Config as Qwen2Config, ModelForCausalLM};
use candle_core::{DType, Device, Tensor};
use candle_models::bert::{BertModel, MINILM};
use candle_nn::{Activation, VarBuilder};
use profiler::Config;
use std::cell::RefCell;

/// MiniLM on two sentences of 16 tokens.
pub fn minilm() {
    compare("MiniLM", 1.01, (600, 1), &minilm_pass());
}

/// The same with CPU time sampled. A burst is long enough to hold the sampler's own thread's work.
pub fn sampling() {
    const PASSES: usize = 16;
    let pass = &minilm_pass();
    let burst = |samples: bool| -> Burst<'_> {
        Box::new(move || {
            profiler::configure(Config::new().sample_cpu(samples));
            pass();
            time_each(PASSES, || (0..PASSES).for_each(|_| pass()))
        })
    };
    profiler::flush();
    let times = rounds(60, &mut [burst(false), burst(true)]);
    profiler::configure(Config::new().sample_cpu(false));
    print_heading("MiniLM, sampled", "of recorded");
    print_row("a pass", &times[1], &times[0], Some(1.02));
    let samples = profiler::flush().profile().cpu_samples.as_ref().map_or(0, |samples| samples.count);
    println!("{samples} samples were taken");
}

fn minilm_pass() -> impl Fn() {
    let model = BertModel::load(&MINILM.fetch().expect("the weights")).expect("the model");
    let ids = Tensor::arange(1000u32, 1032, &Device::Cpu).and_then(|ids| ids.reshape((2, 16))).expect("ids");
    let types = ids.zeros_like().expect("zeros");
    let mask = ids.ones_like().expect("ones");
    move || drop(model.forward(&ids, &types, &mask).expect("a forward pass"))
}

/// A model of tiny operations, on one thread: one token a pass, whose shapes change as its cache grows.
pub fn qwen2() {
    const TOKENS: usize = 64;
    let config = Qwen2Config {
        vocab_size: 256,
        hidden_size: 64,
        intermediate_size: 128,
        num_hidden_layers: 4,
        num_attention_heads: 4,
        num_key_value_heads: 2,
        max_position_embeddings: 128,
        sliding_window: 128,
        max_window_layers: 4,
        tie_word_embeddings: false,
        rope_theta: 1e4,
        rms_norm_eps: 1e-6,
        use_sliding_window: false,
        hidden_act: Activation::Silu,
    };
    let weights = VarBuilder::zeros(DType::F32, &Device::Cpu);
    let state = RefCell::new((ModelForCausalLM::new(&config, weights).expect("the model"), 0));
    let token = Tensor::new(&[[7u32]], &Device::Cpu).expect("a token");
    let pass = || {
        let (model, position) = &mut *state.borrow_mut();
        if *position > TOKENS {
            model.clear_kv_cache();
            *position = 0;
        }
        model.forward(&token, *position).expect("a forward pass");
        *position += 1;
    };
    // SAFETY: the only other threads are idle, or the profiler's, which has read its variables.
    unsafe { std::env::set_var("RAYON_NUM_THREADS", "1") };
    compare("qwen2, 4 layers of width 64", 1.1, (300, TOKENS), &pass);
    // SAFETY: as above.
    unsafe { std::env::remove_var("RAYON_NUM_THREADS") };
}

fn compare(title: &str, target: f64, (count, passes): (usize, usize), pass: &dyn Fn()) {
    let burst = |records: bool| -> Burst<'_> {
        Box::new(move || {
            profiler::configure(Config::new().paused(!records).memory(records));
            // The first pass after a change of settings describes every layer anew.
            pass();
            time_each(passes, || (0..passes).for_each(|_| pass()))
        })
    };
    let times = rounds(count, &mut [burst(false), burst(true)]);
    print_heading(title, "of paused");
    print_row("a recorded pass", &times[1], &times[0], Some(target));

    profiler::configure(Config::new().paused(false).memory(true));
    profiler::flush();
    let total = count * passes / 2;
    (0..total).for_each(|_| pass());
    let report = profiler::flush();
    let calls = report.totals().calls as f64 / total as f64;
    let measured = median(&Vec::from_iter(times[1].iter().zip(&times[0]).map(|(on, off)| on - off))) / calls;
    let stated = report.profile().run.overhead.as_ref().expect("an overhead").per_call_ns;
    println!("{calls:.0} calls a pass cost {measured:.0} ns each; the report says {stated:.0} ns");
}
