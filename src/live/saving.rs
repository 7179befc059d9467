//! Saves reports, and saves a running job again and again so that killing it loses little.

use super::analysed;
use crate::{Error, Report};
use profiler_model::config::Settings;
use profiler_report::RunFolder;
use profiler_runtime::{Account, Service, settings, unrecorded, warn};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Instant;

profiler_runtime::submit! { Service(follow_settings) }

static SAVER: Mutex<Saver> = Mutex::new(Saver { folder: RunFolder::new(), account: None, has_warned: false });
/// The periodic thread, and the process that it runs in.
static PERIODIC: OnceLock<(Option<Thread>, u32)> = OnceLock::new();

pub(super) struct Saver {
    folder: RunFolder,
    /// Everything since the last report, while periodic saving is on.
    account: Option<Account>,
    has_warned: bool,
}

/// The saver, where there are periodic saves to keep in step with.
pub(super) struct Locked(Option<MutexGuard<'static, Saver>>);

/// A forked child has no periodic thread, and might wait for ever for one that held the lock.
pub(super) fn lock() -> Locked {
    let is_periodic = PERIODIC.get().is_some_and(|&(_, process)| process == std::process::id());
    Locked(is_periodic.then(|| SAVER.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Locked {
    pub fn save_final(&mut self, report: &Report, dir: &Path) -> Result<PathBuf, Error> {
        match &mut self.0 {
            Some(saver) => saver.finish(report, dir),
            None => report.save(dir),
        }
    }

    /// Ends a job that has been saved, and has nothing left to report.
    pub fn close(&mut self, settings: &Settings) {
        if let Some(saver) = self.0.as_mut().filter(|saver| saver.folder.is_unfinished()) {
            saver.save_account(settings, false);
            saver.restart();
        }
    }
}

impl Saver {
    fn finish(&mut self, report: &Report, dir: &Path) -> Result<PathBuf, Error> {
        self.restart();
        self.folder.save(report, dir)
    }

    fn restart(&mut self) {
        self.account = self.account.take().map(|_| Account::since_last_flush());
    }

    fn save_account(&mut self, settings: &Settings, in_progress: bool) {
        let (Some(account), Some(dir)) = (&self.account, settings.save_dir()) else { return };
        let mut profile = account.snapshot();
        profile.run.in_progress = in_progress;
        let report = analysed(profile, settings);
        if report.is_empty() && report.profile().phases.is_empty() {
            return;
        }
        if let Err(error) = self.folder.save(&report, dir)
            && !std::mem::replace(&mut self.has_warned, true)
        {
            warn(error);
        }
    }
}

fn follow_settings(settings: &Settings) {
    if settings.save_interval.is_zero() && PERIODIC.get().is_none() {
        return;
    }
    let spawn = || {
        let spawned =
            thread::Builder::new().name("profiler-saver".into()).spawn(|| unrecorded(save_periodically));
        let thread = spawned.inspect_err(|cause| warn(format_args!("cannot start periodic saves: {cause}")));
        (thread.ok().map(|handle| handle.thread().clone()), std::process::id())
    };
    PERIODIC.get_or_init(spawn).0.iter().for_each(Thread::unpark);
}

fn save_periodically() {
    let mut last = Instant::now();
    loop {
        let settings = settings();
        let mut saver = SAVER.lock().unwrap_or_else(PoisonError::into_inner);
        if settings.save_interval.is_zero() {
            saver.save_account(&settings, false);
            saver.account = None;
            drop(saver);
            thread::park();
            continue;
        }
        saver.account.get_or_insert_with(Account::since_last_flush);
        if last.elapsed() >= settings.save_interval {
            saver.save_account(&settings, true);
            last = Instant::now();
        }
        drop(saver);
        thread::park_timeout(settings.save_interval.saturating_sub(last.elapsed()));
    }
}
