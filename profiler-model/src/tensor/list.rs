//! The list that values describe their tensors into.

use super::{Moments, Queues, Readings, TensorInfo};
use crate::signature::Words;

/// The most tensors that a signature keeps of one call's arguments, and of its result.
pub const MAX_TENSORS: usize = 32;

/// What one thread's tensors and layers have said about themselves.
#[derive(Debug, Default)]
pub struct Tensors {
    /// The signatures of the open calls.
    pub words: Words,
    /// What a listing for [`Purpose::Parameters`] has found.
    pub parameters: Vec<Parameter>,
    /// What a listing for [`Purpose::Values`] has found.
    pub readings: Readings,
    /// The accelerators that the tensors have been on.
    pub queues: Queues,
    purpose: Purpose,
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
    /// Lists one tensor.
    #[inline(always)]
    pub fn push(&mut self, tensor: TensorInfo<'_>) {
        self.push_reading(tensor, || None);
    }

    /// Lists one tensor. `read` runs only if its values are wanted.
    #[inline(always)]
    pub fn push_reading(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce() -> Option<Moments>) {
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

    /// What is being listed.
    #[inline]
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// Says what is listed from now on.
    #[inline]
    pub fn set_purpose(&mut self, purpose: Purpose) {
        self.purpose = purpose;
    }
}

impl Parameter {
    /// `None` if its count does not fit.
    #[cold]
    pub fn of(tensor: TensorInfo<'_>) -> Option<Self> {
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
