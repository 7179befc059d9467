//! Speech recognition and a codec.

use crate::encoders::SENTENCES;
use crate::{CPU, Checkpoint, Config};
use anyhow::Result;
use candle_core::{DType, Tensor};
use candle_transformers::models;
use serde_json::json;

/// Encodes once, and decodes the first token and then the first two.
pub fn whisper(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let mut model = models::whisper::model::Whisper::load(&checkpoint.weights(), config.with(json!({}))?)?;
    let mel = Tensor::ones(
        (2, config.size("num_mel_bins")?, 2 * config.size("max_source_positions")?),
        DType::F32,
        CPU,
    )?;
    let encoded = model.encoder.forward(&mel, true)?;
    for length in [1, 2] {
        let tokens = Tensor::new(SENTENCES, CPU)?.narrow(1, 0, length)?.contiguous()?;
        let states = model.decoder.forward(&tokens, &encoded, true)?;
        model.decoder.final_linear(&states)?;
    }
    Ok(())
}

pub fn encodec(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let config = config.with(json!({ "norm_type": "WeightNorm", "pad_mode": "Replicate" }))?;
    let model = models::encodec::Model::new(&config, checkpoint.weights())?;
    model.decode(&model.encode(&Tensor::ones((1, 1, 32), DType::F32, CPU)?)?)?;
    Ok(())
}
