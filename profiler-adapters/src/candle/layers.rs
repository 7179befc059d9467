//! The layers of candle-nn, and candle's quantized matrix product.

use super::tensors::{dtype, number_of};
use crate::{LayerLike, Tensors};
use candle_core::Tensor;
use candle_core::quantized::{QMatMul, QTensor};
use candle_nn::ops::Identity;
use candle_nn::{Activation, BatchNorm, Dropout, Embedding, GroupNorm, LayerNorm, Linear, PReLU, RmsNorm};
use candle_nn::{Conv1d, Conv2d, ConvTranspose1d, ConvTranspose2d, GRU, LSTM};
use profiler_model::tensor::{Parameter, TensorInfo};
use profiler_model::work::{Formula, Work};

#[inline]
fn bytes(tensor: &Tensor) -> usize {
    TensorInfo::new(tensor.dims(), dtype(tensor.dtype())).bytes().unwrap_or(0) as usize
}

fn reading(work: Work, weight: &Tensor, bias: Option<&Tensor>) -> Option<Work> {
    Some(Work { weight_id: number_of(weight.id()), ..work.reading(bytes(weight) + bias.map_or(0, bytes)) })
}

/// Layers whose weight is `[channels, rest..]`: each element of that channel meets all the rest.
macro_rules! weighted {
    ($($layer:ty => $formula:ident,)*) => {$(
        impl LayerLike for $layer {
            fn parameters(&self, params: &mut Tensors) {
                params.add(&(self.weight(), self.bias()));
            }

            fn work(&self) -> Option<Work> {
                let each = self.weight().dims().get(1..)?.iter().product();
                reading(Work::sized(Formula::$formula, each), self.weight(), self.bias())
            }
        }
    )*};
}

weighted! {
    Conv1d => PerOutput,
    Conv2d => PerOutput,
    ConvTranspose1d => PerInput,
    ConvTranspose2d => PerInput,
}

impl LayerLike for Linear {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&(self.weight(), self.bias()));
    }

    fn work(&self) -> Option<Work> {
        reading(Work::sized(Formula::PerOutput, *self.weight().dims().last()?), self.weight(), self.bias())
    }
}

impl LayerLike for QMatMul {
    fn parameters(&self, params: &mut Tensors) {
        match self {
            Self::QTensor(weight) => params.list.parameters.push(Parameter {
                id: Some(std::ptr::from_ref::<QTensor>(weight).addr() as u64),
                requires_grad: Some(false),
                bytes: Some(weight.storage_size_in_bytes() as u64),
                ..Parameter::counted(weight.shape().elem_count() as u64)
            }),
            Self::Tensor(weight) | Self::TensorF16(weight) => params.add(weight),
        }
    }

    fn work(&self) -> Option<Work> {
        let (shape, weight_bytes) = match self {
            Self::QTensor(weight) => (weight.shape(), weight.storage_size_in_bytes()),
            Self::Tensor(weight) | Self::TensorF16(weight) => (weight.shape(), bytes(weight)),
        };
        Some(Work::sized(Formula::PerOutput, *shape.dims().last()?).reading(weight_bytes))
    }
}

impl LayerLike for Embedding {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self.embeddings());
    }

    fn work(&self) -> Option<Work> {
        Some(Work { weight_id: number_of(self.embeddings().id()), ..Work::new(Formula::Copy) })
    }
}

impl LayerLike for LayerNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&(self.weight(), self.bias()));
    }

    fn work(&self) -> Option<Work> {
        let formula = if self.remove_mean() { Formula::LayerNorm } else { Formula::RmsNorm };
        reading(Work::new(formula), self.weight(), self.bias())
    }
}

impl LayerLike for RmsNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self.weight());
    }

    fn work(&self) -> Option<Work> {
        reading(Work::new(Formula::RmsNorm), self.weight(), None)
    }
}

impl LayerLike for BatchNorm {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.weight_and_bias());
    }

    fn work(&self) -> Option<Work> {
        let vectors = if self.weight_and_bias().is_some() { 4 } else { 2 };
        Some(Work::new(Formula::BatchNorm).reading(vectors * bytes(self.running_mean())))
    }
}

impl LayerLike for PReLU {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self.weight());
    }

    fn work(&self) -> Option<Work> {
        reading(Work::sized(Formula::Elementwise, 1), self.weight(), None)
    }
}

/// Layers with no weight to list: they have none, or candle-nn keeps them private.
macro_rules! unweighted {
    ($($layer:ty => $work:expr, exposes_parameters: $exposes:literal;)*) => {$(
        impl LayerLike for $layer {
            fn parameters(&self, _: &mut Tensors) {}

            fn exposes_parameters(&self) -> bool {
                $exposes
            }

            fn work(&self) -> Option<Work> {
                Some($work)
            }
        }
    )*};
}

unweighted! {
    Activation => Work::sized(Formula::Elementwise, 1), exposes_parameters: true;
    Dropout => Work::new(Formula::NoMatmul), exposes_parameters: true;
    Identity => Work::new(Formula::NoMatmul), exposes_parameters: true;
    GroupNorm => Work::new(Formula::LayerNorm), exposes_parameters: false;
    LSTM => Work::sized(Formula::Recurrent, 4), exposes_parameters: false;
    GRU => Work::sized(Formula::Recurrent, 3), exposes_parameters: false;
}
