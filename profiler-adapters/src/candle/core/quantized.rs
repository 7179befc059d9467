//! candle's quantized matrix product.

use super::bytes;
use super::candle_core::quantized::{QMatMul, QTensor};
use profiler_adapters::{LayerLike, Tensors};
use profiler_model::tensor::Parameter;
use profiler_model::work::{Formula, Work};

pub(super) fn parameter(weight: &QTensor) -> Parameter {
    let parameter = Parameter {
        id: Some(std::ptr::from_ref(weight).addr() as u64),
        requires_grad: Some(false),
        bytes: Some(weight.storage_size_in_bytes() as u64),
        ..Parameter::counted(weight.shape().elem_count() as u64)
    };
    #[cfg(layer_profiler_patched)]
    let parameter = super::tracing::Traced::origin(weight).describe(parameter);
    parameter
}

impl LayerLike for QMatMul {
    fn parameters(&self, params: &mut Tensors) {
        match self {
            Self::QTensor(weight) => params.list.parameters.push(parameter(weight)),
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
