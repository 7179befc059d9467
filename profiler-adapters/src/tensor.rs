//! How a value tells the profiler about the tensors in it.

use profiler_model::tensor::{Form, MAX_TENSORS};
use profiler_model::{Number, TensorInfo};
use std::any::Any;

/// A value that is a tensor or holds tensors.
///
/// The profiler reads every argument and result of this trait, and ignores the rest. It is
/// implemented for the adapters' tensors, for slices, arrays and `Vec`s of numbers, and for
/// references, smart pointers, `Option`, `Result`, tuples and lists of all those.
///
/// A type of your own that implements it gets operation rows as a framework's tensor does: its
/// `matmul`, `softmax` or `+` in an annotated body is timed, and counted from the shapes.
///
/// `describe` runs on every recorded call, so it should neither allocate nor read elements.
pub trait TensorLike {
    /// Lists the tensors: [`Tensors::push`] for a tensor itself, [`Tensors::add`] for each one held.
    fn describe(&self, tensors: &mut Tensors);

    /// Passes each tensor that it holds to `visit`. Only the result of a function under
    /// `#[profile_layer(autograd)]` needs this, since its tensors are replaced by equal ones.
    #[allow(unused_variables, reason = "the name is for the docs")]
    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {}

    /// What the value is to an operation.
    #[doc(hidden)]
    #[inline]
    fn tensor_form(&self) -> Form {
        Form::Tensor
    }

    /// Lets a slice of numbers be one tensor while a slice of tensors is several.
    #[doc(hidden)]
    #[inline]
    fn describe_slice(items: &[Self], tensors: &mut Tensors)
    where
        Self: Sized,
    {
        // One more than fits, so that the list notices that it was cut.
        let most = if tensors.list.purpose().is_signature() { MAX_TENSORS + 1 } else { usize::MAX };
        items.iter().take(most).for_each(|item| tensors.add(item));
    }
}

/// The list that a [`TensorLike`] or a [`LayerLike`](crate::LayerLike) writes its tensors into.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Tensors {
    #[doc(hidden)]
    pub list: profiler_model::Tensors,
}

impl Tensors {
    /// The recorder's list, with the methods that need this crate's traits.
    #[doc(hidden)]
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn of(list: &mut profiler_model::Tensors) -> &mut Self {
        // SAFETY: the wrapper is transparent.
        unsafe { &mut *std::ptr::from_mut(list).cast() }
    }

    /// Lists the tensors in `value`.
    #[inline]
    pub fn add<T: TensorLike + ?Sized>(&mut self, value: &T) {
        value.describe(self);
    }

    /// Lists one tensor.
    #[inline]
    pub fn push(&mut self, tensor: TensorInfo<'_>) {
        self.list.push(tensor);
    }

    /// Lists one tensor with its elements, in row-major order. They are read only for tensor health
    /// and for sketches.
    #[inline]
    pub fn push_with_values(&mut self, tensor: TensorInfo<'_>, values: impl IntoIterator<Item: Number>) {
        self.list.push_reading(tensor, || Some(values.into_iter().map(Number::to_f64)));
    }

    /// The same, for elements of any type.
    #[doc(hidden)]
    #[inline]
    #[cfg_attr(not(feature = "enabled"), expect(unused_variables, reason = "nothing reads them"))]
    pub fn push_elements<'a, A: 'a, I>(&mut self, tensor: TensorInfo<'_>, elements: impl FnOnce() -> I)
    where
        I: Iterator<Item = &'a A>,
    {
        #[cfg(feature = "enabled")]
        self.list.push_reading(tensor, || profiler_model::reflect::numbers(elements()));
        #[cfg(not(feature = "enabled"))]
        self.push(tensor);
    }

    /// Lists a layer's running statistics.
    #[doc(hidden)]
    pub fn add_buffers<T: TensorLike + ?Sized>(&mut self, value: &T) {
        self.list.list_buffers(|list| describe(value, list));
    }
}

/// Lists the tensors of `value` in the recorder's list.
#[inline]
pub fn describe<T: TensorLike + ?Sized>(value: &T, list: &mut profiler_model::Tensors) {
    value.describe(Tensors::of(list));
}
