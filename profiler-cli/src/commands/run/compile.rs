//! Builds the annotated program, and tries again without whatever the compiler refuses.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::time::SystemTime;

use anyhow::{Context, Result};
use cargo_metadata::Message;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use super::SHIM;
use super::adapters::Adapters;
use super::annotate::{AnnotatedPackage, Site, read_source};
use super::cargo::Cargo;
use super::failures::{KnownFailures, hash_of};
use super::library::Library;
use super::program::Program;
use super::shadow::Shadow;
use super::source::{folder_of, normalized};
use crate::output;

/// What is to be built.
pub struct Plan<'a> {
    pub program: &'a Program<'a>,
    pub annotated: Vec<AnnotatedPackage<'a>>,
    pub adapters: Adapters<'a>,
    pub library: Library,
}

/// Says whether the build succeeded. If not, the compiler's errors have been printed.
pub fn build(plan: &Plan<'_>, shadow: &Shadow<'_>, cargo: &Cargo) -> Result<bool> {
    let mut failures = KnownFailures::load(shadow.folder.join("failures"));
    let own_allocator = allocator_key(plan.program, cargo);
    loop {
        shadow.write(plan, sources(plan, shadow, &failures, !failures.has(own_allocator))?)?;
        let Some(errors) = errors_of(plan, shadow, cargo)? else {
            for (file, site) in plan.sites().filter(|(_, site)| failures.has(site.fingerprint)) {
                output::warn(format_args!(
                    "{} ({file}:{}) is not recorded, because it does not compile with the attribute",
                    site.name,
                    site.lines.start()
                ));
            }
            // Only now is it certain that the errors were not the program's own.
            return failures.save().map(|()| true);
        };
        let clashes = errors.iter().any(|error| error.message.contains("global allocator"));
        if clashes && failures.insert(own_allocator) {
            output::tell(
                "note: the program has a global allocator of its own; building again without the profiler's",
            );
            continue;
        }
        let failing = errors.iter().filter_map(|error| site_of(error, plan, shadow));
        if failing.filter(|site| failures.insert(site.fingerprint)).count() > 0 {
            output::tell("note: building again, without the attribute on the functions that have errors");
            continue;
        }
        errors.iter().filter_map(|error| error.rendered.as_ref()).for_each(output::tell);
        output::tell(
            "error: the build failed. If a plain `cargo build` succeeds, leave out the functions at fault with \
             --skip PATTERN, or name a library of this command's version with --profiler",
        );
        return Ok(false);
    }
}

impl Plan<'_> {
    fn sites(&self) -> impl Iterator<Item = (&Utf8Path, &Site)> {
        let files = self.annotated.iter().flat_map(|package| &package.files);
        files.flat_map(|file| file.sites.iter().map(|site| (&*file.path, site)))
    }
}

/// The text of each file that differs from its original.
fn sources(
    plan: &Plan<'_>,
    shadow: &Shadow<'_>,
    failures: &KnownFailures,
    counts_heap: bool,
) -> Result<BTreeMap<Utf8PathBuf, String>> {
    let files = plan.annotated.iter().flat_map(|package| &package.files);
    let mut sources: BTreeMap<_, _> = files
        .map(|file| (file.path.clone(), file.annotated(|site| !failures.has(site.fingerprint))))
        .collect();
    let main = normalized(&plan.program.target.src_path);
    let mut text = sources.remove(&main).map_or_else(|| read_source(&main), Ok)?;

    let describe = |package: &AnnotatedPackage<'_>| {
        let crates = plan.program.targets_of(package.package).map(|target| target.name.replace('-', "_"));
        format!("({:?}, &{:?})", package.package.name.as_str(), crates.collect::<Vec<_>>())
    };
    let packages = plan.annotated.iter().map(describe).collect::<Vec<_>>().join(", ");
    let (private, mirror) = (format!("{SHIM}::__private"), shadow.mirror_root());
    text += &format!(
        "\n{private}::before_main! {{{{ {private}::report_at_exit({private}::Injection {{ \
         mirror: {mirror:?}, packages: &[{packages}] }}); }}}}\n"
    );
    // In the executable and not in the library, so that taking it out rebuilds one crate.
    if counts_heap {
        text += &format!(
            "#[global_allocator]\nstatic __PROFILER_HEAP: {SHIM}::Allocator = {SHIM}::Allocator::new(std::alloc::System);\n"
        );
    }
    sources.insert(main, text);
    Ok(sources)
}

/// `None` if the build succeeds. Warnings are left to `cargo run`, which repeats them.
fn errors_of(plan: &Plan<'_>, shadow: &Shadow<'_>, cargo: &Cargo) -> Result<Option<Vec<Diagnostic>>> {
    let mut build =
        cargo.build(&shadow.location(), &plan.program.target.name).spawn().context("cannot start cargo")?;
    let messages = build.stdout.take().into_iter().flat_map(|out| Message::parse_stream(BufReader::new(out)));
    let diagnostics = messages.map_while(Result::ok).filter_map(|message| match message {
        Message::CompilerMessage(message) => Some(message.message),
        _ => None,
    });
    let errors =
        diagnostics.filter(|found| matches!(found.level, DiagnosticLevel::Error | DiagnosticLevel::Ice));
    let errors = errors.collect();
    Ok((!build.wait()?.success()).then_some(errors))
}

/// The innermost annotated function that an error points into.
fn site_of<'p>(error: &Diagnostic, plan: &'p Plan<'_>, shadow: &Shadow<'_>) -> Option<&'p Site> {
    let primary = error.spans.iter().find(|span| span.is_primary);
    std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span)).find_map(|span| {
        let original = shadow.original_of(span.file_name.as_ref());
        let around =
            plan.sites().filter(|(file, site)| **file == original && site.lines.contains(&span.line_start));
        around.map(|(_, site)| site).last()
    })
}

/// Only the compiler can tell whether a `#[global_allocator]` is in force, behind a `cfg` or a macro.
/// Its answer holds until the arguments, the dependencies or a local source file change.
fn allocator_key(program: &Program<'_>, cargo: &Cargo) -> u64 {
    let linked = program.linked_into(program.package);
    let nodes = program.tree.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let dependencies: Vec<_> = nodes.map(|node| (&node.id, &node.features)).collect();
    let local = linked.iter().filter(|package| package.source.is_none());
    let roots =
        local.flat_map(|package| program.targets_of(package)).map(|target| folder_of(&target.src_path));
    hash_of((&cargo.options, dependencies, roots.filter_map(last_edit).max()))
}

fn last_edit(folder: &Utf8Path) -> Option<SystemTime> {
    let edits = folder.read_dir_utf8().ok()?.flatten().filter_map(|entry| match entry.file_name() {
        name if name.starts_with('.') || name == "target" => None,
        name if name.ends_with(".rs") => entry.path().metadata().ok()?.modified().ok(),
        _ => entry.file_type().ok()?.is_dir().then(|| last_edit(entry.path()))?,
    });
    edits.max()
}
