//! Builds the annotated program, and tries again without whatever the compiler refuses.

use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{CompilerMessage, Package, Target};

use super::annotate::Site;
use super::cache::Profiler;
use super::copies::Build;
use super::failures::{KnownFailures, hash_of};
use super::plan::Plan;
use super::program::{Program, crate_name, library_of};
use super::source::{folder_of, last_edit, normalized};
use super::workspace::Workspace;
use crate::output;

/// `None` if the build fails. The compiler's errors have then been printed.
pub fn build(
    plan: &mut Plan<'_>,
    mut profiler: Profiler,
    workspace: &Workspace<'_>,
) -> Result<Option<Build>> {
    let program = plan.program;
    plan.frameworks.link(&mut profiler, program, workspace)?;
    let mut failures = KnownFailures::load(workspace.folder.join("failures"));
    let inputs = allocator_inputs(program, workspace);
    let own_allocator = |executable: &Target| hash_of((inputs, &executable.src_path));
    loop {
        for package in program.linked().into_iter().filter(|package| failures.has(holds_allocator(package))) {
            plan.include(package)?;
        }
        let copies =
            plan.copies(&profiler, &failures, |executable| !failures.has(own_allocator(executable)))?;
        let build = Build::write(copies, &profiler.search, workspace)?;
        let outcome = build.compile(&program.name, workspace)?;
        if outcome.succeeded {
            warn_of_failures(plan, &profiler, &failures);
            // Only now is it certain that the errors were not the program's own.
            return failures.save().map(|()| Some(build));
        }

        let errors = &outcome.errors;
        let clashes = errors.iter().filter(|error| error.message.message.contains("global allocator"));
        let keys = clashes.flat_map(|clash| {
            holder_in(clash, program).map(holds_allocator).into_iter().chain([own_allocator(&clash.target)])
        });
        if failures.extend(keys) {
            output::tell(
                "note: the program has a global allocator of its own; building again to count with that",
            );
        } else if plan.frameworks.step_down(errors, &profiler, &mut failures) {
            output::tell("note: building again, with less of the adapter in the framework that has errors");
        } else if failures.extend(
            errors.iter().filter_map(|error| site_of(&error.message, plan)).map(|site| site.fingerprint),
        ) {
            output::tell("note: building again, without the attribute on the functions that have errors");
        } else {
            outcome.print_errors();
            output::tell(
                "error: the build failed. If a plain `cargo build` succeeds, leave out the functions at fault with \
                 --skip PATTERN, or name a library of this command's version with --profiler",
            );
            return Ok(None);
        }
    }
}

fn warn_of_failures(plan: &Plan<'_>, profiler: &Profiler, failures: &KnownFailures) {
    plan.frameworks.warn_of_failures(profiler, failures);
    for (file, site) in plan.sites().filter(|(_, site)| site.is_recorded && failures.has(site.fingerprint)) {
        output::warn(format_args!(
            "{} ({file}:{}) is not recorded, because it does not compile with the attribute",
            site.name,
            site.lines.start()
        ));
    }
}

/// The innermost annotated function that an error points into.
fn site_of<'p>(error: &Diagnostic, plan: &'p Plan<'_>) -> Option<&'p Site> {
    let primary = error.spans.iter().find(|span| span.is_primary);
    std::iter::successors(primary, |span| Some(&span.expansion.as_ref()?.span)).find_map(|span| {
        // The compiler names a member's file from the workspace's root.
        let original = normalized(&plan.program.tree.workspace_root.join(&span.file_name));
        let around =
            plan.sites().filter(|(file, site)| **file == original && site.lines.contains(&span.line_start));
        around.map(|(_, site)| site).last()
    })
}

/// The dependency whose allocator a clash is with.
fn holder_in<'a>(clash: &CompilerMessage, program: &Program<'a>) -> Option<&'a Package> {
    let (_, name) = clash.message.message.rsplit_once("in: ")?;
    program
        .linked()
        .into_iter()
        .find(|package| library_of(package).is_some_and(|library| crate_name(library) == name))
}

fn holds_allocator(package: &Package) -> u64 {
    hash_of(("allocator", &package.id))
}

/// Only the compiler can tell whether a `#[global_allocator]` is in force, behind a `cfg` or a macro.
/// Its answer holds until the arguments, the dependencies or a local source file change.
fn allocator_inputs(program: &Program<'_>, workspace: &Workspace<'_>) -> u64 {
    let linked = program.linked();
    let nodes = program.tree.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let dependencies: Vec<_> = nodes.map(|node| (&node.id, &node.features)).collect();
    let local = linked.iter().filter(|package| package.source.is_none());
    let roots =
        local.flat_map(|package| program.targets_of(package)).map(|target| folder_of(&target.src_path));
    hash_of((
        workspace.cargo.subcommand,
        &workspace.cargo.options,
        dependencies,
        roots.filter_map(last_edit).max(),
    ))
}
