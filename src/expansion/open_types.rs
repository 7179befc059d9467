//! Reads the operands and the children whose types may not be inferred yet.

use super::select::{Meets, Question, Select, Witness};
use crate::TensorLike;
use profiler_adapters::frameworks::{may_be_frameworks, may_be_numbers};
use profiler_model::Tensors;
use profiler_model::adapters::{as_layer, form_of};
use profiler_model::reflect::is_scalar;
use profiler_model::tensor::Form;
use profiler_runtime::expansion::{Instance, Operand, Role};

impl<T: ?Sized> Witness<IsTensor, T> {
    /// How to read an operand, whose type is inferred from where this is used.
    #[inline(always)]
    pub fn operand<C, const IS_MET: bool>(role: Role, _: C) -> Operand<T>
    where
        C: FnOnce() -> Self + Select<IsTensor, T, IS_MET>,
    {
        C::select().with_role(role)
    }
}

/// Asks whether an operand is a [`TensorLike`].
pub struct IsTensor;

impl<T: TensorLike + ?Sized> Meets<T> for IsTensor {
    #[inline(always)]
    fn answer() -> Operand<T> {
        if is_scalar::<T>() {
            return Operand::new(None, None);
        }
        Operand::new(Some(T::tensor_form), Some(profiler_adapters::describe))
    }
}

impl<T: ?Sized> Question<T> for IsTensor {
    type Answer = Operand<T>;

    #[inline(always)]
    fn otherwise() -> Operand<T> {
        if may_be_frameworks::<T>() {
            Operand::new(Some(form_of), Some(add_if_known))
        } else if may_be_numbers::<T>() {
            Operand::new(None, Some(add_if_known))
        } else {
            Operand::new(None, None)
        }
    }
}

/// Lists the tensors of a generic type that turns out to be in the table.
#[inline(always)]
pub(super) fn add_if_known<T: ?Sized>(value: &T, tensors: &mut Tensors) {
    if may_be_frameworks::<T>() || may_be_numbers::<T>() {
        tensors.add_if_known(value);
    }
}

/// Adds what the table knows of `value` to its instance.
#[inline(always)]
pub(super) fn look_up<'a, T: ?Sized>(instance: Instance<'a>, value: Option<&'a T>) -> Instance<'a> {
    match value.filter(|_| may_be_frameworks::<T>()) {
        Some(value) if form_of(value) != Form::Plain => instance.tensor(),
        Some(value) => instance.with_layer(as_layer(value)),
        None => instance,
    }
}

impl<T> Witness<IsReference, T> {
    /// The child in a local variable. No probe can look through it, since that would settle its type.
    #[inline(always)]
    pub fn variable<C, const IS_MET: bool>(variable: &T, _: C) -> Instance<'_>
    where
        C: FnOnce() -> Self + Select<IsReference, T, IS_MET>,
    {
        C::select()(variable)
    }
}

/// Asks whether a variable is a reference.
pub struct IsReference;

impl<T: ?Sized> Meets<&T> for IsReference {
    #[inline(always)]
    fn answer() -> Self::Answer {
        |variable| {
            let address = std::ptr::from_ref::<T>(variable).addr();
            look_up::<T>(Instance::of(Some(variable)).at(address), Some(variable))
        }
    }
}

impl<T> Question<T> for IsReference {
    type Answer = fn(&T) -> Instance<'_>;

    #[inline(always)]
    fn otherwise() -> Self::Answer {
        |variable| look_up(Instance::of(Some(variable)), Some(variable))
    }
}
