//! Trains a small network, and profiles its forward and backward passes.

use std::num::NonZeroUsize;
use std::{env, process};

const DEFAULT_STEPS: usize = 100;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let steps = match &arguments[..] {
        [] => Some(DEFAULT_STEPS),
        [steps] => steps.to_str().and_then(|steps| steps.parse().ok()).map(NonZeroUsize::get),
        _ => None,
    };
    let Some(steps) = steps else {
        eprintln!("Usage: mlp [STEPS]\n\n  STEPS  Train for this many steps (default {DEFAULT_STEPS})");
        process::exit(2)
    };

    candle_models::mlp::train(steps, |step, loss| {
        if step == 1 || step % steps.div_ceil(5) == 0 {
            println!("step {step:3}  loss {loss:.3}");
        }
    })?;
    profiler::report();
    Ok(())
}
