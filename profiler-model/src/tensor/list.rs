//! The list that values describe their tensors into.

use super::{Fields, Moments, Parameter, Queues, Readings, TensorInfo};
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
    /// How that listing goes through a struct's fields.
    pub fields: Fields,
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
