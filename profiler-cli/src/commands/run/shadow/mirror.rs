//! A copy of parts of the file system, made of links except where a file differs.
//!
//! Everything keeps its absolute path below the mirror's root, so relative paths mean what they did.
//! Nothing is ever written through a link.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
#[cfg(not(unix))]
use std::fs::hard_link as link;
#[cfg(unix)]
use std::os::unix::fs::symlink as link;

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};

/// All paths but `root` are those of the originals.
pub struct Mirror {
    pub root: Utf8PathBuf,
    /// The files that differ.
    pub files: BTreeMap<Utf8PathBuf, String>,
    /// The folders of which everything else is linked.
    pub linked: BTreeSet<Utf8PathBuf>,
    /// These are not linked, and what the mirror has in their place is kept.
    pub hidden: Vec<Utf8PathBuf>,
}

pub fn below(root: &Utf8Path, original: &Utf8Path) -> Utf8PathBuf {
    root.join(original.strip_prefix("/").unwrap_or(original))
}

pub fn original_of(root: &Utf8Path, copy: &Utf8Path) -> Utf8PathBuf {
    copy.strip_prefix(root).map_or_else(|_| copy.into(), |rest| Utf8Path::new("/").join(rest))
}

impl Mirror {
    /// Brings the disk up to date. What is right already keeps its time, so that Cargo finds it fresh.
    pub fn write(&self) -> Result<()> {
        self.write_folder("/".into())
    }

    fn write_folder(&self, folder: &Utf8Path) -> Result<()> {
        let copy = below(&self.root, folder);
        if copy.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(&copy)?;
        }
        fs::create_dir_all(&copy).with_context(|| format!("cannot make {copy}"))?;
        let inside = self.files.keys().filter_map(|file| file.strip_prefix(folder).ok()?.iter().next());
        let differing: BTreeSet<_> = inside.collect();
        for name in &differing {
            let original = folder.join(name);
            match self.files.get(&original) {
                Some(text) => write_if_changed(&copy.join(name), text)?,
                None => self.write_folder(&original)?,
            }
        }
        if self.linked.iter().any(|top| folder.starts_with(top)) {
            let names: BTreeSet<_> = names_in(folder).chain(names_in(&copy)).collect();
            for name in names.iter().filter(|name| name.to_str().is_none_or(|name| !differing.contains(name)))
            {
                self.follow(folder, name)
                    .with_context(|| format!("cannot mirror {folder}/{}", name.display()))?;
            }
        }
        Ok(())
    }

    /// Makes one entry of the mirror the same as its original.
    fn follow(&self, folder: &Utf8Path, name: &OsStr) -> Result<()> {
        let (original, copy) = (folder.join_os(name), below(&self.root, folder).join_os(name));
        let is_hidden = self.hidden.iter().any(|hidden| *hidden == original);
        let is_wanted = !is_hidden && original.exists();
        match copy.symlink_metadata() {
            Err(_) if is_wanted => link(&original, &copy)?,
            Ok(found) if found.is_symlink() && !is_wanted => fs::remove_file(&copy)?,
            Ok(found) if found.is_symlink() || is_hidden => {}
            Ok(found) if found.is_dir() => self.write_folder(original.as_path().try_into()?)?,
            // A link would have the original's older time, and Cargo would miss the change.
            Ok(_) if is_wanted => write_if_changed(copy.as_path().try_into()?, fs::read(&original)?)?,
            Ok(_) if name == "Cargo.toml" || original.extension() == Some("rs".as_ref()) => {
                fs::remove_file(&copy)?
            }
            // What remains was written by the program or a build script.
            _ => {}
        }
        Ok(())
    }
}

fn names_in(folder: &Utf8Path) -> impl Iterator<Item = OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name())
}

/// Replaces a link instead of following it, and leaves no half-written file behind a kill.
pub fn write_if_changed(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    if !path.is_symlink() && fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    let draft = path.with_file_name(".layer-profiler-draft");
    let write = || {
        let _ = fs::remove_file(&draft);
        fs::write(&draft, content)?;
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {path}"))
}
