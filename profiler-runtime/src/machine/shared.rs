//! The state that the sampling thread and the windows share.
//!
//! Its lock is held only for arithmetic, never across a file, a library or a hook. So whatever the
//! sampling thread is stuck in, nobody else is.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::nvml::{Driver, GpuStatus};
use super::portable::MemorySize;
use super::tally::Tally;
use super::{Options, os, sampler};

pub struct Shared {
    state: Mutex<State>,
    /// Signals a new interval, and both a request for energy and its answer.
    changed: Condvar,
    /// The process that first used it, or 0.
    process: AtomicU32,
}

pub struct State {
    pub options: Option<Options>,
    spawned: bool,
    /// A slot for each open window.
    pub tallies: Vec<Option<Tally>>,
    pub energy_requests: u64,
    pub energy_answers: u64,
    pub status: Status,
}

/// What the sampling thread has found out, and how it is doing.
#[derive(Debug, Clone)]
pub struct Status {
    pub memory: Option<MemorySize>,
    pub nominal_frequency_mhz: Option<f64>,
    pub driver: Driver,
    pub gpus: Vec<GpuStatus>,
    /// When the thread last stopped sleeping. `None` while it sleeps.
    pub busy_since: Option<Instant>,
    pub cpu_ns: Option<u64>,
    /// Why there is no sampling thread.
    pub failure: Option<String>,
}

impl State {
    pub fn interval(&self) -> Option<Duration> {
        self.options.as_ref().map(|options| options.interval)
    }

    pub fn open_tallies(&mut self) -> impl Iterator<Item = &mut Tally> {
        self.tallies.iter_mut().flatten()
    }
}

impl Shared {
    pub const fn new() -> Self {
        let status = Status {
            memory: None,
            nominal_frequency_mhz: None,
            driver: Driver::Loading,
            gpus: Vec::new(),
            busy_since: None,
            cpu_ns: None,
            failure: None,
        };
        let state = State {
            options: None,
            spawned: false,
            tallies: Vec::new(),
            energy_requests: 0,
            energy_answers: 0,
            status,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), process: AtomicU32::new(0) }
    }

    /// `None` in a forked child, which has no sampling thread and may have inherited a held lock.
    pub fn lock(&self) -> Option<MutexGuard<'_, State>> {
        let process = std::process::id();
        let first = self.process.compare_exchange(0, process, Ordering::Relaxed, Ordering::Relaxed);
        (first.is_ok() || first == Err(process))
            .then(|| self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Releases the lock until a change is signalled or `longest` has passed.
    pub fn wait<'a>(&self, state: MutexGuard<'a, State>, longest: Duration) -> MutexGuard<'a, State> {
        self.changed.wait_timeout(state, longest).unwrap_or_else(PoisonError::into_inner).0
    }

    pub fn signal(&self) {
        self.changed.notify_all();
    }

    pub fn start(&'static self, options: Options) {
        let Some(mut state) = self.lock() else { return };
        if state.spawned {
            if let Some(current) =
                state.options.as_mut().filter(|current| current.interval != options.interval)
            {
                current.interval = options.interval;
                self.signal();
            }
            return;
        }
        state.options = Some(options.clone());
        if options.interval.is_zero() {
            return;
        }
        state.spawned = true;
        state.status.busy_since = Some(Instant::now());
        drop(state);
        let body = move || (options.wrap)(&mut || sampler::run(self, &options));
        if let Err(error) = os::spawn_without_signals("layer-profiler", body) {
            self.fail(format!("could not be started ({error})"));
        }
    }

    pub fn fail(&self, what: String) {
        if let Some(mut state) = self.lock() {
            state.status.failure = Some(what);
            state.status.busy_since = None;
        }
    }

    /// Asks the sampling thread to read the GPUs' energy counters now, if it can.
    pub fn request_energy(&self, state: &mut State) {
        if !state.status.gpus.is_empty() && state.status.failure.is_none() {
            state.energy_requests += 1;
            self.signal();
        }
    }
}
