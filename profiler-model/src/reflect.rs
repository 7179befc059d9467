//! Reads a value whose type has no bound, by comparing that type with the known ones.
//!
//! Type ids ignore lifetimes, so the known types are only the adapters' own, whose impls hold for all
//! lifetimes. A user's impl may not, and is only ever reached through a bound.

#![allow(unsafe_code)]

use crate::adapters::{self, Framework, TypeVisitor};
use crate::hash::FastMap;
use crate::{LayerLike, TensorLike, Tensors};
use std::any::{TypeId, type_name};

/// Reads a value through a pointer to a reference to it, which is thin even for a slice.
type Reader = unsafe fn(*const (), &mut Tensors);

/// What one thread has found out about types. `None` is a type that is known to hold no tensor.
pub(crate) type Readers = FastMap<TypeId, Option<Reader>>;

/// # Safety
/// `value` must point to a live `&T`.
unsafe fn read<T: TensorLike + ?Sized>(value: *const (), tensors: &mut Tensors) {
    // SAFETY: the caller's promise.
    unsafe { *value.cast::<&T>() }.describe(tensors);
}

impl Tensors {
    /// Lists the tensors in `value` if its type is an adapter's, and says if it was.
    #[doc(hidden)]
    #[inline]
    pub fn add_if_known<T: ?Sized>(&mut self, value: &T) -> bool {
        let Some(reader) = self.reader(typeid::of::<T>(), type_name::<T>()) else { return false };
        // SAFETY: a reader is stored only under the id of the type that it reads, so it reads `T`,
        // up to lifetimes, and the adapters' impls hold for all of those.
        unsafe { reader((&raw const value).cast(), self) };
        true
    }

    fn reader(&mut self, id: TypeId, name: &'static str) -> Option<Reader> {
        if let Some(&reader) = self.readers.get(&id) {
            return reader;
        }
        let mut search = TensorSearch { id, name, reader: None, same_name: false };
        adapters::visit_tensor_types(&mut search);
        if let (None, Some(framework)) = (search.reader, Framework::of_tensor(name)) {
            framework.note_unread(search.same_name);
        }
        self.readers.insert(id, search.reader);
        search.reader
    }
}

/// The values of `elements`, if they are `f32` or `f64`.
pub(crate) fn floats<'a, A: 'a>(elements: impl Iterator<Item = &'a A>) -> Option<impl Iterator<Item = f64>> {
    let is_double = typeid::of::<A>() == TypeId::of::<f64>();
    let value = move |element: *const A| {
        // SAFETY: the pointer is a reference's, and the closure runs only where `A` is `f64` or `f32`.
        unsafe {
            if size_of::<A>() == size_of::<f64>() {
                *element.cast()
            } else {
                f64::from(*element.cast::<f32>())
            }
        }
    };
    (is_double || typeid::of::<A>() == TypeId::of::<f32>())
        .then(|| elements.map(move |element| value(element)))
}

struct TensorSearch {
    id: TypeId,
    name: &'static str,
    reader: Option<Reader>,
    same_name: bool,
}

impl TensorSearch {
    /// Not generic, since it is called for hundreds of types.
    fn consider(&mut self, id: TypeId, name: &str, reader: Reader) {
        // ndarray 0.17 gave its arrays a further parameter.
        let with_more = self.name.strip_suffix('>').and_then(|start| name.strip_prefix(start));
        self.same_name |= name == self.name || with_more.is_some_and(|rest| rest.starts_with(", "));
        if id == self.id {
            self.reader = Some(reader);
        }
    }
}

impl TypeVisitor for TensorSearch {
    fn tensor<T: TensorLike + ?Sized + 'static>(&mut self) {
        self.consider(TypeId::of::<T>(), type_name::<T>(), read::<T>);
    }
}

/// Turns a pointer to one of the adapters' layers into a trait object.
#[derive(Debug, Clone, Copy)]
pub struct LayerCast {
    id: TypeId,
    alignment: usize,
    /// The type is a reference to the layer.
    is_indirect: bool,
    cast: fn(*const ()) -> *const dyn LayerLike,
}

impl LayerCast {
    /// Looks the type up among the adapters' layers, which is slow enough to be worth keeping.
    pub fn find(id: TypeId) -> Option<Self> {
        let mut search = LayerSearch { id, found: None };
        adapters::visit_layer_types(&mut search);
        search.found
    }

    /// `None` if `id` is another type's, or the layer is a misaligned field of a packed struct.
    ///
    /// # Safety
    /// `layer` must point to a value of the type `id` that may be read for `'a`.
    pub unsafe fn apply<'a>(&self, id: TypeId, layer: *const ()) -> Option<&'a dyn LayerLike> {
        // SAFETY: the type and the alignment are checked here, and the rest is the caller's promise.
        (id == self.id && layer.addr().is_multiple_of(self.alignment)).then(|| unsafe {
            &*(self.cast)(if self.is_indirect { *layer.cast::<*const ()>() } else { layer })
        })
    }
}

struct LayerSearch {
    id: TypeId,
    found: Option<LayerCast>,
}

impl TypeVisitor for LayerSearch {
    fn layer<L: LayerLike + 'static>(&mut self) {
        let is_indirect = TypeId::of::<&L>() == self.id;
        if TypeId::of::<L>() == self.id || is_indirect {
            let alignment = if is_indirect { align_of::<&L>() } else { align_of::<L>() };
            self.found =
                Some(LayerCast { id: self.id, alignment, is_indirect, cast: |layer| layer.cast::<L>() });
        }
    }
}
