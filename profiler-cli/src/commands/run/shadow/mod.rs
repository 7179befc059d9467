//! The shadow workspace: a mirror of the user's, under the target folder, with a lock file of its own.
//!
//! There are two mirrors. `survey` is the workspace as it is, and tells what a plain build would use
//! without a write to the user's lock file. `tree` has the annotations and the profiler.

mod manifests;
mod mirror;
mod verify;

pub use mirror::write_if_changed;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{self, Path};

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use profiler_report::runs;
use toml::Table;

use self::manifests::Manifests;
use self::mirror::{below, original_of};
use super::cargo::{Cargo, Location};
use super::compile::Plan;
use super::failures::hash_of;
use super::source::{Source, folder_of, normalized};
use super::{SHIM, library};

const LOCK_FILE: &str = "Cargo.lock";
const SURVEY: &str = "survey";
const TREE: &str = "tree";

pub struct Shadow<'a> {
    cargo: &'a Cargo,
    /// Where a plain `cargo run` would start.
    manifest: Utf8PathBuf,
    workspace: Metadata,
    /// This workspace's own part of the target folder.
    pub folder: Utf8PathBuf,
    hidden: Vec<Utf8PathBuf>,
    /// Keeps a second `run` out until the build is done.
    _guard: File,
}

impl<'a> Shadow<'a> {
    pub fn open(cargo: &'a Cargo, runs_dir: &Path) -> Result<Self> {
        let manifest = cargo.locate()?;
        let workspace = cargo.members(&manifest)?;
        let root = &workspace.workspace_root;
        let target_dir =
            absolute(cargo.value("--target-dir").unwrap_or(workspace.target_directory.as_str()))?;
        let name = format!("{}-{:08x}", root.file_name().unwrap_or_default(), hash_of(root) as u32);
        let folder = target_dir.join("layer-profiler").join(name);
        let guard =
            make_and_lock(&target_dir, &folder).with_context(|| format!("cannot write in {folder}"))?;

        let mut hidden = vec![root.join(LOCK_FILE), root.join("target"), target_dir];
        // Any new file in a package makes Cargo run its build script again, unless the script lists its inputs.
        let entries = fs::read_dir(runs_dir).map_or(0, Iterator::count);
        if runs::find(runs_dir).is_ok_and(|runs| runs.len() == entries) {
            hidden.push(absolute(runs_dir)?);
        }
        Ok(Self { cargo, manifest, workspace, folder, hidden, _guard: guard })
    }

    /// The packages of a plain build, with the paths of the originals.
    pub fn survey(&self) -> Result<Metadata> {
        let manifests = self.users_manifests(SURVEY)?;
        self.write_mirror(SURVEY, manifests, BTreeMap::new(), &self.workspace.workspace_root)?;
        let mut tree = self.cargo.resolve(&self.location_in(SURVEY), true)?;
        let root = self.folder.join(SURVEY);
        for package in &mut tree.packages {
            let sources = package.targets.iter_mut().map(|target| &mut target.src_path);
            sources.chain([&mut package.manifest_path]).for_each(|path| *path = original_of(&root, path));
        }
        Ok(tree)
    }

    /// Writes the workspace that builds `plan`, in which `sources` replace their originals.
    pub fn write(&self, plan: &Plan<'_>, sources: BTreeMap<Utf8PathBuf, String>) -> Result<()> {
        let (root, shim) = (&self.workspace.workspace_root, self.folder.join("shim"));
        let mut manifests = self.users_manifests(TREE)?;
        let annotated = plan.annotated.iter().map(|annotated| annotated.package);
        for package in annotated.chain([plan.program.package]) {
            let (folder, source) = (folder_of(&package.manifest_path), Source::of(package));
            manifests.add(folder, &source)?;
            manifests.table(folder, &["dependencies", SHIM]).extend(Source::Folder(shim.clone()).keys());
            if let Some(key) = source.patch_key() {
                manifests.patch(root, key, package, &manifests.mirrored(Source::Folder(folder.into())));
                // Cargo silences the lints of a downloaded package, but not those of a patch.
                *manifests.table(folder, &["lints"]) = toml::toml! { rust.warnings = "allow" };
            }
        }
        for package in &plan.adapters.redirected {
            manifests.patch(root, "crates-io", package, &manifests.mirrored(Source::of(package)));
        }
        write_shim(&shim, &manifests.mirrored(plan.library.source.clone()), &plan.adapters.features)?;
        self.write_mirror(TREE, manifests, sources, &below(&self.folder.join(SURVEY), root))?;
        verify::check(plan, self.cargo.resolve(&self.location(), false))
    }

