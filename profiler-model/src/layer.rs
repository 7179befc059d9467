//! A layer as the recorder sees it.

use crate::{Tensors, work::Work};

/// The public `LayerLike`, which lives with the adapters, as a trait object.
pub trait DynLayer {
    /// Lists the layer's own weights.
    fn parameters(&self, params: &mut Tensors);

    /// The kind to show in place of the type's name.
    fn kind(&self) -> Option<&str>;

    /// Whether `parameters` is complete.
    fn exposes_parameters(&self) -> bool;

    /// The formula for one call.
    fn work(&self) -> Option<Work>;
}
