//! MiniLM from burn's own layers, on real weights. `examples/unedited/compare.py` holds it against the original.
//!
//! Its names, its tree and the layout of its matrices all differ from those of transformers.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use burn::module::{Module, Param};
use burn::tensor::activation::gelu;
use burn::tensor::{Bool, Device, Int, Tensor, TensorData};
use burn_core as burn;
use burn_nn::attention::{MhaInput, MultiHeadAttention, MultiHeadAttentionConfig};
use burn_nn::{Embedding, LayerNorm, LayerNormConfig, Linear};
use profiler::profile_layer;
use safetensors::SafeTensors;

const WIDTH: usize = 384;
const HEADS: usize = 12;
const BLOCKS: usize = 6;

#[derive(Module, Debug)]
struct Block {
    mha: MultiHeadAttention,
    norm_1: LayerNorm,
    widen: Linear,
    narrow: Linear,
    norm_2: LayerNorm,
}

#[profile_layer]
impl Block {
    fn forward(&self, x: Tensor<3>, padding: Tensor<2, Bool>) -> Tensor<3> {
        let attended = self.mha.forward(MhaInput::self_attn(x.clone()).mask_pad(padding)).context;
        let x = self.norm_1.forward(x + attended);
        let mixed = self.narrow.forward(gelu(self.widen.forward(x.clone())));
        self.norm_2.forward(x + mixed)
    }
}

#[derive(Module, Debug)]
struct MiniLm {
    words: Embedding,
    places: Embedding,
    segments: Embedding,
    norm: LayerNorm,
    blocks: Vec<Block>,
}

#[profile_layer]
impl MiniLm {
    fn forward(&self, ids: Tensor<2, Int>, padding: Tensor<2, Bool>) -> Tensor<3> {
        let places = Tensor::arange(0..ids.dims()[1] as i64, &ids.device()).unsqueeze();
        let segments = self.segments.forward(ids.zeros_like());
        let mut x = self.norm.forward(self.words.forward(ids) + segments + self.places.forward(places));
        for block in &self.blocks {
            x = block.forward(x, padding.clone());
        }
        x
    }
}

struct Checkpoint<'a> {
    tensors: SafeTensors<'a>,
    device: Device,
}

impl Checkpoint<'_> {
    fn tensor<const D: usize>(&self, layer: &str, name: &str) -> Tensor<D> {
        let view = self.tensors.tensor(&format!("{layer}.{name}")).expect("a tensor of MiniLM");
        let values = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        Tensor::from_data(TensorData::new(values.collect(), view.shape().to_vec()), &self.device)
    }

    fn embedding(&self, name: &str) -> Embedding {
        Embedding {
            weight: Param::from_tensor(self.tensor(&format!("embeddings.{name}_embeddings"), "weight")),
        }
    }

    fn linear(&self, layer: &str) -> Linear {
        Linear {
            weight: Param::from_tensor(self.tensor::<2>(layer, "weight").transpose()),
            bias: Some(Param::from_tensor(self.tensor(layer, "bias"))),
        }
    }

    fn norm(&self, layer: &str) -> LayerNorm {
        let mut norm = LayerNormConfig::new(WIDTH).with_epsilon(1e-12).init(&self.device);
        norm.gamma = Param::from_tensor(self.tensor(layer, "LayerNorm.weight"));
        norm.beta = Some(Param::from_tensor(self.tensor(layer, "LayerNorm.bias")));
        norm
    }

    fn block(&self, index: usize) -> Block {
        let path = |name: &str| format!("encoder.layer.{index}.{name}");
        let mha = MultiHeadAttention {
            query: self.linear(&path("attention.self.query")),
            key: self.linear(&path("attention.self.key")),
            value: self.linear(&path("attention.self.value")),
            output: self.linear(&path("attention.output.dense")),
            ..MultiHeadAttentionConfig::new(WIDTH, HEADS).init(&self.device)
        };
        Block {
            mha,
            norm_1: self.norm(&path("attention.output")),
            widen: self.linear(&path("intermediate.dense")),
            narrow: self.linear(&path("output.dense")),
            norm_2: self.norm(&path("output")),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [folder, passes] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: minilm FOLDER PASSES".into());
    };
    let bytes = fs::read(Path::new(folder).join("model.safetensors"))?;
    let checkpoint = Checkpoint { tensors: SafeTensors::deserialize(&bytes)?, device: Device::flex() };
    let model = MiniLm {
        words: checkpoint.embedding("word"),
        places: checkpoint.embedding("position"),
        segments: checkpoint.embedding("token_type"),
        norm: checkpoint.norm("embeddings"),
        blocks: (0..BLOCKS).map(|index| checkpoint.block(index)).collect(),
    };
    // Two texts, of which the second is one token shorter.
    let counted = Tensor::arange(0..32, &checkpoint.device).reshape([2, 16]);
    let (ids, padding) = (counted.clone() * 37 + 2000, counted.equal_elem(31));
    for _ in 0..passes.parse()? {
        model.forward(ids.clone(), padding.clone());
    }
    profiler::report();
    Ok(())
}