    pub fn location(&self) -> Location {
        self.location_in(TREE)
    }

    pub fn mirror_root(&self) -> Utf8PathBuf {
        self.folder.join(TREE)
    }

    /// The original of a file as the compiler names it, which for a member is relative to the workspace.
    pub fn original_of(&self, file: &Utf8Path) -> Utf8PathBuf {
        normalized(&self.workspace.workspace_root.join(original_of(&self.mirror_root(), file)))
    }

    fn location_in(&self, mirror: &str) -> Location {
        let manifest = below(&self.folder.join(mirror), &self.manifest);
        Location { manifest, target_dir: self.folder.with_file_name("build") }
    }

    fn users_manifests(&self, mirror: &str) -> Result<Manifests> {
        let members = self.workspace.packages.iter().map(|member| folder_of(&member.manifest_path).into());
        Manifests::of_workspace(self.folder.join(mirror), &self.workspace.workspace_root, members.collect())
    }

    /// The lock file starts as a copy of that in `lock_folder`. Cargo's additions to it are kept for as
    /// long as nothing changes, so that a second run needs no network and finds the same versions.
    fn write_mirror(
        &self,
        name: &str,
        mut manifests: Manifests,
        sources: BTreeMap<Utf8PathBuf, String>,
        lock_folder: &Utf8Path,
    ) -> Result<()> {
        let root = &self.workspace.workspace_root;
        manifests.close_workspace(root);
        let mut mirror = manifests.into_mirror(self.hidden.clone());
        let lock = fs::read(lock_folder.join(LOCK_FILE)).ok();
        let stamp = hash_of((&lock, &mirror.files, self.cargo.has("--locked") && name == SURVEY)).to_string();
        mirror.files.extend(sources);
        mirror.write()?;

        let (copy, stamp_file) =
            (below(&mirror.root, root).join(LOCK_FILE), mirror.root.with_extension("stamp"));
        if !copy.exists() || !fs::read_to_string(&stamp_file).is_ok_and(|old| old == stamp) {
            write_if_changed(&stamp_file, "")?;
            match lock {
                Some(lock) => write_if_changed(&copy, lock)?,
                None if copy.exists() => fs::remove_file(&copy)?,
                None => {}
            }
            write_if_changed(&stamp_file, stamp)?;
        }
        Ok(())
    }
}

fn absolute(path: impl AsRef<Path>) -> Result<Utf8PathBuf> {
    Ok(normalized(path::absolute(path)?.as_path().try_into()?))
}

fn make_and_lock(target_dir: &Utf8Path, folder: &Utf8Path) -> Result<File> {
    let is_new = !target_dir.exists();
    fs::create_dir_all(folder)?;
    // Cargo marks a target folder for backup tools only when it makes the folder itself.
    if is_new {
        fs::write(target_dir.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    }
    let guard = File::create(folder.join("guard"))?;
    if guard.try_lock().is_err() {
        crate::output::tell("note: waiting for another `layer-profiler run` to finish its build");
        // A file system without locks is no reason to refuse.
        let _ = guard.lock();
    }
    Ok(guard)
}

fn write_shim(folder: &Utf8Path, library: &Source, adapters: &[&str]) -> Result<()> {
    let mut dependency = library.keys();
    dependency.insert("version".into(), concat!("=", env!("CARGO_PKG_VERSION")).into());
    dependency.insert("features".into(), [&["enabled", "own-allocator"], adapters].concat().into());
    let mut manifest = toml::toml! {
        package = { name = SHIM, edition = "2024" }
        lib.path = "lib.rs"
    };
    manifest.insert(
        "dependencies".into(),
        Table::from_iter([(library::PACKAGE.into(), dependency.into())]).into(),
    );
    fs::create_dir_all(folder)?;
    write_if_changed(&folder.join("Cargo.toml"), manifest.to_string())?;
    write_if_changed(&folder.join("lib.rs"), "pub use profiler::*;\n")
}
