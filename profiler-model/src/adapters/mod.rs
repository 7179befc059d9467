//! The tensor and layer traits for the frameworks' own types. The orphan rule puts them here.

#[cfg(feature = "burn")]
#[doc(hidden)]
pub mod burn;
#[cfg(feature = "candle")]
pub(crate) mod candle;
mod framework;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(all(test, any(feature = "candle", feature = "ndarray")))]
mod testing;

use crate::{LayerLike, TensorLike};
pub use framework::Framework;
use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// Is shown each type that can be recognised without a trait bound.
pub trait TypeVisitor {
    /// A type that holds tensors.
    fn tensor<T: TensorLike + ?Sized + 'static>(&mut self) {}

    /// A layer.
    fn layer<L: LayerLike + 'static>(&mut self) {}
}

/// Shows `visitor` a tensor type in the forms that a child layer commonly takes and gives.
pub fn visit_common_forms<T: TensorLike + 'static>(visitor: &mut impl TypeVisitor) {
    visitor.tensor::<T>();
    visitor.tensor::<&T>();
    visitor.tensor::<&mut T>();
    visitor.tensor::<Option<T>>();
    visitor.tensor::<Option<&T>>();
    visitor.tensor::<&Option<T>>();
    visitor.tensor::<(T, T)>();
    visitor.tensor::<Vec<T>>();
    visitor.tensor::<&Vec<T>>();
    visitor.tensor::<&[T]>();
}

/// Shows `visitor` a tensor type behind the pointers and guards that weights are kept in.
pub fn visit_pointers<T: TensorLike + 'static>(visitor: &mut impl TypeVisitor) {
    macro_rules! visit {
        ($($pointer:ty),*) => { $(visitor.tensor::<$pointer>();)* };
    }
    visit!(Box<T>, &Box<T>, Arc<T>, &Arc<T>, Rc<T>, &Rc<T>, Ref<'_, T>, RefMut<'_, T>);
    visit!(MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);
}

/// Shows `visitor` every tensor type of the adapters that are on.
pub fn visit_tensor_types(visitor: &mut impl TypeVisitor) {
    macro_rules! lists_of {
        ($($number:ty)*) => {$(
            visitor.tensor::<&[$number]>();
            visitor.tensor::<&mut [$number]>();
            visitor.tensor::<Vec<$number>>();
            visitor.tensor::<&Vec<$number>>();
        )*};
    }
    lists_of!(f32 f64 i32 i64 u8 u32 usize);
    #[cfg(feature = "burn")]
    burn::visit_tensor_types(visitor);
    #[cfg(feature = "candle")]
    candle::visit_tensor_types(visitor);
    #[cfg(feature = "ndarray")]
    ndarray::visit_tensor_types(visitor);
}

/// Shows `visitor` every layer type of the adapters that are on.
#[allow(unused_variables, reason = "no adapter need be on")]
pub fn visit_layer_types(visitor: &mut impl TypeVisitor) {
    #[cfg(feature = "burn")]
    burn::visit_layer_types(visitor);
    #[cfg(feature = "candle")]
    candle::visit_layer_types(visitor);
}
