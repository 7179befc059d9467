//! What `layer-profiler run` tells a program that it has built from annotated copies of its crates.

use super::{FunctionSite, listing};
use once_cell::sync::OnceCell;

static INSTALLED: OnceCell<Injection> = OnceCell::new();

/// How the program was built.
#[derive(Debug)]
pub struct Injection {
    /// What the path of a copied file has before the original's.
    pub mirror: &'static str,
    /// Each annotated package, and the names of its crates.
    pub packages: &'static [(&'static str, &'static [&'static str])],
}

impl Injection {
    /// Makes it the [`current`](Self::current) one.
    pub fn install(self) {
        let _ = INSTALLED.set(self);
    }

    /// The annotated packages of which no function has run.
    pub fn silent_packages(&self) -> impl Iterator<Item = &'static str> {
        let has_run = |crates| listing::sites().any(|site| site.has_run() && is_in(site, crates));
        self.packages.iter().filter(move |(_, crates)| !has_run(crates)).map(|&(package, _)| package)
    }

    /// `None` in a program that `run` did not build.
    pub fn current() -> Option<&'static Self> {
        INSTALLED.get()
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
