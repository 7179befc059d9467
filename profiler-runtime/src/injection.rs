//! What `layer-profiler run` tells a program that it has built from annotated copies of its crates.

#![allow(unsafe_code)]

use crate::listing;
use crate::site::FunctionSite;
use once_cell::sync::OnceCell;
use std::ffi::c_int;

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

static INSTALLED: OnceCell<Installed> = OnceCell::new();

/// How the program was built.
#[derive(Debug)]
pub struct Injection {
    /// What the path of a copied file has before the original's.
    pub mirror: &'static str,
    /// Each annotated package, and the names of its crates.
    pub packages: &'static [(&'static str, &'static [&'static str])],
}

struct Installed {
    injection: Injection,
    process: u32,
    at_exit: fn(&Injection),
}

impl Injection {
    /// Calls `at_exit` when `main` ends or the program calls `exit`, and at a panic that aborts.
    pub fn install(self, at_exit: fn(&Self)) {
        if INSTALLED.set(Installed { injection: self, process: std::process::id(), at_exit }).is_err() {
            return;
        }
        if atexit(on_exit) != 0 {
            crate::warn("cannot register the report at exit");
        }
        if cfg!(panic = "abort") {
            let print_message = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                print_message(panic);
                on_exit();
            }));
        }
    }

    /// The annotated packages of which no function has run.
    pub fn silent_packages(&self) -> impl Iterator<Item = &'static str> {
        let has_run = |crates| listing::sites().any(|site| site.has_run() && is_in(site, crates));
        self.packages.iter().filter(move |(_, crates)| !has_run(crates)).map(|&(package, _)| package)
    }

    pub(crate) fn current() -> Option<&'static Self> {
        INSTALLED.get().map(|installed| &installed.injection)
    }

    pub(crate) fn covers(&self, site: &FunctionSite) -> bool {
        self.packages.iter().any(|(_, crates)| is_in(site, crates))
    }
}

pub(crate) fn original_path(file: &str) -> &str {
    Injection::current().and_then(|injection| file.strip_prefix(injection.mirror)).unwrap_or(file)
}

fn is_in(site: &FunctionSite, crates: &[&str]) -> bool {
    site.info.module.split("::").next().is_some_and(|name| crates.contains(&name))
}

extern "C" fn on_exit() {
    // A forked child inherits the handler, and would report its parent's calls again.
    if let Some(installed) = INSTALLED.get().filter(|installed| installed.process == std::process::id()) {
        let _ = std::panic::catch_unwind(|| (installed.at_exit)(&installed.injection));
    }
}
