//! Finds runs in folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::Error;
use super::load::{FILE_NAMES, file_in, load, profile_file};
use crate::save::{head, marker};

/// The runs that a path stands for, oldest first.
///
/// A file or a run's folder stands for itself. Any other folder stands for the runs directly in it:
/// the folders that hold a profile, and the `.json` and `.msgpack` files. They may be none.
///
/// # Errors
///
/// If the path does not exist, or the folder cannot be listed.
pub fn find(path: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
    let path = path.as_ref();
    let unreadable = |cause| Error::new(path, cause);
    if !fs::metadata(path).map_err(unreadable)?.is_dir() || file_in(path).is_some() {
        return Ok(vec![path.into()]);
    }
    let mut runs = Vec::new();
    for entry in fs::read_dir(path).map_err(unreadable)? {
        let run = entry.map_err(unreadable)?.path();
        if file_in(&run).is_some() || is_loose_profile(&run) {
            runs.push(run);
        }
    }
    runs.sort_by_cached_key(|run| (time_of(run), run.clone()));
    Ok(runs)
}

/// The last of the runs that [`find`] gives.
///
/// # Errors
///
/// As [`find`], and if there is no run.
pub fn newest(path: impl AsRef<Path>) -> Result<PathBuf, Error> {
    find(&path)?.pop().ok_or_else(|| no_runs(path.as_ref()))
}

/// Whether the process that saves an unfinished run is alive. `None` for a finished run, and where
/// nothing tells.
pub fn is_running(run: &Path) -> Option<bool> {
    let file = profile_file(run).ok().filter(|file| file.ends_with(FILE_NAMES[0]))?;
    marker::is_running(file.parent()?)
}

/// What to call a run: the name of its folder, or of its file where that has a name of its own.
pub fn name_of(run: &Path) -> String {
    let in_its_folder = FILE_NAMES.iter().any(|name| run.ends_with(name));
    let folder = run.parent().and_then(Path::file_name).filter(|_| in_its_folder);
    folder.or(run.file_name()).unwrap_or(run.as_os_str()).to_string_lossy().into_owned()
}

pub(super) fn no_runs(folder: &Path) -> Error {
    Error::new(folder, "the folder holds no run; `profiler::report()` saves one in a build with profiling on")
}

fn is_loose_profile(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = path.extension().unwrap_or_default();
    !hidden && ["json", "msgpack"].iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file()
}

/// When a run was last saved. Its name does not tell: a long job keeps the folder of its first save.
fn time_of(run: &Path) -> Option<u64> {
    let file = profile_file(run).ok()?;
    let modified = || {
        let time = fs::metadata(&file).ok()?.modified().ok()?;
        u64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
    };
    let recorded = match head::read(&file) {
        Some(head) => head.ended_unix_ms,
        None => load(run).ok().and_then(|report| report.profile().run.ended_unix_ms),
    };
    recorded.or_else(modified)
}
