//! Finds the profiler library that matches this command.

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;
use cargo_metadata::camino::Utf8Path;
use toml::{Table, toml};

use super::config::read_table;
use super::program::Program;
use super::source::folder_of;

pub const PACKAGE: &str = "layer-profiler";

/// The features that add to the API, and that a program which has the library may thus need.
const PASSED_ON: &[&str] = &["msgpack", "pprof", "runs"];

pub struct Library {
    /// The keys of a dependency on it.
    pub source: Table,
    pub features: Vec<&'static str>,
    /// Its other crates, where those do not follow from `source`.
    pub patches: Table,
}

impl Library {
    /// A program that has the library keeps that version, which its code was written for.
    pub fn find(given: Option<&str>, program: &Program<'_>) -> Result<Self> {
        let own = Self::package_in(program);
        let mut patches = Table::new();
        let source =
            match (given, own) {
                (Some(url), _) if url.contains("://") => git(url),
                (Some(folder), _) => in_folder(folder.into())?,
                (None, Some(own)) => {
                    // A published manifest names its siblings by version, and the program may have them from elsewhere.
                    if own.manifest_path.with_added_extension("orig").exists() {
                        let siblings = program
                            .tree
                            .packages
                            .iter()
                            .filter(|other| other.name.starts_with("layer-profiler-"));
                        patches.extend(siblings.map(|other| {
                            (other.name.to_string(), path(folder_of(&other.manifest_path)).into())
                        }));
                    }
                    path(folder_of(&own.manifest_path))
                }
                (None, None) => installed_from().map_or_else(beside_sources, Ok)?,
            };
        let is_on = |feature: &&str| own.is_some_and(|own| program.has_feature(own, feature));
        let features = PASSED_ON.iter().copied().filter(is_on).chain(["enabled", "own-allocator"]).collect();
        Ok(Self { source, features, patches })
    }

    /// The library among the program's own dependencies.
    pub fn package_in<'a>(program: &Program<'a>) -> Option<&'a Package> {
        program.linked().into_iter().find(|package| *package.name == PACKAGE)
    }
}

fn path(folder: &Utf8Path) -> Table {
    let folder = folder.as_str();
    toml! { path = folder }
}

/// Reads `URL` and `URL?branch=NAME`, either with `#COMMIT`.
fn git(address: &str) -> Table {
    let (address, commit) = address.split_once('#').map_or((address, None), |(url, rev)| (url, Some(rev)));
    let (url, query) = address.split_once('?').unwrap_or((address, ""));
    let reference = commit.map(|commit| ("rev", commit)).or(query.split_once('='));
    [("git", url)].into_iter().chain(reference).map(|(key, value)| (key.into(), value.into())).collect()
}

fn in_folder(folder: &Utf8Path) -> Result<Table> {
    let manifest = read_table(&folder.join("Cargo.toml")).unwrap_or_default();
    let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
    ensure!(name == Some(PACKAGE), "{folder} does not hold the {PACKAGE} package");
    Ok(path(&folder.canonicalize_utf8()?))
}

fn beside_sources() -> Result<Table> {
    in_folder(folder_of(env!("CARGO_MANIFEST_DIR").into())).context(
        "the profiler library is no longer where this command was built; give its folder or git URL with --profiler",
    )
}

/// What `cargo install` noted beside the `bin` folder, unless it installed from a path.
fn installed_from() -> Option<Table> {
    let executable = env::current_exe().ok()?;
    source_in(&fs::read_to_string(executable.parent()?.with_file_name(".crates.toml")).ok()?)
}

fn source_in(record: &str) -> Option<Table> {
    let record: Table = record.parse().ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let mut packages = record.get("v1")?.as_table()?.keys();
    match packages.find_map(|package| package.strip_prefix(start)?.strip_suffix(')'))?.split_once('+')? {
        ("git", address) => Some(git(address)),
        ("registry", _) => Some(Table::new()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_for(source: &str) -> Option<String> {
        let package = concat!("layer-profiler-cli ", env!("CARGO_PKG_VERSION"));
        let record = format!("[v1]\n\"{package} ({source})\" = [\"layer-profiler\"]\n");
        source_in(&record).map(|source| source.to_string())
    }

    #[test]
    fn an_install_from_git_gives_its_commit_and_one_from_a_path_nothing() {
        let keys = keys_for("git+file:///srv/profiler?branch=main#0123abc");
        assert_eq!(keys.as_deref(), Some("git = \"file:///srv/profiler\"\nrev = \"0123abc\"\n"));
        assert_eq!(keys_for("path+file:///srv/profiler/profiler-cli"), None);
    }
}
