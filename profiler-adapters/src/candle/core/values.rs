//! The elements of candle's tensors and gradients.

use super::candle_core::backprop::GradStore;
use super::candle_core::{CpuStorage, DType, Device, Result, Storage, Tensor, TensorId};
use super::devices::is_capturing;
use super::tensors::{dtype, info, number_of};
use profiler_adapters::{TensorLike, Tensors};
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::{Library, Moments, Purpose};

/// Only under `run` is this source part of candle's own package.
pub(super) const LIBRARY: Library =
    ("candle", if cfg!(layer_profiler_run) { Some(env!("CARGO_PKG_VERSION")) } else { None });

/// It is listed only for its values, and then only with the gradients of known parameters.
impl TensorLike for GradStore {
    fn describe(&self, tensors: &mut Tensors) {
        if tensors.list.purpose() != Purpose::Values {
            return;
        }
        tensors.list.readings.is_store = true;
        for &id in self.get_ids() {
            let is_known = tensors.list.readings.owners.contains_key(&number_of(id));
            if let Some(gradient) = self.get_id(id).filter(|_| is_known) {
                read(gradient, id, tensors);
            }
        }
    }
}

pub(super) fn read(tensor: &Tensor, id: TensorId, tensors: &mut Tensors) {
    let read = || fetchable(tensor).and_then(|tensor| moments(tensor).ok());
    tensors.list.readings.add(info(tensor).id(number_of(id)), read);
}

/// A copy to the host would spoil the capture of a graph.
fn fetchable(tensor: &Tensor) -> Option<&Tensor> {
    (!is_capturing(tensor.device())).then_some(tensor)
}

fn moments(tensor: &Tensor) -> Result<Moments> {
    let flat = tensor.detach().flatten_all()?;
    Ok(match flat.dtype() {
        DType::F64 => Moments::of(flat.to_vec1::<f64>()?.into_iter()),
        _ => Moments::of(flat.to_dtype(DType::F32)?.to_vec1::<f32>()?.into_iter().map(f64::from)),
    })
}

pub(super) fn sketch(tensor: &Tensor, usage: Usage) -> Option<SketchedTensor> {
    let name = dtype(tensor.dtype()).to_string();
    // A copy would raise the process's peak, and change how the allocator serves the program afterwards.
    sketch_in_place(tensor, tensor.dims(), &name, usage).or_else(|| {
        let flat = fetchable(tensor)?
            .detach()
            .flatten_all()
            .ok()?
            .contiguous()
            .ok()?
            .to_device(&Device::Cpu)
            .ok()?;
        sketch_in_place(&flat, tensor.dims(), &name, usage)
            .or_else(|| sketch_in_place(&flat.to_dtype(DType::F64).ok()?, tensor.dims(), &name, usage))
    })
}

/// `None` unless it holds floats in row-major order, on the CPU.
fn sketch_in_place(tensor: &Tensor, shape: &[usize], dtype: &str, usage: Usage) -> Option<SketchedTensor> {
    let (storage, layout) = tensor.storage_and_layout();
    let (start, end) = layout.contiguous_offsets()?;
    let Storage::Cpu(storage) = &*storage else { return None };
    Some(match storage {
        CpuStorage::F32(all) => SketchedTensor::of(shape, dtype.into(), all.get(start..end)?, usage),
        CpuStorage::F64(all) => SketchedTensor::of(shape, dtype.into(), all.get(start..end)?, usage),
        CpuStorage::F16(all) => SketchedTensor::of(shape, dtype.into(), all.get(start..end)?, usage),
        CpuStorage::BF16(all) => SketchedTensor::of(shape, dtype.into(), all.get(start..end)?, usage),
        _ => return None,
    })
}
