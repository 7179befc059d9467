//! Which crates are copied, and what each copy holds.

use std::path::Path;

use anyhow::Result;
use cargo_metadata::camino::Utf8Path;
use cargo_metadata::{Edition, Package, Target};

use super::annotate::{AnnotatedPackage, Selection, Site};
use super::cache::Profiler;
use super::cargo::Cargo;
use super::copies::CrateCopy;
use super::failures::{KnownFailures, hash_of};
use super::frameworks::Frameworks;
use super::library::Library;
use super::program::{Program, crate_name, library_of};
use super::progress::status;
use super::source::normalized;
use super::wrapper::{IS_MAIN, RAYON};
use super::{SHIM, build_script};

pub struct Plan<'a> {
    pub program: &'a Program<'a>,
    annotated: Vec<AnnotatedPackage<'a>>,
    /// The packages that are copied only for their executables or their allocator.
    others: Vec<AnnotatedPackage<'a>>,
    pub frameworks: Frameworks<'a>,
    /// A hash of the options that choose the functions.
    selection: u64,
    runs_folder: &'a Path,
}

impl<'a> Plan<'a> {
    pub fn new(
        program: &'a Program<'a>,
        names: &[String],
        selection: &Selection<'_>,
        runs_folder: &'a Path,
    ) -> Result<Self> {
        let packages = program.packages_named(names)?;
        let frameworks = Frameworks::find(program, &packages)?;
        let read = |package| AnnotatedPackage::read(package, program, Some(selection));
        let mut annotated = packages.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        // Of a whole workspace's tests, only some have a model.
        if names.is_empty() && annotated.iter().any(|package| package.names().next().is_some()) {
            annotated.retain(|package| package.names().next().is_some());
        }
        selection.check(&annotated)?;

        let selection = hash_of((selection.extra, selection.skipped));
        let mut plan = Self { program, annotated, others: Vec::new(), frameworks, selection, runs_folder };
        program.packages.iter().try_for_each(|package| plan.include(package))?;
        Ok(plan)
    }

    /// Has `package` copied, if it is not yet.
    pub fn include(&mut self, package: &'a Package) -> Result<()> {
        if !self.annotated.iter().chain(&self.others).any(|known| known.package.id == package.id) {
            self.others.push(AnnotatedPackage::read(package, self.program, None)?);
        }
        Ok(())
    }

    pub fn announce(&self, cargo: &Cargo) {
        for annotated in &self.annotated {
            let Package { name, version, .. } = annotated.package;
            let count = annotated.names().count();
            let noun = if count == 1 { "function" } else { "functions" };
            status(cargo, "Annotating", format_args!("{name} v{version}: {count} {noun}"));
        }
        for Package { name, version, .. } in self.frameworks.packages() {
            status(cargo, "Adapting", format_args!("{name} v{version}"));
        }
    }

    pub fn sites(&self) -> impl Iterator<Item = (&Utf8Path, &Site)> {
        self.annotated.iter().flat_map(AnnotatedPackage::sites)
    }

    /// `needs_allocator` says whether an executable gets the profiler's.
    pub fn copies(
        &self,
        profiler: &Profiler,
        failures: &KnownFailures,
        needs_allocator: impl Fn(&Target) -> bool,
    ) -> Result<Vec<CrateCopy<'a>>> {
        let mut copies = self.frameworks.copies(profiler, failures)?;
        let mut scripts = Vec::new();
        let annotated = self.annotated.iter().map(|package| (package, Some(self.selection)));
        for (read, selection) in annotated.chain(self.others.iter().map(|package| (package, None))) {
            let script = build_script::with_inputs(read.package, self.runs_folder)?;
            let variant = (profiler.id(), selection, script.is_some());
            if let Some((target, text)) = script {
                let mut copy = CrateCopy::new(read.package, target, variant);
                copy.files.insert(copy.root.clone(), text);
                scripts.push(copy);
            }
            for target in self.program.targets_of(read.package) {
                let mut copy = CrateCopy::new(read.package, target, variant);
                let files = || read.files.iter().filter(|file| file.root == normalized(&target.src_path));
                let texts = files()
                    .map(|file| (file.path.clone(), file.annotated(|site| !failures.has(site.fingerprint))));
                copy.files.extend(texts);
                if self.program.executables.contains(&target) {
                    let own = files().find(|file| file.path == file.root).map(|root| &root.allocators[..]);
                    copy.append(&self.ending(own.filter(|_| needs_allocator(target))));
                }
                copies.push(copy);
            }
        }
        // Two copies of the profiler would each see half of the calls.
        if let Some((package, target)) =
            Library::package_in(self.program).and_then(|own| Some((own, library_of(own)?)))
        {
            copies.retain(|copy| copy.package.id != package.id);
            let mut copy = CrateCopy::new(package, target, profiler.id());
            copy.append(&format!("pub use ::{SHIM}::*;"));
            copy.arguments.push("--cap-lints=allow".into());
            copies.push(copy);
        }
        for copy in &mut copies {
            link(copy, profiler);
        }
        copies.extend(scripts);
        Ok(copies)
    }

    /// What an executable gains. It gets the allocator unless one of the `cfg`s in `unless` holds.
    fn ending(&self, unless: Option<&[String]>) -> String {
        let describe = |annotated: &AnnotatedPackage<'_>| {
            let crates: Vec<_> = self.program.targets_of(annotated.package).map(crate_name).collect();
            format!("({:?}, &{crates:?})", annotated.package.name.as_str())
        };
        let packages = self.annotated.iter().map(describe).collect::<Vec<_>>().join(", ");
        let private = format!("{SHIM}::__private");
        let mut text = format!(
            "#[cfg({IS_MAIN})] {private}::before_main! {{{{ \
             {private}::report_at_exit({private}::Injection {{ packages: &[{packages}], \
             uses_avx2: ::core::cfg!(target_feature = \"avx2\") }}); }}}}"
        );
        // In the executable and not in the library, so that taking it out rebuilds one crate.
        if let Some(unless) = unless {
            text += &format!(
                "\n#[cfg(all({IS_MAIN}, not(any({}))))] #[global_allocator] \
                 static __PROFILER_HEAP: {SHIM}::Allocator = {SHIM}::Allocator::new(std::alloc::System);",
                unless.join(", ")
            );
        }
        text
    }
}

/// What every copy needs in order to use the profiler.
fn link(copy: &mut CrateCopy<'_>, profiler: &Profiler) {
    copy.arguments.push(profiler.shim());
    if copy.package.edition == Edition::E2015 {
        copy.append(&format!("extern crate {SHIM}; #[cfg({RAYON})] extern crate {RAYON};"));
    }
    // The profiler's own rayon is a second copy, whose pool has no threads.
    copy.append(&format!(
        "#[cfg({RAYON})] {SHIM}::__private::before_main! {{{{ \
         {SHIM}::__private::Injection::use_pool({RAYON}::current_thread_index); }}}}"
    ));
    // Cargo does not know of the profiler, so a new build of it must show as an edit.
    copy.append(&format!("// {:016x}", hash_of(profiler.stamp())));
}
