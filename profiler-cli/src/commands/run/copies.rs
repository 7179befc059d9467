//! Writes the copies of crates, and has Cargo build with them.
//!
//! Each crate has a tree of its own, in which a file keeps its whole path. Beside the files that differ
//! are links to the originals, so that relative paths mean what they did. Nothing is written through a link.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Package, Target};
use toml::Value;

use super::config::setting;
use super::failures::hash_of;
use super::progress::{self, Outcome};
use super::source::{below, folder_of, link, normalized, rust_files, write_if_changed};
use super::workspace::Workspace;
use super::wrapper::{COMPILER, Instructions, Mark, RUNNER, Swap};

/// What the compiler gets in place of one crate. The paths are those of the originals.
pub struct CrateCopy<'a> {
    pub package: &'a Package,
    /// Builds that differ in it are kept side by side. The crates of a package agree on it.
    pub variant: u64,
    pub root: Utf8PathBuf,
    pub files: BTreeMap<Utf8PathBuf, String>,
    /// For the compiler.
    pub arguments: Vec<String>,
}

/// A build whose copies are on the disk.
pub struct Build {
    /// The folder of the wrapper's links.
    links: Utf8PathBuf,
    overrides: BTreeSet<String>,
}

impl Build {
    /// What is right already keeps its time, so that Cargo finds it fresh.
    pub fn write(
        copies: Vec<CrateCopy<'_>>,
        search: &[Utf8PathBuf],
        workspace: &Workspace<'_>,
    ) -> Result<Self> {
        let Workspace { cargo, config, folder, .. } = workspace;
        let (mut marks, mut overrides) = (BTreeMap::<_, Mark>::new(), BTreeSet::new());
        for copy in copies {
            let package = copy.package;
            let key = config.override_key(package);
            let mark = 1_000_000 + (hash_of((&package.name, copy.variant)) % 1_000_000_000) as u32;
            let path = format!("profile.{}.package.{}.codegen-units", cargo.profile(), Value::from(key));
            overrides.insert(setting(&path, mark));

            let tree = folder.join(format!("copies/{}-{:016x}", package.name, hash_of((mark, &copy.root))));
            Tree { root: &tree, files: &copy.files, top: copy.top(), hidden: folder }.write("/".into())?;
            let mark = marks.entry(mark.to_string()).or_default();
            mark.units =
                config.codegen_units(package, workspace.tree.workspace_members.contains(&package.id));
            mark.swaps.push(Swap { root: copy.root, tree, arguments: copy.arguments });
        }
        let instructions = Instructions {
            next: config.tool("rustc-wrapper"),
            has_target: workspace.target.is_some(),
            search: search.into(),
            marks,
            lock_file: workspace.lock_file.clone(),
        };
        Ok(Self { links: instructions.install(&folder.join("wrappers"))?, overrides })
    }

    /// Makes a Cargo command use the copies.
    pub fn apply(&self, mut command: Command, workspace: &Workspace<'_>) -> Command {
        let wrapper = self.links.join(COMPILER);
        command.args(["--target-dir", workspace.folder.as_str()]).args(&self.overrides);
        command.arg(setting("build.build-dir", workspace.build_folder.as_str()));
        command.arg(setting("build.rustc-wrapper", wrapper.as_str()));
        // The variable overrides the setting, but the program would inherit it.
        command.envs(env::var_os("RUSTC_WRAPPER").map(|_| ("RUSTC_WRAPPER", wrapper)));
        command
    }

    pub fn compile(&self, executable: &str, workspace: &Workspace<'_>) -> Result<Outcome> {
        let command = self.apply(workspace.cargo.build(executable), workspace);
        let Some(lock_file) = &workspace.lock_file else {
            return progress::follow(command, "the program", workspace.cargo);
        };
        lock_file.lend()?;
        let outcome = progress::follow(command, "the program", workspace.cargo);
        lock_file.restore().and(outcome)
    }

