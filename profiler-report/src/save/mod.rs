//! Writes a run's folder.

pub(crate) mod atomic;
pub(crate) mod head;
pub(crate) mod marker;
pub(crate) mod prune;
pub(crate) mod timestamp;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use profiler_model::profile::Profile;

pub(crate) use self::atomic::write_atomically;
use crate::Error;
use crate::export::{self, Exporter};

const PROFILE_FILE: &str = "profile.json";
const PAGE_FILE: &str = "report.html";
const TRACE_FILE: &str = "trace.json";

/// Every file that a run's folder may hold. The history deletes no folder that holds another.
const RUN_FILES: [&str; 3] = [PROFILE_FILE, PAGE_FILE, TRACE_FILE];

pub(crate) fn save_run(profile: &Profile, dir: &Path) -> Result<PathBuf, Error> {
    let name = timestamp::folder_name(profile.run.ended_unix_ms.unwrap_or_else(now_unix_ms));
    let run = claim_folder(dir, &name).map_err(|cause| Error::new(dir, cause))?;
    write_files(profile, &run).inspect_err(|_| {
        for file in RUN_FILES {
            let _ = fs::remove_file(run.join(file));
        }
        let _ = fs::remove_dir(&run);
    })?;
    Ok(run)
}

/// The profile goes last: readers and the history take a folder that has one for a whole run.
pub(crate) fn write_files(profile: &Profile, run: &Path) -> Result<(), Error> {
    let write = |name, write: Exporter| {
        let file = run.join(name);
        write_atomically(&file, |out| write(profile, out)).map_err(|cause| Error::new(file, cause))
    };
    write(PAGE_FILE, export::page)?;
    if profile.trace.is_some() {
        write(TRACE_FILE, export::trace)?;
    }
    write(PROFILE_FILE, export::json)
}

fn now_unix_ms() -> u64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX)
}

/// Making a folder fails if it exists, so of all threads and processes only one gets each name.
fn claim_folder(dir: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(dir).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => io::Error::new(ErrorKind::NotADirectory, "it is not a folder"),
        _ => cause,
    })?;
    let mut run = dir.join(name);
    for attempt in 2..=u32::MAX {
        match fs::create_dir(&run) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                run = dir.join(format!("{name}-{attempt:04}"));
            }
            made => return made.map(|()| run),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}
