//! The last report of a process: at `exit`, at a panic that aborts, and at a signal that would kill it.

#[cfg(all(any(target_os = "linux", target_os = "macos"), not(miri)))]
mod signals;

/// Elsewhere a signal is left alone.
#[cfg(not(all(any(target_os = "linux", target_os = "macos"), not(miri))))]
mod signals {
    pub fn watch(_: fn()) {}

    pub fn is_pending() -> bool {
        false
    }
}

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{panic, process};

use crate::inside::{Side, unrecorded};
use crate::machine::spawn_without_signals;
use crate::options::warn;

/// A signal can leave a thread stopped with a lock held, and a disk can hang.
const LONGEST_SAVE: Duration = Duration::from_secs(20);
/// Standard error may be a pipe that nobody reads.
const LONGEST_PRINT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(2);

/// Saves the last report, and returns what to print.
type LastReport = fn() -> String;

static LAST_REPORT: OnceLock<LastReport> = OnceLock::new();
/// The process that asked for the report. A forked child inherits the hooks, and must not use them.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static HAS_RECORDED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Has this process call `report` when it ends, and print the text that it returns.
pub fn at_end(report: LastReport) {
    unrecorded(|| {
        PROCESS.store(process::id(), SeqCst);
        if LAST_REPORT.set(report).is_ok() {
            add_hooks();
        }
        watch_signals();
    });
}

/// Whether the last report is under way, or a signal has asked for it.
pub fn is_ending() -> bool {
    IS_EXITING.load(SeqCst) || signals::is_pending()
}

/// Keeps a program that a signal has ended from exiting with a status of its own.
pub fn yield_to_signal() {
    while signals::is_pending() {
        std::thread::sleep(POLL);
    }
}

/// Says that there is something to report from now on.
pub fn on_first_call() {
    HAS_RECORDED.store(true, SeqCst);
    watch_signals();
}

/// Not before the first recorded call. By then most programs have set their own handlers, and
/// some libraries set none where they find one.
fn watch_signals() {
    if HAS_RECORDED.load(SeqCst) && PROCESS.load(SeqCst) == process::id() {
        signals::watch(report_in_bounded_time);
    }
}

fn add_hooks() {
    if !cfg!(miri) && atexit(on_exit) != 0 {
        warn("cannot register the report at exit");
    }
    if cfg!(panic = "abort") && !std::thread::panicking() {
        let print_message = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            print_message(panic);
            on_exit();
        }));
    }
}

extern "C" fn on_exit() {
    yield_to_signal();
    if PROCESS.load(SeqCst) != process::id() || IS_EXITING.swap(true, SeqCst) {
        return;
    }
    // A signal handler or a callback that calls `exit` may have interrupted the profiler.
    if Side::now() != Side::Program {
        report_in_bounded_time();
    } else {
        unrecorded(|| print(&save()));
    }
    yield_to_signal();
}

/// Reports on another thread, and gives up on it if it is stuck.
fn report_in_bounded_time() {
    let progress = Arc::new(Progress::default());
    let shared = Arc::clone(&progress);
    let work = move || {
        let text = save();
        shared.saved.store(true, SeqCst);
        print(&text);
        shared.printed.store(true, SeqCst);
    };
    let spawned = spawn_without_signals("profiler-report", || unrecorded(work));
    if spawned.is_ok() && wait_for(&progress.saved, LONGEST_SAVE) {
        wait_for(&progress.printed, LONGEST_PRINT);
    }
}

#[derive(Default)]
struct Progress {
    saved: AtomicBool,
    printed: AtomicBool,
}

/// Says whether it was done in time.
fn wait_for(done: &AtomicBool, longest: Duration) -> bool {
    let start = Instant::now();
    while !done.load(SeqCst) && start.elapsed() < longest {
        std::thread::sleep(POLL);
    }
    done.load(SeqCst)
}

fn save() -> String {
    LAST_REPORT.get().and_then(|report| panic::catch_unwind(report).ok()).unwrap_or_default()
}

fn print(text: &str) {
    if !text.is_empty() {
        let _ = io::stderr().write_all(text.as_bytes());
    }
}
