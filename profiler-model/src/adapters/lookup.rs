//! Finds a type in the table, through a cache that all threads share.

use super::{Adapter, Framework};
use crate::hash::WordHasher;
use crate::reflect::{KnownType, Reader};
use crate::tensor::Form;
use crate::{DynLayer, Tensors};
use std::any::{TypeId, type_name};
use std::sync::OnceLock;

const SLOTS: usize = 512;
/// A type that finds this many slots taken is searched for each time.
const PROBES: usize = 8;

static CACHE: [OnceLock<(TypeId, Found)>; SLOTS] = [const { OnceLock::new() }; SLOTS];

#[derive(Clone, Copy)]
enum Found {
    Known(&'static KnownType),
    /// What its name tells.
    Unknown(Form),
}

/// The slot is a constant in an optimised build.
#[inline]
fn find<T: ?Sized>() -> Found {
    let id = typeid::of::<T>();
    let slot = WordHasher::of(id) as usize % SLOTS;
    match CACHE[slot].get() {
        Some(&(cached, found)) if cached == id => found,
        _ => probe(slot, id, type_name::<T>()),
    }
}

#[cold]
fn probe(first: usize, id: TypeId, name: &str) -> Found {
    for slot in CACHE.iter().cycle().skip(first).take(PROBES) {
        match slot.get() {
            Some(&(cached, found)) if cached == id => return found,
            Some(_) => {}
            None => {
                let found = search(id, name);
                // Another thread may have taken the slot, and then the next look-up tries again.
                let _ = slot.set((id, found));
                return found;
            }
        }
    }
    search(id, name)
}

fn search(id: TypeId, name: &str) -> Found {
    match Adapter::known_types().find(|known| known.id == id) {
        Some(known) => Found::Known(known),
        None => Found::Unknown(Framework::meet_unknown(name)),
    }
}

#[inline]
fn reader<T: ?Sized>() -> Option<Reader<T>> {
    match find::<T>() {
        Found::Known(known) => known.reader(),
        Found::Unknown(_) => None,
    }
}

/// What `value` is to an operation. A framework's tensor is one even if it cannot be read.
pub fn form_of<T: ?Sized>(value: &T) -> Form {
    match find::<T>() {
        Found::Known(known) => match known.reader() {
            Some(Reader::Tensors { form, .. }) => form(value),
            _ => Form::Plain,
        },
        Found::Unknown(form) => form,
    }
}

/// `value` as a layer, if its type is one of the table's.
pub fn as_layer<T: ?Sized>(value: &T) -> Option<&dyn DynLayer> {
    match reader()? {
        Reader::Layer(as_dyn) => Some(as_dyn(value)),
        Reader::Tensors { .. } => None,
    }
}

impl Tensors {
    /// Lists the tensors in `value` if its type is one of the table's, and says if it was.
    pub fn add_if_known<T: ?Sized>(&mut self, value: &T) -> bool {
        let Some(Reader::Tensors { describe, .. }) = reader() else { return false };
        describe(value, self);
        true
    }
}
