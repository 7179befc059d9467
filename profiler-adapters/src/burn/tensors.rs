//! burn's tensors and parameters, and the values that its layers pass along.
//!
//! Nothing here clones a tensor: burn reuses a buffer in place only while it has one owner.

use super::device::locate;
use super::parameters::{parameter, weigh};
use super::queue::DeviceQueue;
use super::values::{sketch, sketch_floats};
use crate::{TensorLike, Tensors};
use burn_core::module::Param;
use burn_core::tensor::kind::Basic;
use burn_core::tensor::quantization::QuantValue;
use burn_core::tensor::{Bool, BoolStore, DType as BurnDType, Float, Int, Tensor};
use burn_nn::attention::MhaOutput;
use burn_nn::{LstmState, RnnState};
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::{Parameter, Purpose};
use profiler_model::{DType, Device, TensorInfo};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether a tensor that autodiff tracks has been seen.
pub(super) static SAW_AUTODIFF: AtomicBool = AtomicBool::new(false);

/// Stands in for `Tensor::is_tracked`, which exists only with burn's `autodiff` feature. Where the
/// program turns that on, the inherent method wins.
#[allow(dead_code, reason = "unused with autodiff")]
trait WithoutAutodiff {
    fn is_tracked(&self) -> bool {
        false
    }
}

impl<const D: usize> WithoutAutodiff for Tensor<D> {}

#[inline]
fn push<const D: usize, K: Basic>(
    tensor: &Tensor<D, K>,
    requires_grad: bool,
    sketch: impl Fn(&Tensor<D, K>, Usage) -> Option<SketchedTensor>,
    tensors: &mut Tensors,
) {
    let (shape, handle) = (tensor.shape(), tensor.device());
    let device = locate(&handle);
    if device != Device::Cpu {
        tensors.list.queues.meet(device, &DeviceQueue(handle), DeviceQueue::is_same);
    }
    let info = TensorInfo::new(&shape, dtype(tensor.dtype())).device(device).requires_grad(requires_grad);
    if tensors.list.purpose().is_signature() {
        tensors.push(info);
    } else {
        examine(info, &|usage| sketch(tensor, usage), tensors);
    }
}

#[cold]
fn examine(info: TensorInfo<'_>, sketch: &dyn Fn(Usage) -> Option<SketchedTensor>, tensors: &mut Tensors) {
    let list = &mut tensors.list;
    match list.purpose() {
        Purpose::Sketches => {
            list.sketches.meet(("burn", None));
            list.sketches.add(info, sketch);
        }
        Purpose::Parameters => {
            list.parameters
                .extend(Parameter::of(info).map(|weight| list.sketches.weigh_anew(weight, sketch)));
        }
        Purpose::Signature | Purpose::Values => {}
    }
}

impl<const D: usize> TensorLike for Tensor<D> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        if tensors.list.purpose() == Purpose::Values {
            return super::values::read(self, None, tensors);
        }
        let is_tracked = self.is_tracked();
        if is_tracked && !SAW_AUTODIFF.load(Relaxed) {
            SAW_AUTODIFF.store(true, Relaxed);
        }
        push(self, is_tracked, sketch_floats, tensors);
    }
}

impl<const D: usize> TensorLike for Tensor<D, Int> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        push(self, false, sketch, tensors);
    }
}

impl<const D: usize> TensorLike for Tensor<D, Bool> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        push(self, false, sketch, tensors);
    }
}

/// Dereferencing a lazy parameter would initialise it, and so move the program's random numbers.
macro_rules! params {
    ($($kind:ident $default_dtype:ident $sketch:ident,)*) => {$(
        impl<const D: usize> TensorLike for Param<Tensor<D, $kind>> {
            fn describe(&self, tensors: &mut Tensors) {
                if tensors.list.purpose() == Purpose::Parameters {
                    let weight = parameter(self).map(|weight| weigh(weight, self, $sketch, tensors));
                    tensors.list.parameters.extend(weight);
                } else if self.is_initialized() {
                    tensors.add::<Tensor<D, $kind>>(self);
                } else if tensors.list.purpose().is_signature() {
                    let device = self.lazy_device();
                    let dtype = dtype(device.settings().$default_dtype.into());
                    tensors.push(TensorInfo::new(&self.lazy_shape(), dtype).device(locate(&device)));
                }
            }
        }
    )*};
}

params! {
    Float float_dtype sketch_floats,
    Int int_dtype sketch,
    Bool bool_dtype sketch,
}

impl<const D: usize> TensorLike for LstmState<D> {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&(&self.hidden, &self.cell));
    }
}

impl<const D: usize> TensorLike for RnnState<D> {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&self.hidden);
    }
}

impl TensorLike for MhaOutput {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&(&self.context, &self.weights));
    }
}

#[inline]
pub(super) fn dtype(dtype: BurnDType) -> DType {
    match dtype {
        BurnDType::F64 => DType::F64,
        BurnDType::F32 | BurnDType::Flex32 => DType::F32,
        BurnDType::F16 => DType::F16,
        BurnDType::BF16 => DType::BF16,
        BurnDType::I64 => DType::I64,
        BurnDType::I32 => DType::I32,
        BurnDType::I16 => DType::I16,
        BurnDType::I8 => DType::I8,
        BurnDType::U64 => DType::U64,
        // A mask that is stored in 32 bits goes by its storage, so that its bytes are right.
        BurnDType::U32 | BurnDType::Bool(BoolStore::U32) => DType::U32,
        BurnDType::U16 => DType::U16,
        BurnDType::U8 => DType::U8,
        BurnDType::Bool(_) => DType::Bool,
        BurnDType::QFloat(scheme) => match scheme.value {
            QuantValue::Q8F | QuantValue::Q8S => DType::I8,
            QuantValue::Q4F | QuantValue::Q4S => DType::I4,
            QuantValue::Q2F | QuantValue::Q2S => DType::I2,
            QuantValue::E4M3 | QuantValue::E5M2 => DType::F8,
            QuantValue::E2M1 => DType::F4,
        },
    }
}
