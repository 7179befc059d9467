//! Small candle models, one for each way in which a count or the tree can go wrong. The argument picks one.

#![allow(dead_code)]

mod loaded;

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Embedding, GroupNorm, Linear, Sequential, VarBuilder, LSTM, RNN};

fn ones(dims: &[usize]) -> Tensor {
    Tensor::ones(dims, DType::F32, &Device::Cpu).unwrap()
}
fn lin(i: usize, o: usize) -> Linear {
    Linear::new(ones(&[o, i]), None)
}

struct Scaled {
    fc: Linear,
    gamma: Tensor,
}
impl Scaled {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)?.broadcast_mul(&self.gamma)
    }
}

struct Hidden {
    fc: Linear,
    lstm: LSTM,
    norm: GroupNorm,
}
impl Hidden {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let states = self.lstm.seq(&self.fc.forward(x)?)?;
        self.norm.forward(&self.lstm.states_to_tensor(&states)?.t()?)
    }
}

struct Erased {
    fc: Linear,
    seq: Sequential,
    boxed: Box<dyn Module>,
}
impl Erased {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.boxed.forward(&self.seq.forward(&self.fc.forward(x)?)?)
    }
}

struct Decode {
    q: Linear,
    kv: Vec<f32>,
}
impl Decode {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let q = self.q.forward(x)?.flatten_all()?.to_vec1::<f32>()?;
        candle_nn::attention::cpu_flash::causal::causal_decode_f32_interleaved(&q, &self.kv, 2, 2, 4, 5, 1.0)
    }
}

struct Tied<H> {
    embed: Embedding,
    head: H,
}
impl<H: Module> Tied<H> {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.embed.forward(ids)?)
    }
}

struct Moe {
    experts: Vec<Linear>,
}
impl Moe {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.experts[2].forward(x)
    }
}

fn table(n: usize) -> Result<Tensor> {
    ones(&[n, 1]).matmul(&ones(&[1, 8]))
}
struct Rotary {
    fc: Linear,
    table: Tensor,
}
impl Rotary {
    fn new() -> Result<Self> {
        Ok(Self { fc: lin(8, 8), table: table(4096)? })
    }
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)
    }
}

fn width(x: &Tensor) -> Result<usize> {
    x.dim(2)
}
trait Halves {
    fn halves(&self) -> Result<Vec<Tensor>>;
}
impl Halves for Tensor {
    fn halves(&self) -> Result<Vec<Tensor>> {
        self.chunk(2, 2)
    }
}
struct Norm;
impl Norm {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.broadcast_div(&x.sqr()?.mean_keepdim(2)?.sqrt()?)
    }
}
struct Normed {
    norm: Norm,
    fc: Linear,
}
impl Normed {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        assert_eq!((width(x)?, x.halves()?.len()), (8, 2));
        self.fc.forward(&self.norm.forward(x)?)
    }
}

struct Layer {
    norm: Linear,
    q: Linear,
    mlp: Linear,
}
impl Layer {
    fn forward_attn(&self, x: &Tensor) -> Result<Tensor> {
        self.q.forward(x)
    }
}
struct Reach {
    layers: Vec<Layer>,
}
impl Reach {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let mut x = x.clone();
        for layer in self.layers.iter() {
            x = layer.mlp.forward(&layer.forward_attn(&layer.norm.forward(&x)?)?)?
        }
        Ok(x)
    }
}

struct Traced {
    inner: Linear,
}
impl Module for Traced {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.inner.forward(x)
    }
}
struct Wrapped {
    fc: Traced,
    out: Linear,
}
impl Wrapped {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.out.forward(&self.fc.forward(x)?)
    }
}

fn main() -> Result<()> {
    let (x, vb) = (ones(&[1, 3, 8]), VarBuilder::zeros(DType::F32, &Device::Cpu));
    let (ids, words) = (Tensor::new(&[[1u32, 2, 3]], &Device::Cpu)?, ones(&[10, 32]));
    let embed = Embedding::new(words.clone(), 32);
    match &*std::env::args().nth(1).unwrap() {
        "raw" => Scaled { fc: lin(8, 8), gamma: ones(&[8]) }.forward(&x),
        "hidden" => Hidden {
            fc: lin(8, 8),
            lstm: candle_nn::lstm(8, 8, Default::default(), vb.clone())?,
            norm: candle_nn::group_norm(2, 8, 1e-5, vb)?,
        }
        .forward(&x),
        "erased" => {
            Erased { fc: lin(8, 8), seq: candle_nn::seq().add(lin(8, 8)), boxed: Box::new(lin(8, 8)) }
                .forward(&x)
        }
        "kernel" => Decode { q: lin(8, 8), kv: vec![0.0; 80] }.forward(&ones(&[1, 8])),
        "tied" => Tied { embed, head: Linear::new(words.copy()?, None) }.forward(&ids),
        "tied_q" => Tied { embed, head: QMatMul::from_qtensor(QTensor::quantize(&words, GgmlDType::Q8_0)?)? }
            .forward(&ids),
        "idle" => Moe { experts: (0..4).map(|_| lin(8, 8)).collect() }.forward(&x),
        "setup" => Rotary::new()?.forward(&x),
        "elementwise" => Normed { norm: Norm, fc: lin(8, 8) }.forward(&x),
        "reach" => Reach {
            layers: (0..2).map(|_| Layer { norm: lin(8, 8), q: lin(8, 8), mlp: lin(8, 8) }).collect(),
        }
        .forward(&x),
        "wrapper" => Wrapped { fc: Traced { inner: lin(8, 8) }, out: lin(8, 8) }.forward(&x),
        name => return loaded::run(name.into()),
    }?;
    Ok(())
}
