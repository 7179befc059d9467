//! Signs in a function's body that it may hold weights, or compute products, that are not counted.

use super::{FunctionSite, listing};
use crate::inside::unrecorded;
use crate::sync::PushList;
use crate::weights::is_buffer_field;
use once_cell::race::OnceBox;
use profiler_model::hash::FastMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FOUND: OnceBox<PushList<(&'static FunctionSite, ClueKind, &'static str)>> = OnceBox::new();

/// What a body has done with a tensor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClueKind {
    /// It has handed one to a function that the table of operations lacks.
    Call,
    /// It has taken one from a field of its layer.
    Field,
}

/// One place in a body where that may happen. Only the types that meet there can tell.
#[derive(Debug)]
pub struct Clue {
    caller: &'static FunctionSite,
    kind: ClueKind,
    name: &'static str,
    is_found: AtomicBool,
}

impl Clue {
    /// `name` is that of the function or of the field.
    pub const fn new(caller: &'static FunctionSite, kind: ClueKind, name: &'static str) -> Self {
        Self { caller, kind, name, is_found: AtomicBool::new(false) }
    }

    /// It has happened.
    #[inline]
    pub(crate) fn find(&self) {
        self.find_as(self.kind, || self.name);
    }

    /// Something else has happened here.
    #[inline]
    pub(crate) fn find_as(&self, kind: ClueKind, name: impl FnOnce() -> &'static str) {
        if !self.is_found.load(Relaxed) {
            self.list(kind, name());
        }
    }

    #[cold]
    fn list(&self, kind: ClueKind, name: &'static str) {
        if !self.is_found.swap(true, Relaxed) {
            unrecorded(|| FOUND.get_or_init(Box::default).push((self.caller, kind, name)));
        }
    }
}

/// For each function, the first clue of each kind that nothing explains.
pub(crate) struct Clues(FastMap<(usize, ClueKind), &'static str>);

impl Clues {
    pub fn now() -> Self {
        let mut clues = FastMap::default();
        for &(caller, kind, name) in FOUND.get().into_iter().flat_map(PushList::iter) {
            let is_explained = match kind {
                ClueKind::Call => listing::sites().any(|site| site.has_run() && site.bare_name() == name),
                ClueKind::Field => is_buffer_field(name),
            };
            if !is_explained {
                clues.insert((std::ptr::from_ref(caller).addr(), kind), name);
            }
        }
        Self(clues)
    }

    pub fn among(&self, functions: &[&FunctionSite], kind: ClueKind) -> Option<&'static str> {
        functions
            .iter()
            .find_map(|&function| self.0.get(&(std::ptr::from_ref(function).addr(), kind)).copied())
    }
}
