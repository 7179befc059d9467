//! The layer that a method is called on, with its type erased.

#![allow(unsafe_code)]

use super::select::{Meets, Question, Select, Witness};
use crate::recorder::{Claim, Identity};
use profiler_model::LayerLike;
use profiler_model::adapters::Framework;
use profiler_model::hash::WordHasher;
use profiler_model::reflect::LayerCast;
use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// A layer, or the lack of one.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub(crate) identity: Identity,
    facts: &'static TypeFacts,
    /// Null, or a value of the type in `facts` that is borrowed for `'a`.
    pointer: *const (),
    layer: Option<&'a dyn LayerLike>,
    borrow: PhantomData<&'a ()>,
}

/// Stands for the layer that an annotated closure is the body of.
struct Closure;

/// Asks whether a variable is a reference, and gives the address of what it stands for.
pub struct IsReference;

impl<T> Question<T> for IsReference {
    type Answer = fn(&T) -> usize;

    #[inline(always)]
    fn otherwise() -> Self::Answer {
        |variable| std::ptr::from_ref(variable).addr()
    }
}

impl<T: ?Sized> Meets<&T> for IsReference {
    #[inline(always)]
    fn answer() -> Self::Answer {
        |variable| std::ptr::from_ref::<T>(variable).addr()
    }
}

struct TypeFacts {
    name: Option<fn() -> &'static str>,
    id: Option<fn() -> TypeId>,
    /// The name and the key of what it dereferences to.
    target: Option<fn() -> (&'static str, u64)>,
}

#[inline(always)]
fn key_of<T: ?Sized>() -> u64 {
    WordHasher::of(typeid::of::<T>()) | 1
}

fn name_and_key<T: ?Sized>() -> (&'static str, u64) {
    (type_name::<T>(), key_of::<T>())
}

impl<'a> Instance<'a> {
    /// For a function without `self`, and for a child that cannot be reached.
    pub const NONE: Self = Self {
        identity: Identity { address: 0, type_key: 0 },
        facts: &TypeFacts { name: None, id: None, target: None },
        pointer: std::ptr::null(),
        layer: None,
        borrow: PhantomData,
    };

    /// A value of which only the type is known.
    #[inline(always)]
    pub fn of<T: ?Sized>(value: Option<&'a T>) -> Self {
        let pointer = value.map_or(std::ptr::null(), |value| std::ptr::from_ref(value).cast::<()>());
        let facts =
            const { &TypeFacts { name: Some(type_name::<T>), id: Some(typeid::of::<T>), target: None } };
        Self {
            identity: Identity { address: pointer.addr(), type_key: key_of::<T>() },
            facts,
            pointer,
            ..Self::NONE
        }
    }

    /// For a closure that is a layer.
    #[inline(always)]
    pub fn closure() -> Self {
        Self::of::<Closure>(None)
    }

    /// A variable whose type was still open, so that no probe could look through it. If it is a
    /// reference, the instance is told apart by what it points to.
    #[inline(always)]
    pub fn of_unpeeled<T, C, const IS_MET: bool>(variable: &'a T, _: C) -> Self
    where
        C: FnOnce() -> Witness<IsReference, T> + Select<IsReference, T, IS_MET>,
    {
        let mut instance = Self::of(Some(variable));
        instance.identity.address = C::select()(variable);
        instance
    }

    #[inline(always)]
    pub(super) fn of_pointer<T: std::ops::Deref + ?Sized>(value: Option<&'a T>) -> Self {
        let facts = const {
            &TypeFacts {
                name: Some(type_name::<T>),
                id: Some(typeid::of::<T>),
                target: Some(name_and_key::<T::Target>),
            }
        };
        Self { facts, ..Self::of(value) }
    }

    #[inline(always)]
    pub(super) fn with_layer(self, layer: Option<&'a dyn LayerLike>) -> Self {
        Self { layer, ..self }
    }

    /// For `self` by value, whose address says nothing about which instance it is.
    #[inline(always)]
    #[must_use]
    pub fn moved(self) -> Self {
        Self { identity: Identity { address: 0, ..self.identity }, ..self }
    }

    #[inline(always)]
    pub(crate) fn type_name(&self) -> Option<&'static str> {
        self.facts.name.map(
            #[inline(always)]
            |name| name(),
        )
    }

    pub(crate) fn type_id(&self) -> Option<TypeId> {
        self.facts.id.map(|id| id())
    }

    #[inline]
    pub(crate) fn layer(&self, cast: Option<LayerCast>) -> Option<&'a dyn LayerLike> {
        let pointer = Some(self.pointer).filter(|pointer| !pointer.is_null());
        // SAFETY: `of` took the pointer from a reference of this type and this lifetime.
        self.layer.or_else(|| unsafe { cast?.apply(self.type_id()?, pointer?) })
    }

    pub(crate) fn is_trait_object(&self) -> bool {
        self.type_name().is_some_and(|name| name.starts_with("dyn "))
    }

    /// A number, a tensor or an empty `Option` is no layer, whatever its methods are called.
    #[inline(always)]
    pub(super) fn may_be_layer(&self) -> bool {
        self.type_name().is_none_or(
            #[inline(always)]
            |name| {
                let is_primitive = matches!(
                    name,
                    "f32" | "f64" | "u8" | "u32" | "u64" | "usize" | "i32" | "i64" | "bool" | "str"
                );
                !is_primitive && Framework::of_tensor(name).is_none() && !self.pointer.is_null()
            },
        )
    }

    /// Whether it is one of the standard library's, which has no annotated method.
    #[inline(always)]
    pub(super) fn is_standard(&self) -> bool {
        self.type_name().is_some_and(is_standard)
    }

    pub(crate) fn claim(&self) -> Claim {
        match (self.type_name(), self.facts.target.map(|target| target())) {
            _ if self.is_trait_object() => Claim::SameAddress,
            (Some(name), _) if name.trim_start_matches('&').starts_with("candle_nn::func::Func") => {
                Claim::Target(key_of::<Closure>())
            }
            (_, Some((name, key))) if !name.starts_with("dyn ") && !is_standard(name) => Claim::Target(key),
            (Some(name), None) if !is_standard(name) => Claim::NoOther,
            // A `Vec` of layers with a `forward` of its own is a layer above its elements.
            (Some(name), _) if name.starts_with("alloc::vec::") || name.starts_with(['[', '(']) => {
                Claim::NoOther
            }
            _ => Claim::Any,
        }
    }
}

#[inline(always)]
fn is_standard(name: &str) -> bool {
    matches!(name.as_bytes(), [b'&' | b'[' | b'(', ..])
        || name.starts_with("core::")
        || name.starts_with("alloc::")
        || name.starts_with("std::")
}
