//! Signs in a function's body that it may hold weights, or compute products, that are not counted.

use super::{FunctionSite, listing};
use crate::inside::unrecorded;
use crate::sync::PushList;
use crate::weights::is_buffer_field;
use once_cell::race::OnceBox;
use profiler_model::hash::FastMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FOUND: OnceBox<PushList<(&'static FunctionSite, Found)>> = OnceBox::new();

/// What a body has done with a tensor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClueKind {
    /// It has handed one to a function that the table of operations lacks.
    Function,
    /// The same, to a method of its layer, which may call further layers.
    OwnMethod,
    /// The same, to a method of a field.
    Method,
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
    /// `name` is the function's, or the field's path.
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
            unrecorded(|| FOUND.get_or_init(Box::default).push((self.caller, Found { kind, name })));
        }
    }
}

/// What has happened at a clue.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub kind: ClueKind,
    pub name: &'static str,
}

/// For each function, the clues that nothing explains.
pub(crate) struct Clues(FastMap<*const FunctionSite, Vec<Found>>);

impl Clues {
    pub fn now() -> Self {
        let mut clues = Self(FastMap::default());
        for &(caller, found) in FOUND.get().into_iter().flat_map(PushList::iter) {
            let last = found.name.rsplit('.').next().unwrap_or_default();
            let named = |name| {
                listing::sites()
                    .filter(move |&site| site != caller && site.has_run() && site.bare_name() == name)
            };
            let is_explained = match found.kind {
                ClueKind::Function | ClueKind::Method => named(last).next().is_some(),
                // A helper joins its caller's row, which tells it from another type's.
                ClueKind::OwnMethod => {
                    named(last).any(|site| !site.is_helper() && site.info.module == caller.info.module)
                }
                ClueKind::Field => {
                    let getter = last.strip_suffix("()");
                    is_buffer_field(getter.unwrap_or(last))
                        || getter.is_some_and(|name| named(name).next().is_some())
                }
            };
            if !is_explained {
                clues.0.entry(caller).or_default().insert(0, found);
            }
        }
        clues
    }

    /// Those of the row in which `functions` have run.
    pub fn of(&self, functions: &[&FunctionSite]) -> impl Iterator<Item = Found> {
        let all =
            functions.iter().filter_map(|&function| self.0.get(&std::ptr::from_ref(function))).flatten();
        let has_joined = |name| functions.iter().any(|function| function.bare_name() == name);
        all.copied().filter(move |found| found.kind != ClueKind::OwnMethod || !has_joined(found.name))
    }
}
