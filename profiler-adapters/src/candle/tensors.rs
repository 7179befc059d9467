//! candle's tensors, and the states that its recurrent layers pass along.

use crate::{TensorLike, Tensors};
use candle_core::{DeviceLocation, Tensor, Var};
use candle_nn::rnn::{GRUState, LSTMState};
use profiler_model::tensor::{Parameter, Purpose, Queue};
use profiler_model::{DType, Device, TensorInfo};
use std::any::Any;
use std::hash::{Hash, Hasher};

impl TensorLike for Tensor {
    // One copy serves every call site, which keeps their code small.
    #[inline(never)]
    fn describe(&self, tensors: &mut Tensors) {
        if tensors.list.purpose().is_signature() && self.device().is_cpu() {
            tensors.push(on_cpu(self));
        } else {
            examine(self, tensors);
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(self);
    }
}

#[derive(Clone)]
struct DeviceQueue(candle_core::Device);

impl DeviceQueue {
    fn is_same(&self, other: &Self) -> bool {
        self.0.same_device(&other.0)
    }
}

impl Queue for DeviceQueue {
    fn wait(&self) -> Result<(), String> {
        self.0.synchronize().map_err(|cause| cause.to_string())
    }
}

impl TensorLike for Var {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        self.as_tensor().describe(tensors);
    }
}

impl TensorLike for LSTMState {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&(self.h(), self.c()));
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(&mut self.h);
        visit(&mut self.c);
    }
}

impl TensorLike for GRUState {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(self.h());
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(&mut self.h);
    }
}

#[inline]
fn on_cpu(tensor: &Tensor) -> TensorInfo<'_> {
    let info = TensorInfo::new(tensor.dims(), dtype(tensor.dtype())).requires_grad(tensor.track_op());
    if tensor.is_contiguous() {
        info.contiguous(true)
    } else {
        info.contiguous(false).strides(tensor.stride())
    }
}

pub(super) fn info(tensor: &Tensor) -> TensorInfo<'_> {
    on_cpu(tensor).device(device(tensor.device()))
}

#[inline(never)]
fn examine(tensor: &Tensor, tensors: &mut Tensors) {
    match tensors.list.purpose() {
        Purpose::Signature => {
            let handle = tensor.device();
            tensors.list.queues.meet(device(handle), &DeviceQueue(handle.clone()), DeviceQueue::is_same);
            tensors.push(info(tensor));
        }
        Purpose::Parameters => tensors.list.parameters.extend(parameter(tensor)),
        Purpose::Values => super::values::read(tensor, tensor.id(), tensors),
    }
}

fn parameter(tensor: &Tensor) -> Option<Parameter> {
    let storage = std::ptr::from_ref(&*tensor.storage_and_layout().0).addr();
    let whole = Parameter::of(info(tensor).id(number_of(tensor.id())))?;
    Some(Parameter { storage: Some(storage), is_view: !tensor.is_contiguous(), ..whole })
}

/// The number inside a `TensorId`, which only its `Hash` gives away.
pub(super) fn number_of(id: candle_core::TensorId) -> u64 {
    struct LastWord(u64);

    impl Hasher for LastWord {
        fn write(&mut self, _: &[u8]) {}

        fn write_usize(&mut self, word: usize) {
            self.0 = word as u64;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut hasher = LastWord(0);
    id.hash(&mut hasher);
    hasher.finish()
}

#[inline]
pub(super) fn dtype(dtype: candle_core::DType) -> DType {
    use candle_core::DType as Candle;
    match dtype {
        Candle::U8 => DType::U8,
        Candle::U32 => DType::U32,
        Candle::I16 => DType::I16,
        Candle::I32 => DType::I32,
        Candle::I64 => DType::I64,
        Candle::BF16 => DType::BF16,
        Candle::F16 => DType::F16,
        Candle::F32 => DType::F32,
        Candle::F64 => DType::F64,
        Candle::F8E4M3 | Candle::F8E8M0 => DType::F8,
        Candle::F6E2M3 | Candle::F6E3M2 => DType::F6,
        Candle::F4 => DType::F4,
        #[allow(unreachable_patterns, reason = "a patch release of candle may add a type")]
        other => DType::Other(other.size_in_bytes() as u8),
    }
}

fn device(device: &candle_core::Device) -> Device {
    let index = |gpu_id: usize| u8::try_from(gpu_id).unwrap_or(u8::MAX);
    match device.location() {
        DeviceLocation::Cpu => Device::Cpu,
        DeviceLocation::Cuda { gpu_id } => Device::Cuda(index(gpu_id)),
        DeviceLocation::Metal { gpu_id } => Device::Metal(index(gpu_id)),
    }
}
