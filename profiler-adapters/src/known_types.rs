//! Lists the types that can be read behind a generic parameter with no bound. Each costs build time.
//!
//! Write every lifetime as `'_`, or leave it out. The type then becomes a function's parameter, so the
//! compiler checks that its impl holds for all lifetimes.

#[doc(hidden)]
#[macro_export]
macro_rules! tensor_types {
    ($($type:ty),* $(,)?) => {
        &[$({
            use profiler_model::reflect::{KnownType, Reader};
            use $crate::{TensorLike, describe};
            const fn _for_all_lifetimes(value: &$type) {
                let _: &dyn TensorLike = value;
            }
            // SAFETY: the function above compiles.
            #[allow(unsafe_code)]
            let known = unsafe { KnownType::new::<$type>(Reader::Tensors { form: TensorLike::tensor_form, describe }) };
            known
        }),*]
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! layer_types {
    ($($type:ty),* $(,)?) => {
        &[$({
            use profiler_model::reflect::{KnownType, Reader};
            const fn _for_all_lifetimes(value: &$type) {
                let _: &dyn $crate::LayerLike = value;
            }
            // SAFETY: the function above compiles.
            #[allow(unsafe_code)]
            let known = unsafe { KnownType::new::<$type>(Reader::Layer($crate::as_dyn)) };
            known
        }),*]
    };
}

use profiler_model::adapters::{Adapter, submit};
use profiler_model::autograd::Backward;

macro_rules! lists_of {
    ($($number:ty),*) => { &[$(tensor_types![&[$number], &mut [$number], Vec<$number>, &Vec<$number>]),*] };
}

submit! {
    Adapter { framework: None, types: lists_of![f32, f64, i32, i64, u8, u32, usize], backward: Backward::ByHand }
}
