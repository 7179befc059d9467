//! The elements of burn's tensors, parameters and gradients.

use super::tensors::dtype;
use crate::{TensorLike, Tensors};
use burn_core::module::{Module, ModuleVisitor, Param};
use burn_core::tensor::kind::Basic;
use burn_core::tensor::{DType, Tensor};
use profiler_model::TensorInfo;
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::Moments;
use std::any::Any;

/// Stands in for `Tensor::grad`, which like `Gradients` exists only with burn's `autodiff` feature.
/// Where the program turns that on, the inherent method wins.
#[allow(dead_code, reason = "unused with autodiff")]
trait WithoutAutodiff: Sized {
    fn grad(&self, _: &()) -> Option<Self> {
        None
    }
}

impl<const D: usize> WithoutAutodiff for Tensor<D> {}

/// A module with burn's `Gradients`, which together list the gradient of each known parameter.
pub struct ModuleGradients<'a, M>(pub &'a M, pub &'a dyn Any);

impl<M: Module> TensorLike for ModuleGradients<'_, M> {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.list.readings.is_store = true;
        self.0.visit(&mut Reader { tensors, gradients: Some(self.1), is_wanted: &|_| true });
    }
}

/// Reads the parameters of `module` that have been initialised and are among `ids`.
pub(super) fn read_parameters(module: &impl Module, ids: &[u64], tensors: &mut Tensors) {
    module.visit(&mut Reader { tensors, gradients: None, is_wanted: &|id| ids.binary_search(&id).is_ok() });
}

struct Reader<'a> {
    tensors: &'a mut Tensors,
    /// `None` to read the parameters themselves.
    gradients: Option<&'a dyn Any>,
    is_wanted: &'a dyn Fn(u64) -> bool,
}

impl ModuleVisitor for Reader<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let id = param.id.val();
        if !param.is_initialized() || !(self.is_wanted)(id) {
            return;
        }
        let weight: &Tensor<D> = param;
        let Some(gradients) = self.gradients else { return read(weight, Some(id), self.tensors) };
        if self.tensors.list.readings.owners.contains_key(&id)
            && let Some(gradient) = gradients.downcast_ref().and_then(|gradients| weight.grad(gradients))
        {
            read(&gradient, Some(id), self.tensors);
        }
    }
}

pub(super) fn read<const D: usize>(tensor: &Tensor<D>, id: Option<u64>, tensors: &mut Tensors) {
    let shape = tensor.shape();
    let info = TensorInfo::new(&shape, dtype(tensor.dtype()));
    let info = id.map_or(info, |id| info.id(id));
    tensors.list.readings.add(info, || Some(Moments::of(tensor.try_to_data().ok()?.iter::<f64>())));
}

pub(super) fn sketch<const D: usize, K: Basic>(
    tensor: &Tensor<D, K>,
    usage: Usage,
) -> Option<SketchedTensor> {
    let name = dtype(tensor.dtype()).to_string();
    Some(SketchedTensor::of_values(&tensor.shape(), name, tensor.try_to_data().ok()?.iter::<f64>(), usage))
}

/// The data of a quantised tensor would give its integers.
pub(super) fn sketch_floats<const D: usize>(tensor: &Tensor<D>, usage: Usage) -> Option<SketchedTensor> {
    let DType::QFloat(scheme) = tensor.dtype() else { return sketch(tensor, usage) };
    let mut sketch = sketch(&tensor.clone().dequantize(), usage)?;
    sketch.dtype = format!("{:?}", scheme.value).to_lowercase();
    Some(sketch)
}
