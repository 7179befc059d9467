//! Finds the profiler library that matches this command.

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use cargo_metadata::camino::Utf8Path;
use toml::Table;

use super::source::{Source, folder_of};

pub const PACKAGE: &str = "layer-profiler";

pub struct Library {
    pub source: Source,
}

impl Library {
    /// A program that has the library keeps its own, since two copies would each see half of the calls.
    pub fn find(given: Option<&str>, tree: &Metadata) -> Result<Self> {
        let own = tree.packages.iter().find(|package| *package.name == PACKAGE).map(Source::of);
        let source = match given {
            Some(url) if url.contains("://") => Source::git(url),
            Some(folder) => in_folder(folder.into())?,
            None => own.or_else(installed_from).map_or_else(beside_sources, Ok)?,
        };
        Ok(Self { source })
    }
}

/// The name of the package in `folder`.
pub fn name_in(folder: &Utf8Path) -> Option<String> {
    let manifest: Table = fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok()?;
    Some(manifest.get("package")?.get("name")?.as_str()?.into())
}

fn in_folder(folder: &Utf8Path) -> Result<Source> {
    ensure!(name_in(folder).as_deref() == Some(PACKAGE), "{folder} does not hold the {PACKAGE} package");
    Ok(Source::Folder(folder.canonicalize_utf8()?))
}

fn beside_sources() -> Result<Source> {
    in_folder(folder_of(env!("CARGO_MANIFEST_DIR").into())).context(
        "the profiler library is no longer where this command was built; give its folder or git URL with --profiler",
    )
}

/// What `cargo install` noted beside the `bin` folder, unless it installed from a path.
fn installed_from() -> Option<Source> {
    let executable = env::current_exe().ok()?;
    source_in(&fs::read_to_string(executable.parent()?.with_file_name(".crates.toml")).ok()?)
}

fn source_in(record: &str) -> Option<Source> {
    let record: Table = record.parse().ok()?;
    let start = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    let mut packages = record.get("v1")?.as_table()?.keys();
    match packages.find_map(|package| package.strip_prefix(start)?.strip_suffix(')'))?.split_once('+')? {
        ("git", address) => Some(Source::git(address)),
        ("registry", _) => Some(Source::crates_io()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_for(source: &str) -> Option<String> {
        let package = concat!("layer-profiler-cli ", env!("CARGO_PKG_VERSION"));
        let record = format!("[v1]\n\"{package} ({source})\" = [\"layer-profiler\"]\n");
        source_in(&record).map(|source| source.keys().to_string())
    }

    #[test]
    fn an_install_from_git_gives_its_commit_and_one_from_a_path_nothing() {
        let keys = keys_for("git+file:///srv/profiler?branch=main#0123abc");
        assert_eq!(keys.as_deref(), Some("git = \"file:///srv/profiler\"\nrev = \"0123abc\"\n"));
        assert_eq!(keys_for("path+file:///srv/profiler/profiler-cli"), None);
    }
}
