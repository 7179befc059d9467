//! candle's tensors.

use super::candle_core::{self, DeviceLocation, Tensor, Var};
use profiler_adapters::{TensorLike, Tensors};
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

pub(super) fn parameter(tensor: &Tensor) -> Option<Parameter> {
    let storage = std::ptr::from_ref(&*tensor.storage_and_layout().0).addr();
    let whole = Parameter::of(info(tensor).id(number_of(tensor.id())))?;
    let is_view = !tensor.is_contiguous() || (tensor.track_op() && !tensor.is_variable());
    let parameter = Parameter { storage: Some((storage, tensor.layout().start_offset())), is_view, ..whole };
    #[cfg(layer_profiler_patched)]
    let parameter = super::tracing::Traced::origin(tensor).describe(parameter);
    Some(parameter)
}

/// The number inside a `TensorId`, which only its `Hash` gives away.
#[inline]
pub fn number_of(id: candle_core::TensorId) -> u64 {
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

/// The size of the elements.
#[inline]
pub fn bytes(tensor: &Tensor) -> usize {
    TensorInfo::new(tensor.dims(), dtype(tensor.dtype())).bytes().unwrap_or(0) as usize
}

#[inline]
fn dtype(dtype: candle_core::DType) -> DType {
    use candle_core::DType as Candle;
    match dtype {
        Candle::U8 => DType::U8,
        Candle::U32 => DType::U32,
        Candle::I64 => DType::I64,
        Candle::BF16 => DType::BF16,
        Candle::F16 => DType::F16,
        Candle::F32 => DType::F32,
        Candle::F64 => DType::F64,
        // The rest go by name, since they came in a patch release.
        #[allow(unreachable_patterns, reason = "there are no more before 0.9.2")]
        other => match other.as_str() {
            "i16" => DType::I16,
            "i32" => DType::I32,
            "f8e4m3" | "f8e8m0" => DType::F8,
            "f6e2m3" | "f6e3m2" => DType::F6,
            "f4" => DType::F4,
            _ => DType::Other(other.size_in_bytes() as u8),
        },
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
