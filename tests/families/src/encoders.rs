//! Models that encode text.

use crate::{CPU, Checkpoint, Config};
use anyhow::Result;
use candle_core::{DType, Tensor};
use candle_transformers::models;
use serde_json::json;

pub const SENTENCES: &[[u32; 6]; 2] = &[[2, 3, 4, 5, 6, 7], [8, 9, 10, 11, 12, 13]];

pub fn bert(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let model = models::bert::BertModel::load(checkpoint.without(&["bert"]), &config.with(json!({}))?)?;
    let tokens = Tensor::new(SENTENCES, CPU)?;
    model.forward(&tokens, &tokens.zeros_like()?, None)?;
    Ok(())
}

pub fn distilbert(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let model = models::distilbert::DistilBertModel::load(checkpoint.weights(), &config.with(json!({}))?)?;
    model.forward(&Tensor::new(SENTENCES, CPU)?, &Tensor::zeros((6, 6), DType::U8, CPU)?)?;
    Ok(())
}

pub fn xlm_roberta(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let config = config.with(json!({ "position_embedding_type": "absolute" }))?;
    let model = models::xlm_roberta::XLMRobertaModel::new(&config, checkpoint.weights())?;
    let tokens = Tensor::new(SENTENCES, CPU)?;
    model.forward(&tokens, &tokens.ones_like()?, &tokens.zeros_like()?, None, None, None)?;
    Ok(())
}

/// Encodes once, and decodes the first token and then the first two.
pub fn t5(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let mut model =
        models::t5::T5ForConditionalGeneration::load(checkpoint.weights(), &config.with(json!({}))?)?;
    let tokens = Tensor::new(SENTENCES, CPU)?;
    let encoded = model.encode(&tokens)?;
    for length in [1, 2] {
        model.decode(&tokens.narrow(1, 0, length)?.contiguous()?, &encoded)?;
    }
    Ok(())
}
