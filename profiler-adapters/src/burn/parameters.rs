//! The parameters below any burn module.

use super::tensors::dtype;
use super::values::sketch_floats;
use crate::Tensors;
use burn_core::module::{self, Module, ModuleVisitor, Param};
use burn_core::tensor::{Tensor, kind::Basic};
use profiler_model::TensorInfo;
use profiler_model::hash::mix;
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::Usage;
use profiler_model::tensor::{Parameter, Purpose};
use std::any::Any;

/// Lists the float parameters at any depth of `module`, a shared one once for each use, and leaves
/// out running statistics. It initialises none of them.
pub fn module_parameters<M: Module>(module: &M, params: &mut Tensors) {
    // A visitor is shown a `RunningState` as a `Param` that is made for the occasion, and nothing
    // else tells the two apart. So a parameter is what two visits find at one address.
    let [first, second] = [visit(module, params), visit(module, params)];
    let (mut parameters, mut buffers) = (Vec::new(), Vec::new());
    for (first, second) in first.iter().zip(&second) {
        if first.is_same_as(second) { &mut parameters } else { &mut buffers }
            .extend(second.parameter.clone());
    }
    if params.list.purpose() == Purpose::Values {
        let mut ids: Vec<_> = parameters.iter().filter_map(|parameter| parameter.id).collect();
        ids.sort_unstable();
        super::values::read_parameters(module, &ids, params);
    } else {
        params.list.parameters.extend(parameters);
        params.list.list_buffers(|list| list.parameters.extend(buffers));
    }
}

fn visit(module: &impl Module, params: &mut Tensors) -> Vec<Sighting> {
    let mut visitor = Sightings(Vec::new(), params);
    module.visit(&mut visitor);
    visitor.0
}

struct Sightings<'a>(Vec<Sighting>, &'a mut Tensors);

struct Sighting {
    parameter: Option<Parameter>,
    /// `None` while it is lazy, which running statistics never are.
    address: Option<usize>,
    /// Keeps the address from being used again. A `Param`'s clone shares its tensor.
    _held: Box<dyn Any>,
}

impl Sighting {
    fn is_same_as(&self, later: &Self) -> bool {
        self.address.is_none() || self.address == later.address
    }
}

impl ModuleVisitor for Sightings<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let address = param.is_initialized().then(|| std::ptr::from_ref::<Tensor<D>>(param).addr());
        let parameter = parameter(param).map(|weight| weigh(weight, param, sketch_floats, self.1));
        self.0.push(Sighting { parameter, address, _held: Box::new(param.clone()) });
    }
}

/// A parameter that is still lazy has a count, and no bytes yet.
pub(super) fn parameter<const D: usize, K: Basic>(param: &Param<Tensor<D, K>>) -> Option<Parameter>
where
    Tensor<D, K>: module::Parameter,
{
    let shape = param.lazy_shape();
    let count = shape.iter().try_fold(1u64, |count, &length| count.checked_mul(length as u64))?;
    let bytes =
        param.is_initialized().then(|| TensorInfo::new(&shape, dtype(param.dtype())).bytes()).flatten();
    Some(Parameter { id: Some(param.id.val()), bytes, ..Parameter::counted(count) })
}

/// Gives `weight` its fingerprint, unless `param` is still lazy.
pub(super) fn weigh<const D: usize, K: Basic>(
    weight: Parameter,
    param: &Param<Tensor<D, K>>,
    sketch: fn(&Tensor<D, K>, Usage) -> Option<SketchedTensor>,
    params: &mut Tensors,
) -> Parameter
where
    Tensor<D, K>: module::Parameter,
{
    let sketches = &mut params.list.sketches;
    if !param.is_initialized() {
        sketches.has_lazy = true;
        return weight;
    }
    // A transposed or quantised copy keeps the id.
    let key = mix(param.id.val(), std::ptr::from_ref::<Tensor<D, K>>(param).addr() as u64);
    sketches.weigh(key, weight, |usage| sketch(param, usage))
}
