use std::path::PathBuf;
use std::{fmt, io};

/// Why a report could not be saved. Its message names the path and the cause.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

impl Error {
    pub(crate) fn new(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self { path: path.into(), cause }
    }

    pub(crate) fn profiling_off(path: impl Into<PathBuf>) -> Self {
        Self::new(path, io::Error::other("profiling is off; build with the `layer-profiler/enabled` feature"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot save the profile to {}: {}", self.path.display(), self.cause)
    }
}

// No `source`: the message has the cause already, and error chains would print it twice.
impl std::error::Error for Error {}
