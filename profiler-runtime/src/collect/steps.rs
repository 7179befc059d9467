//! The steps that one consumer has seen, in bounded memory.

use crate::tally::{Lap, Parts};
use profiler_model::distribution::Distribution;
use profiler_model::history::{self, History};
use profiler_model::profile::{Step, StepPart, StepSplit, Steps};

pub(crate) struct EndedStep {
    pub number: u64,
    pub samples: u64,
    pub is_warmup: bool,
    /// `None` where its thread had done nothing that shows when it began.
    pub timed: Option<Lap>,
    pub live_heap_bytes: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct StepLog {
    count: u64,
    warmup_count: u64,
    samples: u64,
    /// With those of the steps that were not recorded.
    pub all_samples: u64,
    timed_samples: u64,
    times: Distribution,
    parts: Parts,
    /// The time in which some thread's step was under way, and when that ended.
    covered_ns: u64,
    covered_until: u64,
    history: History<Stretch>,
}

/// Steps in a row.
#[derive(Clone)]
struct Stretch {
    number: u64,
    count: u64,
    is_warmup: bool,
    start_ns: u64,
    end_ns: u64,
    samples: u64,
    parts: Parts,
    live_heap_bytes: Option<u64>,
}

impl StepLog {
    pub fn is_empty(&self) -> bool {
        self.count == 0 && self.warmup_count == 0
    }

    pub fn add(&mut self, step: &EndedStep, limit: usize) {
        if step.is_warmup {
            self.warmup_count += 1;
        } else {
            self.count += 1;
            self.samples = self.samples.saturating_add(step.samples);
        }
        let Some(Lap { start_ns, end_ns, parts }) = step.timed.clone() else { return };
        if !step.is_warmup {
            self.timed_samples = self.timed_samples.saturating_add(step.samples);
            self.times.add(start_ns, parts.total_ns);
            self.parts.merge(&parts);
            // Steps end in order, but a long one may have begun before the time that is covered did.
            let uncovered = end_ns.saturating_sub(self.covered_until).min(parts.total_ns);
            self.covered_ns = self.covered_ns.saturating_add(uncovered).max(parts.total_ns);
            self.covered_until = self.covered_until.max(end_ns);
        }
        // Under a schedule the two kinds alternate, and keeping them apart would leave no bound.
        self.history.add(
            Stretch {
                number: step.number,
                count: 1,
                is_warmup: step.is_warmup,
                start_ns,
                end_ns,
                samples: step.samples,
                parts,
                live_heap_bytes: step.live_heap_bytes,
            },
            limit,
        );
    }

    pub fn to_record(&self) -> Option<Steps> {
        let rate = (self.covered_ns > 0).then(|| self.timed_samples as f64 * 1e9 / self.covered_ns as f64);
        (!self.is_empty()).then(|| {
            record!(Steps {
                count: self.count,
                untimed_count: self.count - self.times.calls(),
                warmup_count: self.warmup_count,
                samples: self.samples,
                total_ns: self.parts.total_ns,
                samples_per_second: rate,
                latency: self.times.latency(),
                split: split(&self.parts),
                history: self.history.stretches().iter().map(Stretch::to_record).collect(),
            })
        })
    }
}

impl history::Stretch for Stretch {
    fn count(&self) -> u64 {
        self.count
    }

    fn join(&mut self, next: Self) {
        self.count += next.count;
        self.end_ns = next.end_ns;
        self.is_warmup &= next.is_warmup;
        self.samples = self.samples.saturating_add(next.samples);
        self.parts.merge(&next.parts);
        self.live_heap_bytes = next.live_heap_bytes;
    }
}

impl Stretch {
    fn to_record(&self) -> Step {
        record!(Step {
            number: self.number,
            count: self.count,
            warmup: self.is_warmup,
            start_ns: self.start_ns,
            end_ns: self.end_ns,
            total_ns: self.parts.total_ns,
            samples: self.samples,
            split: split(&self.parts),
            live_heap_bytes: self.live_heap_bytes,
        })
    }
}

fn split(parts: &Parts) -> StepSplit {
    let attributed =
        [parts.forward_ns, parts.backward_ns].into_iter().chain(parts.named.iter().map(|(_, &ns)| ns));
    record!(StepSplit {
        forward_ns: parts.forward_ns,
        backward_ns: parts.backward_ns,
        other: parts
            .named
            .iter()
            .map(|(name, &ns)| record!(StepPart { name: name.into(), ns: ns }))
            .collect(),
        unattributed_ns: attributed.fold(parts.total_ns, u64::saturating_sub),
    })
}
