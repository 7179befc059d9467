//! Tells a job that is running from one that was killed.
//!
//! A process keeps a file in its unfinished run locked, and the system unlocks it however the process ends.
//! Unlike a process id, that holds across containers and reboots.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::atomic::create_beside;

const MARKER_FILE: &str = ".running";

/// Dropping it removes the file.
#[derive(Debug)]
pub(crate) struct Marker {
    path: PathBuf,
    _locked: File,
}

impl Marker {
    /// The file gets its name only once it is locked. On a file system without locks there is none.
    pub(crate) fn place(folder: &Path) -> io::Result<Self> {
        let path = folder.join(MARKER_FILE);
        let (temporary, file) = create_beside(&path)?;
        let placed = file.try_lock().map_err(io::Error::from).and_then(|()| fs::rename(&temporary, &path));
        if placed.is_err() {
            let _ = fs::remove_file(temporary);
        }
        placed.map(|()| Self { path, _locked: file })
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Whether a process still saves into a run's folder. `None` for a finished run, and where nothing tells.
#[cfg(feature = "runs")]
pub(crate) fn is_running(folder: &Path) -> Option<bool> {
    let path = Some(folder.join(MARKER_FILE)).filter(|path| path.is_file())?;
    match File::open(&path).ok()?.try_lock_shared() {
        // A job that finishes removes the file before it unlocks it.
        Ok(()) => path.exists().then_some(false),
        Err(fs::TryLockError::WouldBlock) => Some(true),
        Err(fs::TryLockError::Error(_)) => None,
    }
}
