//! Reads a value whose type has no bound, by its type id.
//!
//! A type id ignores lifetimes. So each type that is compared here either holds none, or comes with
//! functions that were written for all of them.

#![allow(unsafe_code)]

use crate::tensor::Form;
use crate::{DynLayer, Number, Tensors};
use std::any::{TypeId, type_name};
use std::mem::transmute;

/// A type that holds no lifetime, so that its id stands for it alone.
///
/// # Safety
/// The type must hold no lifetime, not even `'static`.
pub unsafe trait LifetimeFree: 'static {}

macro_rules! lifetime_free {
    ($($type:ty),*) => {$(
        // SAFETY: none of the types below holds a lifetime.
        unsafe impl LifetimeFree for $type {}
    )*};
}

lifetime_free!(f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, bool);
lifetime_free!((usize, usize), [usize; 1], [usize; 2], [usize; 3], Vec<usize>);

#[inline(always)]
fn is<T: ?Sized, U: 'static>() -> bool {
    typeid::of::<T>() == TypeId::of::<U>()
}

/// `value` as a `U`, if it is one.
#[inline(always)]
pub fn as_type<T: ?Sized, U: LifetimeFree>(value: &T) -> Option<&U> {
    // SAFETY: the types are equal up to lifetimes, and `U` has none.
    is::<T, U>().then(|| unsafe { &*std::ptr::from_ref(value).cast::<U>() })
}

/// The values of `elements`, if they are of a primitive type.
pub fn numbers<'a, A: 'a>(elements: impl Iterator<Item = &'a A>) -> Option<impl Iterator<Item = f64>> {
    macro_rules! of_types {
        ($($type:ty),*) => {{
            let value = |element: &A| {
                let flag = as_type::<A, bool>(element).map(|&flag| f64::from(flag));
                flag$(.or(as_type::<A, $type>(element).map(|&number| number.to_f64())))*
            };
            (is::<A, bool>() $(|| is::<A, $type>())*).then(|| elements.filter_map(value))
        }};
    }
    of_types!(f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize)
}

/// Whether `T` is one of the common numbers, or as plainly neither a tensor nor a layer.
#[inline(always)]
pub fn is_scalar<T: ?Sized>() -> bool {
    matches!(type_name::<T>(), "f32" | "f64" | "u8" | "u32" | "u64" | "usize" | "i32" | "i64" | "bool" | "()")
}

/// How to read a `T`.
pub enum Reader<T: ?Sized> {
    /// It is a tensor, or holds some.
    Tensors {
        /// What it is to an operation.
        form: fn(&T) -> Form,
        /// Lists the tensors.
        describe: fn(&T, &mut Tensors),
    },
    /// It is a layer.
    Layer(fn(&T) -> &dyn DynLayer),
}

/// A [`Reader`] whose type has been erased.
#[derive(Debug)]
pub struct KnownType {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
    is_layer: bool,
    functions: [unsafe fn(); 2],
}

impl KnownType {
    /// # Safety
    /// The functions must be sound for `T` with any lifetimes in place of its `'static` ones.
    pub const unsafe fn new<T: 'static>(reader: Reader<T>) -> Self {
        // SAFETY: `reader` gives the functions their types back before they can be called.
        let functions = unsafe {
            match reader {
                Reader::Tensors { form, describe } => [
                    transmute::<fn(&T) -> Form, unsafe fn()>(form),
                    transmute::<fn(&T, &mut Tensors), unsafe fn()>(describe),
                ],
                Reader::Layer(as_dyn) => [transmute::<fn(&T) -> &dyn DynLayer, unsafe fn()>(as_dyn); 2],
            }
        };
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>,
            is_layer: matches!(reader, Reader::Layer(_)),
            functions,
        }
    }

    /// `None` if `T` is another type.
    #[inline]
    pub(crate) fn reader<T: ?Sized>(&self) -> Option<Reader<T>> {
        let [first, second] = self.functions;
        // SAFETY: the functions take a `T` up to lifetimes, and `new` was promised that those do not matter.
        (self.id == typeid::of::<T>()).then(|| unsafe {
            if self.is_layer {
                Reader::Layer(transmute::<unsafe fn(), fn(&T) -> &dyn DynLayer>(first))
            } else {
                Reader::Tensors {
                    form: transmute::<unsafe fn(), fn(&T) -> Form>(first),
                    describe: transmute::<unsafe fn(), fn(&T, &mut Tensors)>(second),
                }
            }
        })
    }
}
