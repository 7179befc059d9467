//! The sketches that a listing makes, under the `values` setting.

use super::{Device, Parameter, TensorInfo};
use crate::hash::FastMap;
use crate::profile::SketchedTensor;
use crate::sketch::{TENSORS_A_CALL, Usage};
use std::sync::Arc;

/// A framework's name, and its version where that is known.
pub type Library = (&'static str, Option<&'static str>);

/// The sketch of a weight, which all that list the weight share.
#[derive(Debug, Clone, PartialEq)]
pub struct Fingerprint(pub Arc<SketchedTensor>);

// A sketch holds no NaN.
impl Eq for Fingerprint {}

/// What one thread's listings have sketched.
#[derive(Debug, Default)]
pub struct Sketches {
    /// What a listing for [`Purpose::Sketches`](super::Purpose::Sketches) has found.
    pub tensors: Vec<SketchedTensor>,
    /// A listing of parameters gives each its fingerprint, and also finds `buffers`.
    pub wants_weights: bool,
    /// Running statistics, which decide a layer's result as its weights do.
    pub buffers: Vec<Parameter>,
    /// By a key and the count, since a weight is listed for its model, its site and its own function.
    pub known: FastMap<(u64, u64), Fingerprint>,
    /// A tensor did not give its elements.
    pub has_unread: bool,
    /// A weight will get its values only in its layer's first call.
    pub has_lazy: bool,
    /// The first framework that a tensor was of.
    pub library: Option<Library>,
    /// The first accelerator that a tensor was on.
    pub accelerator: Option<Device>,
}

impl Sketches {
    /// Sketches an argument or a result, unless the listing has enough.
    pub fn add(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce(Usage) -> Option<SketchedTensor>) {
        if self.tensors.len() < TENSORS_A_CALL {
            self.accelerator =
                self.accelerator.or(Some(tensor.device).filter(|&device| device != Device::Cpu));
            let sketch = read(if tensor.dtype.is_float() { Usage::Activation } else { Usage::Plain });
            self.has_unread |= sketch.is_none();
            self.tensors.extend(sketch);
        }
    }

    /// Says whose tensor is being listed.
    pub fn meet(&mut self, library: Library) {
        self.library.get_or_insert(library);
    }

    /// Gives a weight its fingerprint, if that is wanted. `key` stands for these values alone.
    #[must_use]
    pub fn weigh(
        &mut self,
        key: u64,
        mut weight: Parameter,
        read: impl FnOnce(Usage) -> Option<SketchedTensor>,
    ) -> Parameter {
        let key = self.wants_weights.then_some((key, weight.count));
        weight.fingerprint = weight.fingerprint.or_else(|| self.known.get(&key?).cloned());
        let weight = self.weigh_anew(weight, read);
        self.known.extend(key.zip(weight.fingerprint.clone()));
        weight
    }

    /// The same for a weight that is known by its address alone.
    #[must_use]
    pub fn weigh_anew(
        &mut self,
        mut weight: Parameter,
        read: impl FnOnce(Usage) -> Option<SketchedTensor>,
    ) -> Parameter {
        if self.wants_weights && weight.fingerprint.is_none() {
            weight.fingerprint = read(Usage::Weight).map(|sketch| Fingerprint(Arc::new(sketch)));
            self.has_unread |= weight.fingerprint.is_none();
        }
        weight
    }
}
