//! ndarray's arrays and views. The module around it gives that crate the name `ndarray`.

use super::ndarray::{ArrayBase, Data, Dimension};
use profiler_adapters::{TensorLike, Tensors};
use profiler_model::tensor::Form;
use profiler_model::{DType, TensorInfo};

/// Implements the trait for an array of `$element`s, and lists `$known` for each common element and rank.
macro_rules! array {
    ([$($generics:tt)*] $array:ty, $element:ty; $known:ident) => {
        impl<$($generics)*> TensorLike for $array {
            #[inline]
            fn describe(&self, tensors: &mut Tensors) {
                let info = TensorInfo::new(self.shape(), DType::of::<$element>()).strides(self.strides());
                if !tensors.list.purpose().is_signature() {
                    // Only under `run` is this source part of ndarray's own package.
                    let version = cfg!(layer_profiler_run).then_some(env!("CARGO_PKG_VERSION"));
                    tensors.list.sketches.meet(("ndarray", version));
                }
                tensors.push_elements(info.id(self.as_ptr().addr() as u64), || self.iter());
            }

            #[inline]
            fn tensor_form(&self) -> Form {
                Form::Array
            }
        }

        #[cfg(any(feature = "enabled", layer_profiler_run))]
        const _: () = {
            use super::ndarray::{Ix1, Ix2, Ix3, Ix4, Ix5, IxDyn};
            use profiler_model::adapters::{Adapter, submit};

            submit! {
                Adapter {
                    framework: Some(&profiler_adapters::frameworks::NDARRAY),
                    types: &[$known!(f32: Ix1 Ix2 Ix3 Ix4 Ix5 IxDyn), $known!(f64: Ix1 Ix2 Ix3 Ix4 Ix5 IxDyn)],
                    backward: profiler_model::autograd::Backward::ByHand,
                }
            }
        };
    };
}

#[cfg(any(feature = "enabled", layer_profiler_run))]
macro_rules! arrays_and_views {
    ($element:ty: $($rank:ident)*) => {{
        use super::ndarray::{Array, ArrayView};
        profiler_adapters::tensor_types![$(
            Array<$element, $rank>, &Array<$element, $rank>,
            ArrayView<'_, $element, $rank>, &ArrayView<'_, $element, $rank>,
        )*]
    }};
}

array!([S: Data, D: Dimension] ArrayBase<S, D>, S::Elem; arrays_and_views);
