//! The list of all annotated functions, filled before `main`, from which those that never ran follow.
//!
//! inventory does the same, but its macro would expand in the user's crate. There it warns of an
//! unknown `target_os`, which no attribute on an item can silence, and clashes with `forbid`.

use super::{FunctionRole, FunctionSite, Injection};
use once_cell::race::OnceRef;
use profiler_model::profile::Function;
use profiler_model::sort::sort_by;
use std::sync::{Mutex, PoisonError};

static FIRST: OnceRef<'static, Listed> = OnceRef::new();
/// Only joining locks it. A reader may be a forked child, whose parent was reading too.
static LAST: Mutex<Option<&'static Listed>> = Mutex::new(None);

/// A link of the list. It is a static, since nothing should allocate before `main`.
#[derive(Debug)]
pub struct Listed {
    site: &'static FunctionSite,
    next: OnceRef<'static, Listed>,
}

impl Listed {
    /// A link that is not in the list yet.
    pub const fn new(site: &'static FunctionSite) -> Self {
        Self { site, next: OnceRef::new() }
    }

    /// Adds it to the list, which must happen only once.
    pub fn join(&'static self) {
        let previous = LAST.lock().unwrap_or_else(PoisonError::into_inner).replace(self);
        let _ = previous.map_or(&FIRST, |link| &link.next).set(self);
    }
}

pub(crate) fn sites() -> impl Iterator<Item = &'static FunctionSite> {
    std::iter::successors(FIRST.get(), |link| link.next.get()).map(|link| link.site)
}

/// The annotated functions that have not run, in the order of the source.
pub(crate) fn never_ran() -> Vec<Function> {
    let describe = |site: &FunctionSite| {
        let name = format!("{}::{}{}", site.info.module, site.info.owner, site.info.function);
        record!(Function { name: name, source: site.line().into() })
    };
    // A library that was annotated as a whole holds many models that the program never meant to run.
    let is_injected = |site| Injection::current().is_some_and(|injection| injection.covers(site));
    let mut functions: Vec<_> = sites()
        .filter(|site| site.info.role == FunctionRole::Pass && !site.has_run() && !is_injected(site))
        .map(describe)
        .collect();
    sort_by(&mut functions, Ord::cmp);
    functions
}
