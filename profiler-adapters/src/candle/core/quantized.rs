//! candle's quantized matrix product.

use super::bytes;
use super::candle_core::quantized::{QMatMul, QTensor};
use profiler_adapters::{LayerLike, Tensors};
use profiler_model::tensor::Parameter;
use profiler_model::work::{Formula, Work};

impl LayerLike for QMatMul {
    fn parameters(&self, params: &mut Tensors) {
        match self {
            Self::QTensor(weight) => params.list.parameters.push(Parameter {
                id: Some(std::ptr::from_ref::<QTensor>(weight).addr() as u64),
                storage: None,
                is_view: false,
                requires_grad: Some(false),
                count: weight.shape().elem_count() as u64,
                bytes: Some(weight.storage_size_in_bytes() as u64),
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
