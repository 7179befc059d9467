//! The manifests of a shadow workspace: copies whose path dependencies lead into the mirror.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result};
use cargo_metadata::Package;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

use super::mirror::{Mirror, below};
use crate::commands::run::library;
use crate::commands::run::source::{Source, folder_of, normalized};

const MANIFEST: &str = "Cargo.toml";

pub struct Manifests {
    mirror_root: Utf8PathBuf,
    members: Vec<Utf8PathBuf>,
    /// By the folder of the original.
    tables: BTreeMap<Utf8PathBuf, Table>,
    /// The repositories, workspaces and packages that they lie in.
    tops: BTreeSet<Utf8PathBuf>,
}

impl Manifests {
    pub fn of_workspace(
        mirror_root: Utf8PathBuf,
        root: &Utf8Path,
        members: Vec<Utf8PathBuf>,
    ) -> Result<Self> {
        let folders = [&members[..], &[root.into()]].concat();
        let mut manifests = Self { mirror_root, members, tables: BTreeMap::new(), tops: BTreeSet::new() };
        folders.iter().try_for_each(|folder| manifests.add(folder, &Source::Folder(folder.clone())))?;
        Ok(manifests)
    }

    /// Copies a manifest, that of its workspace, and those of the local packages that they name.
    pub fn add(&mut self, folder: &Utf8Path, source: &Source) -> Result<()> {
        if self.tables.contains_key(folder) {
            return Ok(());
        }
        let (mut manifest, mut reached) = (read(folder)?, Vec::new());
        let repository = || folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
        let top = if let Source::Registry(_) = source { folder } else { repository() };
        let is_its_own = |root: &Utf8PathBuf| matches!(source, Source::Folder(_)) || root.starts_with(top);
        if let Some(root) = workspace_of(folder, &manifest).filter(is_its_own) {
            // Left to search, Cargo prefers a root that it has read already, such as one above the target folder.
            if let Some(Value::Table(package)) = manifest.get_mut("package") {
                package.insert("workspace".into(), below(&self.mirror_root, &root).as_str().into());
            }
            reached.push(root);
        }
        for_each_dependency(&mut manifest, &mut |dependency| {
            let Some(path) = dependency.get("path").and_then(Value::as_str) else { return };
            let path = normalized(&folder.join(path));
            dependency.remove("path");
            // The other packages of a repository must stay those that the rest of the program uses.
            if let Source::Git { .. } = source {
                return dependency.extend(source.keys());
            }
            // The profiler is built where it is, once for all the workspaces of a target folder.
            if is_profilers(&path) && !self.members.contains(&path) {
                return dependency.extend(Source::Folder(path).keys());
            }
            dependency.insert("path".into(), below(&self.mirror_root, &path).as_str().into());
            reached.extend(path.join(MANIFEST).exists().then_some(path));
        });
        self.tops.insert(top.into());
        self.tables.insert(folder.into(), manifest);
        reached.iter().try_for_each(|folder| self.add(folder, source))
    }

    /// Makes `root` a workspace of just its members, whatever lies around the mirror or inside `root`.
    pub fn close_workspace(&mut self, root: &Utf8Path) {
        let is_stranger =
            |folder: &&Utf8PathBuf| !self.members.iter().any(|member| member.starts_with(folder));
        let strangers =
            self.tables.keys().filter(is_stranger).filter_map(|folder| folder.strip_prefix(root).ok());
        let strangers: Vec<Value> =
            strangers.map(Utf8Path::as_str).filter(|path| !path.is_empty()).map(Into::into).collect();
        let workspace = self.table(root, &["workspace"]);
        if let Value::Array(excluded) = workspace.entry("exclude").or_insert(Value::Array(Vec::new())) {
            excluded.extend(strangers);
        }
    }

    /// The source that leads to the copy, if there is one.
    pub fn mirrored(&self, source: Source) -> Source {
        match source {
            Source::Folder(folder) if self.tables.contains_key(&folder) => {
                Source::Folder(below(&self.mirror_root, &folder))
            }
            other => other,
        }
    }

