//! How a value tells the profiler about the tensors in it.

mod containers;
mod info;
mod list;
mod queue;
mod values;

pub use info::{DType, Device, TensorInfo};
pub use list::{MAX_TENSORS, Parameter, Purpose, Tensors};
pub use queue::{Queue, Queues};
pub use values::{Moments, Reading, Readings};

use std::any::Any;

/// What a value is to an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A number, or a list of numbers. An operation's name on it is something else.
    Plain,
    /// A list, an `Option` or a `Result` of tensors. Its own methods are no operations.
    Holder,
    /// A tensor, or a pointer to one.
    Tensor,
    /// A tensor whose `clone` copies its elements.
    Array,
}

impl Form {
    /// The form of a container whose first item has the form `item`.
    #[inline]
    pub fn holding(item: Option<Self>) -> Self {
        if item.is_none_or(|item| item == Self::Plain) { Self::Plain } else { Self::Holder }
    }
}

/// A value that is a tensor or holds tensors.
///
/// The profiler reads every argument and result of this trait, and ignores the rest. It is
/// implemented for the adapters' tensors, for slices, arrays and `Vec`s of numbers, and for
/// references, smart pointers, `Option`, `Result`, tuples and lists of all those.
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
    fn form(&self) -> Form {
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
        let most = if tensors.purpose().is_signature() { MAX_TENSORS + 1 } else { usize::MAX };
        items.iter().take(most).for_each(|item| tensors.add(item));
    }
}
