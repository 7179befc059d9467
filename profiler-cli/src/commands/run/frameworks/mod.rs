//! Gives the program's own copy of each framework its adapter.
//!
//! The profiler is built with no framework. An adapter's source is compiled inside a copy of the
//! framework's crate, so it meets exactly the program's version or fork. `patches` lists what else changes
//! in those copies. burn is served another way, by `linked`.

mod hooks;
mod linked;
mod patches;
mod tracing;

use anyhow::{Result, bail};
use cargo_metadata::{CompilerMessage, Package};

use self::patches::PATCHES;
use super::annotate::SourceFile;
use super::cache::{ADAPTERS, Profiler};
use super::copies::CrateCopy;
use super::failures::{KnownFailures, hash_of};
use super::library::Library;
use super::program::{Program, crate_name, library_of};
use super::source::{folder_of, last_edit};
use super::workspace::Workspace;
use crate::output;

/// The module that a copy gains at its root.
const MODULE: &str = "__profiler";

struct Framework {
    /// Its crates. The first defines the tensors, and the others depend on it.
    crates: &'static [&'static str],
    /// The minor versions of 0.x that have an adapter, oldest first, each with its feature.
    versions: &'static [(u64, &'static str)],
}

const FRAMEWORKS: &[Framework] = &[
    Framework {
        crates: &["candle_core", "candle_nn"],
        versions: &[(8, "candle-08"), (9, "candle-09"), (10, "candle-010"), (11, "candle")],
    },
    Framework { crates: &["burn_core", "burn_nn"], versions: &[(22, "burn")] },
    Framework { crates: &["ndarray"], versions: &[(16, "ndarray-016"), (17, "ndarray")] },
];

/// The modules that a crate gains: the crate, the first minor version, the name, and the adapters' file.
const MODULES: &[(&str, u64, &str, &str)] = &[
    ("candle_core", 0, "core", "candle/core/mod.rs"),
    ("candle_nn", 0, "nn", "candle/nn/mod.rs"),
    ("ndarray", 0, "arrays", "ndarray/arrays.rs"),
    ("ndarray", 17, "references", "ndarray/references.rs"),
];

/// One version of a framework in the program.
struct Instance<'a> {
    /// That of the adapter for its version. A later version has none, and is tried with the newest source.
    feature: Option<&'static str>,
    /// The one that defines the tensors comes first.
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    package: &'a Package,
    name: &'static str,
    /// What it calls the first part.
    base: Option<&'a str>,
    /// Changes with its source.
    id: u64,
}

/// What a copy can do without, in the order in which it is given up.
#[derive(Clone, Copy, Hash)]
enum Step {
    Patches,
    Adapter,
}

pub struct Frameworks<'a> {
    instances: Vec<Instance<'a>>,
}

impl<'a> Frameworks<'a> {
    /// Those that the annotated packages use, or any of a program that has attributes of its own.
    pub fn find(program: &Program<'a>, annotated: &[&'a Package]) -> Result<Self> {
        let linked = program.linked();
        let used = if Library::package_in(program).is_some() {
            linked.clone()
        } else {
            program.linked_into(annotated)
        };
        let mut instances = Vec::new();
        for Framework { crates, versions } in FRAMEWORKS {
            let mut refused = Vec::new();
            let known = instances.len();
            for &base in used.iter().filter(|package| has_crate(package, crates[0])) {
                let version = (base.version.major, base.version.minor);
                let feature =
                    versions.iter().find(|(minor, _)| version == (0, *minor)).map(|(_, feature)| *feature);
                if version < (0, versions[0].0) {
                    refused.push(base);
                    continue;
                }
                let mut parts = vec![Part::new(base, crates[0], None)];
                for name in &crates[1..] {
                    let named = linked.iter().filter(|package| has_crate(package, name));
                    parts.extend(named.filter_map(|package| {
                        Some(Part::new(package, name, Some(program.name_for(base, package)?)))
                    }));
                }
                instances.push(Instance { feature, parts });
            }
            if let Some(Package { name, version, .. }) = refused.first().filter(|_| instances.len() == known)
            {
                let supported: Vec<_> = versions.iter().map(|(minor, _)| format!("0.{minor}")).collect();
                let supported = supported.join(" or ");
                output::warn(format_args!(
                    "shapes, parameters and FLOPs need {name} {supported}, and the program has {version}"
                ));
            }
        }
        let frameworks = Self { instances };
        // With burn, the profiler is built on the frameworks and so on all that they depend on.
        let own: Vec<_> = frameworks.packages().collect();
        let own = if frameworks.are_linked() { program.linked_into(&own) } else { own };
        if let Some(package) = annotated.iter().find(|package| own.iter().any(|own| own.id == package.id)) {
            bail!(
                "{} cannot be annotated, because it is part of a framework that has an adapter. Its layers and \
                 operations are recorded where they are called, so name the crate that calls them",
                package.name
            );
        }
        Ok(frameworks)
    }

    pub fn packages(&self) -> impl Iterator<Item = &'a Package> {
        self.instances.iter().flat_map(|instance| &instance.parts).map(|part| part.package)
    }

    /// Whether the adapters are compiled against the frameworks, and not inside them.
    fn are_linked(&self) -> bool {
        self.instances.iter().any(Instance::is_burn)
    }

    /// With burn, replaces `profiler` by one that has the adapters, and leaves no framework to copy.
    pub fn link(
        &mut self,
        profiler: &mut Profiler,
        program: &Program<'a>,
        workspace: &Workspace<'_>,
    ) -> Result<()> {
        if !self.are_linked() {
            return Ok(());
        }
        match linked::build(&self.instances, profiler, program, workspace) {
            Ok(true) => self.instances.clear(),
            Ok(false) => {}
            Err(error) => {
                output::warn(format_args!(
                    "burn's shapes, parameters and FLOPs will be missing, because its adapter does not compile: {error:#}"
                ));
            }
        }
        self.instances.retain(|instance| !instance.is_burn());
        Ok(())
    }

    pub fn copies(&self, profiler: &Profiler, failures: &KnownFailures) -> Result<Vec<CrateCopy<'a>>> {
        let mut copies = Vec::new();
        for instance in &self.instances {
            let is_patched = instance.is_patched(profiler, failures);
            for part in instance.adapted(profiler, failures) {
                copies.extend(part.copy(is_patched, profiler)?);
            }
        }
        Ok(copies)
    }

    /// Gives up one step in each framework that has errors, and says whether there was one.
    pub fn step_down(
        &self,
        errors: &[CompilerMessage],
        profiler: &Profiler,
        failures: &mut KnownFailures,
    ) -> bool {
        let failed = self.instances.iter().filter_map(|instance| {
            let mut parts = instance.adapted(profiler, failures);
            let part = parts.find(|part| errors.iter().any(|error| error.package_id == part.package.id))?;
            let step = if instance.is_patched(profiler, failures) { Step::Patches } else { Step::Adapter };
            Some(part.failure(step, profiler))
        });
        let failed: Vec<_> = failed.collect();
        failures.extend(failed)
    }

    pub fn warn_of_failures(&self, profiler: &Profiler, failures: &KnownFailures) {
        for part in self.instances.iter().flat_map(|instance| &instance.parts) {
            let Package { name, version, .. } = part.package;
            if failures.has(part.failure(Step::Adapter, profiler)) {
                let missing =
                    if part.base.is_none() { "shapes, parameters" } else { "its layers' parameters" };
                output::warn(format_args!(
                    "the adapter does not compile against this {name} {version}, so {missing} and FLOPs are missing"
                ));
            } else if failures.has(part.failure(Step::Patches, profiler)) {
                output::warn(format_args!(
                    "this {name} {version} does not compile with the profiler's patches, so only the weights that \
                     its layers expose are counted"
                ));
            }
        }
    }
}

