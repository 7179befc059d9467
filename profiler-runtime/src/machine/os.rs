//! Calls into the C library, each with a null result on systems that lack it.

use std::io;
use std::thread::{Builder, Thread};

pub use system::{malloc_bytes, read_resource_usage, thread_id, without_signals};

/// Starts a thread of the profiler's own, which takes no signal and for which nothing waits.
pub fn spawn_without_signals(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    // One instance of the standard library's spawning code serves every caller.
    fn spawn(name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<Thread> {
        Ok(without_signals(|| Builder::new().name(name.into()).spawn(body))?.thread().clone())
    }
    spawn(name, Box::new(body))
}

/// The CPU time of all the process's threads, in one system call.
///
/// Linux brings the time of a thread that is running on another core up to date only at its next
/// scheduler tick, so each such thread may be some milliseconds behind.
#[inline]
pub fn process_cpu_ns() -> Option<u64> {
    system::process_cpu_ns()
}

/// The CPU time of this thread, in one system call.
#[inline]
pub fn thread_cpu_ns() -> Option<u64> {
    system::thread_cpu_ns()
}

/// What glibc's `malloc` has taken from the kernel, and the part of it that is free.
#[derive(Debug, Clone, Copy)]
pub struct MallocBytes {
    pub held: u64,
    pub free: u64,
}

#[cfg(all(any(target_os = "linux", target_os = "macos"), not(miri)))]
#[allow(unsafe_code)]
mod system {
    use std::{mem, ptr};

    use super::MallocBytes;
    use crate::machine::reading::{Count, PerCount};

    pub fn process_cpu_ns() -> Option<u64> {
        clock_ns(libc::CLOCK_PROCESS_CPUTIME_ID)
    }

    pub fn thread_cpu_ns() -> Option<u64> {
        clock_ns(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    /// Tells live threads apart, with no thread-local and no system call. A fork does not change it.
    pub fn thread_id() -> usize {
        // SAFETY: it has no preconditions.
        unsafe { libc::pthread_self() as usize }
    }

    fn clock_ns(clock: libc::clockid_t) -> Option<u64> {
        // SAFETY: a `timespec` is plain integers, and the call writes only to it.
        let time = unsafe {
            let mut time: libc::timespec = mem::zeroed();
            (libc::clock_gettime(clock, &mut time) == 0).then_some(time)
        }?;
        Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    pub fn read_resource_usage(counts: &mut PerCount<Option<u64>>) {
        counts[Count::CpuNs] = process_cpu_ns();
        // SAFETY: an `rusage` is plain integers, and the call writes only to it.
        let usage = unsafe {
            let mut usage: libc::rusage = mem::zeroed();
            (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)
        };
        let Some(usage) = usage else { return };
        let ns = |time: libc::timeval| Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1_000);
        counts[Count::UserNs] = ns(usage.ru_utime);
        counts[Count::SystemNs] = ns(usage.ru_stime);
        counts[Count::VoluntarySwitches] = usage.ru_nvcsw.try_into().ok();
        counts[Count::InvoluntarySwitches] = usage.ru_nivcsw.try_into().ok();
        counts[Count::MinorFaults] = usage.ru_minflt.try_into().ok();
        counts[Count::MajorFaults] = usage.ru_majflt.try_into().ok();
    }

    /// Runs `spawn` with every signal blocked. The new thread inherits that, and so never takes a
    /// signal that the program means to handle on a thread of its own.
    pub fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
        // SAFETY: a `sigset_t` is plain integers, and the calls write only to these two.
        let before = unsafe {
            let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            (libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before) == 0).then_some(before)
        };
        let spawned = spawn();
        if let Some(before) = before {
            // SAFETY: the set is the one that the first call filled in.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
        }
        spawned
    }

    /// It locks each arena in turn and walks its free lists, so it is not for the sampling thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn malloc_bytes() -> Option<MallocBytes> {
        // SAFETY: the name ends in a nul. It is looked up since glibc before 2.33 would not link.
        let symbol = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"mallinfo2".as_ptr()) };
        // SAFETY: this is the function's signature, and a null pointer becomes `None`.
        let mallinfo2: Option<extern "C" fn() -> libc::mallinfo2> = unsafe { mem::transmute(symbol) };
        let info = mallinfo2?();
        Some(MallocBytes { held: info.arena as u64 + info.hblkhd as u64, free: info.fordblks as u64 })
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub fn malloc_bytes() -> Option<MallocBytes> {
        None
    }
}

#[cfg(not(all(any(target_os = "linux", target_os = "macos"), not(miri))))]
mod system {
    use super::MallocBytes;
    use crate::machine::reading::PerCount;

    pub fn process_cpu_ns() -> Option<u64> {
        None
    }

    pub fn thread_cpu_ns() -> Option<u64> {
        None
    }

    pub fn thread_id() -> usize {
        0
    }

    pub fn read_resource_usage(_: &mut PerCount<Option<u64>>) {}

    pub fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
        spawn()
    }

    pub fn malloc_bytes() -> Option<MallocBytes> {
        None
    }
}
