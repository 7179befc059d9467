//! Builds the profiler apart from the program, in the user's cache folder, once for each toolchain.
//!
//! It is built as the standard library is: it unwinds, and has both machine code and bitcode. So one
//! build serves every panic strategy and every kind of LTO.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use cargo_metadata::Artifact;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use toml::toml;

use super::SHIM;
use super::cargo::{self, answer};
use super::config::setting;
use super::failures::hash_of;
use super::library::{Library, PACKAGE};
use super::progress;
use super::source::{folder_of, lock, modified, write_if_changed};
use super::workspace::Workspace;

pub const FACADE: &str = "profiler";
pub const ADAPTERS: &str = "profiler_adapters";

/// The compiled profiler.
pub struct Profiler {
    pub rustc: Utf8PathBuf,
    /// Its own crates, by name.
    pub crates: BTreeMap<String, Compiled>,
    /// The folders of those and of their dependencies.
    pub search: Vec<Utf8PathBuf>,
}

#[derive(Clone)]
pub struct Compiled {
    pub file: Utf8PathBuf,
    pub root: Utf8PathBuf,
    pub features: Vec<String>,
}

impl Compiled {
    /// `None` for what is no library.
    pub fn of(artifact: &Artifact) -> Option<Self> {
        let is_library =
            |file: &&Utf8PathBuf| file.extension() == Some("rlib") || artifact.target.is_proc_macro();
        let file = artifact.filenames.iter().find(is_library)?.clone();
        Some(Self { file, root: artifact.target.src_path.clone(), features: artifact.features.clone() })
    }
}

impl Profiler {
    /// Tells one build of the profiler from another.
    pub fn id(&self) -> &Utf8Path {
        &self.crates[FACADE].file
    }

    /// Changes whenever it is built again.
    pub fn stamp(&self) -> Option<SystemTime> {
        modified(self.id())
    }

    /// The compiler's argument that lets a crate name the public API.
    pub fn shim(&self) -> String {
        format!("--extern={SHIM}={}", self.id())
    }

    /// Those that let it name the crates behind that API.
    pub fn internals(&self) -> impl Iterator<Item = String> {
        let internal = self.crates.iter().filter(|(name, _)| *name != FACADE);
        internal.map(|(name, compiled)| format!("--extern={name}={}", compiled.file))
    }
}

pub fn build(library: &Library, workspace: &Workspace<'_>) -> Result<Profiler> {
    // The user's folder decides on the toolchain, and the build runs elsewhere.
    let given = workspace.config.tool("rustc");
    let ask = |question| answer(Command::new(given.as_deref().unwrap_or("rustc")).arg(question));
    let tools = Utf8Path::new(ask("--print=sysroot")?.trim_end()).join("bin");
    let in_toolchain = |name| Some(tools.join(name)).filter(|tool| tool.exists());
    let rustc =
        given.clone().map(Into::into).or_else(|| in_toolchain("rustc")).unwrap_or_else(|| "rustc".into());

    let version = ask("-vV")?;
    let name =
        format!("rust-{}-{:08x}", version.split(' ').nth(1).unwrap_or_default(), hash_of(&version) as u32);
    let in_cache = cache_folder().map(|cache| cache.join("layer-profiler").join(&name));
    let folder = in_cache.filter(|folder| fs::create_dir_all(folder).is_ok());
    let folder = folder.unwrap_or_else(|| workspace.folder.join(name));
    let _guard = lock(&folder)?;

    let mut command = Command::new(in_toolchain("cargo").map_or_else(cargo::executable, Into::into));
    command.arg("build").current_dir(write_package(&folder, library)?).env("RUSTC", &rustc);
    configure(&mut command, &folder, workspace);
    let outcome = progress::follow(command, "the profiler", workspace.cargo)?;

    let libraries: Vec<_> =
        outcome.artifacts.iter().filter_map(|artifact| Some((artifact, Compiled::of(artifact)?))).collect();
    let is_ours = |artifact: &Artifact| artifact.target.name.starts_with(FACADE);
    let dependencies = libraries.iter().filter(|(artifact, _)| !artifact.manifest_path.starts_with(&folder));
    let search: BTreeSet<_> = dependencies.map(|(_, compiled)| folder_of(&compiled.file).into()).collect();
    let crates = libraries.iter().filter(|(artifact, _)| is_ours(artifact));
    let crates: BTreeMap<_, _> =
        crates.map(|(artifact, compiled)| (artifact.target.name.clone(), compiled.clone())).collect();
    if !outcome.succeeded || ![FACADE, ADAPTERS].iter().all(|name| crates.contains_key(*name)) {
        outcome.print_errors();
        bail!(
            "cannot build the profiler in {folder}. Its first build needs Rust {} and downloads its dependencies, \
             so it cannot be --offline. --profiler names another library, which must be of this command's version",
            env!("CARGO_PKG_RUST_VERSION")
        );
    }
    Ok(Profiler { rustc, crates, search: search.into_iter().collect() })
}

