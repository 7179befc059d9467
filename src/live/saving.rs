//! Saves reports, and saves a running job again and again so that killing it loses little.

use super::{analysed, print, warning};
use crate::{Error, Report};
use profiler_model::config::Settings;
use profiler_report::RunFolder;
use profiler_runtime::machine::spawn_without_signals;
use profiler_runtime::{Account, Service, exit, settings, unrecorded, warn};
use std::mem::replace;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Instant;

profiler_runtime::submit! { Service(follow_settings) }

static SAVER: Mutex<Saver> =
    Mutex::new(Saver { folder: RunFolder::new(), account: None, has_warned: false, has_announced: false });
static PERIODIC: OnceLock<Option<Thread>> = OnceLock::new();

pub(super) struct Saver {
    folder: RunFolder,
    /// Everything since the last report, while periodic saving is on.
    account: Option<Account>,
    has_warned: bool,
    has_announced: bool,
}

/// Held from a flush until its report is saved, so that neither a periodic save nor the end of the
/// process comes between them.
pub(super) struct Locked(Option<MutexGuard<'static, Saver>>);

/// A forked child goes without, since it might wait for ever for a thread of its parent's.
pub(super) fn lock() -> Locked {
    static PROCESS: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    let is_ours =
        PROCESS.compare_exchange(0, process, Relaxed, Relaxed).err().is_none_or(|first| first == process);
    Locked(is_ours.then(|| SAVER.lock().unwrap_or_else(PoisonError::into_inner)))
}

impl Locked {
    pub fn save_final(&mut self, report: &Report, dir: &Path) -> Result<PathBuf, Error> {
        match &mut self.0 {
            Some(saver) => saver.finish(report, dir),
            None => report.save(dir),
        }
    }

    /// Ends a job that has been saved, and has nothing left to report. Returns what to print.
    pub fn close(&mut self, settings: &Settings) -> String {
        let Some(saver) = self.0.as_mut().filter(|saver| saver.folder.is_unfinished()) else {
            return String::new();
        };
        let text = saver.save_account(settings, false);
        saver.restart();
        text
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
    if settings.save_interval.is_zero() && PERIODIC.get().is_none() {
        return;
    }
    let spawn = || {
        let spawned = spawn_without_signals("profiler-saver", || unrecorded(save_periodically));
        spawned.inspect_err(|cause| warn(format_args!("cannot start periodic saves: {cause}"))).ok()
    };
    if let Some(thread) = PERIODIC.get_or_init(spawn) {
        thread.unpark();
    }
}

fn save_periodically() {
    let mut last = Instant::now();
    while let Locked(Some(mut saver)) = lock() {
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
