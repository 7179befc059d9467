//! The layer that a method is called on, with its type erased.

use profiler_model::DynLayer;
use profiler_model::adapters::Framework;
use profiler_model::hash::WordHasher;
use profiler_model::reflect::is_scalar;
use std::any::type_name;
use std::ops::Deref;

/// Which value a method was called on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    /// 0 for a value that was moved or could not be reached.
    pub address: usize,
    /// A hash of the type's id. 0 where there is no value.
    pub type_key: u64,
}

impl Identity {
    pub fn is_same(self, other: Self) -> bool {
        let same_address = self.address == other.address || self.address == 0 || other.address == 0;
        self.type_key != 0 && self.type_key == other.type_key && same_address
    }
}

/// Which annotated callees count as the layer that a site called, beside those of its own type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Claim {
    #[default]
    NoOther,
    /// A trait object hides the type.
    SameAddress,
    /// The site sees a `Deref` to the type with this key.
    Target(u64),
    /// The site cannot see the layer at all.
    Any,
}

/// A layer, or the lack of one.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub(crate) identity: Identity,
    facts: &'static TypeFacts,
    layer: Option<&'a dyn DynLayer>,
    sort: Sort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    MayBeLayer,
    Tensor,
    /// A number, a text or an empty `Option`.
    Plain,
}

/// Stands for the layer that an annotated closure is the body of.
struct Closure;

struct TypeFacts {
    name: Option<fn() -> &'static str>,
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
        facts: &TypeFacts { name: None, target: None },
        layer: None,
        sort: Sort::MayBeLayer,
    };

    /// A value of which only the type is known.
    #[inline(always)]
    pub fn of<T: ?Sized>(value: Option<&T>) -> Self {
        let address = value.map_or(0, |value| std::ptr::from_ref(value).addr());
        Self {
            identity: Identity { address, type_key: key_of::<T>() },
            facts: const { &TypeFacts { name: Some(type_name::<T>), target: None } },
            layer: None,
            sort: if value.is_some() && !is_scalar::<T>() && type_name::<T>() != "str" {
                Sort::MayBeLayer
            } else {
                Sort::Plain
            },
        }
    }

    /// The same for a pointer of the user's own, whose target's method may be the one that runs.
    #[inline(always)]
    pub fn of_pointer<T: Deref + ?Sized>(value: Option<&T>) -> Self {
        let facts =
            const { &TypeFacts { name: Some(type_name::<T>), target: Some(name_and_key::<T::Target>) } };
        Self { facts, ..Self::of(value) }
    }

    /// For a closure that is a layer.
    #[inline(always)]
    pub fn closure() -> Self {
        Self::of::<Closure>(None)
    }

    /// With what it says about itself.
    #[inline(always)]
    #[must_use]
    pub fn with_layer(self, layer: Option<&'a dyn DynLayer>) -> Self {
        Self { layer, ..self }
    }

    /// For a tensor, which is no layer.
    #[inline(always)]
    #[must_use]
    pub fn tensor(self) -> Self {
        Self { sort: Sort::Tensor, ..self }
    }

    /// With what its fields say, unless it speaks for itself.
    #[inline(always)]
    #[must_use]
    pub fn or_layer(self, fields: Option<&'a dyn DynLayer>) -> Self {
        Self { layer: self.layer.or(fields), ..self }
    }

    /// For a reference, which is told apart by the address that it holds.
    #[inline(always)]
    #[must_use]
    pub fn at(self, address: usize) -> Self {
        Self { identity: Identity { address, ..self.identity }, ..self }
    }

    /// For `self` by value, whose address says nothing about which instance it is.
    #[inline(always)]
    #[must_use]
    pub fn moved(self) -> Self {
        self.at(0)
    }

    #[inline(always)]
    pub(crate) fn type_name(&self) -> Option<&'static str> {
        self.facts.name.map(
            #[inline(always)]
            |name| name(),
        )
    }

    #[inline]
    pub(crate) fn layer(&self) -> Option<&'a dyn DynLayer> {
        self.layer
    }

    pub(crate) fn is_trait_object(&self) -> bool {
        self.type_name().is_some_and(|name| name.starts_with("dyn "))
    }

    /// A number, a tensor or an empty `Option` is no layer, whatever its methods are called.
    #[inline(always)]
    pub(crate) fn may_be_layer(&self) -> bool {
        self.sort == Sort::MayBeLayer
    }

    #[inline(always)]
    pub(crate) fn is_tensor(&self) -> bool {
        self.sort == Sort::Tensor
    }

    pub(crate) fn is_closure_layer(&self) -> bool {
        self.type_name().is_some_and(Framework::is_closure_layer)
    }

    /// Whether it is one of the standard library's, which has no annotated method.
    #[inline(always)]
    pub(crate) fn is_standard(&self) -> bool {
        self.type_name().is_some_and(is_standard)
    }

    pub(crate) fn claim(&self) -> Claim {
        match (self.type_name(), self.facts.target.map(|target| target())) {
            _ if self.is_trait_object() => Claim::SameAddress,
            _ if self.is_closure_layer() => Claim::Target(key_of::<Closure>()),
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
