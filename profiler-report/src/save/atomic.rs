//! Replaces a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// A reader finds the whole new file or the old one, even after a crash.
pub fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // Renaming over a pipe or a device would replace it with a file. A folder fails to open.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        let mut out = BufWriter::new(File::options().write(true).open(path)?);
        return fill(&mut out).and_then(|()| out.flush());
    }
    // A rename asks only for the folder's permission.
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    // A link stays a link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let (temporary, file) = create_beside(&path)?;
    if let Some(old) = old {
        // Not every file system has permissions.
        let _ = file.set_permissions(old.permissions());
    }
    let mut out = BufWriter::with_capacity(1 << 16, file);
    let written = fill(&mut out)
        .and_then(|()| out.into_inner()?.sync_all())
        .and_then(|()| fs::rename(&temporary, &path));
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written
}

/// Whether [`write_atomically`] made this file. One stays behind if its process is killed.
pub(crate) fn is_temporary(name: &str) -> bool {
    name.starts_with(".profile-") && name.ends_with(".tmp")
}

/// Makes a file that no other thread or process has.
pub(super) fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    for attempt in 0..u32::MAX {
        let temporary = path.with_file_name(format!(".profile-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&temporary) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|file| (temporary, file)),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("profile.json");
        fs::write(&path, "old").unwrap();

        let result = write_atomically(&path, |out| {
            out.write_all(&[b'x'; 100_000])?;
            Err(ErrorKind::StorageFull.into())
        });

        assert_eq!(result.unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }
}
