//! The list that values describe their tensors into.

use super::{Moments, Queues, Readings, TensorInfo, TensorLike};
use crate::Number;
#[cfg(feature = "reflect")]
use crate::reflect::Readers;
use crate::signature::Words;

/// The most tensors that a signature keeps of one call's arguments, and of its result.
pub const MAX_TENSORS: usize = 32;

/// The list that a [`TensorLike`] or a [`LayerLike`](crate::LayerLike) writes its tensors into.
#[derive(Debug, Default)]
pub struct Tensors {
    #[doc(hidden)]
    pub words: Words,
    #[doc(hidden)]
    pub parameters: Vec<Parameter>,
    #[doc(hidden)]
    pub readings: Readings,
    #[doc(hidden)]
    pub queues: Queues,
    purpose: Purpose,
    #[cfg(feature = "reflect")]
    pub(crate) readers: Readers,
}

/// What the tensors are being listed for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A call's signature.
    #[default]
    Signature,
    /// A layer's parameters.
    Parameters,
    /// The tensors' elements.
    Values,
}

impl Purpose {
    /// Whether the listing is that of a call.
    #[inline]
    pub fn is_signature(self) -> bool {
        self == Self::Signature
    }
}

/// One weight tensor of a layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// Equal for one tensor wherever it is used. `None` where sharing cannot be seen.
    pub id: Option<u64>,
    /// The address of the storage, by which a transposed view is matched with its original.
    pub storage: Option<usize>,
    /// It is a strided view, perhaps of another parameter.
    pub is_view: bool,
    /// Whether it gets a gradient, where the framework says.
    pub requires_grad: Option<bool>,
    /// Its number of elements.
    pub count: u64,
    /// Its size. `None` where only a count was given.
    pub bytes: Option<u64>,
}

impl Tensors {
    /// Lists the tensors in `value`.
    #[inline]
    pub fn add<T: TensorLike + ?Sized>(&mut self, value: &T) {
        value.describe(self);
    }

    /// Lists one tensor.
    #[inline]
    pub fn push(&mut self, tensor: TensorInfo<'_>) {
        self.push_reading(tensor, || None);
    }

    /// Lists one tensor with its elements, which are read only for tensor health.
    #[inline]
    pub fn push_with_values(&mut self, tensor: TensorInfo<'_>, values: impl IntoIterator<Item: Number>) {
        self.push_reading(tensor, || Some(Moments::of(values.into_iter().map(Number::to_f64))));
    }

    /// The same, for elements of any type.
    #[inline]
    #[cfg_attr(not(feature = "reflect"), expect(unused_variables, reason = "nothing reads them"))]
    pub(crate) fn push_elements<'a, A: 'a, I>(&mut self, tensor: TensorInfo<'_>, elements: impl FnOnce() -> I)
    where
        I: Iterator<Item = &'a A>,
    {
        #[cfg(feature = "reflect")]
        self.push_reading(tensor, || crate::reflect::floats(elements()).map(Moments::of));
        #[cfg(not(feature = "reflect"))]
        self.push(tensor);
    }

    #[inline]
    fn push_reading(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce() -> Option<Moments>) {
        if self.purpose.is_signature() {
            self.words.push_tensor(tensor);
        } else {
            self.examine(tensor, read);
        }
    }

    #[cold]
    #[inline(never)]
    fn examine(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce() -> Option<Moments>) {
        if self.purpose == Purpose::Values {
            self.readings.add(tensor, read);
        } else {
            self.parameters.extend(Parameter::of(tensor));
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    #[doc(hidden)]
    #[inline]
    pub fn set_purpose(&mut self, purpose: Purpose) {
        self.purpose = purpose;
    }
}

impl Parameter {
    #[cold]
    pub(crate) fn of(tensor: TensorInfo<'_>) -> Option<Self> {
        let (count, bytes) = (tensor.elements()? as u64, tensor.bytes());
        Some(Self {
            id: tensor.id,
            storage: None,
            is_view: false,
            requires_grad: tensor.requires_grad,
            count,
            bytes,
        })
    }
}
