//! One consumer's view of the machine, from when it opened until it is read.

use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use profiler_model::profile::{Gpu, Note, Sampling, System};

use super::reading::Reading;
use super::shared::{Shared, State};
use super::tally::Tally;
use super::{SHARED, fragmentation, gaps, visible};

/// The longest that reading a window waits for the GPUs' energy counters.
const ENERGY_GRACE: Duration = Duration::from_millis(25);
/// Energy over a smaller share of the window than this would understate what a sample takes.
const LEAST_ENERGY_COVERAGE: f64 = 0.95;

/// Gathers what the machine does from now on. Any number can be open, also before `start`.
pub struct Window {
    shared: &'static Shared,
    /// Its place in the shared state. `None` in a forked child.
    slot: Option<usize>,
    sampler_cpu_ns: u64,
}

impl Window {
    /// Reads the kernel's counters, which takes a fraction of a millisecond.
    pub fn open() -> Self {
        Self::open_on(&SHARED)
    }

    pub(super) fn open_on(shared: &'static Shared) -> Self {
        let mut window = Self { shared, slot: None, sampler_cpu_ns: 0 };
        window.restart();
        window
    }

    /// Forgets everything so far.
    pub fn restart(&mut self) {
        let is_off = self.shared.lock().is_none_or(|state| state.interval() == Some(Duration::ZERO));
        let tally = Tally::open(&if is_off { Reading::empty(Instant::now()) } else { Reading::take() });
        let Some(mut state) = self.shared.lock() else { return };
        let slot = *self.slot.get_or_insert_with(|| {
            state.tallies.iter().position(Option::is_none).unwrap_or_else(|| {
                state.tallies.push(None);
                state.tallies.len() - 1
            })
        });
        state.tallies[slot] = Some(tally);
        self.sampler_cpu_ns = state.status.cpu_ns.unwrap_or(0);
        if !is_off {
            self.shared.request_energy(&mut state);
        }
    }

    /// What the machine did since the window opened, and what went wrong in finding out.
    ///
    /// `items` is what `step` counted meanwhile, for the energy per sample. With GPUs, this gives the
    /// sampling thread up to 25 ms to read their energy, unless that thread is already overdue.
    pub fn read(&self, items: u64) -> (System, Vec<Note>) {
        let unsampled = |reason| (gaps::nothing_measured(reason), Vec::new());
        let (Some(state), Some(slot)) = (self.shared.lock(), self.slot) else {
            return unsampled("a forked process has no sampling thread");
        };
        let Some(options) = state.options.clone() else { return unsampled("nothing has been recorded yet") };
        let is_off = options.interval.is_zero();
        let state = if is_off { state } else { self.await_energy(state) };
        let Some(tally) = state.tallies[slot].clone().filter(|tally| !is_off || tally.is_sampled()) else {
            return unsampled("sampling is off");
        };
        let status = state.status.clone();
        drop(state);

        let last = Reading::take();
        let mut system =
            tally.close(&last, options.interval, status.gpus.iter().map(|gpu| gpu.gpu.clone()).collect());
        system.sampling = Some(record!(Sampling {
            interval_ns: options.interval.as_nanos() as u64,
            cpu_ns: status.cpu_ns.map(|ns| ns.saturating_sub(self.sampler_cpu_ns)),
        }));
        system.memory_total_bytes = status.memory.and_then(|memory| memory.total_bytes);
        system.memory_limit_bytes = status.memory.and_then(|memory| memory.limit_bytes);
        system.nominal_frequency_mhz = status.nominal_frequency_mhz;
        for gpu in &mut system.gpus {
            gpu.energy_per_sample = energy_per_item(gpu, system.usage.duration_ns, items);
        }
        visible::number(&mut system.gpus, |name| std::env::var(name).ok());
        gaps::explain(&mut system, &status, items);
        match fragmentation::measure(&options, &last) {
            Ok(fragmentation) => system.fragmentation = Some(fragmentation),
            Err(reason) => system.unmeasured.push(gaps::unmeasured("fragmentation", reason)),
        }
        (system, gaps::notes(&status))
    }

    fn await_energy<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.shared.request_energy(&mut state);
        let (request, since) = (state.energy_requests, state.status.busy_since.unwrap_or_else(Instant::now));
        while state.energy_answers < request && state.status.failure.is_none() {
            let Some(rest) = ENERGY_GRACE.checked_sub(since.elapsed()) else { break };
            state = self.shared.wait(state, rest);
        }
        state
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if let (Some(mut state), Some(slot)) = (self.shared.lock(), self.slot) {
            state.tallies[slot] = None;
        }
    }
}

pub(super) fn energy_per_item(gpu: &Gpu, window_ns: u64, items: u64) -> Option<f64> {
    let is_covered = gpu.usage.energy_ns? as f64 >= LEAST_ENERGY_COVERAGE * window_ns as f64;
    (is_covered && items > 0).then_some(gpu.usage.energy_joules? / items as f64)
}
