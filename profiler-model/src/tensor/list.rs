//! The list that values describe their tensors into.

use super::{Fields, Moments, Parameter, Queues, Readings, Sketches, TensorInfo};
use crate::profile::SketchedTensor;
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
    /// What the `values` setting wants, and has found. It is boxed to keep the rest in few cache lines.
    pub sketches: Box<Sketches>,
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
    /// The tensors' elements, for their health.
    Values,
    /// The same, for their sketches.
    Sketches,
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
        self.push_reading(tensor, || None::<std::iter::Empty<f64>>);
    }

    /// Lists one tensor. `read` runs only if its values are wanted.
    #[inline(always)]
    pub fn push_reading<I: Iterator<Item = f64>>(
        &mut self,
        tensor: TensorInfo<'_>,
        read: impl FnOnce() -> Option<I>,
    ) {
        if self.purpose.is_signature() {
            self.words.push_tensor(tensor);
        } else {
            self.examine(tensor, read);
        }
    }

    #[cold]
    #[inline(never)]
    fn examine<I: Iterator<Item = f64>>(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce() -> Option<I>) {
        if self.purpose == Purpose::Values {
            return self.readings.add(tensor, || read().map(Moments::of));
        }
        let sketch =
            |usage| Some(SketchedTensor::of_values(tensor.shape, tensor.dtype.to_string(), read()?, usage));
        if self.purpose == Purpose::Sketches {
            self.sketches.add(tensor, sketch);
        } else if let Some(weight) = Parameter::of(tensor) {
            self.parameters.push(self.sketches.weigh_anew(weight, sketch));
        }
    }

    /// Takes the parameters that `list` lists for running statistics, which only fingerprints want.
    pub fn list_buffers(&mut self, list: impl FnOnce(&mut Self)) {
        if self.purpose == Purpose::Parameters && self.sketches.wants_weights {
            let start = self.parameters.len();
            list(self);
            self.sketches.buffers.extend(self.parameters.drain(start..));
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
