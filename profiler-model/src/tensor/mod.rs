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
