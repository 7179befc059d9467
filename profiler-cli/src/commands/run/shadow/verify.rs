//! Checks that the shadow workspace resolved to the user's program, with the copies in place.

use anyhow::{Error, Result, bail};
use cargo_metadata::{Metadata, Package};

use crate::commands::run::compile::Plan;
use crate::output;

pub fn check(plan: &Plan<'_>, resolved: Result<Metadata>) -> Result<()> {
    let resolved = resolved.map_err(|error| explain(plan, error))?;
    for package in plan.annotated.iter().map(|annotated| annotated.package) {
        if resolved.packages.iter().any(|other| other.manifest_path == package.manifest_path) {
            bail!(
                "{} cannot be patched: Cargo still takes it from {}. If a Cargo configuration file or a \
                 [replace] table overrides it, move that into the [patch] table of Cargo.toml",
                package.name,
                package.manifest_path
            );
        }
    }
    for plain in plan.program.linked_into(plan.program.package) {
        let is_same = |other: &Package| other.name == plain.name && other.version == plain.version;
        if !resolved.packages.iter().any(is_same) {
            output::warn(format_args!(
                "this build has a newer {} than the {} of a plain build, since the profiler needs it",
                plain.name, plain.version
            ));
        }
    }
    Ok(())
}

fn explain(plan: &Plan<'_>, error: Error) -> Error {
    let said = error.to_string();
    let mut names =
        plan.annotated.iter().map(|annotated| &annotated.package.name).chain([&plan.program.package.name]);
    match names
        .find(|name| said.contains("cyclic package dependency") && said.contains(&format!("`{name} v")))
    {
        Some(name) => anyhow::anyhow!(
            "{name} cannot be annotated, because the profiler itself is built on it. Name the crate that \
             calls it; the time is then part of the caller's"
        ),
        None => error.context("Cargo cannot add the profiler to the program"),
    }
}
