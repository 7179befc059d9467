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
fn in_child(work: fn()) {
    let mut status = 0;
    // SAFETY: the child only raises a signal or exits, and `status` outlives the wait.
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
