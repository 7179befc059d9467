//! One folder for all the saves of a long job.

use std::path::{self, Path, PathBuf};

use crate::save::marker::Marker;
use crate::save::write_files;
use crate::{Error, Report};

/// Saves a job again and again into one run's folder.
#[derive(Debug, Default)]
pub struct RunFolder {
    unfinished: Option<Claim>,
}

#[derive(Debug)]
struct Claim {
    dir: PathBuf,
    folder: PathBuf,
    /// The program may change its working directory.
    absolute: PathBuf,
    _marker: Option<Marker>,
}

impl RunFolder {
    /// No folder yet.
    pub const fn new() -> Self {
        Self { unfinished: None }
    }

    /// Whether the last report saved here was in progress.
    pub fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    /// As [`Report::save`], but if the last report saved here was in progress, this one replaces it,
    /// file by file and atomically. A finished report is never replaced.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written. The earlier save stays whole, and the next one tries again.
    pub fn save(&mut self, report: &Report, dir: &Path) -> Result<PathBuf, Error> {
        let earlier = self.unfinished.as_ref().filter(|claim| claim.dir == dir && claim.absolute.is_dir());
        let folder = match earlier {
            Some(Claim { folder, absolute, .. }) => {
                write_files(report.profile(), absolute)?;
                if folder.is_dir() { folder.clone() } else { absolute.clone() }
            }
            None => {
                let folder = report.save(dir)?;
                let absolute = path::absolute(&folder).unwrap_or_else(|_| folder.clone());
                let marker =
                    report.profile().run.in_progress.then(|| Marker::place(&absolute).ok()).flatten();
                self.unfinished =
                    Some(Claim { dir: dir.into(), folder: folder.clone(), absolute, _marker: marker });
                folder
            }
        };
        if !report.profile().run.in_progress {
            self.unfinished = None;
        }
        Ok(folder)
    }
}
