//! Named stretches of a run, each with a report of its own.

use crate::Report;

/// What a session is called and what it runs. [`start`](Self::start) begins it.
///
/// A session holds every call that finishes while it is active, on any thread. Sessions may overlap,
/// and neither they nor `flush` take anything from each other.
///
/// ```
/// let session = profiler::Session::new("baseline").model("bert").mode("eval").batch_size(8).start();
/// // Run the model.
/// let report = session.finish();
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "a session records nothing until it is started"]
pub struct Session {
    status: SessionStatus,
}

/// One entry of [`sessions`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionStatus {
    /// Its name.
    pub name: String,
    /// The model that it names.
    pub model: Option<String>,
    /// The mode that it names.
    pub mode: Option<String>,
    /// The batch size that it names.
    pub batch_size: Option<u64>,
    /// It has not finished.
    pub is_active: bool,
}

impl Session {
    /// A session of this name, which its saved run bears too.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            status: SessionStatus {
                name: name.into(),
                model: None,
                mode: None,
                batch_size: None,
                is_active: true,
            },
        }
    }

    /// Names the model.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.status.model = Some(model.into());
        self
    }

    /// Names the mode, such as `training` or `inference`.
    pub fn mode(mut self, mode: impl Into<String>) -> Self {
        self.status.mode = Some(mode.into());
        self
    }

    /// Names the batch size.
    pub fn batch_size(mut self, batch_size: usize) -> Self {
        self.status.batch_size = Some(batch_size as u64);
        self
    }

    /// Begins the session.
    pub fn start(self) -> ActiveSession {
        ActiveSession {
            #[cfg(feature = "enabled")]
            live: crate::live::sessions::Live::start(self.status),
        }
    }
}

/// A session that is recording. Dropping it ends the session and discards its records.
#[derive(Debug)]
#[must_use = "the session ends when this is dropped"]
#[non_exhaustive]
pub struct ActiveSession {
    #[cfg(feature = "enabled")]
    live: crate::live::sessions::Live,
}

impl ActiveSession {
    /// The session so far.
    #[must_use]
    pub fn snapshot(&self) -> Report {
        #[cfg(feature = "enabled")]
        return self.live.snapshot();
        #[cfg(not(feature = "enabled"))]
        Report::off()
    }

    /// Ends the session. Its report is neither printed nor saved.
    #[must_use]
    pub fn finish(self) -> Report {
        self.snapshot()
    }
}

/// Every active session and the latest 1,000 finished ones, in the order in which they started.
#[must_use]
pub fn sessions() -> Vec<SessionStatus> {
    #[cfg(feature = "enabled")]
    return crate::live::sessions::list();
    #[cfg(not(feature = "enabled"))]
    Vec::new()
}
