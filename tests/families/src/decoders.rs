//! Language models that generate.

use crate::{CPU, Checkpoint, Config};
use anyhow::Result;
use candle_core::{DType, Tensor};
use candle_transformers::models;
use serde_json::json;

/// The tokens of each pass, with their offset: a prompt, and one token more from the cache.
pub const PASSES: [(&[u32], usize); 2] = [(&[1, 2, 3, 4, 5], 0), (&[6], 5)];
/// One token meets a known number of experts, however it is routed.
const ROUTED: &[[u32; 1]; 1] = &[[1]];

/// For the models whose `forward` takes tokens and their offset.
macro_rules! generate {
    ($model:expr) => {{
        let mut model = $model;
        for (tokens, offset) in $crate::decoders::PASSES {
            model
                .forward(&candle_core::Tensor::from_slice(tokens, (1, tokens.len()), $crate::CPU)?, offset)?;
        }
        Ok(())
    }};
}
pub(crate) use generate;

pub fn llama(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let config = config.with::<models::llama::LlamaConfig>(json!({}))?.into_config(false);
    let model = models::llama::Llama::load(checkpoint.weights(), &config)?;
    let mut cache = models::llama::Cache::new(true, DType::F32, &config, CPU)?;
    for (tokens, offset) in PASSES {
        model.forward(&Tensor::from_slice(tokens, (1, tokens.len()), CPU)?, offset, &mut cache)?;
    }
    Ok(())
}

fn qwen<T: serde::de::DeserializeOwned>(config: &Config) -> Result<T> {
    config.with(json!({ "sliding_window": 64, "max_window_layers": 2, "use_sliding_window": false }))
}

pub fn qwen2(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    generate!(models::qwen2::ModelForCausalLM::new(&qwen(config)?, checkpoint.without(&["lm_head"]))?)
}

pub fn qwen3(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    generate!(models::qwen3::ModelForCausalLM::new(&qwen(config)?, checkpoint.weights())?)
}

pub fn gemma(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    generate!(models::gemma::Model::new(false, &config.with(json!({}))?, checkpoint.weights())?)
}

pub fn gemma2(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    generate!(models::gemma2::Model::new(false, &config.with(json!({}))?, checkpoint.weights())?)
}

pub fn phi3(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    generate!(models::phi3::Model::new(&config.with(json!({}))?, checkpoint.weights())?)
}

pub fn mixtral(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let config = config.with(json!({ "sliding_window": 64, "use_flash_attn": false }))?;
    let mut model = models::mixtral::Model::new(&config, checkpoint.weights())?;
    model.forward(&Tensor::new(ROUTED, CPU)?, 0)?;
    Ok(())
}

pub fn qwen2_moe(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let mut model = models::qwen2_moe::Model::new(&qwen(config)?, checkpoint.weights())?;
    model.forward(&Tensor::new(ROUTED, CPU)?, 0)?;
    Ok(())
}

pub fn mamba(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let config = config.with(json!({
        "d_model": config.size("hidden_size")?,
        "n_layer": config.size("num_hidden_layers")?,
        "pad_vocab_size_multiple": 1,
    }))?;
    let model = models::mamba::Model::new(&config, checkpoint.weights().pp("backbone"))?;
    let mut state = models::mamba::State::new(1, &config, DType::F32, CPU)?;
    for token in [1u32, 2, 3] {
        model.forward(&Tensor::new(&[token], CPU)?, &mut state)?;
    }
    Ok(())
}
