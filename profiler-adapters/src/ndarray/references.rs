//! The unsized `ArrayRef`, which came in ndarray 0.17.

use super::ndarray::{ArrayRef, Dimension};
use profiler_adapters::{TensorLike, Tensors};
use profiler_model::tensor::Form;
use profiler_model::{DType, TensorInfo};

#[cfg(any(feature = "enabled", layer_profiler_run))]
macro_rules! references {
    ($element:ty: $($rank:ident)*) => { profiler_adapters::tensor_types![$(&ArrayRef<$element, $rank>),*] };
}

array!([A, D: Dimension] ArrayRef<A, D>, A; references);
