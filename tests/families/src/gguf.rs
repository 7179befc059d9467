//! Quantized decoders, from a GGUF file whose output layer is its embedding.

use crate::decoders::generate;
use crate::{CPU, Checkpoint, Config};
use anyhow::Result;
use candle_core::Tensor;
use candle_core::quantized::gguf_file::{self, Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_transformers::models::{quantized_llama, quantized_qwen3};
use std::io::Cursor;

pub fn llama(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let mut file = Cursor::new(write("llama", &[], config, checkpoint)?);
    generate!(quantized_llama::ModelWeights::from_gguf(Content::read(&mut file)?, &mut file, CPU)?)
}

pub fn qwen3(config: &Config, checkpoint: &Checkpoint) -> Result<()> {
    let mut file = Cursor::new(write("qwen3", &["attn_q_norm", "attn_k_norm"], config, checkpoint)?);
    generate!(quantized_qwen3::ModelWeights::from_gguf(Content::read(&mut file)?, &mut file, CPU)?)
}

fn write(
    architecture: &str,
    head_norms: &[&str],
    config: &Config,
    checkpoint: &Checkpoint,
) -> Result<Vec<u8>> {
    let mut metadata = vec![
        ("general.dtype".into(), Value::U32(0)),
        (format!("{architecture}.attention.layer_norm_rms_epsilon"), Value::F32(1e-6)),
        (format!("{architecture}.rope.freq_base"), Value::F32(1e4)),
    ];
    for (key, field) in [
        ("attention.head_count", "num_attention_heads"),
        ("attention.head_count_kv", "num_key_value_heads"),
        ("attention.key_length", "head_dim"),
        ("rope.dimension_count", "head_dim"),
        ("block_count", "num_hidden_layers"),
        ("embedding_length", "hidden_size"),
        ("context_length", "max_position_embeddings"),
    ] {
        metadata.push((format!("{architecture}.{key}"), Value::U32(config.size(field)? as u32)));
    }

    let mut tensors = Vec::new();
    for (layer, shape) in shapes(head_norms, config)? {
        let name = format!("{layer}.weight");
        let dtype = if shape.len() == 1 { GgmlDType::F32 } else { GgmlDType::Q8_0 };
        let weight = Tensor::from_vec(checkpoint.values(&name, shape.iter().product()), shape, CPU)?;
        tensors.push((name, QTensor::quantize(&weight, dtype)?));
    }
    let mut file = Cursor::new(Vec::new());
    gguf_file::write(&mut file, &borrowed(&metadata), &borrowed(&tensors))?;
    Ok(file.into_inner())
}

fn shapes(head_norms: &[&str], config: &Config) -> Result<Vec<(String, Vec<usize>)>> {
    let width = config.size("hidden_size")?;
    let inner = config.size("intermediate_size")?;
    let head = config.size("head_dim")?;
    let kv_width = head * config.size("num_key_value_heads")?;
    let mut of_a_block = vec![
        ("attn_norm", vec![width]),
        ("attn_q", vec![width, width]),
        ("attn_k", vec![kv_width, width]),
        ("attn_v", vec![kv_width, width]),
        ("attn_output", vec![width, width]),
        ("ffn_norm", vec![width]),
        ("ffn_gate", vec![inner, width]),
        ("ffn_up", vec![inner, width]),
        ("ffn_down", vec![width, inner]),
    ];
    of_a_block.extend(head_norms.iter().map(|&name| (name, vec![head])));

    let mut shapes = vec![
        ("token_embd".into(), vec![config.size("vocab_size")?, width]),
        ("output_norm".into(), vec![width]),
    ];
    for block in 0..config.size("num_hidden_layers")? {
        shapes.extend(of_a_block.iter().map(|(name, shape)| (format!("blk.{block}.{name}"), shape.clone())));
    }
    Ok(shapes)
}

fn borrowed<T>(entries: &[(String, T)]) -> Vec<(&str, &T)> {
    entries.iter().map(|(name, value)| (&**name, value)).collect()
}