    /// Has every user of `package` from the source `key` take it from `replacement`.
    pub fn patch(&mut self, root: &Utf8Path, key: &str, package: &Package, replacement: &Source) {
        let mut entry = replacement.keys();
        entry.insert("package".into(), package.name.as_str().into());
        let is_same = |name: &str, other: &Value| {
            other.get("package").and_then(Value::as_str).unwrap_or(name) == package.name.as_str()
        };
        // Cargo does not patch a patch, so the user's own must be turned to the copy as well.
        let tables = self.table(root, &["patch"]).iter_mut().filter_map(|(_, table)| table.as_table_mut());
        for (name, other) in tables.flatten() {
            let url = other.get("git").and_then(Value::as_str).map(|url| url.trim_end_matches('/'));
            if is_same(name, other) && url == Some(key.trim_end_matches('/')) {
                *other = entry.clone().into();
            }
        }
        let table = self.table(root, &["patch", key]);
        let has_keys =
            |other: &Value| replacement.keys().iter().all(|(key, value)| other.get(key) == Some(value));
        if !table.iter().any(|(name, other)| is_same(name, other) && has_keys(other)) {
            table.insert(format!("layer-profiler-{}", table.len()), entry.into());
        }
    }

    /// A table of the manifest in `folder`, which is made if it is missing.
    pub fn table(&mut self, folder: &Utf8Path, path: &[&str]) -> &mut Table {
        path.iter().fold(self.tables.entry(folder.into()).or_default(), |table, key| {
            let value = table.entry(*key).or_insert(Table::new().into());
            value.as_table_mut().expect("Cargo has accepted this manifest")
        })
    }

    pub fn into_mirror(self, hidden: Vec<Utf8PathBuf>) -> Mirror {
        let files =
            self.tables.iter().map(|(folder, table)| (folder.join(MANIFEST), table.to_string())).collect();
        Mirror { root: self.mirror_root, files, linked: self.tops, hidden }
    }
}

fn read(folder: &Utf8Path) -> Result<Table> {
    let path = folder.join(MANIFEST);
    let parse = || anyhow::Ok(fs::read_to_string(&path)?.parse()?);
    parse().with_context(|| format!("cannot read {path}"))
}

fn is_profilers(folder: &Utf8Path) -> bool {
    library::name_in(folder).is_some_and(|name| name.starts_with(library::PACKAGE))
}

/// The root that a package may inherit keys from.
fn workspace_of(folder: &Utf8Path, manifest: &Table) -> Option<Utf8PathBuf> {
    if let Some(path) = manifest.get("package").and_then(|package| package.get("workspace")?.as_str()) {
        return Some(normalized(&folder.join(path)));
    }
    let is_root = |above: &&Utf8Path| {
        let Some(workspace) = read(above).ok().and_then(|mut table| table.remove("workspace")) else {
            return false;
        };
        let lists = |key| {
            let paths = workspace.get(key).and_then(Value::as_array).into_iter().flatten();
            paths.filter_map(Value::as_str).any(|path| folder.starts_with(above.join(path)))
        };
        lists("members") || !lists("exclude")
    };
    let above = Some(folder_of(folder)).filter(|_| !manifest.contains_key("workspace"))?;
    above.ancestors().find(is_root).map(Into::into)
}

fn for_each_dependency(table: &mut Table, visit: &mut impl FnMut(&mut Table)) {
    fn tables_in(table: &mut Table) -> impl Iterator<Item = &mut Table> {
        table.iter_mut().filter_map(|(_, value)| value.as_table_mut())
    }
    for (key, value) in table.iter_mut() {
        let Some(inner) = value.as_table_mut() else { continue };
        match key.as_str() {
            "workspace" => for_each_dependency(inner, visit),
            "target" => tables_in(inner).for_each(|platform| for_each_dependency(platform, visit)),
            "patch" => tables_in(inner).flat_map(tables_in).for_each(&mut *visit),
            key if key == "replace" || key.ends_with("dependencies") => {
                tables_in(inner).for_each(&mut *visit)
            }
            _ => {}
        }
    }
}
