//! Compiles the adapters and the public API again, against the program's own compiled frameworks.
//!
//! burn needs this: any burn module lists its parameters, through an impl that only the profiler can have.
//! Those two crates are small, and the rest of the profiler stays as it is.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, ArtifactDebuginfo, Package};

use super::{Instance, has_crate};
use crate::commands::run::cache::{ADAPTERS, Compiled, FACADE, Profiler};
use crate::commands::run::cargo::answer;
use crate::commands::run::copies::{Build, CrateCopy};
use crate::commands::run::failures::hash_of;
use crate::commands::run::program::Program;
use crate::commands::run::progress::status;
use crate::commands::run::source::{folder_of, modified};
use crate::commands::run::workspace::Workspace;

/// Says whether it has replaced `profiler`, which it does if burn is built.
pub(super) fn build(
    instances: &[Instance<'_>],
    profiler: &mut Profiler,
    program: &Program<'_>,
    workspace: &Workspace<'_>,
) -> Result<bool> {
    let artifacts = dependencies(program, workspace)?;
    // Cargo's metadata also lists the dependencies that a feature names but does not turn on.
    let is_built =
        |instance: &&Instance<'_>| compiled(instance.parts[0].package, &artifacts, workspace).is_some();
    let instances: Vec<_> = instances.iter().filter(is_built).collect();
    if !instances.iter().any(|instance| instance.is_burn()) {
        return Ok(false);
    }
    let (mut features, mut frameworks) = (Vec::new(), Vec::new());
    for instance in instances {
        match instance.feature.filter(|feature| !features.contains(feature)).zip(instance.crates(program)) {
            Some((feature, crates)) => {
                features.push(feature);
                for (name, package) in crates {
                    // The adapters' manifest names an older version's crates as it does its feature.
                    let suffix = feature.split_once('-').map(|(_, version)| format!("_{version}"));
                    let file = compiled(package, &artifacts, workspace)
                        .with_context(|| format!("{} was not built", package.name))?;
                    frameworks.push((format!("{name}{}", suffix.unwrap_or_default()), file));
                }
            }
            None => ensure!(
                !instance.is_burn(),
                "it needs one copy of burn-core and burn-nn, in a version that it knows"
            ),
        }
    }

    let folder = workspace.folder.join(format!("adapters/{:016x}", hash_of((profiler.id(), &frameworks))));
    let mut search = profiler.search.clone();
    search.push(folder.clone());
    let mut arguments: Vec<_> =
        features.iter().map(|feature| format!("--cfg=feature=\"{feature}\"")).collect();
    for (name, file) in &frameworks {
        arguments.extend([format!("--extern={name}={file}"), format!("-Ldependency={}", folder_of(file))]);
    }
    // The frameworks' macros are apart from them in a build for another platform.
    let macros = artifacts.iter().filter(|artifact| artifact.target.is_proc_macro()).find_map(Compiled::of);
    arguments.extend(macros.map(|macros| format!("-Ldependency={}", folder_of(&macros.file))));
    arguments.extend(search.iter().map(|folder| format!("-Ldependency={folder}")));

    let inputs = frameworks.iter().map(|(_, file)| modified(file)).chain([profiler.stamp()]).max().flatten();
    let is_fresh = modified(&file_in(&folder, FACADE)) > inputs;
    let mut linked = Profiler { rustc: profiler.rustc.clone(), crates: profiler.crates.clone(), search };
    for name in [ADAPTERS, FACADE] {
        let Some(mut own) = linked.crates.remove(name) else { continue };
        if !is_fresh {
            status(workspace.cargo, "Compiling", format_args!("{name} for {}", features.join(", ")));
            answer(rustc(name, &own, &folder, &linked, workspace).args(&arguments))?;
        }
        own.file = file_in(&folder, name);
        linked.crates.insert(name.into(), own);
    }
    *profiler = linked;
    Ok(true)
}

impl<'a> Instance<'a> {
    /// What the adapter depends on. `None` if the program lacks some of it.
    fn crates(&self, program: &Program<'a>) -> Option<Vec<(&'static str, &'a Package)>> {
        let mut crates: Vec<_> = self.parts.iter().map(|part| (part.name, part.package)).collect();
        if self.is_burn() {
            let below = program.linked_into(&[self.parts[0].package]);
            for name in ["burn_backend", "burn_dispatch", "burn_std"] {
                crates.push((name, below.iter().copied().find(|package| has_crate(package, name))?));
            }
        }
        let framework =
            super::FRAMEWORKS.iter().find(|framework| framework.crates[0] == self.parts[0].name)?;
        (self.parts.len() == framework.crates.len()).then_some(crates)
    }
}

/// Builds all that the program depends on. Cargo has no option for that, so the program's own crates are empty.
fn dependencies(program: &Program<'_>, workspace: &Workspace<'_>) -> Result<Vec<Artifact>> {
    let mut copies = Vec::new();
    for package in &program.packages {
        for target in program.targets_of(package) {
            let mut copy = CrateCopy::new(package, target, "empty");
            copy.append("fn main() {}");
            copy.arguments.push("--cap-lints=allow".into());
            copies.push(copy);
        }
    }
    let outcome = Build::write(copies, &[], workspace)?.compile(&program.name, workspace)?;
    ensure!(outcome.succeeded, "the program's dependencies do not");
    Ok(outcome.artifacts)
}

/// A build script may have a copy too. That one is for the host, unoptimised and without debug info.
fn compiled(package: &Package, artifacts: &[Artifact], workspace: &Workspace<'_>) -> Option<Utf8PathBuf> {
    let own = artifacts.iter().filter(|artifact| artifact.package_id == package.id);
    let libraries = own.filter_map(|artifact| Some((&artifact.profile, Compiled::of(artifact)?.file)));
    let best = libraries.max_by_key(|(profile, file)| {
        let is_for_target =
            workspace.target.as_ref().is_some_and(|target| file.iter().any(|step| step == target));
        (is_for_target, profile.opt_level != "0", profile.debuginfo != ArtifactDebuginfo::None)
    });
    best.map(|(_, file)| file)
}

fn file_in(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    folder.join(format!("lib{name}.rlib"))
}

fn rustc(
    name: &str,
    own: &Compiled,
    folder: &Utf8Path,
    others: &Profiler,
    workspace: &Workspace<'_>,
) -> Command {
    let mut command = Command::new(&others.rustc);
    command.args(["--crate-name", name, own.root.as_str(), "--out-dir", folder.as_str()]);
    command.args(["--crate-type=rlib", "--edition=2024", "--cap-lints=allow", "--error-format=short"]);
    command.args(["-Cmetadata=layer-profiler-linked"]).args(others.internals());
    command.args(own.features.iter().map(|feature| format!("--cfg=feature=\"{feature}\"")));
    command.args(workspace.config.is_optimized().then_some("-Copt-level=3"));
    command.args(workspace.target.iter().map(|target| format!("--target={target}")));
    command.env("CARGO_PKG_VERSION", env!("CARGO_PKG_VERSION"));
    command
}
