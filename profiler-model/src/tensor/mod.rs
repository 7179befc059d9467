//! What is recorded of tensors.

mod info;
mod list;
mod parameter;
mod queue;
mod sketches;
mod values;

pub use info::{DType, Device, TensorInfo};
pub use list::{MAX_TENSORS, Purpose, Tensors};
pub use parameter::{Fields, Making, Parameter, Source};
pub use queue::{Answer, Queue, Queues, Window};
pub use sketches::{Fingerprint, Library, Sketches};
pub use values::{Moments, Reading, Readings};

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
