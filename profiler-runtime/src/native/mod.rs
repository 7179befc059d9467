//! Samples the native functions that CPU time goes to.
//!
//! Each thread has a timer on its own CPU time (`linux`). Its signal's handler puts the interrupted address
//! and the open place in a `queue` (`take`), with no unwinding. A background thread gives new threads their
//! timers and sums the queue into `pending`, where a drain looks up `symbols` and hands the sums to their rows.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod linux;
mod pending;
mod queue;
mod symbols;
mod take;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri))))]
mod linux {
    #[derive(Default)]
    pub struct Timers(());

    impl Timers {
        pub fn follow_threads(&mut self) -> Result<usize, String> {
            Err("it is available only on Linux, on x86-64 and AArch64".into())
        }
    }
}

pub use take::take_sample;

use crate::fork::PerProcess;
use crate::inside::unrecorded;
use crate::record::registry;
use crate::stamp::Stamp;
use crate::tally::{Coverage, Ledger};
use crate::{clock, machine};
use linux::Timers;
use pending::Pending;
use profiler_model::config::Settings;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::Duration;

/// The time between looks for new threads. It is short while they come and go, and a look takes 0.1 ms.
const SHORTEST_REST: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_millis(100);
/// Each thread makes a look take longer.
const REST_PER_THREAD: Duration = Duration::from_micros(100);

static SAMPLER: PerProcess<Mutex<Sampler>> = PerProcess::new(|_| Mutex::default());

#[derive(Default)]
struct Sampler {
    /// `None` while no thread is to be interrupted.
    timers: Option<Timers>,
    thread: Option<Thread>,
    pending: Pending,
    /// Why there are no timers although the setting is on.
    failure: Option<String>,
}

fn lock() -> MutexGuard<'static, Sampler> {
    SAMPLER.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts or stops sampling. Under an injected clock there are no timers, so that tests are exact.
pub(crate) fn configure(settings: &Settings) {
    take::switch(settings.sample_cpu);
    if settings.sample_cpu && !clock::is_injected() {
        lock().start();
    } else if SAMPLER.existing().is_some() {
        let mut sampler = lock();
        sampler.timers = None;
        sampler.failure = None;
    }
}

/// Adds the samples of the places that have finished calls in `ledger`. The others wait for theirs.
pub(crate) fn drain(ledger: &mut Ledger) {
    if let Some(queue) = take::queue() {
        let pending = &mut lock().pending;
        pending.read(queue);
        pending.hand_to(ledger);
    }
}

/// Why sampling has not started, or has stopped.
pub(crate) fn failure() -> Option<String> {
    SAMPLER.existing().and_then(|_| lock().failure.clone())
}

impl Sampler {
    fn start(&mut self) {
        self.timers.get_or_insert_default();
        self.failure = None;
        if self.follow_threads().is_none() {
            return;
        }
        if let Some(thread) = &self.thread {
            return thread.unpark();
        }
        match machine::spawn_without_signals("profiler-cpu", || unrecorded(serve)) {
            Ok(thread) => self.thread = Some(thread),
            Err(error) => self.fail(format!("its thread could not be started ({error})")),
        }
    }

    /// Gives the number of threads, unless sampling has stopped.
    fn follow_threads(&mut self) -> Option<usize> {
        self.timers.as_mut()?.follow_threads().map_err(|cause| self.fail(cause)).ok()
    }

    fn fail(&mut self, cause: String) {
        self.timers = None;
        self.failure = Some(cause);
    }
}

/// The body of the background thread.
fn serve() {
    let mut cpu_ns_before = None;
    let mut threads_before = None;
    let mut rest = SHORTEST_REST;
    loop {
        let mut sampler = lock();
        let threads = sampler.follow_threads();
        let sampled_ns = take::queue().map_or(0, |queue| sampler.pending.read(queue));
        // Outside the model's calls, the profiler's own threads may be what is using the CPU.
        let is_in_call = threads.is_some() && !Stamp::now().is_paused() && registry::has_open_call();
        let cpu_ns = is_in_call.then(cpu_ns_of_other_threads).flatten();
        if let Some((before, now)) = std::mem::replace(&mut cpu_ns_before, cpu_ns).zip(cpu_ns) {
            sampler.pending.coverage.merge(Coverage { sampled_ns, used_ns: now.saturating_sub(before) });
        }
        drop(sampler);
        let is_settled = std::mem::replace(&mut threads_before, threads) == threads;
        rest = if is_settled { LONGEST_REST.min(rest + SHORTEST_REST / 2) } else { SHORTEST_REST };
        match threads {
            Some(threads) => std::thread::park_timeout(rest + REST_PER_THREAD * threads as u32),
            None => std::thread::park(),
        }
    }
}

fn cpu_ns_of_other_threads() -> Option<u64> {
    Some(machine::process_cpu_ns()?.saturating_sub(machine::thread_cpu_ns()?))
}
