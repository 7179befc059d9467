//! How a layer tells the profiler what it is.

use crate::Tensors;
use profiler_model::DynLayer;
use profiler_model::work::Work;

/// A layer that exposes its kind and its parameters.
///
/// A layer needs no trait to get a row. This one adds its parameters to that row. The adapters
/// implement it for their frameworks' layers.
///
/// It is read at a row's first call in each report, not on every call.
pub trait LayerLike {
    /// Lists the layer's own weights with [`Tensors::add`]. Leave out buffers, and the weights of
    /// children that get rows of their own.
    ///
    /// A slice or an array is known by its address, so that shared weights count once. List one
    /// that is made here, such as `[self.scale, self.shift]`, with [`Tensors::push`] instead.
    fn parameters(&self, params: &mut Tensors);

    /// The kind to show. The default is the type's name.
    fn kind(&self) -> Option<&str> {
        None
    }

    /// Whether `parameters` is complete. Some framework layers have weights and do not show them.
    #[doc(hidden)]
    fn exposes_parameters(&self) -> bool {
        true
    }

    /// The formula for one call. It is read on every call, so it must be cheap and not allocate.
    #[doc(hidden)]
    fn work(&self) -> Option<Work> {
        None
    }
}

/// `layer` as the recorder sees it.
#[inline(always)]
#[allow(unsafe_code)]
pub fn as_dyn<L: LayerLike>(layer: &L) -> &dyn DynLayer {
    // SAFETY: the wrapper is transparent.
    unsafe { &*std::ptr::from_ref(layer).cast::<AsDyn<L>>() }
}

/// The orphan rule allows no impl of the model's trait for every `L`.
#[repr(transparent)]
struct AsDyn<L>(L);

impl<L: LayerLike> DynLayer for AsDyn<L> {
    fn parameters(&self, params: &mut profiler_model::Tensors) {
        self.0.parameters(Tensors::of(params));
    }

    fn kind(&self) -> Option<&str> {
        self.0.kind()
    }

    fn exposes_parameters(&self) -> bool {
        self.0.exposes_parameters()
    }

    fn work(&self) -> Option<Work> {
        self.0.work()
    }
}
