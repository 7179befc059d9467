//! The list of all annotated functions, filled before `main`, from which those that never ran follow.
//!
//! inventory does the same, but its macro would expand in the user's crate. There it warns of an
//! unknown `target_os`, which no attribute on an item can silence, and clashes with `forbid`.

use crate::site::FunctionSite;
use once_cell::race::OnceRef;
use std::sync::{Mutex, PoisonError};

static LAST: Mutex<Option<&'static Listed>> = Mutex::new(None);

/// A link of the list. It is a static, since nothing should allocate before `main`.
#[derive(Debug)]
pub struct Listed {
    site: &'static FunctionSite,
    previous: OnceRef<'static, Listed>,
}

impl Listed {
    /// A link that is not in the list yet.
    pub const fn new(site: &'static FunctionSite) -> Self {
        Self { site, previous: OnceRef::new() }
    }

    /// Adds it to the list, which must happen only once.
    pub fn join(&'static self) {
        if let Some(previous) = LAST.lock().unwrap_or_else(PoisonError::into_inner).replace(self) {
            let _ = self.previous.set(previous);
        }
    }
}

pub(crate) fn sites() -> impl Iterator<Item = &'static FunctionSite> {
    let last = *LAST.lock().unwrap_or_else(PoisonError::into_inner);
    std::iter::successors(last, |link| link.previous.get()).map(|link| link.site)
}

/// Lists a site.
#[doc(hidden)]
#[macro_export]
macro_rules! list_site {
    ($site:ident) => {
        $crate::before_main! {{
            static LINK: $crate::expansion::Listed = $crate::expansion::Listed::new(&$site);
            LINK.join();
        }}
    };
}

/// Runs a block through the loader's table of constructors. Where there is none, it never runs.
#[doc(hidden)]
#[macro_export]
macro_rules! before_main {
    ($body:block) => {
        const _: () = {
            extern "C" fn run() $body

            #[used]
            #[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static CONSTRUCTOR: extern "C" fn() = run;
        };
    };
}