fn cache_folder() -> Option<Utf8PathBuf> {
    let absolute = |name| env::var(name).ok().map(Utf8PathBuf::from).filter(|folder| folder.is_absolute());
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
}

/// An empty package that depends on the library. Gives its folder.
fn write_package(parent: &Utf8Path, library: &Library) -> Result<Utf8PathBuf> {
    let mut dependency = library.source.clone();
    dependency.insert("package".into(), PACKAGE.into());
    dependency.insert("version".into(), concat!("=", env!("CARGO_PKG_VERSION")).into());
    dependency.insert("features".into(), library.features.clone().into());
    let patches = library.patches.clone();
    let manifest = toml! {
        package = { name = "layer-profiler-build", edition = "2024" }
        lib.path = "lib.rs"
        workspace = {}
        dependencies.library = dependency
        patch.crates-io = patches
    };
    let manifest = manifest.to_string();
    let folder = parent.join(format!("{:016x}", hash_of(&manifest)));
    write_if_changed(&folder.join("Cargo.toml"), manifest)?;
    write_if_changed(&folder.join("lib.rs"), "")?;

    // These are the versions that the library was tested with.
    let tested =
        library.source.get("path").and_then(|path| Some(Utf8Path::new(path.as_str()?).join("Cargo.lock")));
    if let Some(tested) = tested.filter(|tested| tested.exists() && !folder.join("Cargo.lock").exists()) {
        write_if_changed(
            &folder.join("Cargo.lock"),
            fs::read(&tested).with_context(|| format!("cannot read {tested}"))?,
        )?;
    }
    Ok(folder)
}

/// Keeps the settings of the user's project out, since every project shares this build.
fn configure(command: &mut Command, folder: &Utf8Path, workspace: &Workspace<'_>) {
    let Workspace { cargo, config, target, .. } = workspace;
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_")) {
        command.env_remove(name);
    }
    // The metadata tells a crate here from the same one in the program.
    command.env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes\x1f-Cmetadata=layer-profiler");
    command.env("CARGO_INCREMENTAL", "0");
    let profile = if config.is_optimized() { "release" } else { "dev" };
    command.args(["--profile", profile, "--target-dir", folder.as_str()]);
    command.arg(setting("build.build-dir", folder.as_str()));
    command.arg(setting(&format!("profile.{profile}.panic"), "unwind"));
    command.args(["debug", "lto"].map(|key| setting(&format!("profile.{profile}.{key}"), false)));
    command.args(target.iter().map(|target| format!("--target={target}")));
    command.args(cargo.value("--color").map(|when| format!("--color={when}")));
    command.args(cargo.value("--jobs").map(|jobs| format!("--jobs={jobs}")));
    command.args(cargo.has("--quiet").then_some("--quiet"));
    let is_offline =
        cargo.has("--offline") || config.text(&["net", "offline"]).is_some_and(|value| value == "true");
    command.args(is_offline.then_some("--offline"));
}
