//! Chooses the profiler's adapters, and has them built against the program's copy of each framework.

use anyhow::{Result, bail};
use cargo_metadata::Package;

use super::program::Program;
use super::source::Source;
use crate::output;

struct Framework {
    feature: &'static str,
    /// What the adapter depends on. The first shows that a crate uses the framework.
    packages: &'static [&'static str],
    version: &'static str,
}

const FRAMEWORKS: &[Framework] = &[
    Framework { feature: "candle", packages: &["candle-core", "candle-nn"], version: "0.11" },
    Framework { feature: "burn", packages: &["burn-core", "burn-nn", "burn-std"], version: "0.22" },
    Framework { feature: "ndarray", packages: &["ndarray"], version: "0.17" },
];

#[derive(Default)]
pub struct Adapters<'a> {
    pub features: Vec<&'static str>,
    /// The frameworks' packages that the program takes from elsewhere than crates.io.
    pub redirected: Vec<&'a Package>,
}

impl<'a> Adapters<'a> {
    pub fn for_packages(program: &Program<'a>, annotated: &[&'a Package]) -> Result<Self> {
        let used: Vec<_> = annotated.iter().flat_map(|package| program.linked_into(package)).collect();
        let linked = program.linked_into(program.package);
        let mut adapters = Self::default();
        for framework @ Framework { feature, packages, version } in FRAMEWORKS {
            let copies: Vec<_> = used.iter().filter(|package| *package.name == packages[0]).collect();
            let Some(first) = copies.first() else { continue };
            if !copies.iter().any(|package| framework.covers(package)) {
                output::warn(format_args!(
                    "shapes, parameters and FLOPs need {} {version}, and the program has {}",
                    first.name, first.version
                ));
                continue;
            }
            if let Some(package) = annotated.iter().find(|package| framework.covers(package)) {
                bail!(
                    "{} cannot be annotated, because the profiler itself is built on it. Its layers and \
                     operations are recorded where they are called, so name the crate that calls them",
                    package.name
                );
            }
            adapters.features.push(feature);
            for name in *packages {
                let copies =
                    || linked.iter().filter(|package| *package.name == *name && framework.covers(package));
                if !copies().any(|package| Source::of(package).is_crates_io()) {
                    adapters.redirected.extend(copies().next());
                }
            }
        }
        Ok(adapters)
    }
}

impl Framework {
    fn covers(&self, package: &Package) -> bool {
        let version = &package.version;
        self.packages.contains(&package.name.as_str())
            && format!("{}.{}", version.major, version.minor) == self.version
            && version.pre.is_empty()
    }
}
