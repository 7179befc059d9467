//! The body of the sampling thread.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use super::nvml::{self, Card};
use super::portable::Portable;
use super::procfs::{self, Frequencies};
use super::reading::{Reading, Sample};
use super::shared::{Shared, State};
use super::{Options, os};

/// Samples lie at least this many times their CPU time apart, which is 0.4% of a core.
const REST_PER_WORK: u32 = 250;
/// Whoever sets a shorter interval than this has chosen to pay for it.
const SHORTEST_PACED: Duration = Duration::from_millis(100);

pub fn run(shared: &Shared, options: &Options) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| Sampler::set_up(shared, options)?.serve())) {
        shared.fail(format!("panicked ({})", message(&*panic)));
    }
}

fn message(panic: &dyn Any) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}

/// The time until the next sample, given the CPU time that one takes.
pub fn pace(interval: Duration, cost: Duration) -> Duration {
    if interval < SHORTEST_PACED { interval } else { interval.max(cost.saturating_mul(REST_PER_WORK)) }
}

struct Sampler<'a> {
    shared: &'a Shared,
    options: &'a Options,
    /// Only where there is no `/proc`.
    portable: Option<Portable>,
    frequencies: Frequencies,
    cards: Vec<Card>,
    last_sample: Instant,
    /// A running mean of the CPU time from one sample to the next.
    cost: Duration,
    cpu_ns_at_last_sample: Option<u64>,
}

enum Task {
    Sample,
    Energy,
}

impl<'a> Sampler<'a> {
    fn set_up(shared: &'a Shared, options: &'a Options) -> Option<Self> {
        let started = Instant::now();
        let mut portable = Portable::new();
        let memory = portable.memory_size();
        let portable = (!procfs::EXISTS).then_some(portable);
        let frequencies = Frequencies::find(Path::new("/sys/devices/system/cpu"), &Reading::take().cores);
        let needs_nominal = procfs::EXISTS && frequencies.mean_mhz().is_none();
        let nominal_frequency_mhz = needs_nominal.then(procfs::nominal_frequency_mhz).flatten();
        {
            let status = &mut shared.lock()?.status;
            status.memory = Some(memory);
            status.nominal_frequency_mhz = nominal_frequency_mhz;
        }
        let (driver, cards) = catch_unwind(|| nvml::load(&options.nvml_path)).unwrap_or_else(|panic| {
            (nvml::Driver::Failed(format!("a panic: {}", message(&*panic))), Vec::new())
        });
        let sampler = Self {
            shared,
            options,
            portable,
            frequencies,
            cards,
            last_sample: started,
            cost: Duration::ZERO,
            cpu_ns_at_last_sample: os::thread_cpu_ns(),
        };
        sampler.publish(|state| {
            state.status.driver = driver;
            shared.request_energy(state);
        })?;
        Some(sampler)
    }

    fn serve(mut self) -> Option<()> {
        loop {
            let (task, requests) = self.next_task()?;
            match task {
                Task::Sample => self.sample(requests)?,
                Task::Energy => self.read_energy(requests)?,
            }
        }
    }

    /// Sleeps until there is one. It comes with the number of requests for energy so far.
    fn next_task(&self) -> Option<(Task, u64)> {
        let mut state = self.shared.lock()?;
        state.status.busy_since = None;
        let task = loop {
            let rest = match state.interval()? {
                Duration::ZERO => Duration::from_hours(24),
                interval => pace(interval, self.cost).saturating_sub(self.last_sample.elapsed()),
            };
            if rest.is_zero() {
                break Task::Sample;
            } else if state.energy_answers < state.energy_requests {
                break Task::Energy;
            }
            state = self.shared.wait(state, rest);
        };
        state.status.busy_since = Some(Instant::now());
        Some((task, state.energy_requests))
    }

    fn read_energy(&mut self, requests: u64) -> Option<()> {
        let at = Instant::now();
        let millijoules: Vec<_> = self.cards.iter_mut().map(Card::millijoules).collect();
        self.publish(|state| {
            state.open_tallies().for_each(|tally| tally.add_energy(at, &millijoules));
            self.answer(state, requests);
        })
    }

    fn answer(&self, state: &mut State, requests: u64) {
        if std::mem::replace(&mut state.energy_answers, requests) < requests {
            self.shared.signal();
        }
    }

    fn sample(&mut self, requests: u64) -> Option<()> {
        let started = Instant::now();
        let gpus = self.cards.iter_mut().map(Card::read).collect();
        let profile_ns = (self.options.now_ns)();
        let mut reading = Reading::take();
        if let Some(portable) = &mut self.portable {
            portable.complete(&mut reading);
        }
        self.last_sample = reading.at;
        let sample = Sample {
            reading,
            profile_ns,
            phase: (self.options.phase)(),
            heap_bytes: (self.options.live_heap_bytes)(),
            frequency_mhz: self.frequencies.mean_mhz(),
            gpus,
        };
        self.publish(|state| {
            let interval = state.interval().unwrap_or_default();
            state.open_tallies().for_each(|tally| tally.add(&sample, interval));
            self.answer(state, requests);
        })?;
        self.update_cost(started);
        Some(())
    }

    fn update_cost(&mut self, started: Instant) {
        let now = os::thread_cpu_ns();
        let spent = match (std::mem::replace(&mut self.cpu_ns_at_last_sample, now), now) {
            (Some(before), Some(now)) => Duration::from_nanos(now.saturating_sub(before)),
            // Without a clock for the thread, wall time is an upper bound.
            _ => started.elapsed(),
        };
        self.cost = (self.cost * 3 + spent) / 4;
    }

    /// Makes the thread's status known, together with `change`.
    fn publish(&self, change: impl FnOnce(&mut State)) -> Option<()> {
        let (gpus, cpu_ns) =
            (self.cards.iter().map(|card| card.status.clone()).collect(), os::thread_cpu_ns());
        let mut state = self.shared.lock()?;
        state.status.gpus = gpus;
        state.status.cpu_ns = cpu_ns;
        change(&mut state);
        Some(())
    }
}
