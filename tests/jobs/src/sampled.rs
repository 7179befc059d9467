//! What programs do while their CPU time is sampled.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use profiler::profile_layer;

use crate::unix::in_child;

/// Ten of the slowest kernel's ticks.
const BURN_NS: u64 = 100_000_000;

pub fn act(action: &str) {
    match action {
        "alone" => alone(),
        "pooled" => pooled(),
        "fork" => in_child(|| {
            alone();
            let has_samples = !profiler::flush().totals().functions.is_empty();
            std::process::exit(i32::from(!has_samples));
        }),
        "exec" => {
            let error =
                Command::new("/proc/self/exe").arg("cpu:unrecorded").env("PROFILER_PAUSED", "1").exec();
            panic!("{error}")
        }
        "unrecorded" => on_caller(),
        "sleep-beside-work" => sleep_beside_work(),
        "handle" => set_action(note as extern "C" fn(_) as _),
        "reset" => set_action(libc::SIG_DFL),
        "expect-own-handler" => {
            assert!(!WAS_SIGNALLED.load(SeqCst));
            // SAFETY: it takes no pointer.
            unsafe { libc::raise(libc::SIGURG) };
            assert!(WAS_SIGNALLED.load(SeqCst));
        }
        other => panic!("no action {other}"),
    }
}

fn thread_cpu_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A function that spends CPU time in its own body, even in a debug build, and finds `errno` as it left it.
macro_rules! burner {
    ($name:ident, $seed:literal) => {
        #[inline(never)]
        fn $name() {
            // SAFETY: it has no preconditions.
            let errno = unsafe { libc::__errno_location() };
            let end = thread_cpu_ns() + BURN_NS;
            while thread_cpu_ns() < end {
                // SAFETY: the pointer is to this thread's `errno`.
                unsafe { errno.write_volatile(libc::EDOM) };
                let (mut turns, mut state) = (0, black_box($seed));
                while turns < 1_000_000 {
                    state = state >> 1 ^ turns ^ state << 3;
                    turns += 1;
                }
                black_box::<u64>(state);
                // SAFETY: as above.
                assert_eq!(unsafe { errno.read_volatile() }, libc::EDOM);
            }
        }
    };
}
burner!(on_caller, 1);
burner!(on_pool, 2);

#[profile_layer]
fn alone() {
    on_caller();
}

/// The worker starts after sampling has, and waits until the profiler has found it.
#[profile_layer]
fn pooled() {
    let work = || {
        // SAFETY: it has no preconditions.
        let timer = format!("tid.{}\n", unsafe { libc::gettid() });
        while std::fs::read_to_string("/proc/self/timers").is_ok_and(|timers| !timers.contains(&timer)) {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        on_pool();
    };
    std::thread::spawn(work).join().unwrap();
}

/// `poll` is not restarted after a handler, whatever its flags.
fn sleep_beside_work() {
    let worker = std::thread::spawn(pooled);
    while !worker.is_finished() {
        // SAFETY: with no descriptors it only sleeps.
        assert_eq!(unsafe { libc::poll(std::ptr::null_mut(), 0, 20) }, 0);
    }
}

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_: libc::c_int) {
    WAS_SIGNALLED.store(true, SeqCst);
}

fn set_action(action: libc::sighandler_t) {
    // SAFETY: the handler only stores to an atomic, or is `SIG_DFL`.
    unsafe { libc::signal(libc::SIGURG, action) };
}
