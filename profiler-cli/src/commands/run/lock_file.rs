//! Undoes what Cargo writes to a lock file that is missing or out of date.
//!
//! Stable Cargo cannot be given another lock file. But it needs this one only until it starts to compile.
//! So each command is lent the resolved file, and the user's is restored once Cargo calls the wrapper.

use std::fs::{self, File};
use std::time::SystemTime;

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::failures::hash_of;
use super::source::{modified, write_if_changed};

#[derive(Clone, Serialize, Deserialize)]
pub struct LockFile {
    path: Utf8PathBuf,
    /// A copy of the user's file, if there is one.
    original: Option<Utf8PathBuf>,
    /// A copy of what Cargo made of it.
    resolved: Utf8PathBuf,
}

impl LockFile {
    /// Calls `resolve`, and leaves the lock file as it was. It gives `None` if Cargo did too.
    pub fn around<T>(
        workspace_root: &Utf8Path,
        folder: &Utf8Path,
        resolve: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Option<Self>)> {
        let path = workspace_root.join("Cargo.lock");
        let kept = folder.join(format!("lock-files/{:016x}", hash_of(workspace_root)));
        let before = fs::read(&path).ok();
        let time = modified(&path);
        let original = before.as_ref().map(|_| kept.join("original"));
        let file = Self { path, original, resolved: kept.join("resolved") };
        // A second run then needs no network, and finds the same versions.
        if before.is_none() && file.resolved.exists() {
            file.lend()?;
        }

        let answer = resolve();
        let Some(after) = fs::read(&file.path).ok().filter(|after| before.as_ref() != Some(after)) else {
            return Ok((answer?, None));
        };
        if let Some((copy, before)) = file.original.as_ref().zip(before) {
            write_as_of(copy, &before, time)?;
        }
        write_if_changed(&file.resolved, after)?;
        file.restore()?;
        Ok((answer?, Some(file)))
    }

    pub fn lend(&self) -> Result<()> {
        copy(&self.resolved, &self.path)
    }

    /// A file that someone has changed meanwhile is left alone.
    pub fn restore(&self) -> Result<()> {
        if fs::read(&self.path).ok() != fs::read(&self.resolved).ok() {
            return Ok(());
        }
        match &self.original {
            Some(original) => copy(original, &self.path),
            None => {
                // Another call of the wrapper may have been faster.
                let _ = fs::remove_file(&self.path);
                Ok(())
            }
        }
    }
}

fn copy(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    let content = fs::read(from).with_context(|| format!("cannot read {from}"))?;
    write_as_of(&to.canonicalize_utf8().unwrap_or_else(|_| to.into()), &content, modified(from))
}

/// A later time would make Cargo run the package's build script again.
fn write_as_of(path: &Utf8Path, content: &[u8], time: Option<SystemTime>) -> Result<()> {
    write_if_changed(path, content)?;
    time.map_or(Ok(()), |time| File::open(path)?.set_modified(time))
        .with_context(|| format!("cannot write {path}"))
}
