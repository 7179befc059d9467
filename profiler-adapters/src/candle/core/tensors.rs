//! candle's tensors.

use super::candle_core::{self, Tensor, Var};
use super::devices::{DeviceQueue, locate};
use super::values::{LIBRARY, sketch};
use profiler_adapters::{TensorLike, Tensors};
use profiler_model::tensor::{Parameter, Purpose};
use profiler_model::{DType, TensorInfo};
use std::any::Any;
use std::hash::{Hash, Hasher};

impl TensorLike for Tensor {
    // One copy serves every call site, which keeps their code small.
    #[inline(never)]
    fn describe(&self, tensors: &mut Tensors) {
        match self.dims().len() {
            _ if !tensors.list.purpose().is_signature() || !self.device().is_cpu() => examine(self, tensors),
            1 => describe_of_rank::<1>(self, tensors),
            2 => describe_of_rank::<2>(self, tensors),
            3 => describe_of_rank::<3>(self, tensors),
            4 => describe_of_rank::<4>(self, tensors),
            _ => examine(self, tensors),
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(self);
    }
}

impl TensorLike for Var {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        self.as_tensor().describe(tensors);
    }
}

/// With a known rank, the usual tensor on the CPU takes no loop and no call.
#[inline(always)]
fn describe_of_rank<const RANK: usize>(tensor: &Tensor, tensors: &mut Tensors) {
    match (usual_dtype(tensor.dtype()), tensor.dims().try_into(), tensor.stride().try_into()) {
        (Some(dtype), Ok(shape), Ok(strides)) if is_row_major::<RANK>(shape, strides) => {
            let info = TensorInfo::new(shape, dtype).requires_grad(tensor.track_op()).contiguous(true);
            tensors.list.words.push_tensor(info);
        }
        _ => examine(tensor, tensors),
    }
}

/// What candle's `is_contiguous` says, which is never inlined.
#[inline(always)]
fn is_row_major<const RANK: usize>(shape: &[usize; RANK], strides: &[usize; RANK]) -> bool {
    let mut step = 1usize;
    for axis in (0..RANK).rev() {
        if strides[axis] != step && shape[axis] > 1 {
            return false;
        }
        step = step.wrapping_mul(shape[axis]);
    }
    true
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
    on_cpu(tensor).device(locate(tensor.device()))
}

#[inline(never)]
fn examine(tensor: &Tensor, tensors: &mut Tensors) {
    match tensors.list.purpose() {
        Purpose::Signature if tensor.device().is_cpu() => tensors.push(on_cpu(tensor)),
        Purpose::Signature => {
            let handle = tensor.device();
            tensors.list.queues.meet(locate(handle), &DeviceQueue(handle.clone()), DeviceQueue::is_same);
            tensors.push(info(tensor));
        }
        Purpose::Parameters => {
            let sketches = &mut tensors.list.sketches;
            let weight = parameter(tensor)
                .map(|weight| sketches.weigh(number_of(tensor.id()), weight, |usage| sketch(tensor, usage)));
            tensors.list.parameters.extend(weight);
        }
        Purpose::Sketches => {
            tensors.list.sketches.meet(LIBRARY);
            tensors.list.sketches.add(info(tensor), |usage| sketch(tensor, usage));
        }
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

#[inline(always)]
fn usual_dtype(dtype: candle_core::DType) -> Option<DType> {
    use candle_core::DType as Candle;
    Some(match dtype {
        Candle::U8 => DType::U8,
        Candle::U32 => DType::U32,
        Candle::I64 => DType::I64,
        Candle::BF16 => DType::BF16,
        Candle::F16 => DType::F16,
        Candle::F32 => DType::F32,
        Candle::F64 => DType::F64,
        #[allow(unreachable_patterns, reason = "there are no more before 0.9.2")]
        _ => return None,
    })
}

#[inline]
pub(super) fn dtype(dtype: candle_core::DType) -> DType {
    // The rest go by name, since they came in a patch release.
    usual_dtype(dtype).unwrap_or_else(|| match dtype.as_str() {
        "i16" => DType::I16,
        "i32" => DType::I32,
        "f8e4m3" | "f8e8m0" => DType::F8,
        "f6e2m3" | "f6e3m2" => DType::F6,
        "f4" => DType::F4,
        _ => DType::Other(dtype.size_in_bytes() as u8),
    })
}
