//! Picks the best way to read a value whose type is known but has no bound.
//!
//! A [`Probe`] dereferences to [`Second`], that to [`Third`] and that to [`Last`]. A method call resolves to the first
//! of them whose bound the type meets. Inherent methods need no trait in the user's scope.

use super::open_types::{add_if_known, look_up};
use crate::{LayerLike, TensorLike};
use profiler_adapters::as_dyn;
use profiler_model::work::Work;
use profiler_model::{DynLayer, Tensors};
use profiler_runtime::expansion::{Elements, Indexes, Instance};
use std::cell::{Ref, RefMut};
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// A value, or only its type.
pub struct Probe<'a, T: ?Sized>(Second<'a, T>);

/// The second choice.
pub struct Second<'a, T: ?Sized>(Third<'a, T>);

/// The third choice.
pub struct Third<'a, T: ?Sized>(Last<'a, T>);

/// What is left for any type.
pub struct Last<'a, T: ?Sized>(Option<&'a T>);

impl<'a, T: ?Sized> Deref for Probe<'a, T> {
    type Target = Second<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &Second<'a, T> {
        &self.0
    }
}

impl<'a, T: ?Sized> Deref for Second<'a, T> {
    type Target = Third<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &Third<'a, T> {
        &self.0
    }
}

impl<'a, T: ?Sized> Deref for Third<'a, T> {
    type Target = Last<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &Last<'a, T> {
        &self.0
    }
}

impl<'a, T: ?Sized> Probe<'a, T> {
    /// Probes `value`.
    #[inline(always)]
    pub fn of(value: &'a T) -> Self {
        Self::maybe(Some(value))
    }

    /// Probes a value that may be missing.
    #[inline(always)]
    pub fn maybe(value: Option<&'a T>) -> Self {
        Self(Second(Third(Last(value))))
    }
}

impl<'a, T: ?Sized> Last<'a, T> {
    #[inline(always)]
    pub(super) fn value(&self) -> Option<&'a T> {
        self.0
    }

    /// Lists the tensors of a generic type that turns out to be a known one.
    #[inline(always)]
    pub fn probe_tensors(&self, tensors: &mut Tensors) {
        if let Some(value) = self.0 {
            add_if_known(value, tensors);
        }
    }

    /// It is no pointer.
    #[inline(always)]
    pub fn probe_peel(&self) -> Probe<'a, T> {
        Probe::maybe(self.0)
    }

    /// It is no `Result`.
    #[inline(always)]
    pub fn probe_ok(&self) -> Probe<'a, T> {
        Probe::maybe(self.0)
    }

    /// It says nothing about itself.
    #[inline(always)]
    pub fn probe_instance(&self) -> Instance<'a> {
        look_up(Instance::of(self.0), self.0)
    }

    /// It does not list its fields.
    #[inline(always)]
    pub fn probe_weights(&self) -> Option<&'a dyn DynLayer> {
        None
    }

    /// It is no container.
    pub fn probe_each(&self, _: &mut dyn FnMut(&())) {}

    /// It is not a slice.
    #[inline(always)]
    pub fn probe_elements(&self, _: Indexes) -> Elements {
        Elements::NONE
    }

    /// Where the value itself lies.
    #[inline(always)]
    pub fn own_address(&self) -> usize {
        self.0.map_or(0, |value| std::ptr::from_ref(value).addr())
    }

    /// It is no reference, so it has been moved out of its collection.
    #[inline(always)]
    pub fn probe_address(&self) -> usize {
        0
    }

    /// It is no tuple after all.
    #[inline(always)]
    pub fn probe_item<const AT: usize>(&self) -> Probe<'a, ()> {
        Probe::maybe(None)
    }
}

impl<T: TensorLike + ?Sized> Probe<'_, T> {
    /// Lists the tensors.
    #[inline(always)]
    pub fn probe_tensors(&self, tensors: &mut Tensors) {
        if let Some(value) = self.value() {
            profiler_adapters::describe(value, tensors);
        }
    }
}

impl<T: LayerLike + ?Sized> Probe<'_, T> {
    /// A layer that describes itself.
    #[inline(always)]
    pub fn probe_instance(&self) -> Instance<'_> {
        Instance::of(self.value()).with_layer(Some(as_dyn(self)))
    }
}

/// Lets a layer that is a trait object already stand behind another.
impl<T: LayerLike + ?Sized> LayerLike for Probe<'_, T> {
    fn parameters(&self, params: &mut crate::Tensors) {
        if let Some(layer) = self.value() {
            layer.parameters(params);
        }
    }

    fn kind(&self) -> Option<&str> {
        self.value()?.kind()
    }

    fn exposes_parameters(&self) -> bool {
        self.value().is_some_and(T::exposes_parameters)
    }

    fn work(&self) -> Option<Work> {
        self.value()?.work()
    }
}

