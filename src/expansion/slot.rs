//! A [`Probe`] for a result whose tensors are to be replaced. Its methods have the
//! same names, so that one expansion serves both.

use super::probe::{Item, Probe};
use crate::TensorLike;
use std::any::Any;
use std::ops::{Deref, DerefMut};

/// A value, if there is one.
pub struct Slot<'a, T>(AnySlot<'a, T>);

/// What is left for any type.
pub struct AnySlot<'a, T>(Option<&'a mut T>);

impl<'a, T> Deref for Slot<'a, T> {
    type Target = AnySlot<'a, T>;

    fn deref(&self) -> &AnySlot<'a, T> {
        &self.0
    }
}

impl<T> DerefMut for Slot<'_, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'a, T> Probe<'a, T> {
    /// Probes a value whose tensors are to be replaced.
    pub fn of_mut(value: &'a mut T) -> Slot<'a, T> {
        Slot(AnySlot(Some(value)))
    }
}

impl<T> Slot<'_, T> {
    fn part<U>(&mut self, part: impl FnOnce(&mut T) -> Option<&mut U>) -> Slot<'_, U> {
        Slot(AnySlot(self.0.0.as_deref_mut().and_then(part)))
    }
}

impl<T> AnySlot<'_, T> {
    /// It holds no tensor that can be reached.
    pub fn probe_tensors(&mut self, _: &mut dyn FnMut(&mut dyn Any)) {}

    /// It is no `Option`, and what a reference points to is not the function's to replace.
    pub fn probe_peel(&mut self) -> Slot<'_, ()> {
        Slot(AnySlot(None))
    }

    /// It is no `Result`.
    pub fn probe_ok(&mut self) -> Slot<'_, ()> {
        self.probe_peel()
    }

    /// It is no tuple.
    pub fn probe_item<const AT: usize>(&mut self) -> Slot<'_, ()> {
        self.probe_peel()
    }
}

impl<T: TensorLike> Slot<'_, T> {
    /// Visits the tensors.
    pub fn probe_tensors(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        if let Some(value) = &mut self.0.0 {
            T::visit_mut(value, visit);
        }
    }
}

impl<T> Slot<'_, Option<T>> {
    /// Looks into a `Some`.
    pub fn probe_peel(&mut self) -> Slot<'_, T> {
        self.part(Option::as_mut)
    }
}

impl<T, E> Slot<'_, Result<T, E>> {
    /// Looks into an `Ok`.
    pub fn probe_ok(&mut self) -> Slot<'_, T> {
        self.part(|result| result.as_mut().ok())
    }
}

macro_rules! tuples {
    ($([$($item:ident)*])*) => {$(
        impl<$($item),*> Slot<'_, ($($item,)*)> {
            /// One item.
            pub fn probe_item<const AT: usize>(&mut self) -> Slot<'_, <($($item,)*) as Item<AT>>::Type>
            where
                ($($item,)*): Item<AT>,
            {
                self.part(|tuple| Some(tuple.item_mut()))
            }
        }
    )*};
}

tuples!([A B] [A B C] [A B C D] [A B C D E] [A B C D E F]);
