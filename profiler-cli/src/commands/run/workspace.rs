//! The user's workspace as a plain build sees it, and the part of its target folder that `run` has.

use std::env;
use std::fs::File;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use cargo_metadata::camino::Utf8PathBuf;

use super::cargo::Cargo;
use super::config::Config;
use super::lock_file::LockFile;
use super::source::{lock, write_if_changed};

pub struct Workspace<'a> {
    pub cargo: &'a Cargo,
    pub config: Config,
    pub tree: Metadata,
    /// The platform to build for, if one is given.
    pub target: Option<String>,
    /// `layer-profiler` in the target folder.
    pub folder: Utf8PathBuf,
    /// Where plain builds keep their compiled crates, which this build shares.
    pub build_folder: Utf8PathBuf,
    /// `None` if Cargo takes the user's lock file as it is.
    pub lock_file: Option<LockFile>,
    /// Keeps a second `run` out until the build is done.
    _guard: File,
}

impl<'a> Workspace<'a> {
    pub fn open(cargo: &'a Cargo) -> Result<Self> {
        let Metadata { workspace_root, target_directory, build_directory, .. } = cargo.members()?;
        let here = Utf8PathBuf::try_from(env::current_dir().context("cannot find the current folder")?)?;
        let config = Config::read(cargo, &here, &workspace_root);
        let target = cargo.value("--target").map(Into::into).or_else(|| config.text(&["build", "target"]));

        // Cargo marks a target folder for backup tools only when it makes the folder itself.
        if !target_directory.exists() {
            let tag = "Signature: 8a477f597d28d172789f06886806bc55\n";
            write_if_changed(&target_directory.join("CACHEDIR.TAG"), tag)?;
        }
        let folder = target_directory.join("layer-profiler");
        let guard = lock(&folder)?;
        let resolve = || cargo.resolve(target.as_deref());
        let (tree, lock_file) = match cargo.has("--locked") {
            true => (resolve()?, None),
            false => LockFile::around(&workspace_root, &folder, resolve)?,
        };
        let build_folder = build_directory.unwrap_or(target_directory);
        Ok(Self { cargo, config, tree, target, folder, build_folder, lock_file, _guard: guard })
    }
}
