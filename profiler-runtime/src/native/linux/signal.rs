//! The timers' signal, and its handler.

use super::PERIOD_NS;
use crate::native::take_sample;
use std::ffi::{c_int, c_void};
use std::{io, mem, ptr};

/// By default it is ignored, and debuggers pass it on. SIGPROF would kill a program that resets its
/// signals, and other profilers want it.
pub const NUMBER: c_int = libc::SIGURG;

/// Checks that the signal is the profiler's. `may_install`: it may still have its default action.
pub fn claim(may_install: bool) -> Result<(), String> {
    let ours = on_signal as extern "C" fn(_, _, _) as libc::sighandler_t;
    // SAFETY: zeros are a valid `sigaction`, the calls use only this one, and the handler is safe at any moment.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(NUMBER, ptr::null(), &raw mut action);
        if action.sa_sigaction == ours {
            return Ok(());
        }
        if action.sa_sigaction != libc::SIG_DFL || !may_install {
            return Err("the program has set its own action for SIGURG, which sampling needs".into());
        }
        action.sa_sigaction = ours;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        // Another handler that held the thread in the middle of a sample would hold up the queue.
        libc::sigfillset(&raw mut action.sa_mask);
        if libc::sigaction(NUMBER, &raw const action, ptr::null_mut()) != 0 {
            return Err(format!("its handler could not be set ({})", io::Error::last_os_error()));
        }
    }
    Ok(())
}

/// It makes no system call, so `errno` stays as it was.
extern "C" fn on_signal(_: c_int, info: *const libc::siginfo_t, context: *const c_void) {
    // SAFETY: the kernel passes both, and a handler that calls the one it replaced passes them on, or null.
    let (Some(info), Some(context)) =
        (unsafe { (info.as_ref(), context.cast::<libc::ucontext_t>().as_ref()) })
    else {
        return;
    };
    if info.si_code != libc::SI_TIMER {
        return;
    }
    // SAFETY: it reads an integer. A timer's `si_overrun`, which `libc` does not name, lies where `si_uid` does.
    let skipped = unsafe { info.si_uid() };
    #[cfg(target_arch = "x86_64")]
    let address = context.uc_mcontext.gregs[libc::REG_RIP as usize];
    #[cfg(target_arch = "aarch64")]
    let address = context.uc_mcontext.pc;
    take_sample(address as usize, (1 + u64::from(skipped)) * PERIOD_NS);
}
