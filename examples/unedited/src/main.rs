//! Runs one model of candle-transformers on a fixed input, and prints a few of its outputs as JSON.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail};
use candle_core::{D, DType, Device, IndexOp, Module, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{bert, llama, resnet};

const CPU: &Device = &Device::Cpu;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let output = match &arguments[..] {
        [model, folder] if model == "bert" => bert(folder.as_ref())?,
        [model, folder] if model == "resnet" => resnet(folder.as_ref())?,
        [model, folder] if model == "llama" => llama(folder.as_ref())?,
        _ => bail!("usage: unedited bert|resnet|llama FOLDER"),
    };
    println!("{output:?}");
    Ok(())
}

fn weights(folder: &Path) -> Result<VarBuilder<'static>> {
    Ok(VarBuilder::from_buffered_safetensors(fs::read(folder.join("model.safetensors"))?, DType::F32, CPU)?)
}

/// The start of the first token's state, for two sentences of 16 tokens.
fn bert(folder: &Path) -> Result<Vec<f32>> {
    let config = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let model = bert::BertModel::load(weights(folder)?, &config)?;
    let token = |at: u32| match at % 16 {
        0 => 101,
        15 => 102,
        _ => 2000 + 37 * at,
    };
    let tokens = Tensor::from_iter((0..32).map(token), CPU)?.reshape((2, 16))?;
    let states = model.forward(&tokens, &tokens.zeros_like()?, None)?;
    Ok(states.i((0, 0, ..8))?.to_vec1()?)
}

/// The first logits for a picture of stripes.
fn resnet(folder: &Path) -> Result<Vec<f32>> {
    let model = resnet::resnet18(1000, weights(folder)?)?;
    let pixel = |at: usize| {
        let (channel, row, column) = (at / (224 * 224), at / 224 % 224, at % 224);
        ((31 * channel + 7 * row + 13 * column) % 256) as f32 / 128.0 - 1.0
    };
    let image = Tensor::from_iter((0..3 * 224 * 224).map(pixel), CPU)?.reshape((1, 3, 224, 224))?;
    Ok(model.forward(&image)?.i((0, ..8))?.to_vec1()?)
}

/// The two tokens that follow "The capital of France": one pass over the prompt, and one from the cache.
fn llama(folder: &Path) -> Result<Vec<f32>> {
    let config: llama::LlamaConfig = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let config = config.into_config(false);
    let model = llama::Llama::load(weights(folder)?, &config)?;
    let mut cache = llama::Cache::new(true, DType::F32, &config, CPU)?;
    let (mut tokens, mut seen) = (vec![504u32, 3575, 282, 4649], 0);
    for _ in 0..2 {
        let logits = model.forward(&Tensor::new(&tokens[seen..], CPU)?.unsqueeze(0)?, seen, &mut cache)?;
        seen = tokens.len();
        tokens.push(logits.squeeze(0)?.argmax(D::Minus1)?.to_scalar()?);
    }
    Ok(tokens[4..].iter().map(|&token| token as f32).collect())
}
