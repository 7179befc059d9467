//! Models whose weights come from a checkpoint.

use candle_core::quantized::{gguf_file, GgmlDType, QMatMul, QTensor};
use candle_core::{safetensors, DType, Device, Module, ModuleT, Result, Tensor};
use candle_nn::{linear_no_bias, Conv1d, Embedding, Func, LayerNorm, Linear, VarBuilder, VarMap};
use std::collections::HashMap;
use std::io::Cursor;

/// Beside its weights it has a table, a mask and a cache, all under names that do not say so.
struct Attention {
    fused: Linear,
    shifted: Tensor,
    first: Tensor,
    second: Tensor,
    third: Option<Tensor>,
    norm: LayerNorm,
}

impl Attention {
    fn new(vb: VarBuilder) -> Result<Self> {
        let parts = [vb.get((4, 8), "q.weight")?, vb.get((4, 8), "k.weight")?];
        Ok(Self {
            fused: Linear::new(Tensor::cat(&parts, 0)?, None),
            shifted: (vb.get(8, "scale")? + 1.0)?,
            first: Tensor::arange(0f32, 8.0, vb.device())?.cos()?,
            second: Tensor::zeros((3, 8), DType::F32, vb.device())?,
            third: None,
            norm: LayerNorm::new_no_bias(Tensor::ones(8, DType::F32, vb.device())?, 1e-5),
        })
    }

    fn forward(&mut self, x: &Tensor) -> Result<Tensor> {
        let x = self.fused.forward(&self.norm.forward(x)?)?.broadcast_mul(&self.shifted)?;
        self.third = Some(x.clone());
        x.broadcast_mul(&self.first)?.broadcast_add(&self.second)
    }
}

/// Its convolution has a normalised weight, and its closure a bare one and a batch norm.
struct Codec {
    conv: Conv1d,
    block: Func<'static>,
    experts: Vec<Linear>,
}

fn block(vb: VarBuilder) -> Result<Func<'static>> {
    let (gamma, norm) = (vb.get(8, "gamma")?, candle_nn::batch_norm(2, 1e-5, vb.pp("norm"))?);
    Ok(Func::new(move |x| norm.forward_t(x, false)?.broadcast_mul(&gamma)))
}

fn normalised(direction: &Tensor, length: &Tensor) -> Result<Tensor> {
    direction.broadcast_mul(length)?.broadcast_div(&direction.sqr()?.sum_keepdim((1, 2))?.sqrt()?)
}

impl Codec {
    fn new(vb: VarBuilder) -> Result<Self> {
        let weight = normalised(&vb.get((2, 3, 1), "conv.weight_v")?, &vb.get((2, 1, 1), "conv.weight_g")?)?;
        Ok(Self {
            conv: Conv1d::new(weight, None, Default::default()),
            block: block(vb.pp("block"))?,
            experts: (0..3).map(|at| linear_no_bias(8, 8, vb.pp("experts").pp(at))).collect::<Result<_>>()?,
        })
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.apply(&self.conv)?.apply(&self.block)?.apply(&self.experts[1])
    }
}

/// It reads its embedding from the file twice.
struct Quantized {
    embed: Embedding,
    head: QMatMul,
}

impl Quantized {
    fn new() -> Result<Self> {
        let table = QTensor::quantize(&Tensor::ones((10, 32), DType::F32, &Device::Cpu)?, GgmlDType::Q8_0)?;
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &[], &[("token_embd.weight", &table)])?;
        file.set_position(0);
        let content = gguf_file::Content::read(&mut file)?;
        let mut read = || content.tensor(&mut file, "token_embd.weight", &Device::Cpu);
        let embed = Embedding::new(read()?.dequantize(&Device::Cpu)?, 32);
        Ok(Self { embed, head: QMatMul::from_qtensor(read()?)? })
    }

    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.embed.forward(ids)?)
    }
}

/// Its work is inside macros, which the attribute cannot see into.
struct Hidden {
    fc: Linear,
    store: Vec<Box<dyn Fn() -> Tensor>>,
}

macro_rules! unseen {
    ($work:expr) => {
        $work
    };
}

impl Hidden {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        unseen!(self.fc.forward(x)?.broadcast_matmul(&self.store[0]()))
    }
}

/// Its factors come from a file of their own, and it keeps a slice of its loaded weight.
struct Adapted {
    base: Tensor,
    top: Tensor,
    factors: Vec<Factors>,
}

struct Factors {
    down: Tensor,
    up: Tensor,
}

impl Adapted {
    fn new() -> Result<Self> {
        let ones = |rows, columns| Tensor::ones((rows, columns), DType::F32, &Device::Cpu);
        let saved = HashMap::from([("down", ones(8, 2)?), ("up", ones(2, 8)?), ("input", ones(3, 8)?)]);
        safetensors::save(&saved, "adapter.safetensors")?;
        let read = || {
            let file = safetensors::load("adapter.safetensors", &Device::Cpu)?;
            Ok(Factors { down: file["down"].clone(), up: file["up"].clone() })
        };
        let base = checkpoint().get((8, 8), "weight")?;
        Ok(Self { top: base.narrow(0, 0, 1)?, base, factors: (0..2).map(|_| read()).collect::<Result<_>>()? })
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.matmul(&self.base)?.broadcast_add(&self.top)? + low_rank(x, &self.factors[1])?
    }
}

fn low_rank(x: &Tensor, factors: &Factors) -> Result<Tensor> {
    x.matmul(&factors.down)?.matmul(&factors.up)
}

/// It is annotated, and loads the model that it runs.
pub fn load_and_run(x: &Tensor) -> Result<Tensor> {
    let codec = Codec::new(checkpoint())?;
    codec.forward(x)
}

fn checkpoint() -> VarBuilder<'static> {
    VarBuilder::from_varmap(&VarMap::new(), DType::F32, &Device::Cpu).pp("model")
}

pub fn run(name: String) -> Result<()> {
    let x = &Tensor::ones((1, 3, 8), DType::F32, &Device::Cpu)?;
    match &*name {
        "derived" => {
            let mut attention = Attention::new(VarBuilder::zeros(DType::F32, &Device::Cpu).pp("model.attn"))?;
            attention.third = Some(x.clone());
            attention.forward(x)
        }
        "codec" => Codec::new(checkpoint())?.forward(x),
        "inside" => load_and_run(x),
        "gguf" => Quantized::new()?.forward(&Tensor::new(&[[1u32, 2, 3]], &Device::Cpu)?),
        "adapted" => Adapted::new()?.forward(&safetensors::load("adapter.safetensors", &Device::Cpu)?["input"]),
        "macros" => {
            let weight = VarBuilder::zeros(DType::F32, &Device::Cpu).get((8, 2), "out.weight")?;
            let fc = linear_no_bias(8, 8, checkpoint().pp("fc"))?;
            Hidden { fc, store: vec![Box::new(move || weight.clone())] }.forward(x)
        }
        name => panic!("there is no model {name}"),
    }
    .map(drop)
}
