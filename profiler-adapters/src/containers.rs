//! [`TensorLike`] for the standard library's types.

use crate::{TensorLike, Tensors};
use profiler_model::tensor::{DType, Form, TensorInfo};
use std::cell::{Ref, RefMut};
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use std::{any::Any, borrow::Cow, rc::Rc};

/// A lone number is no tensor, but implementing the trait lets it stand in a tuple beside one.
macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl TensorLike for $number {
            #[inline]
            fn describe(&self, _: &mut Tensors) {}

            #[inline]
            fn tensor_form(&self) -> Form {
                Form::Plain
            }

            #[inline]
            fn describe_slice(items: &[Self], tensors: &mut Tensors) {
                if tensors.list.purpose().is_signature() {
                    tensors.list.push(TensorInfo::new(&[items.len()], DType::of::<Self>()));
                } else {
                    examine(items, tensors);
                }
            }
        }
    )*};
}

numbers!(f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool);

/// Apart, so that a call's own listing keeps the tensor in registers.
#[cold]
fn examine<T>(numbers: &[T], tensors: &mut Tensors) {
    let id = numbers.as_ptr().addr() as u64;
    tensors.push_elements(TensorInfo::new(&[numbers.len()], DType::of::<T>()).id(id), || numbers.iter());
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: TensorLike + ?Sized> TensorLike for $pointer {
            #[inline]
            fn describe(&self, tensors: &mut Tensors) {
                tensors.add::<T>(self);
            }

            #[inline]
            fn tensor_form(&self) -> Form {
                T::tensor_form(self)
            }
        }
    )*};
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Ref<'_, T>, RefMut<'_, T>);
pointers!(MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);

impl<T: TensorLike + ToOwned + ?Sized> TensorLike for Cow<'_, T> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add::<T>(self);
    }

    #[inline]
    fn tensor_form(&self) -> Form {
        T::tensor_form(self)
    }
}

macro_rules! sequences {
    ($($sequence:ty $(where const $length:ident)?,)*) => {$(
        impl<T: TensorLike $(, const $length: usize)?> TensorLike for $sequence {
            #[inline]
            fn describe(&self, tensors: &mut Tensors) {
                T::describe_slice(self, tensors);
            }

            fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
                self.iter_mut().for_each(|item| item.visit_mut(visit));
            }

            #[inline]
            fn tensor_form(&self) -> Form {
                Form::holding(self.first().map(T::tensor_form))
            }
        }
    )*};
}

sequences!([T], [T; N] where const N, Vec<T>,);

impl<T: TensorLike> TensorLike for Option<T> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        if let Some(value) = self {
            tensors.add(value);
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        self.iter_mut().for_each(|item| item.visit_mut(visit));
    }

    #[inline]
    fn tensor_form(&self) -> Form {
        Form::holding(self.as_ref().map(T::tensor_form))
    }
}

impl<T: TensorLike, E> TensorLike for Result<T, E> {
    #[inline]
    fn describe(&self, tensors: &mut Tensors) {
        match self {
            Ok(value) => tensors.add(value),
            Err(_) if !tensors.list.purpose().is_signature() => {}
            Err(_) => tensors.list.words.push_failure(),
        }
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        self.iter_mut().for_each(|item| item.visit_mut(visit));
    }

    #[inline]
    fn tensor_form(&self) -> Form {
        Form::holding(self.as_ref().ok().map(T::tensor_form))
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<$($item: TensorLike),+> TensorLike for ($($item,)+) {
            #[inline]
            fn describe(&self, tensors: &mut Tensors) {
                $(tensors.add(&self.$index);)+
            }

            fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
                $(self.$index.visit_mut(visit);)+
            }

            #[inline]
            fn tensor_form(&self) -> Form {
                Form::Plain
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
