//! Runs one model of candle-transformers several times, on the input that `compare.py` gives to its original.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail};
use candle_core::{D, DType, Device, Module, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{bert, distilbert, llama, resnet, t5, vit, whisper};

const CPU: &Device = &Device::Cpu;

type Pass = Box<dyn FnMut() -> candle_core::Result<Tensor>>;

fn main() -> Result<()> {
    let [model, folder, passes] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: ports MODEL FOLDER PASSES");
    };
    let mut pass = load(model, folder.as_ref())?;
    for _ in 0..passes.parse()? {
        pass()?;
    }
    Ok(())
}

fn load(model: &str, folder: &Path) -> Result<Pass> {
    let config = fs::read(folder.join("config.json"))?;
    let weights = fs::read(folder.join("model.safetensors"))?;
    let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, CPU)?;
    let image = wave(&[1, 3, 224, 224])?;
    Ok(match model {
        "minilm" => {
            let model = bert::BertModel::load(weights, &serde_json::from_slice(&config)?)?;
            let (ids, mask) = (tokens(8, 64)?, padding(8, 64)?);
            Box::new(move || model.forward(&ids, &ids.zeros_like()?, Some(&mask)))
        }
        "distilbert" => {
            let model = distilbert::DistilBertModel::load(weights, &serde_json::from_slice(&config)?)?;
            // This port takes the positions to hide.
            let (ids, hidden) = (tokens(2, 16)?, padding(2, 16)?.eq(0_u32)?.reshape((2, 1, 1, 16))?);
            Box::new(move || model.forward(&ids, &hidden))
        }
        "resnet" => {
            let model = resnet::resnet18(1000, weights)?;
            Box::new(move || model.forward(&image))
        }
        "vit" => {
            let model = vit::Model::new(&vit::Config::vit_base_patch16_224(), 1000, weights)?;
            Box::new(move || model.forward(&image))
        }
        "smollm2" => {
            let config = serde_json::from_slice::<llama::LlamaConfig>(&config)?.into_config(false);
            let (model, prompt) = (llama::Llama::load(weights, &config)?, tokens(1, 16)?);
            let empty = llama::Cache::new(true, DType::F32, &config, CPU)?;
            Box::new(move || {
                let mut cache = empty.clone();
                let next = model.forward(&prompt, 0, &mut cache)?.argmax_keepdim(D::Minus1)?;
                model.forward(&next, 16, &mut cache)
            })
        }
        "t5" => {
            let mut model = t5::T5ForConditionalGeneration::load(weights, &serde_json::from_slice(&config)?)?;
            let (text, start) = (tokens(1, 16)?, tokens(1, 4)?);
            Box::new(move || {
                model.clear_kv_cache();
                model.forward(&text, &start)
            })
        }
        "whisper" => {
            let mut model = whisper::model::Whisper::load(&weights, serde_json::from_slice(&config)?)?;
            let mel = wave(&[1, 80, 3000])?;
            let start = Tensor::new(&[[50258_u32, 50259, 50359, 50363]], CPU)?;
            Box::new(move || {
                let audio = model.encoder.forward(&mel, true)?;
                let states = model.decoder.forward(&start, &audio, true)?;
                model.decoder.final_linear(&states)
            })
        }
        _ => bail!("there is no model named {model}"),
    })
}

fn tokens(batch: usize, length: usize) -> candle_core::Result<Tensor> {
    Tensor::from_iter((0..(batch * length) as u32).map(|at| 2000 + 37 * at), CPU)?.reshape((batch, length))
}

/// Each text is one token shorter than the one before.
fn padding(batch: usize, length: usize) -> candle_core::Result<Tensor> {
    let is_token = |at: usize| u32::from(at % length < length - at / length);
    Tensor::from_iter((0..batch * length).map(is_token), CPU)?.reshape((batch, length))
}

/// Every value is exact in any element type.
fn wave(shape: &[usize]) -> candle_core::Result<Tensor> {
    let value = |at: usize| (13 * at % 251) as f32 / 128.0 - 1.0;
    Tensor::from_iter((0..shape.iter().product()).map(value), CPU)?.reshape(shape)
}
