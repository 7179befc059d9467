use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::Format;

/// Why a report could not be saved or exported. Its message names the path and the cause.
#[derive(Debug)]
pub struct Error {
    format: Option<Format>,
    path: Option<PathBuf>,
    cause: io::Error,
}

impl Error {
    pub(crate) fn new(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self { format: None, path: Some(path.into()), cause }
    }

    pub(crate) fn export(format: Format, path: Option<&Path>, cause: io::Error) -> Self {
        Self { format: Some(format), path: path.map(Into::into), cause }
    }

    /// The kind of the cause, such as `BrokenPipe`. It is `Unsupported` where profiling is off or the
    /// format's feature is missing.
    pub fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
    }

    /// The file or folder that could not be written. `None` for an export to a writer.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

pub(crate) fn profiling_off() -> io::Error {
    let message = "profiling is off; build with the `layer-profiler/enabled` feature";
    io::Error::new(io::ErrorKind::Unsupported, message)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format {
            Some(format) => write!(f, "cannot export the profile as {format}")?,
            None => write!(f, "cannot save the profile")?,
        }
        if let Some(path) = &self.path {
            write!(f, " to {}", path.display())?;
        }
        write!(f, ": {}", self.cause)
    }
}

// No `source`: the message has the cause already, and error chains would print it twice.
impl std::error::Error for Error {}
