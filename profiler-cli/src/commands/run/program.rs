//! The executables that Cargo would run, and the packages that go into them.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use cargo_metadata::{DependencyKind, Metadata, Node, NodeDep, Package, Target, TargetKind};
use glob::Pattern;

use super::cargo::{Cargo, Subcommand};

pub struct Program<'a> {
    pub tree: &'a Metadata,
    /// The executable's, or for tests and benchmarks that of their packages.
    pub name: String,
    pub packages: Vec<&'a Package>,
    /// The one that `cargo run` chooses, or all that can be tested. Cargo then builds those that it needs.
    pub executables: Vec<&'a Target>,
    has_dev_dependencies: bool,
}

impl<'a> Program<'a> {
    pub fn find(tree: &'a Metadata, cargo: &Cargo) -> Result<Self> {
        let packages = selected_packages(tree, cargo)?;
        if cargo.subcommand == Subcommand::Run {
            let (package, target) = executable(&packages, cargo)?;
            let name = target.name.clone();
            let has_dev_dependencies = target.is_example();
            return Ok(Self {
                tree,
                name,
                packages: vec![package],
                executables: vec![target],
                has_dev_dependencies,
            });
        }
        let name = packages.iter().map(|package| package.name.as_str()).collect::<Vec<_>>().join(", ");
        let targets = packages.iter().flat_map(|package| &package.targets);
        let executables =
            targets.filter(|target| !target.is_custom_build() && !target.is_proc_macro()).collect();
        Ok(Self { tree, name, packages, executables, has_dev_dependencies: true })
    }

    fn node(&self, package: &Package) -> Option<&'a Node> {
        self.tree.resolve.as_ref()?.nodes.iter().find(|node| node.id == package.id)
    }

    pub fn has_feature(&self, package: &Package, feature: &str) -> bool {
        self.node(package).is_some_and(|node| node.features.iter().any(|on| on.as_str() == feature))
    }

    /// What the code of `user` calls `package`. `None` if that is not a direct dependency.
    pub fn name_for(&self, package: &Package, user: &Package) -> Option<&'a str> {
        Some(&self.node(user)?.deps.iter().find(|dependency| dependency.pkg == package.id)?.name)
    }

    pub fn linked(&self) -> Vec<&'a Package> {
        self.linked_into(&self.packages)
    }

    /// `packages`, and all that is linked into them. What only runs during the build is left out.
    pub fn linked_into(&self, packages: &[&'a Package]) -> Vec<&'a Package> {
        let mut found = packages.to_vec();
        let mut seen: BTreeSet<_> = packages.iter().map(|package| &package.id).collect();
        let mut next = 0;
        while let Some(&user) = found.get(next) {
            let has_dev = self.has_dev_dependencies && self.packages.iter().any(|own| own.id == user.id);
            let is_linked = |dependency: &&NodeDep| {
                let mut kinds = dependency.dep_kinds.iter().map(|info| info.kind);
                kinds.any(|kind| {
                    kind == DependencyKind::Normal || (has_dev && kind == DependencyKind::Development)
                })
            };
            let dependencies = self.node(user).into_iter().flat_map(|node| &node.deps);
            let new = dependencies.filter(is_linked).filter(|dependency| seen.insert(&dependency.pkg));
            let packages = new.map(|dependency| &self.tree[&dependency.pkg]);
            found.extend(packages.filter(|package| library_of(package).is_some()));
            next += 1;
        }
        found
    }

    /// The crates of `package` that are part of the program.
    pub fn targets_of(&self, package: &'a Package) -> impl Iterator<Item = &'a Target> {
        package.targets.iter().filter(|target| is_library(target) || self.executables.contains(target))
    }

    /// The packages that `--crate` names, in every version that the program links.
    pub fn packages_named(&self, names: &[String]) -> Result<Vec<&'a Package>> {
        if names.is_empty() {
            return Ok(self.packages.clone());
        }
        let linked = self.linked();
        if let Some(name) = names.iter().find(|name| !linked.iter().any(|package| is_named(package, name))) {
            bail!("{}", self.explain_absence(name, &linked));
        }
        Ok(linked.into_iter().filter(|package| names.iter().any(|name| is_named(package, name))).collect())
    }

    fn explain_absence(&self, name: &str, linked: &[&Package]) -> String {
        let program = &self.name;
        let elsewhere = self.tree.packages.iter().find(|package| is_named(package, name));
        if elsewhere.is_some_and(|package| package.targets.iter().any(Target::is_proc_macro)) {
            return format!("{name} runs inside the compiler, not in {program}; name the crate that uses it");
        }
        let start: String = name.chars().take(4).collect();
        let similar = linked.iter().filter(|package| package.name.starts_with(&start));
        let similar: Vec<_> =
            similar.map(|package| format!("{}@{}", package.name, package.version)).collect();
        let hint =
            if similar.is_empty() { String::new() } else { format!(" It has {}.", similar.join(", ")) };
        format!(
            "{name} is not a dependency of {program}.{hint} `cargo tree` lists the names; if the dependency is \
             optional, give its --features after `--`"
        )
    }
}

fn selected_packages<'a>(tree: &'a Metadata, cargo: &Cargo) -> Result<Vec<&'a Package>> {
    let is_meant = |package: &Package, name: &str| {
        is_named(package, name) || Pattern::new(name).is_ok_and(|pattern| pattern.matches(&package.name))
    };
    let is_among = |package: &Package, option| cargo.values(option).any(|name| is_meant(package, name));
    let mut members = tree.workspace_packages();
    for name in cargo.values("--package") {
        ensure!(members.iter().any(|member| is_meant(member, name)), "the workspace has no package {name}");
    }
    if cargo.has("--workspace") || cargo.has("--all") {
        members.retain(|member| !is_among(member, "--exclude"));
    } else if cargo.has("--package") {
        members.retain(|member| is_among(member, "--package"));
    } else {
        members = tree.workspace_default_packages();
    }
    Ok(members)
}

