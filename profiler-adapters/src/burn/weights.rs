//! Sizes a layer's weights ahead of a call, without initialising them or allocating.

use super::tensors::dtype;
use burn_core::module::{Module, ModuleVisitor, Param};
use burn_core::tensor::Tensor;
use profiler_model::TensorInfo;
use profiler_model::work::{Formula, Work};
use std::ops::Add;

/// What one call reads of some modules' parameters.
///
/// It holds no dimension, since a column-major `Linear` swaps its two when it is initialised.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Weights {
    /// The elements of the matrices: the multiply-adds for one row that meets each of them once.
    pub(super) per_row: usize,
    pub(super) bytes: usize,
    /// A weight is computed anew wherever it is used, as under LoRA, or a size does not fit.
    uncountable: bool,
}

impl Weights {
    /// Not for a module with a `Vec` or running statistics in it, where burn's visit allocates.
    pub(super) fn of(module: &impl Module) -> Self {
        let mut weights = Self::default();
        module.visit(&mut weights);
        weights
    }

    /// The weights in the named fields, which may be private, and those in all the others.
    pub(super) fn split(module: &impl Module, fields: &[&str]) -> (Self, Self) {
        let mut split = Split { fields, inside: false, named: Self::default(), others: Self::default() };
        module.visit(&mut split);
        (split.named, split.others)
    }

    pub(super) fn work(self, formula: Formula, sizes: [usize; 2]) -> Option<Work> {
        (!self.uncountable).then_some(Work { formula, sizes, weight_bytes: self.bytes, weight_id: 0 })
    }

    pub(super) fn work_per_row(self) -> Option<Work> {
        self.work(Formula::PerRow, [self.per_row, 0])
    }

    /// The stored weight alone, whatever is computed from it.
    pub(super) fn of_base<const D: usize>(param: &Param<Tensor<D>>) -> Self {
        // A lazy parameter will be made in the device's default type, by this very call.
        let (shape, element) = if param.is_initialized() {
            (param.shape(), param.dtype())
        } else {
            (param.lazy_shape(), param.lazy_device().settings().float_dtype.into())
        };
        let tensor = TensorInfo::new(&shape, dtype(element));
        match (tensor.elements(), tensor.bytes().and_then(|bytes| bytes.try_into().ok())) {
            (Some(elements), Some(bytes)) => {
                Self { per_row: if D == 2 { elements } else { 0 }, bytes, uncountable: false }
            }
            _ => Self { uncountable: true, ..Self::default() },
        }
    }
}

impl Add for Weights {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (per_row, too_many) = self.per_row.overflowing_add(other.per_row);
        let (bytes, too_large) = self.bytes.overflowing_add(other.bytes);
        Self { per_row, bytes, uncountable: self.uncountable || other.uncountable || too_many || too_large }
    }
}

impl ModuleVisitor for Weights {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        *self = *self + Self::of_base(param);
    }

    fn enter_module(&mut self, _: &str, container_type: &str) {
        self.uncountable |= container_type == "Reparameterization";
    }
}

struct Split<'a> {
    fields: &'a [&'a str],
    inside: bool,
    named: Weights,
    others: Weights,
}

impl Split<'_> {
    fn side(&mut self) -> &mut Weights {
        if self.inside { &mut self.named } else { &mut self.others }
    }
}

impl ModuleVisitor for Split<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.side().visit_float(param);
    }

    fn enter_module(&mut self, name: &str, container_type: &str) {
        self.inside |= self.fields.contains(&name);
        self.side().enter_module(name, container_type);
    }

    fn exit_module(&mut self, name: &str, _: &str) {
        self.inside &= !self.fields.contains(&name);
    }
}
