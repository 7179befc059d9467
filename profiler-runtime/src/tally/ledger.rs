//! What drains have brought in, by place.

use super::devices::DeviceSums;
use super::generation::Generations;
use super::rare::Rare;
use super::samples::Samples;
use super::{Activity, Events, Folded, MAX_METRICS, SketchedCalls};
use crate::training::Training;
use crate::tree::{Description, Place, PlaceId};
use profiler_model::config::Settings;
use profiler_model::distribution::Distribution;
use profiler_model::hash::FastMap;
use profiler_model::rules::sum;
use profiler_model::signature::Packed;
use profiler_model::stats::Stats;
use profiler_model::work::Counts;
use std::sync::Arc;

/// Bounds a report's memory where every row sees new shapes, as with a growing cache.
pub(crate) const MAX_SIGNATURES_IN_ALL: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct Ledger {
    pub rows: FastMap<PlaceId, Sums>,
    /// By its hash, a signature's position among those of its row.
    positions: FastMap<u64, usize>,
    metrics: usize,
    pub folded: Folded,
    pub events: Events,
    pub training: Training,
    pub devices: DeviceSums,
    pub generations: Generations,
    pub overhead_ns: u64,
    pub samples: Samples,
    pub activity: Activity,
    pub sketches: SketchedCalls,
}

/// The calls of one place.
pub(crate) struct Sums {
    pub place: Arc<Place>,
    pub description: Option<Arc<Description>>,
    pub stats: Stats,
    pub times: Distribution,
    pub signatures: Vec<SignatureSums>,
    pub(super) rare: Option<Box<Rare>>,
}

/// The timed calls of a place that had one signature.
#[derive(Clone)]
pub(crate) struct SignatureSums {
    pub(super) hash: u64,
    /// `None` for the entry that takes the calls past a limit.
    pub(super) words: Option<Arc<[usize]>>,
    pub calls: u64,
    pub total_ns: u64,
}

/// What it takes to count a call again.
pub(crate) struct EndedCall {
    pub place: Arc<Place>,
    pub description: Option<Arc<Description>>,
    pub words: Arc<[usize]>,
    /// What the `flops` and `bytes` options gave.
    pub given: Counts,
}

impl SignatureSums {
    pub fn words(&self) -> Option<Packed<'_>> {
        self.words.as_deref().map(Packed)
    }
}

impl Sums {
    pub fn rare(&self) -> &Rare {
        static NONE: once_cell::sync::Lazy<Rare> = once_cell::sync::Lazy::new(Rare::default);
        self.rare.as_deref().unwrap_or_else(|| &NONE)
    }

    pub fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }
}

impl Ledger {
    /// One that is only merged into others.
    pub(super) fn new(
        rows: Vec<Sums>,
        folded: Folded,
        events: Events,
        training: Training,
        devices: DeviceSums,
        generations: Generations,
        overhead_ns: u64,
    ) -> Self {
        let rows = rows.into_iter().map(|sums| (sums.place.id, sums)).collect();
        Self { rows, folded, events, training, devices, generations, overhead_ns, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.training.is_empty()
    }

    /// The words of a signature of `place`, unless a limit has folded it.
    pub fn words_of(&self, place: PlaceId, hash: u64) -> Option<Packed<'_>> {
        self.rows.get(&place)?.signatures.get(*self.positions.get(&hash)?)?.words()
    }

    pub fn merge(&mut self, later: &Self, settings: &Settings) {
        for sums in later.rows.values() {
            self.add(sums, settings);
        }
        self.folded.in_a_row |= later.folded.in_a_row;
        self.folded.in_all |= later.folded.in_all;
        self.folded.in_threads |= later.folded.in_threads;
        self.events.append(&later.events, settings.max_trace_events);
        self.training.merge(&later.training);
        self.devices.merge(&later.devices);
        self.generations.merge(&later.generations);
        self.samples.merge(&later.samples);
        self.activity.merge(&later.activity, settings.max_trace_events);
        self.sketches.merge(&later.sketches);
        sum(&mut self.overhead_ns, later.overhead_ns);
    }

    /// Adds the times that a graph has repeated `call` at `place`, none of which took the host any time.
    pub fn add_replays(&mut self, place: Arc<Place>, call: &EndedCall, calls: u64, settings: &Settings) {
        let hash = Packed(&call.words).hash(place.id);
        let rare = || Box::new(Rare { given: call.given.times(calls), ..Rare::default() });
        let sums = Sums {
            place,
            description: call.description.clone(),
            stats: Stats { calls, launch_time: true, ..Stats::default() },
            times: Distribution::default(),
            signatures: vec![SignatureSums { hash, words: Some(call.words.clone()), calls, total_ns: 0 }],
            rare: (!call.given.is_empty()).then(rare),
        };
        self.add(&sums, settings);
    }

    fn add(&mut self, later: &Sums, settings: &Settings) {
        let sums = self.rows.entry(later.place.id).or_insert_with(|| Sums {
            place: later.place.clone(),
            description: None,
            stats: Stats::default(),
            times: Distribution::default(),
            signatures: Vec::with_capacity(later.signatures.len()),
            rare: None,
        });
        sums.stats.merge(&later.stats);
        sums.times.merge(&later.times);
        if later.description.is_some() {
            sums.description.clone_from(&later.description);
        }
        if let Some(later) = &later.rare {
            let rare = sums.rare.get_or_insert_default();
            rare.merge(later);
            for (name, tally) in later.metrics.iter() {
                rare.metrics.entry(name, &mut self.metrics, MAX_METRICS).merge(*tally);
            }
        }
        for signature in &later.signatures {
            let kept = sums.signatures.len() - usize::from(self.positions.contains_key(&sums.place.id));
            let is_kept = signature.words.is_none()
                || self.positions.contains_key(&signature.hash)
                || self.folded.admits(kept, settings.max_signatures, self.positions.len());
            let (hash, words) =
                if is_kept { (signature.hash, &signature.words) } else { (sums.place.id, &None) };
            if !is_kept && let Some(work) = signature.words().and_then(Packed::count) {
                sums.rare
                    .get_or_insert_default()
                    .add_unsigned(work.times(signature.calls), signature.total_ns);
            }
            let position = *self.positions.entry(hash).or_insert_with(|| {
                sums.signatures.push(SignatureSums { hash, words: words.clone(), calls: 0, total_ns: 0 });
                sums.signatures.len() - 1
            });
            sum(&mut sums.signatures[position].calls, signature.calls);
            sum(&mut sums.signatures[position].total_ns, signature.total_ns);
        }
    }
}