/// What `cargo run` chooses.
fn executable<'a>(packages: &[&'a Package], cargo: &Cargo) -> Result<(&'a Package, &'a Target)> {
    let default_runs: Vec<_> = packages.iter().filter_map(|package| package.default_run.as_deref()).collect();
    let default_run = default_runs.first().copied().filter(|_| default_runs.len() == 1);
    let (kind, name) = match cargo.value("--example") {
        Some(name) => (TargetKind::Example, Some(name)),
        None => (TargetKind::Bin, cargo.value("--bin").or(default_run)),
    };
    let all: Vec<_> = packages
        .iter()
        .flat_map(|&package| package.targets.iter().map(move |target| (package, target)))
        .filter(|(_, target)| target.kind.contains(&kind))
        .collect();
    let names = all.iter().map(|(_, target)| &*target.name).collect::<Vec<_>>().join(", ");
    let mut chosen = all.into_iter().filter(|(_, target)| name.is_none_or(|name| target.name == name));
    match (chosen.next(), chosen.next(), name) {
        (Some(program), None, _) => Ok(program),
        (None, _, Some(name)) if !names.is_empty() => bail!("there is no {kind} {name}; there are {names}"),
        (None, ..) => bail!("there is no {kind} to run; after `--`, give --package, --bin or --example"),
        _ => bail!("there are several programs ({names}); after `--`, give --package, --bin or --example"),
    }
}

fn is_library(target: &Target) -> bool {
    target.is_lib() || target.is_rlib() || target.is_dylib()
}

pub fn library_of(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|target| is_library(target))
}

pub fn crate_name(target: &Target) -> String {
    target.name.replace('-', "_")
}

/// `wanted` is `NAME` or `NAME@VERSION`, where the version may be cut short.
pub fn is_named(package: &Package, wanted: &str) -> bool {
    let (name, version) =
        wanted.split_once('@').map_or((wanted, None), |(name, version)| (name, Some(version)));
    package.name.replace('_', "-") == name.replace('_', "-")
        && version.is_none_or(|version| format!("{}.", package.version).starts_with(&format!("{version}.")))
}
