//! The one table that adapters register in.
//!
//! A type that is named in the user's code is read through its trait. The table serves the rest: types
//! behind a generic parameter with no bound, frameworks whose tensors cannot be read, and autograd.

mod framework;
mod lookup;

pub use framework::{Feature, Framework, innermost};
pub use inventory::submit;
pub use lookup::{as_layer, form_of};

use crate::autograd::Backward;
use crate::reflect::KnownType;

/// An entry of the table.
#[derive(Debug)]
pub struct Adapter {
    /// `None` for the standard library's types.
    pub framework: Option<&'static Framework>,
    /// Its tensors and layers, in groups. There are none if the adapter is off.
    pub types: &'static [&'static [KnownType]],
    /// How its backward pass can be timed.
    pub backward: Backward,
}

inventory::collect!(Adapter);

impl Adapter {
    /// Lets a framework be recognised whether or not its adapter is on.
    pub const fn name_only(framework: &'static Framework) -> Self {
        Self { framework: Some(framework), types: &[], backward: Backward::ByHand }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Self>.into_iter()
    }

    fn known_types() -> impl Iterator<Item = &'static KnownType> {
        Self::all().flat_map(|adapter| adapter.types).copied().flatten()
    }
}
