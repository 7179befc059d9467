//! Looks at the operands of a call, whose types may not be inferred yet and so can have no bound.

#![allow(unsafe_code)]

use profiler_model::Tensors;
use profiler_model::adapters::Framework;
use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::ops::Deref;

/// The part that an operand plays in its call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// The call is an operation if this is itself a tensor.
    Receiver,
    /// The same, but only for an ndarray: cloning other tensors copies nothing.
    ArrayReceiver,
    /// The call is an operation if this is a tensor or holds some.
    Deciding,
    /// It is read if the call is recorded.
    Input,
    /// The numeric argument at this position.
    Setting(u8),
}

impl Operand {
    /// Whether a `T` in this part makes its call an operation. An optimised build folds it to a constant.
    #[inline(always)]
    pub(super) fn decides<T: ?Sized>(self) -> bool {
        if !may_be_tensor::<T>() {
            return false;
        }
        let name = type_name::<T>();
        let bare = name.strip_prefix("&mut ").unwrap_or(name);
        let bare = bare.strip_prefix("&").unwrap_or(bare);
        let is_wrapped = bare.starts_with("core::") || bare.starts_with("alloc::") || bare.starts_with("[");
        match self {
            Self::Receiver => (!is_wrapped || pointee(name).is_some()) && is_tensor::<T>(),
            Self::ArrayReceiver => bare.starts_with("ndarray::") && is_tensor::<T>(),
            Self::Deciding => is_tensor::<T>(),
            Self::Input | Self::Setting(_) => false,
        }
    }
}

/// Rules out numbers at little cost even in a debug build.
#[inline(always)]
fn may_be_tensor<T: ?Sized>() -> bool {
    type_name::<T>().len() > "&mut usize".len()
}

#[inline(always)]
pub(super) fn is_tensor<T: ?Sized>() -> bool {
    let name = type_name::<T>();
    may_be_tensor::<T>() && Framework::of_tensor(pointee(name).unwrap_or(name)).is_some()
}

/// What a smart pointer or a guard of the standard library's points to. It has no loop, so that it folds.
#[cfg_attr(not(debug_assertions), inline(always))]
fn pointee(name: &str) -> Option<&str> {
    macro_rules! behind {
        ($name:ident: $($pointer:literal)*) => {$(
            if let Some(inner) = $name.strip_prefix($pointer) {
                return Some(inner);
            }
        )*};
    }
    let name = name.strip_prefix("&").unwrap_or(name);
    behind!(name: "alloc::boxed::Box<" "alloc::sync::Arc<" "alloc::rc::Rc<" "core::cell::Ref<'_, " "core::cell::RefMut<'_, ");
    let name = name.strip_prefix("std::sync::poison::")?;
    behind!(name: "mutex::MutexGuard<'_, " "rwlock::RwLockReadGuard<'_, " "rwlock::RwLockWriteGuard<'_, ");
    None
}

#[inline(always)]
pub(super) fn add_if_known<T: ?Sized>(tensors: &mut Tensors, value: &T) {
    if !matches!(type_name::<T>(), "usize" | "bool" | "f32" | "f64" | "()") {
        tensors.add_if_known(value);
    }
}

/// `value` as a `U`, if it is one. `U` must hold no lifetime.
#[inline(always)]
pub(super) fn as_type<T: ?Sized, U: 'static>(value: &T) -> Option<&U> {
    // SAFETY: the types are equal up to lifetimes, and no caller's `U` has any.
    (typeid::of::<T>() == TypeId::of::<U>()).then(|| unsafe { &*std::ptr::from_ref(value).cast::<U>() })
}

/// A copy of an index, if it is of a type that may be copied.
#[inline(always)]
pub fn duplicate<T>(index: &T) -> Option<T> {
    let id = typeid::of::<T>();
    let is_copy = id == TypeId::of::<usize>()
        || id == TypeId::of::<&usize>()
        || id == TypeId::of::<&str>()
        || id == TypeId::of::<&String>();
    // SAFETY: each of these types is `Copy`, whatever its lifetime.
    is_copy.then(|| unsafe { std::ptr::read(index) })
}

/// Writes `value` as the setting at `position`, if it is a number or a few.
pub(super) fn add_setting<T: ?Sized>(tensors: &mut Tensors, position: u8, value: &T) {
    let words = &mut tensors.words;
    macro_rules! try_types {
        ($($type:ty => |$value:pat_param| $numbers:expr,)*) => {$(
            if let Some($value) = as_type::<T, $type>(value) {
                return words.push_setting(position, $numbers);
            }
        )*};
    }
    try_types! {
        usize => |&number| &[number],
        i32 => |&number| &[number as usize],
        i64 => |&number| &[number as usize],
        isize => |&number| &[number as usize],
        (usize, usize) => |&(first, second)| &[first, second],
        [usize; 1] => |numbers| numbers,
        [usize; 2] => |numbers| numbers,
        [usize; 3] => |numbers| numbers,
        Vec<usize> => |numbers| numbers,
    }
}

/// The type of a place, so that the place is evaluated a second time only if it will be read.
pub struct Peek<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Peek<T> {
    /// The type is yet to be inferred.
    #[inline(always)]
    pub const fn unknown() -> Self {
        Self(PhantomData)
    }
}

/// The address of a place, which may be a misaligned field of a packed struct.
pub struct Pointer<T: ?Sized>(Unsized<T>);

/// A [`Pointer`] to a type of unknown size.
pub struct Unsized<T: ?Sized>(*const T);

impl<T: ?Sized> Pointer<T> {
    /// Holds `&raw const place`.
    #[inline(always)]
    pub fn to(place: *const T) -> Self {
        Self(Unsized(place))
    }
}

impl<T: ?Sized> Deref for Pointer<T> {
    type Target = Unsized<T>;

    #[inline(always)]
    fn deref(&self) -> &Unsized<T> {
        &self.0
    }
}

impl<T> Pointer<T> {
    /// `None` if it is misaligned.
    ///
    /// # Safety
    /// The place must hold a value that is neither changed nor dropped while `self` is borrowed.
    #[inline(always)]
    pub unsafe fn probe_read(&self) -> Option<&T> {
        // SAFETY: the alignment is checked here, and the rest is the caller's promise.
        self.0.0.is_aligned().then(|| unsafe { &*self.0.0 })
    }
}

impl<T: ?Sized> Unsized<T> {
    /// Never `None`.
    ///
    /// # Safety
    /// As for [`Pointer::probe_read`], and the place must be aligned. It is if the user's code uses it,
    /// since a value of unknown size can only be borrowed.
    #[inline(always)]
    pub unsafe fn probe_read(&self) -> Option<&T> {
        // SAFETY: the caller's promise.
        Some(unsafe { &*self.0 })
    }
}

/// Borrows a variable the way a method call does, which decides what a closure captures of it.
pub trait Reborrow {
    /// `self`.
    #[inline(always)]
    fn probe_reborrow(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> Reborrow for T {}
