//! A layer's weights, and where they came from.

use super::{Fingerprint, TensorInfo};
use crate::hash::FastMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

/// One weight tensor of a layer.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Parameter {
    /// Equal for one tensor wherever it is used. `None` where sharing cannot be seen.
    pub id: Option<u64>,
    /// The address of its storage and its offset in that, which its views share. Ids must rise over time.
    pub storage: Option<(usize, usize)>,
    /// It is known to be a view, perhaps of another parameter.
    pub is_view: bool,
    /// The id of the first tensor that was seen with the same elements.
    pub original: Option<u64>,
    /// Whether it gets a gradient, where the framework says.
    pub requires_grad: Option<bool>,
    /// It holds ids or a mask.
    pub is_integer: bool,
    /// It has at most one dimension.
    pub is_vector: bool,
    /// Its number of elements.
    pub count: u64,
    /// Its size. `None` where only a count was given.
    pub bytes: Option<u64>,
    /// How it was made. `None` where the framework is not traced.
    pub making: Option<Making>,
    /// The tensors of checkpoints that it was computed from.
    pub sources: Vec<Arc<Source>>,
    /// For a traced tensor that has none, the path of the first layer whose call reads it.
    pub reader: Option<Arc<OnceLock<Arc<str>>>>,
    /// Its values, under the `values` setting.
    pub fingerprint: Option<Fingerprint>,
}

impl Parameter {
    /// `None` if its count does not fit.
    #[cold]
    pub fn of(tensor: TensorInfo<'_>) -> Option<Self> {
        Some(Self {
            id: tensor.id,
            requires_grad: tensor.requires_grad,
            is_integer: !tensor.dtype.is_float(),
            is_vector: tensor.shape.len() <= 1,
            count: tensor.elements()? as u64,
            bytes: tensor.bytes(),
            ..Self::default()
        })
    }

    /// The weights of checkpoints that it was computed from.
    pub fn loaded_weights(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources.iter().filter(|source| !source.is_buffer)
    }

    /// One of which only the number of elements is known.
    pub fn counted(count: u64) -> Self {
        Self { count, ..Self::default() }
    }
}

/// How a tensor was made, apart from what a checkpoint gave to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Making {
    /// In a layer's call, or by so many steps that it can be no weight.
    InCall,
    /// From several tensors, or from integers, as a rotary table is.
    Computed,
    /// By filling it with one number.
    Constant,
    /// From the program's own numbers.
    Given,
    /// From random numbers, from a file, or as a variable.
    Trainable,
}

/// A tensor of a checkpoint.
#[derive(Debug, Default)]
pub struct Source {
    /// Equal for a tensor that is loaded twice.
    pub key: u64,
    /// Its name there.
    pub name: Box<str>,
    /// Its number of elements.
    pub count: u64,
    /// Its size.
    pub bytes: Option<u64>,
    /// It is no weight, as running statistics are not.
    pub is_buffer: bool,
    /// The path of the first layer whose call has read it.
    pub reader: OnceLock<Arc<str>>,
    /// The program has copied its elements out, after which they cannot be followed.
    pub is_copied_out: AtomicBool,
    /// Its values as they were loaded, under the `values` setting.
    pub fingerprint: Option<Fingerprint>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Source {}

/// The state of a listing that goes through fields.
#[derive(Debug, Default)]
pub struct Fields {
    /// The layers in the fields are listed too, to any depth.
    pub is_deep: bool,
    /// Some value has listed its fields.
    pub are_listed: bool,
    /// The first field that may or may not be a weight.
    pub unsure: Option<&'static str>,
    /// The field around this one whose name says that it holds weights.
    pub outer_weight: Option<&'static str>,
    /// The layer's own fields that were entered, or are marked as buffers.
    pub covered: Vec<&'static str>,
    /// The values that a deep listing has entered, by address and type.
    pub entered: FastMap<(usize, u64), ()>,
    /// How many it is inside.
    pub depth: usize,
}

impl Fields {
    /// Nothing in this field is left out by mistake.
    pub fn cover(&mut self, name: &'static str) {
        if self.depth == 0 && !self.covered.contains(&name) {
            self.covered.push(name);
        }
    }
}