impl<'a> Instance<'a> {
    fn is_burn(&self) -> bool {
        self.parts[0].name == "burn_core"
    }

    /// One crate's patches may need another's, so they are on in all or in none.
    fn is_patched(&self, profiler: &Profiler, failures: &KnownFailures) -> bool {
        self.parts.iter().any(|part| PATCHES.iter().any(|patch| patch.crate_name == part.name))
            && !self.parts.iter().any(|part| failures.has(part.failure(Step::Patches, profiler)))
    }

    /// The parts that get their adapter. Each needs that of the first.
    fn adapted(&self, profiler: &Profiler, failures: &KnownFailures) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().take_while(|part| !failures.has(part.failure(Step::Adapter, profiler)))
    }
}

impl<'a> Part<'a> {
    fn new(package: &'a Package, name: &'static str, base: Option<&'a str>) -> Self {
        let local = library_of(package).filter(|_| package.source.is_none());
        let edited = local.map(|library| last_edit(folder_of(&library.src_path)));
        Self { package, name, base, id: hash_of((&package.id, edited)) }
    }

    fn failure(&self, step: Step, profiler: &Profiler) -> u64 {
        hash_of((self.id, step, profiler.stamp()))
    }

    fn copy(&self, is_patched: bool, profiler: &Profiler) -> Result<Option<CrateCopy<'a>>> {
        let Some(library) = library_of(self.package) else { return Ok(None) };
        let mut copy = CrateCopy::new(self.package, library, (profiler.id(), is_patched));
        let mut files = vec![SourceFile::read(&copy.root, &copy.root)?];
        if is_patched {
            patches::apply(self.name, &mut files)?;
            copy.arguments.push("--cfg=layer_profiler_patched".into());
        }
        copy.files.extend(files.iter().map(|file| (file.path.clone(), file.annotated(|_| true))));
        copy.append(&self.module(profiler));
        copy.arguments.extend(["--cfg=layer_profiler_run", "--cap-lints=allow"].map(Into::into));
        copy.arguments.extend(profiler.internals());
        Ok(Some(copy))
    }

    /// It gives the adapter's source the names that the adapters' own crate does.
    fn module(&self, profiler: &Profiler) -> String {
        let mut items = format!("use crate as {};", self.name);
        if let Some(base) = self.base {
            items += &format!(" use ::{base} as candle_core; pub use ::{base}::{MODULE}::core;");
        }
        let sources = folder_of(&profiler.crates[ADAPTERS].root);
        let version = (self.package.version.major, self.package.version.minor);
        for (_, _, name, file) in
            MODULES.iter().filter(|(owner, first, ..)| *owner == self.name && version >= (0, *first))
        {
            items += &format!(" #[macro_use] #[path = {:?}] pub mod {name};", sources.join(file));
        }
        format!("#[doc(hidden)] pub mod {MODULE} {{ {items} }}")
    }
}

/// A fork may have renamed its package.
fn has_crate(package: &Package, name: &str) -> bool {
    library_of(package).is_some_and(|library| crate_name(library) == name)
}
