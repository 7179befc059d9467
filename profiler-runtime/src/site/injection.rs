//! What `layer-profiler run` tells a program that it has built from annotated copies of its crates.

use super::{FunctionSite, listing};
use once_cell::sync::OnceCell;

static INSTALLED: OnceCell<Injection> = OnceCell::new();
static POOL: OnceCell<fn() -> Option<usize>> = OnceCell::new();

/// How the program was built.
#[derive(Debug)]
pub struct Injection {
    /// Each annotated package, and the names of its crates.
    pub packages: &'static [(&'static str, &'static [&'static str])],
    /// The program's flags allow it. The profiler is built with others.
    pub uses_avx2: bool,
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

    /// Gives the `current_thread_index` of the program's rayon. The profiler is built apart, with another.
    pub fn use_pool(thread_index: fn() -> Option<usize>) {
        let _ = POOL.set(thread_index);
    }

    pub(crate) fn pool() -> Option<fn() -> Option<usize>> {
        POOL.get().copied()
    }

    pub(crate) fn covers(&self, site: &FunctionSite) -> bool {
        self.packages.iter().any(|(_, crates)| is_in(site, crates))
    }
}

fn is_in(site: &FunctionSite, crates: &[&str]) -> bool {
    site.info.module.split("::").next().is_some_and(|name| crates.contains(&name))
}
