//! The executable that `cargo run` would choose, and the packages that go into it.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use cargo_metadata::{DependencyKind, Metadata, NodeDep, Package, Target, TargetKind};

use super::cargo::Cargo;

pub struct Program<'a> {
    pub tree: &'a Metadata,
    pub package: &'a Package,
    pub target: &'a Target,
}

impl<'a> Program<'a> {
    pub fn find(tree: &'a Metadata, cargo: &Cargo) -> Result<Self> {
        let packages = match cargo.value("--package") {
            Some(name) => {
                let members = tree.workspace_packages();
                let named: Vec<_> = members.into_iter().filter(|member| is_named(member, name)).collect();
                ensure!(!named.is_empty(), "the workspace has no package {name}");
                named
            }
            None => tree.workspace_default_packages(),
        };
        let default_runs: Vec<_> =
            packages.iter().filter_map(|package| package.default_run.as_deref()).collect();
        let default_run = default_runs.first().copied().filter(|_| default_runs.len() == 1);
        let (kind, name) = match cargo.value("--example") {
            Some(name) => (TargetKind::Example, Some(name)),
            None => (TargetKind::Bin, cargo.value("--bin").or(default_run)),
        };
        let all: Vec<_> = packages
            .iter()
            .flat_map(|&package| package.targets.iter().map(move |target| Self { tree, package, target }))
            .filter(|program| program.target.kind.contains(&kind))
            .collect();
        let names = all.iter().map(|program| &*program.target.name).collect::<Vec<_>>().join(", ");
        let mut chosen =
            all.into_iter().filter(|program| name.is_none_or(|name| program.target.name == name));
        match (chosen.next(), chosen.next(), name) {
            (Some(program), None, _) => Ok(program),
            (None, _, Some(name)) if !names.is_empty() => {
                bail!("there is no {kind} {name}; there are {names}")
            }
            (None, ..) => bail!("there is no {kind} to run; after `--`, give --package, --bin or --example"),
            _ => {
                bail!("there are several programs ({names}); after `--`, give --package, --bin or --example")
            }
        }
    }

    /// `package`, and all that is linked into it. What only runs during the build is left out.
    pub fn linked_into(&self, package: &'a Package) -> Vec<&'a Package> {
        let nodes = self.tree.resolve.as_ref().map_or(&[][..], |resolve| &resolve.nodes);
        let (mut found, mut seen, mut next) = (vec![package], BTreeSet::from([&package.id]), 0);
        while let Some(&user) = found.get(next) {
            let has_dev = user.id == self.package.id && self.target.is_example();
            let is_linked = |dependency: &&NodeDep| {
                let mut kinds = dependency.dep_kinds.iter().map(|info| info.kind);
                kinds.any(|kind| {
                    kind == DependencyKind::Normal || (has_dev && kind == DependencyKind::Development)
                })
            };
            let dependencies = nodes.iter().filter(|node| node.id == user.id).flat_map(|node| &node.deps);
            let new = dependencies.filter(is_linked).filter(|dependency| seen.insert(&dependency.pkg));
            let packages = new.map(|dependency| &self.tree[&dependency.pkg]);
            found.extend(packages.filter(|package| library_of(package).is_some()));
            next += 1;
        }
        found
    }

    /// The crates of `package` that are part of the program.
    pub fn targets_of(&self, package: &'a Package) -> impl Iterator<Item = &'a Target> {
        library_of(package).into_iter().chain((package.id == self.package.id).then_some(self.target))
    }

    /// The packages that `--crate` names, in every version that the program links.
    pub fn packages_named(&self, names: &[String]) -> Result<Vec<&'a Package>> {
        if names.is_empty() {
            return Ok(vec![self.package]);
        }
        let linked = self.linked_into(self.package);
        if let Some(name) = names.iter().find(|name| !linked.iter().any(|package| is_named(package, name))) {
            bail!("{}", self.explain_absence(name, &linked));
        }
        Ok(linked.into_iter().filter(|package| names.iter().any(|name| is_named(package, name))).collect())
    }

    fn explain_absence(&self, name: &str, linked: &[&Package]) -> String {
        let program = &self.target.name;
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

fn library_of(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|target| target.is_lib() || target.is_rlib() || target.is_dylib())
}

/// `wanted` is `NAME` or `NAME@VERSION`, where the version may be cut short.
fn is_named(package: &Package, wanted: &str) -> bool {
    let (name, version) =
        wanted.split_once('@').map_or((wanted, None), |(name, version)| (name, Some(version)));
    package.name.replace('_', "-") == name.replace('_', "-")
        && version.is_none_or(|version| format!("{}.", package.version).starts_with(&format!("{version}.")))
}
