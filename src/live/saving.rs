//! Saves reports, and saves a running job again and again so that killing it loses little.

use super::{analysed, print, warning};
use crate::{Error, Report};
use profiler_model::config::Settings;
use profiler_report::RunFolder;
use profiler_runtime::machine::spawn_without_signals;
use profiler_runtime::{Account, PerProcess, Service, exit, settings, unrecorded, warn};
use std::mem::replace;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Instant;

profiler_runtime::submit! { Service(follow_settings) }

// A forked child has neither its parent's thread nor a claim to its folder, and the lock may be held.
static SAVER: PerProcess<Mutex<Saver>> = PerProcess::new(|_| Mutex::default());
static PERIODIC: PerProcess<OnceLock<Option<Thread>>> = PerProcess::new(|_| OnceLock::new());

#[derive(Default)]
pub(super) struct Saver {
    folder: RunFolder,
    /// Everything since the last report, while periodic saving is on.
    account: Option<Account>,
    has_warned: bool,
    has_announced: bool,
}

/// Held from a flush until its report is saved, so that neither a periodic save nor the end of the
/// process comes between them.
pub(super) type Locked = MutexGuard<'static, Saver>;

pub(super) fn lock() -> Locked {
    unrecorded(|| SAVER.get()).lock().unwrap_or_else(PoisonError::into_inner)
}

impl Saver {
    pub fn save_final(&mut self, report: &Report, dir: &Path) -> Result<PathBuf, Error> {
        self.restart();
        self.folder.save(report, dir)
    }

    /// Ends a job that has been saved, and has nothing left to report. Returns what to print.
    pub fn close(&mut self, settings: &Settings) -> String {
        if !self.folder.is_unfinished() {
            return String::new();
        }
        let text = self.save_account(settings, false);
        self.restart();
        text
    }

    fn restart(&mut self) {
        self.account = self.account.take().map(|_| Account::since_last_flush());
    }

    /// Returns what to print.
    fn save_account(&mut self, settings: &Settings, in_progress: bool) -> String {
        let (Some(account), Some(dir)) = (&self.account, settings.save_dir()) else { return String::new() };
        let mut profile = account.snapshot();
        profile.run.in_progress = in_progress;
        let report = analysed(profile, settings);
        if report.is_empty() {
            return String::new();
        }
        match self.folder.save(&report, dir) {
            Ok(folder) if in_progress && settings.print && !replace(&mut self.has_announced, true) => {
                format!(
                    "layer-profiler: saving this run every {:?} in {}\n",
                    settings.save_interval,
                    folder.display()
                )
            }
            Err(error) if !replace(&mut self.has_warned, true) => warning(error),
            _ => String::new(),
        }
    }
}

fn follow_settings(settings: &Settings) {
    let periodic = unrecorded(|| PERIODIC.get());
    if settings.save_interval.is_zero() && periodic.get().is_none() {
        return;
    }
    let spawn = || {
        let spawned = spawn_without_signals("profiler-saver", || unrecorded(save_periodically));
        spawned.inspect_err(|cause| warn(format_args!("cannot start periodic saves: {cause}"))).ok()
    };
    if let Some(thread) = periodic.get_or_init(spawn) {
        thread.unpark();
    }
}

fn save_periodically() {
    let mut last = Instant::now();
    loop {
        let mut saver = lock();
        let settings = settings();
        let interval = settings.save_interval;
        let mut text = String::new();
        if interval.is_zero() {
            text = saver.save_account(&settings, false);
            saver.account = None;
        } else {
            saver.account.get_or_insert_with(Account::since_last_flush);
            if last.elapsed() >= interval {
                // A save after the last report would leave an unfinished run beside it.
                if !exit::is_ending() {
                    text = saver.save_account(&settings, true);
                }
                last = Instant::now();
            }
        }
        drop(saver);
        print(text);
        if interval.is_zero() {
            thread::park();
        } else {
            thread::park_timeout(interval.saturating_sub(last.elapsed()));
        }
    }
}
