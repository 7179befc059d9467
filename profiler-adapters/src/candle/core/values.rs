//! The elements of candle's tensors and gradients.

use super::candle_core::backprop::GradStore;
use super::candle_core::{DType, Result, Tensor, TensorId};
use super::tensors::{info, number_of};
use profiler_adapters::{TensorLike, Tensors};
use profiler_model::tensor::{Moments, Purpose};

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
    tensors.list.readings.add(info(tensor).id(number_of(id)), || moments(tensor).ok());
}

fn moments(tensor: &Tensor) -> Result<Moments> {
    let flat = tensor.detach().flatten_all()?;
    Ok(match flat.dtype() {
        DType::F64 => Moments::of(flat.to_vec1::<f64>()?.into_iter()),
        _ => Moments::of(flat.to_dtype(DType::F32)?.to_vec1::<f32>()?.into_iter().map(f64::from)),
    })
}
