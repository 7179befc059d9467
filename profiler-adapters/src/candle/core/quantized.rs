//! candle's quantized matrix product.

use super::candle_core::Device;
use super::candle_core::quantized::{QMatMul, QTensor};
use super::devices::is_capturing;
use super::{bytes, values};
use profiler_adapters::{LayerLike, Tensors};
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::{Parameter, Purpose};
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

pub(super) fn sketch(weight: &QTensor, usage: Usage) -> Option<SketchedTensor> {
    if is_capturing(&weight.device()) {
        return None;
    }
    let mut sketch = values::sketch(&weight.dequantize(&Device::Cpu).ok()?, usage)?;
    sketch.dtype = format!("{:?}", weight.dtype()).to_lowercase();
    Some(sketch)
}

impl LayerLike for QMatMul {
    fn parameters(&self, params: &mut Tensors) {
        match self {
            Self::QTensor(_) if params.list.purpose() != Purpose::Parameters => {}
            Self::QTensor(weight) => {
                let weight =
                    params.list.sketches.weigh_anew(parameter(weight), |usage| sketch(weight, usage));
                params.list.parameters.push(weight);
            }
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
