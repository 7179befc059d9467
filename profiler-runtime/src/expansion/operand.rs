//! An operand of a call in a body, and how to read it.

#![allow(unsafe_code)]

use crate::site::Clue;
use profiler_model::Tensors;
use profiler_model::adapters::innermost;
use profiler_model::reflect::as_type;
use profiler_model::tensor::Form;
use std::any::{TypeId, type_name};
use std::ops::Deref;

/// The part that an operand plays in its call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The call is an operation if this is itself a tensor.
    Receiver,
    /// The same, but only for a tensor whose `clone` copies its elements.
    ArrayReceiver,
    /// The call is an operation if this is a tensor or holds some.
    Deciding,
    /// The call is an operation if this is of a type whose path starts so: a cache, or quantized weights.
    OfType(&'static str),
    /// It is read if the call is recorded. So is a result.
    Input,
    /// The numeric argument at this position.
    Setting(u8),
}

/// How to read an operand of type `T`. It is a constant, so an optimised build folds its methods.
pub struct Operand<T: ?Sized> {
    role: Role,
    /// `None` for a type that is never a tensor.
    form: Option<fn(&T) -> Form>,
    /// `None` for a type that holds none.
    describe: Option<fn(&T, &mut Tensors)>,
    /// It is a field of the layer.
    field: Option<&'static Clue>,
    /// Nothing comes between it and the call's start.
    pub(super) is_last: bool,
}

impl<T: ?Sized> Copy for Operand<T> {}

impl<T: ?Sized> Clone for Operand<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Operand<T> {
    /// An input that is read by these functions.
    #[inline(always)]
    pub fn new(form: Option<fn(&T) -> Form>, describe: Option<fn(&T, &mut Tensors)>) -> Self {
        Self { role: Role::Input, form, describe, field: None, is_last: false }
    }

    /// The same, in another part.
    #[inline(always)]
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The same, for a field of the layer.
    #[inline(always)]
    #[must_use]
    pub fn in_field(self, field: &'static Clue) -> Self {
        Self { field: Some(field), ..self }
    }

    /// The same, for the one after which the call starts.
    #[inline(always)]
    #[must_use]
    pub fn last(self) -> Self {
        Self { is_last: true, ..self }
    }

    #[inline(always)]
    pub(super) fn holds_tensor(self, value: &T) -> bool {
        self.form.is_some_and(|form| form(value) != Form::Plain)
    }

    /// A tensor in a field may be a weight.
    #[inline(always)]
    pub(super) fn note_field(self, value: &T) {
        if let Some(field) = self.field
            && self.holds_tensor(value)
        {
            field.find();
        }
    }

    /// Whether its type allows that it makes its call an operation.
    #[inline(always)]
    pub(super) fn may_open_op(self) -> bool {
        match self.role {
            _ if self.form.is_none() => false,
            Role::Receiver | Role::ArrayReceiver | Role::Deciding => true,
            Role::OfType(path) => {
                matches!(innermost(type_name::<T>()), (name, false) if name.starts_with(path))
            }
            Role::Input | Role::Setting(_) => false,
        }
    }

    /// Whether it makes its call an operation.
    #[inline(always)]
    pub(super) fn opens_op(self, value: &T) -> bool {
        let Some(form) = self.form else { return false };
        match self.role {
            Role::Receiver => matches!(form(value), Form::Tensor | Form::Array),
            Role::ArrayReceiver => form(value) == Form::Array,
            Role::Deciding => form(value) != Form::Plain,
            Role::OfType(_) => self.may_open_op(),
            Role::Input | Role::Setting(_) => false,
        }
    }

    /// Whether an operation that is being recorded reads it.
    #[inline(always)]
    pub(super) fn is_read_by_op(self) -> bool {
        self.form.is_some() || matches!(self.role, Role::Setting(_))
    }

    /// Its position, if it is to be read as a setting.
    #[inline(always)]
    pub(super) fn setting(self, value: &T) -> Option<u8> {
        let Role::Setting(position) = self.role else { return None };
        self.form.is_none_or(|form| form(value) == Form::Plain).then_some(position)
    }

    /// What lists its tensors. `None` for a type that holds none.
    #[inline(always)]
    pub(super) fn reader(self) -> Option<fn(&T, &mut Tensors)> {
        self.describe
    }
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
