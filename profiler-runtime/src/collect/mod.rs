//! The one drain, and the consumers that it feeds: `flush`, each session, and periodic saves. None takes
//! anything from another.
//!
//! A lock orders the consumers. No recorded call waits for it.

mod checkpoints;
mod leaks;
mod memory;
mod periods;
mod snapshots;
mod steps;

pub(crate) use checkpoints::{Passage, Point};
pub(crate) use leaks::Verdict;
pub(crate) use memory::{HeapPeak, HeapSums};
pub(crate) use periods::Recorded;

use crate::fork::PerProcess;
use crate::machine::Window;
use crate::options::{self, Stage};
use crate::record::{self, registry};
use crate::tally::{Lap, Named};
use crate::tree::places;
use crate::{clock, device, heap, native};
use periods::{Period, Periods};
use profiler_model::hash::FastMap;
use snapshots::Snapshots;
use std::sync::{Mutex, MutexGuard, PoisonError};
use steps::{EndedStep, StepLog};

/// The key of the consumer that `flush` restarts.
pub(crate) const FLUSH: u64 = 0;

pub(crate) struct Collector {
    periods: Periods,
    consumers: FastMap<u64, Consumer>,
    /// The stage in which the calls that the threads now hold were made.
    stage: Stage,
    /// The heap's totals when they were last read. `None` before the first time.
    totals: Option<heap::Totals>,
    checkpoints: checkpoints::Open,
    leaks: leaks::Leaks,
}

/// What one consumer has beside the periods since it began.
#[derive(Default)]
pub(crate) struct Consumer {
    since: Period,
    pub steps: StepLog,
    pub snapshots: Snapshots,
    pub checkpoints: Named<Passage>,
    /// When it began, and the machine since. `None` until the program's first recorded call.
    pub opened: Option<(u64, Window)>,
}

impl Consumer {
    fn open(&mut self, at_ns: u64) {
        self.opened.get_or_insert_with(|| (at_ns, Window::open()));
    }
}

/// All that one consumer has gathered.
pub(crate) struct Gathered<'a> {
    pub recorded: &'a Recorded,
    pub consumer: &'a Consumer,
    pub growth: Verdict,
}

impl Gathered<'_> {
    pub fn is_empty(&self) -> bool {
        let Consumer { steps, snapshots, checkpoints, .. } = self.consumer;
        let has_no_calls = self.recorded.ledger.is_empty() && self.recorded.warmup.is_empty();
        has_no_calls && steps.is_empty() && snapshots.entries.is_empty() && checkpoints.is_empty()
    }
}

static COLLECTOR: PerProcess<Mutex<Collector>> = PerProcess::new(|_| {
    Mutex::new(Collector {
        periods: Periods::default(),
        consumers: FastMap::from_iter([(FLUSH, Consumer::default())]),
        stage: options::now().stage(),
        totals: None,
        checkpoints: Default::default(),
        leaks: Default::default(),
    })
});

/// Only for a thread that is inside the profiler.
pub(crate) fn lock() -> MutexGuard<'static, Collector> {
    COLLECTOR.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens the consumers at the first recorded call. If they are in use, their user opens them.
pub(crate) fn on_first_call(now_ns: u64) {
    if let Ok(mut collector) = COLLECTOR.get().try_lock() {
        collector.consumers.values_mut().for_each(|consumer| consumer.open(now_ns));
        collector.read_heap(now_ns);
    }
}

impl Collector {
    fn drain(&mut self) {
        device::resolve();
        self.read_heap(clock::now_ns());
        let options = options::now();
        let current = self.periods.current();
        current.has_shared_bytes |= heap::was_shared();
        let ledger = if self.stage == Stage::WarmUp { &mut current.warmup } else { &mut current.ledger };
        registry::drain(|buffer| ledger.merge(&buffer.into_ledger(), &options.settings));
        native::drain(ledger);
        device::drain(ledger, &options.settings);
    }

