//! Paths and files.

#[cfg(not(unix))]
pub use std::fs::hard_link as link;
use std::fs::{self, File};
#[cfg(unix)]
pub use std::os::unix::fs::symlink as link;
use std::process;
use std::time::SystemTime;

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::output;

pub fn folder_of(file: &Utf8Path) -> &Utf8Path {
    file.parent().unwrap_or(file)
}

/// Resolves `..` without a look at the disk, as Cargo does.
pub fn normalized(path: &Utf8Path) -> Utf8PathBuf {
    let mut clean = Utf8PathBuf::new();
    for component in path.components() {
        match component {
            Utf8Component::ParentDir => drop(clean.pop()),
            Utf8Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

/// Where `original` is in a tree that keeps whole paths.
pub fn below(tree: &Utf8Path, original: &Utf8Path) -> Utf8PathBuf {
    tree.join(original.strip_prefix("/").unwrap_or(original))
}

pub fn modified(file: &Utf8Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// The Rust files in `folder` and below it.
pub fn rust_files(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
        match entry.file_name() {
            name if name.starts_with('.') || name == "target" => {}
            name if name.ends_with(".rs") => files.push(entry.into_path()),
            _ if entry.file_type().is_ok_and(|kind| kind.is_dir()) => files.extend(rust_files(entry.path())),
            _ => {}
        }
    }
    files
}

pub fn last_edit(folder: &Utf8Path) -> Option<SystemTime> {
    rust_files(folder).iter().filter_map(|file| modified(file)).max()
}

/// Replaces a link instead of following it, and leaves no half-written file behind a kill.
pub fn write_if_changed(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    if !path.is_symlink() && fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    let draft = path.with_file_name(format!(".layer-profiler-{}", process::id()));
    let write = || {
        fs::create_dir_all(folder_of(path))?;
        fs::write(&draft, content)?;
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {path}"))
}

/// Makes `folder`, and keeps any other `run` out of it for as long as the file is open.
pub fn lock(folder: &Utf8Path) -> Result<File> {
    let guard = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("guard")));
    let guard = guard.with_context(|| format!("cannot write in {folder}"))?;
    if guard.try_lock().is_err() {
        output::tell("note: waiting for another `layer-profiler run` to finish its build");
        // A file system without locks is no reason to refuse.
        let _ = guard.lock();
    }
    Ok(guard)
}