    /// `command` replaces this process, so a runner restores the lock file. Cargo takes only one runner.
    pub fn hand_over_lock_file(&self, command: &mut Command, workspace: &Workspace<'_>) -> Result<()> {
        let Some(lock_file) = &workspace.lock_file else { return Ok(()) };
        if !workspace.config.has_runner() {
            command.arg(setting("target.'cfg(all())'.runner", vec![self.links.join(RUNNER).as_str()]));
        }
        lock_file.lend()
    }
}

impl<'a> CrateCopy<'a> {
    /// An empty crate.
    pub fn new(package: &'a Package, target: &Target, variant: impl Hash) -> Self {
        let root = normalized(&target.src_path);
        let files = BTreeMap::from([(root.clone(), String::new())]);
        Self { package, variant: hash_of(variant), root, files, arguments: Vec::new() }
    }

    /// Adds items to the root file, below all of its own lines.
    pub fn append(&mut self, items: &str) {
        self.files.entry(self.root.clone()).or_default().extend(["\n", items, "\n"]);
    }

    /// The highest folder that the crate can reach: its package's, or one that a `../` in a source leads to.
    fn top(&self) -> &Utf8Path {
        let package = folder_of(&self.package.manifest_path);
        let mut depth = package.components().count();
        let sources: BTreeSet<_> = rust_files(folder_of(&self.root)).into_iter().collect();
        for file in sources.iter().chain(self.files.keys().filter(|file| !sources.contains(*file))) {
            let text = fs::read_to_string(file).unwrap_or_default();
            let ups =
                text.split('"').map(|literal| literal.split('/').filter(|step| *step == "..").count()).max();
            depth = depth.min(folder_of(file).components().count().saturating_sub(ups.unwrap_or(0)));
        }
        package.ancestors().find(|folder| folder.components().count() <= depth.max(1)).unwrap_or(package)
    }
}

struct Tree<'a> {
    root: &'a Utf8Path,
    files: &'a BTreeMap<Utf8PathBuf, String>,
    /// From here down, every other entry is linked.
    top: &'a Utf8Path,
    /// It holds the tree, so a link to it or to a folder above it would make a circle.
    hidden: &'a Utf8Path,
}

impl Tree<'_> {
    fn write(&self, folder: &Utf8Path) -> Result<()> {
        let copy = below(self.root, folder);
        if copy.is_symlink() {
            fs::remove_file(&copy)?;
        }
        fs::create_dir_all(&copy).with_context(|| format!("cannot make {copy}"))?;
        let inside = self.files.keys().filter_map(|file| file.strip_prefix(folder).ok()?.iter().next());
        let mut names: BTreeSet<String> = inside.map(Into::into).collect();
        let differing = names.clone();
        // A source outside its package has its neighbours too.
        if folder.starts_with(self.top) || self.files.keys().any(|file| folder_of(file) == folder) {
            let entries =
                [folder, &copy].map(Utf8Path::read_dir_utf8).into_iter().flatten().flatten().flatten();
            names.extend(entries.map(|entry| entry.file_name().into()));
        }
        for name in &names {
            let (original, copy) = (folder.join(name), copy.join(name));
            if let Some(text) = self.files.get(&original) {
                write_if_changed(&copy, text)?;
            } else if differing.contains(name) || folder_of(self.hidden).starts_with(&original) {
                self.write(&original)?;
            } else if original != self.hidden {
                follow(&original, &copy).with_context(|| format!("cannot link to {original}"))?;
            }
        }
        Ok(())
    }
}

/// Makes `copy` a link to `original`, or removes it if that is gone.
fn follow(original: &Utf8Path, copy: &Utf8Path) -> std::io::Result<()> {
    let is_wanted = original.exists();
    match copy.symlink_metadata() {
        Ok(found) if found.is_symlink() && is_wanted => return Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(copy)?,
        Ok(_) => fs::remove_file(copy)?,
        Err(_) => {}
    }
    if is_wanted { link(original, copy) } else { Ok(()) }
}