    /// Adds what has happened to the heap since the last reading to the period and the open checkpoints.
    fn read_heap(&mut self, now_ns: u64) {
        let totals = heap::Totals::now();
        if let Some(earlier) = &self.totals {
            let peak = heap::peak::read();
            self.checkpoints.raise_peaks(peak.bytes);
            if record::first_call_ns().is_some() {
                self.periods.current().heap.add(&totals.since(earlier), peak);
            }
        }
        self.totals = Some(totals);
        heap::peak::restart(now_ns);
    }

    /// Adds a consumer of the calls that finish from now on.
    pub fn add(&mut self, key: u64) {
        self.drain();
        record::restart_sketches();
        let mut consumer = Consumer { since: self.periods.cut(), ..Consumer::default() };
        consumer.open(clock::now_ns());
        self.consumers.insert(key, consumer);
    }

    /// Adds a consumer that begins with what the next flush would give.
    pub fn add_like_flush(&mut self, key: u64) {
        let Consumer { since, steps, snapshots, checkpoints, opened } =
            self.consumers.entry(FLUSH).or_default();
        let consumer = Consumer {
            since: *since,
            steps: steps.clone(),
            snapshots: snapshots.clone(),
            checkpoints: checkpoints.clone(),
            opened: opened.as_ref().map(|&(at_ns, _)| (at_ns, Window::open())),
        };
        self.consumers.insert(key, consumer);
    }

    pub fn remove(&mut self, key: u64) {
        self.consumers.remove(&key);
        self.tidy();
    }

    /// A consumer from before a fork has, in the child, what the child has recorded and not yet flushed.
    pub fn read<R>(&mut self, key: u64, read: impl FnOnce(Gathered<'_>) -> R) -> R {
        self.drain();
        if !self.consumers.contains_key(&key) {
            self.add_like_flush(key);
        }
        let consumer = self.consumers.entry(key).or_default();
        if let Some(first_call) = record::first_call_ns() {
            consumer.open(first_call);
        }
        let growth = if consumer.steps.is_empty() { Verdict::default() } else { self.leaks.verdict() };
        let recorded = self.periods.since(consumer.since, &options::now().settings);
        let result = read(Gathered { recorded, consumer, growth });
        self.tidy();
        result
    }

    /// Lets the next flush begin where it has just been read.
    pub fn restart_flush(&mut self, now_ns: u64) {
        let mut consumer = Consumer { since: self.periods.cut(), ..Consumer::default() };
        if record::first_call_ns().is_some() {
            consumer.open(now_ns);
        }
        self.consumers.insert(FLUSH, consumer);
        record::forget_models();
        record::restart_sketches();
        self.tidy();
        let options = options::now();
        if places::is_crowded(&options.settings) {
            self.periods.keep_only(self.consumers.values().map(|consumer| consumer.since), &options.settings);
            places::release(self.periods.places());
        }
    }

    /// At twice as many periods as consumers, so that its cost is a constant for each.
    fn tidy(&mut self) {
        if self.periods.len() > 2 * self.consumers.len() {
            self.periods
                .keep_only(self.consumers.values().map(|consumer| consumer.since), &options::now().settings);
        }
    }

    /// Keeps the calls of a stage that is ending apart from those of the next. Says if one ended.
    pub fn enter_stage(&mut self, stage: Stage) -> bool {
        let is_new = stage != self.stage;
        if is_new {
            self.drain();
            self.stage = stage;
        }
        is_new
    }

    /// `timed` is `None` where the step's thread had done nothing that shows when it began.
    pub fn end_step(&mut self, samples: u64, timed: Option<Lap>) {
        let options = options::now();
        let is_warmup = options.stage() == Stage::WarmUp;
        let is_paused = options.is_paused();
        let number = clock::end_step();
        let live_heap_bytes = (heap::is_on() && heap::is_counted()).then(heap::live_bytes);
        self.leaks.on_step(number, live_heap_bytes, is_paused);
        let step = EndedStep { number, samples, is_warmup, timed, live_heap_bytes };
        for steps in self.consumers.values_mut().map(|consumer| &mut consumer.steps) {
            steps.all_samples = steps.all_samples.saturating_add(samples);
            if !is_paused {
                steps.add(&step, options.settings.max_steps);
            }
        }
        if self.enter_stage(options.stage()) {
            options::change(|_| ());
        }
    }
}
