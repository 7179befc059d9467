//! What programs do about signals.

#![allow(unsafe_code)]

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_: libc::c_int) {
    WAS_SIGNALLED.store(true, SeqCst);
}

pub fn act(action: &str) {
    match action {
        "handle" => set_sigint(note as extern "C" fn(_) as _),
        "ignore" => set_sigint(libc::SIG_IGN),
        // This is how tokio and signal-hook take a signal: they call the previous handler too.
        "chain" => {
            // SAFETY: the action only stores to an atomic.
            unsafe { signal_hook_registry::register(libc::SIGINT, || note(0)) }.unwrap();
        }
        "await-signal" => {
            while !WAS_SIGNALLED.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        "raise" => raise(libc::SIGINT),
        "fork-and-raise" => in_child(|| raise(libc::SIGTERM)),
        "fork-and-exit" => in_child(|| std::process::exit(3)),
        "fill-stderr" => drop(std::thread::spawn(|| {
            let mut stderr = std::io::stderr().lock();
            println!("ready");
            stderr.write_all(&vec![b'x'; 8 << 20])
        })),
        other => panic!("no action {other}"),
    }
}

fn set_sigint(handler: libc::sighandler_t) {
    // SAFETY: the handler only stores to an atomic, or is `SIG_IGN`.
    unsafe { libc::signal(libc::SIGINT, handler) };
}

fn raise(signal: libc::c_int) {
    // SAFETY: it takes no pointer.
    unsafe { libc::raise(signal) };
}

/// Prints the child's wait status.
pub fn in_child(work: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child uses only the profiler and the allocator, which are made for it, and `status` outlives the wait.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            work();
            libc::_exit(0);
        }
        libc::waitpid(child, &raw mut status, 0);
    }
    println!("{status}");
}

/// Each child makes 5 passes and steps, and exits with 0 if its report has just those. Meanwhile another
/// thread keeps taking the profiler's locks.
pub fn count_in_children(pass: &(dyn Fn() + Sync)) {
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let session = profiler::Session::new("from before").start();
    let count = || {
        for _ in 0..5 {
            pass();
            profiler::step(1);
        }
        let is_right = |report: profiler::Report| {
            let steps = report.profile().steps.as_ref().map(|steps| steps.count);
            (report.totals().calls, steps) == (15, Some(5))
        };
        let status = i32::from(!(is_right(session.snapshot()) && is_right(profiler::flush())));
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(status) }
    };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(std::sync::atomic::Ordering::SeqCst) {
                pass();
                drop(profiler::snapshot());
            }
        });
        (0..20).for_each(|_| in_child(count));
        is_done.store(true, std::sync::atomic::Ordering::SeqCst);
    });
}

/// The child makes 5 passes, waits for a line or the end of its input, and ends with no report.
pub fn save_in_child(pass: &dyn Fn()) {
    in_child(|| {
        (0..5).for_each(|_| pass());
        std::io::stdin().read_line(&mut String::new()).unwrap();
    });
}
