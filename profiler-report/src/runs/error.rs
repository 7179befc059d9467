use std::fmt;
use std::path::{Path, PathBuf};

use crate::document::printable;

/// Why a file or folder could not be used. Its message names the path and the cause.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    pub(super) fn new(path: impl Into<PathBuf>, cause: impl fmt::Display) -> Self {
        // A cause may quote any amount of a damaged file.
        const KEPT_AT_EACH_END: usize = 200;
        let characters: Vec<char> = printable(cause.to_string()).chars().collect();
        let cause = if characters.len() <= 2 * KEPT_AT_EACH_END {
            characters.into_iter().collect()
        } else {
            let tail = &characters[characters.len() - KEPT_AT_EACH_END..];
            characters[..KEPT_AT_EACH_END].iter().chain(&['…']).chain(tail).collect()
        };
        Self { path: path.into(), cause }
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for Error {}
