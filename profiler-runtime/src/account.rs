//! Takes profiles: of everything since the last flush, or of a consumer's own stretch of the run.

use crate::build::{self, Circumstances};
use crate::collect::{self, FLUSH};
use crate::record::{Checkout, aside, registry};
use profiler_model::profile::Profile;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Everything since the last flush, which this is.
pub fn flush() -> Profile {
    let profile = read(FLUSH, true);
    restart_idle_step();
    profile
}

/// Everything since the last flush.
pub fn snapshot() -> Profile {
    read(FLUSH, false)
}

/// Whether nothing has been recorded since the last flush.
pub fn is_flushed() -> bool {
    aside(|| collect::lock().read(FLUSH, |gathered| gathered.is_empty()))
}

/// Gathers everything that is recorded while it lives, whatever other consumers do.
#[derive(Debug)]
pub struct Account {
    key: u64,
}

impl Account {
    /// Begins with the calls that finish from now on.
    pub fn open() -> Self {
        let account = Self::with_new_key();
        aside(|| collect::lock().add(account.key));
        restart_idle_step();
        account
    }

    /// Begins with what the next flush would give.
    pub fn since_last_flush() -> Self {
        let account = Self::with_new_key();
        aside(|| collect::lock().add_like_flush(account.key));
        account
    }

    fn with_new_key() -> Self {
        static KEYS: AtomicU64 = AtomicU64::new(FLUSH + 1);
        Self { key: KEYS.fetch_add(1, Relaxed) }
    }

    /// What it has gathered so far.
    pub fn snapshot(&self) -> Profile {
        read(self.key, false)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        aside(|| collect::lock().remove(self.key));
    }
}

fn read(key: u64, restarts: bool) -> Profile {
    aside(|| {
        if restarts {
            registry::drop_idle_recorders();
        }
        let circumstances = Circumstances::now();
        let mut collector = collect::lock();
        let profile = collector.read(key, |gathered| build::profile(&gathered, &circumstances));
        if restarts {
            collector.restart_flush(circumstances.now_ns);
        }
        profile
    })
}

fn restart_idle_step() {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.restart_idle_step();
    }
}