#[cfg(feature = "burn")]
mod burn {
    use super::{Instance, LayerLike, Second, as_dyn, look_up};
    use profiler_adapters::burn::{Module, module_parameters};

    impl<T: Module> Second<'_, T> {
        /// A burn module, which lists its parameters by itself.
        #[inline(always)]
        pub fn probe_instance(&self) -> Instance<'_> {
            // A tensor is a module too, and no layer.
            look_up(Instance::of(self.value()), self.value()).with_layer(Some(as_dyn(self)))
        }
    }

    impl<T: Module> LayerLike for Second<'_, T> {
        fn parameters(&self, params: &mut crate::Tensors) {
            if let Some(module) = self.value() {
                module_parameters(module, params);
            }
        }
    }
}

impl<'a, T: Deref + ?Sized> Third<'a, T> {
    /// The user's own pointer, which is not followed, since that would run their code.
    #[inline(always)]
    pub fn probe_instance(&self) -> Instance<'a> {
        look_up(Instance::of_pointer(self.value()), self.value())
    }
}

/// A wrapper of the standard library's, which can be looked through at no risk.
pub trait Peel {
    /// What is inside.
    type Inner: ?Sized;

    /// `None` for an empty `Option`.
    fn peel(&self) -> Option<&Self::Inner>;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: ?Sized> Peel for $pointer {
            type Inner = T;

            #[inline(always)]
            fn peel(&self) -> Option<&T> {
                Some(self)
            }
        }
    )*};
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Pin<&T>, Pin<&mut T>, Pin<Box<T>>, Ref<'_, T>, RefMut<'_, T>);
pointers!(MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);

impl<T> Peel for Option<T> {
    type Inner = T;

    #[inline(always)]
    fn peel(&self) -> Option<&T> {
        self.as_ref()
    }
}

impl<'a, T: Peel + ?Sized> Probe<'a, T> {
    /// Looks through one wrapper.
    #[inline(always)]
    pub fn probe_peel(&self) -> Probe<'a, T::Inner> {
        Probe::maybe(self.value().and_then(T::peel))
    }

    /// What it points to.
    #[inline(always)]
    pub fn probe_address(&self) -> usize {
        self.value().and_then(T::peel).map_or(0, |inner| std::ptr::from_ref(inner).addr())
    }
}

impl<'a, T, E> Probe<'a, Result<T, E>> {
    /// Looks into an `Ok`.
    #[inline(always)]
    pub fn probe_ok(&self) -> Probe<'a, T> {
        Probe::maybe(self.value().and_then(|result| result.as_ref().ok()))
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty;)*) => {$(
        impl<$($generics)*> Probe<'_, $slice> {
            /// Where its elements lie.
            #[inline(always)]
            pub fn probe_elements(&self, outer: Indexes) -> Elements {
                self.value().map_or(Elements::NONE, |elements| Elements::of(elements, outer))
            }
        }
    )*};
}

slices!([E] [E]; [E] Vec<E>; [E, const N: usize] [E; N];);

/// The item of a tuple at one position.
pub trait Item<const AT: usize> {
    /// Its type.
    type Type;

    /// The item.
    fn item(&self) -> &Self::Type;

    /// The same, to change it.
    fn item_mut(&mut self) -> &mut Self::Type;
}

macro_rules! tuples {
    ($([$($item:ident $at:tt)*])*) => {$(
        tuples!(@items ($($item,)*) $($item $at)*);

        impl<'a, $($item),*> Probe<'a, ($($item,)*)> {
            /// One item, for a tuple that holds other things beside tensors.
            #[inline(always)]
            pub fn probe_item<const AT: usize>(&self) -> Probe<'a, <($($item,)*) as Item<AT>>::Type>
            where
                ($($item,)*): Item<AT>,
            {
                Probe::maybe(self.value().map(Item::item))
            }
        }
    )*};
    (@items $tuple:tt $($item:ident $at:tt)*) => { $(tuples!(@item $tuple $item $at);)* };
    (@item ($($all:ident,)*) $item:ident $at:tt) => {
        impl<$($all),*> Item<$at> for ($($all,)*) {
            type Type = $item;

            #[inline(always)]
            fn item(&self) -> &$item {
                &self.$at
            }

            fn item_mut(&mut self) -> &mut $item {
                &mut self.$at
            }
        }
    };
}

tuples!([A 0 B 1] [A 0 B 1 C 2] [A 0 B 1 C 2 D 3] [A 0 B 1 C 2 D 3 E 4] [A 0 B 1 C 2 D 3 E 4 F 5]);
