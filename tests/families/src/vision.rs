//! Models of images.

use crate::encoders::SENTENCES;
use crate::{CPU, Checkpoint, Config};
use anyhow::Result;
use candle_core::{DType, Module, Tensor};
use candle_transformers::models;
use candle_transformers::models::clip::text_model::{Activation, ClipTextConfig};
use candle_transformers::models::clip::vision_model::ClipVisionConfig;
use serde_json::json;

const IMAGE: (usize, usize, usize, usize) = (1, 3, 32, 32);

pub fn vit(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let model =
        models::vit::Model::new(&config.with(json!({}))?, config.size("num_labels")?, checkpoint.weights())?;
    model.forward(&Tensor::ones(IMAGE, DType::F32, CPU)?)?;
    Ok(())
}

pub fn resnet(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let model = models::resnet::resnet18(config.size("num_classes")?, checkpoint.weights())?;
    model.forward(&Tensor::ones(IMAGE, DType::F32, CPU)?)?;
    Ok(())
}

pub fn convnext(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let atto = models::convnext::Config::atto();
    let model = models::convnext::convnext(&atto, config.size("num_classes")?, checkpoint.without(&["grn"]))?;
    model.forward(&Tensor::ones(IMAGE, DType::F32, CPU)?)?;
    Ok(())
}

pub fn clip(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let text_config = ClipTextConfig {
        vocab_size: config.size("text_config/vocab_size")?,
        embed_dim: config.size("text_config/hidden_size")?,
        activation: Activation::QuickGelu,
        intermediate_size: config.size("text_config/intermediate_size")?,
        max_position_embeddings: config.size("text_config/max_position_embeddings")?,
        pad_with: None,
        num_hidden_layers: config.size("text_config/num_hidden_layers")?,
        num_attention_heads: config.size("text_config/num_attention_heads")?,
        projection_dim: config.size("projection_dim")?,
    };
    let vision_config = ClipVisionConfig {
        embed_dim: config.size("vision_config/hidden_size")?,
        activation: Activation::QuickGelu,
        intermediate_size: config.size("vision_config/intermediate_size")?,
        num_hidden_layers: config.size("vision_config/num_hidden_layers")?,
        num_attention_heads: config.size("vision_config/num_attention_heads")?,
        projection_dim: config.size("projection_dim")?,
        num_channels: IMAGE.1,
        image_size: IMAGE.2,
        patch_size: config.size("vision_config/patch_size")?,
    };
    let config = models::clip::ClipConfig {
        text_config,
        vision_config,
        logit_scale_init_value: 1.0,
        image_size: IMAGE.2,
    };
    let model = models::clip::ClipModel::new(checkpoint.weights(), &config)?;
    model.forward(&Tensor::ones(IMAGE, DType::F32, CPU)?, &Tensor::new(SENTENCES, CPU)?)?;
    Ok(())
}
