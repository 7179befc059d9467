//! Three pretrained models, and one to train, on candle-nn's layers. All that the profiler needs from them is
//! `#[profile_layer]` on each `impl` block.

pub mod bert;
pub mod gpt2;
pub mod hub;
pub mod mlp;
pub mod options;
pub mod resnet;
pub mod sentences;

use std::fs;
use std::path::Path;

use anyhow::{Context, Error};
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use tokenizers::Tokenizer;

const WEIGHTS_FILE: &str = "model.safetensors";
const TOKENIZER_FILE: &str = "tokenizer.json";

/// Reads `tokenizer.json` in `folder`.
pub fn load_tokenizer(folder: &Path) -> anyhow::Result<Tokenizer> {
    let path = folder.join(TOKENIZER_FILE);
    Tokenizer::from_file(&path)
        .map_err(Error::from_boxed)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Builds a model on the CPU from the weights in `folder`.
fn load_weights<Model>(
    folder: &Path,
    build: impl FnOnce(VarBuilder) -> candle_core::Result<Model>,
) -> anyhow::Result<Model> {
    let path = folder.join(WEIGHTS_FILE);
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let weights = VarBuilder::from_buffered_safetensors(bytes, DType::F32, &Device::Cpu)
        .with_context(|| format!("{} is not a safetensors file", path.display()))?;
    build(weights).with_context(|| format!("{} does not hold this model's weights", path.display()))
}
