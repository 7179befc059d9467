//! Puts off the death by SIGINT, SIGTERM or SIGHUP until the report is saved.
//!
//! A handler may not allocate or lock, so it only wakes a thread through a pipe. That thread reports, and
//! then raises the signal again with its default action, which gives the wait status of a plain build.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::{mem, process, ptr};

#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(target_os = "macos")]
use libc::__error as errno_location;

use crate::inside::{Side, unrecorded};
use crate::machine::spawn_without_signals;
use crate::options::warn;

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
/// The interrupted thread does no more of the program's work, unless the report takes longer than
/// this. It may then be waiting for a lock of that thread's, such as `malloc`'s.
const LONGEST_HOLD_MS: u64 = 1000;
/// A sooner SIGINT is no second Ctrl-C: `timeout` signals its child and then the whole group.
const REPEAT_MS: u64 = 250;

/// The process whose thread reads the pipe.
static WATCHED: AtomicU32 = AtomicU32::new(0);
static PIPE: AtomicI32 = AtomicI32::new(-1);
/// Zero, or the time of the first signal in milliseconds, above a byte for its number.
static PENDING: AtomicU64 = AtomicU64::new(0);

/// Calls `report` before one of the signals kills this process. A signal that the program handles or
/// ignores is left alone.
pub fn watch(report: fn()) {
    let is_fatal = |&signal: &c_int| handler_of(signal) == Some(libc::SIG_DFL);
    if WATCHED.swap(process::id(), SeqCst) == process::id() {
        return;
    }
    PENDING.store(0, SeqCst);
    PIPE.store(-1, SeqCst);
    let started = io::pipe().and_then(|(reader, writer)| {
        spawn_without_signals("profiler-signal", move || unrecorded(|| serve(reader, report)))?;
        PIPE.store(writer.into_raw_fd(), SeqCst);
        Ok(())
    });
    match started {
        Ok(()) => SIGNALS.into_iter().filter(is_fatal).for_each(|signal| set_handler(signal, our_handler())),
        Err(cause) => warn(format_args!("a signal will end the program without a report: {cause}")),
    }
}

pub fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0 && WATCHED.load(SeqCst) == process::id()
}

fn serve(mut pipe: PipeReader, report: fn()) {
    let mut signal = [0];
    while pipe.read_exact(&mut signal).is_ok() {
        report();
        take_default_action(signal[0].into());
    }
}

fn our_handler() -> libc::sighandler_t {
    on_signal as extern "C" fn(c_int) as libc::sighandler_t
}

/// All that this calls is async-signal-safe.
extern "C" fn on_signal(signal: c_int) {
    // SAFETY: the pointer is to this thread's `errno`, which lives as long as the thread.
    let errno = unsafe { errno_location().read() };
    // signal-hook, and so tokio, call the handler that they replaced. The signal is then theirs.
    if handler_of(signal) == Some(our_handler()) {
        begin_to_end(signal);
    }
    // SAFETY: as above.
    unsafe { errno_location().write(errno) };
}

fn begin_to_end(signal: c_int) {
    if WATCHED.load(SeqCst) != process::id() {
        return take_default_action(signal);
    }
    let now = now_ms();
    let number = signal as u8;
    if let Err(first) = PENDING.compare_exchange(0, now << 8 | u64::from(number), SeqCst, SeqCst) {
        if signal == libc::SIGINT && now > (first >> 8) + REPEAT_MS {
            take_default_action((first as u8).into());
        }
        return;
    }
    // SAFETY: it reads one byte, from a live variable.
    if unsafe { libc::write(PIPE.load(SeqCst), ptr::from_ref(&number).cast(), 1) } != 1 {
        return take_default_action(signal);
    }
    // The report would wait for a thread that is in the middle of recording.
    while Side::now() == Side::Program && is_pending() && now_ms() < now + LONGEST_HOLD_MS {
        // SAFETY: with no descriptors it only sleeps.
        unsafe { libc::poll(ptr::null_mut(), 0, 10) };
    }
}

/// Kills the process, unless it is the first of a container, for which the default is to go on.
fn take_default_action(signal: c_int) {
    if process::id() != 1 {
        set_handler(signal, libc::SIG_DFL);
        // SAFETY: a `sigset_t` is plain integers, and the calls use only this one.
        unsafe {
            let mut set: libc::sigset_t = mem::zeroed();
            libc::sigemptyset(&raw mut set);
            libc::sigaddset(&raw mut set, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
            libc::raise(signal);
        }
    }
    PENDING.store(0, SeqCst);
}

fn handler_of(signal: c_int) -> Option<libc::sighandler_t> {
    // SAFETY: zeros are a valid `sigaction`, and the call writes only to it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (libc::sigaction(signal, ptr::null(), &raw mut action) == 0).then_some(action.sa_sigaction)
    }
}

/// `handler` is `SIG_DFL` or [`our_handler`].
fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: zeros are a valid `sigaction` with an empty mask, and either handler is safe at any moment.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        // A second Ctrl-C must reach a thread that the first one holds.
        action.sa_flags = libc::SA_RESTART | libc::SA_NODEFER;
        libc::sigaction(signal, &raw const action, ptr::null_mut());
    }
}

fn now_ms() -> u64 {
    // SAFETY: a `timespec` is plain integers, and the call writes only to it.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}
