//! A timer for each thread, on that thread's CPU time.
//!
//! One timer for the process would be simpler, but its signals merge when several cores are busy, and may go
//! to a thread that is asleep and cut its system call short. These timers also end at `exec`, unlike
//! `setitimer`'s, and a forked child does not inherit them.

#![allow(unsafe_code)]

mod signal;

use profiler_model::hash::FastMap;
use std::{fs, io, mem, ptr};

/// The kernel looks at CPU timers only at its ticks, 100 to 1,000 a second, and says how many it has skipped.
const PERIOD_NS: u64 = 1_000_000;
/// A thread that blocks the signal may only be starting, so it is looked at again: after 1, 2, 4 and 8 scans,
/// and then at this distance.
const MOST_SCANS_APART: u64 = 16;

#[derive(Default)]
pub(super) struct Timers {
    threads: FastMap<libc::pid_t, Thread>,
    scans: u64,
}

struct Thread {
    timer: Option<Timer>,
    first_scan: u64,
    last_scan: u64,
}

impl Timers {
    /// Starts the timers of new threads and drops those of ended ones. Gives the number of threads.
    pub fn follow_threads(&mut self) -> Result<usize, String> {
        signal::claim(self.scans == 0)?;
        self.scans += 1;
        let scan = self.scans;
        let tasks = match fs::read_dir("/proc/self/task") {
            Ok(tasks) => tasks,
            Err(error) if scan == 1 => return Err(format!("the threads could not be listed ({error})")),
            // The program may be out of file descriptors for a moment.
            Err(_) => return Ok(self.threads.len()),
        };
        let mut refusal = None;
        for task in tasks.flatten() {
            let Some(id) = task.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            let new = Thread { timer: None, first_scan: scan, last_scan: scan };
            let thread = self.threads.entry(id).or_insert(new);
            thread.last_scan = scan;
            let age = scan - thread.first_scan;
            if thread.timer.is_none()
                && (age.is_power_of_two() || age.is_multiple_of(MOST_SCANS_APART))
                && takes_signal(id)
            {
                thread.timer = Timer::start(id).map_err(|error| refusal = Some(error)).ok();
            }
        }
        self.threads.retain(|_, thread| thread.last_scan == scan);
        // One refusal may only mean that the thread has ended.
        match refusal.filter(|_| self.threads.values().all(|thread| thread.timer.is_none())) {
            Some(error) => Err(format!("the system gives no timer ({error})")),
            None => Ok(self.threads.len()),
        }
    }
}

/// The profiler's own threads block every signal, and so may one of the program's that calls `sigwait`.
fn takes_signal(thread: libc::pid_t) -> bool {
    let status = fs::read(format!("/proc/self/task/{thread}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let blocked =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:")?.trim(), 16).ok());
    blocked.is_some_and(|blocked| blocked & 1 << (signal::NUMBER - 1) == 0)
}

struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the process, and its id is never followed as a pointer here.
unsafe impl Send for Timer {}

impl Timer {
    fn start(thread: libc::pid_t) -> io::Result<Self> {
        // This is what `pthread_getcpuclockid` gives, which takes no thread's id.
        let clock = !thread << 3 | 0b110;
        // SAFETY: zeros are valid for both structs, and each pointer is to a live variable or may be null.
        unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = thread;
            event.sigev_signo = signal::NUMBER;
            let mut id = ptr::null_mut();
            if libc::timer_create(clock, &raw mut event, &raw mut id) != 0 {
                return Err(io::Error::last_os_error());
            }
            let timer = Self(id);
            let mut times: libc::itimerspec = mem::zeroed();
            times.it_value.tv_nsec = PERIOD_NS as _;
            times.it_interval = times.it_value;
            if libc::timer_settime(timer.0, 0, &raw const times, ptr::null_mut()) != 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is this process's, since a forked child never drops its parent's.
        unsafe { libc::timer_delete(self.0) };
    }
}
