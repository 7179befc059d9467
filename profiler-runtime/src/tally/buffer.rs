//! What one thread has recorded since the last drain, which takes it away whole.

use super::devices::DeviceSums;
use super::generation::Generations;
use super::ledger::{Ledger, MAX_SIGNATURES_IN_ALL, SignatureSums, Sums};
use super::octaves::{Chains, Octaves};
use super::rare::Rare;
use super::{ALWAYS_KEPT, Events, Folded, MAX_METRICS, MetricTally};
use crate::training::Training;
use crate::tree::{Description, Place, places};
use profiler_model::config::Settings;
use profiler_model::distribution::{Distribution, Extremes};
use profiler_model::hash::FastMap;
use profiler_model::histogram::bucket_of;
use profiler_model::signature::Packed;
use profiler_model::stats::Stats;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Threads often see the same signatures, and each has its own copy.
pub(crate) const MAX_SIGNATURES_OF_THREADS: usize = 4 * MAX_SIGNATURES_IN_ALL;

/// The signatures that all threads have added since the last drain, beyond each row's first few.
static SIGNATURES: AtomicUsize = AtomicUsize::new(0);

/// A position in some buffer. It may be an earlier buffer's, so it is checked where it is used.
pub(crate) type RowId = u32;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Buffer {
    rows: Vec<Row>,
    octaves: Octaves,
    signatures: Vec<Signature>,
    /// The signature after the one that was looked up last.
    expected: u32,
    by_hash: FastMap<u64, u32>,
    words: Vec<usize>,
    folded: Folded,
    metrics: usize,
    pub events: Events,
    pub training: Training,
    pub devices: DeviceSums,
    pub generations: Generations,
    pub overhead_ns: u64,
    pub sketches: super::SketchedCalls,
}

/// The calls of one place. What a warm call uses comes first.
#[repr(C, align(64))]
struct Row {
    /// That of the latest call, which is seeded with the place. 0 makes the next call look its own up.
    signature_hash: u64,
    signature: Option<u32>,
    extremes: Extremes,
    chains: Chains,
    signatures: u32,
    stats: Stats,
    first: Option<(u64, u64)>,
    place: Arc<Place>,
    description: Option<Arc<Description>>,
    rare: Option<Box<Rare>>,
}

/// While it is its row's latest, its sums are less the row's, so that a warm call need not touch it.
struct Signature {
    hash: u64,
    row: RowId,
    /// `None` for the entry that takes the calls past a limit.
    words: Option<Range<u32>>,
    calls: u64,
    total_ns: u64,
}

impl Buffer {
    #[cold]
    pub fn new() -> Box<Self> {
        let room = places::expected();
        let mut buffer = Box::<Self>::default();
        buffer.rows.reserve(room);
        buffer.octaves.reserve_for(room);
        buffer.signatures.reserve(room);
        buffer.by_hash.reserve(2 * room);
        buffer
    }

    /// Whether the row's latest call had the same place and signature.
    #[inline(always)]
    pub fn is_as_before(&self, row: RowId, signature_hash: u64) -> bool {
        self.rows.get(row as usize).is_some_and(|row| row.signature_hash == signature_hash)
    }

    /// Adds a timed call, under the row's latest signature.
    #[inline(always)]
    pub fn add(&mut self, row: RowId, call: &Stats) {
        let row = &mut self.rows[row as usize];
        row.stats.merge(call);
        row.extremes.merge(&Extremes::of(call.total_ns));
        self.octaves.add(&mut row.chains, bucket_of(call.total_ns));
    }

    /// Adds a call that has no time of its own, and so no signature.
    pub fn add_untimed(&mut self, row: RowId, words: Packed<'_>, call: &Stats) {
        self.count_now(row, words, 0);
        self.rows[row as usize].stats.merge(call);
    }

    /// Gives a row the signature of the call that is about to be added. Says whether the row did not have it yet.
    pub fn switch_signature(
        &mut self,
        row: RowId,
        (words, hash): (Packed<'_>, u64),
        (start, total_ns): (u64, u64),
        settings: &Settings,
    ) -> bool {
        let known = self.find_signature(hash);
        let kept = known.or_else(|| self.keep(row, words, hash, settings));
        let signature = kept.unwrap_or_else(|| {
            self.count_now(row, words, total_ns);
            self.surplus_signature(row)
        });
        let row = &mut self.rows[row as usize];
        row.switch_to(Some(signature), &mut self.signatures);
        row.signature_hash = if kept.is_some() { hash } else { 0 };
        row.first.get_or_insert((start, total_ns));
        known.is_none()
    }

    /// Shapes that change from call to call, as a cache's do, tend to come back in the order in which they first
    /// came. That spares a look into the map, which is seldom in the processor's caches.
    fn find_signature(&mut self, hash: u64) -> Option<u32> {
        let is_expected = self.signatures.get(self.expected as usize).is_some_and(|next| next.hash == hash);
        let position = if is_expected { self.expected } else { *self.by_hash.get(&hash)? };
        self.expected = position + 1;
        Some(position)
    }

    #[inline(never)]
    fn keep(&mut self, row: RowId, words: Packed<'_>, hash: u64, settings: &Settings) -> Option<u32> {
        let kept = &mut self.rows[row as usize].signatures;
        self.folded.admits(*kept as usize, settings.max_signatures, self.signatures.len()).then_some(())?;
        let take_one = |taken| (taken < MAX_SIGNATURES_OF_THREADS).then_some(taken + 1);
        if *kept as usize >= ALWAYS_KEPT && SIGNATURES.fetch_update(Relaxed, Relaxed, take_one).is_err() {
            self.folded.in_threads = true;
            return None;
        }
        *kept += 1;
        let start = self.words.len() as u32;
        self.words.extend_from_slice(words.0);
        Some(self.push_signature(row, hash, Some(start..self.words.len() as u32)))
    }

    fn surplus_signature(&mut self, row: RowId) -> u32 {
        let hash = self.rows[row as usize].place.id;
        self.by_hash.get(&hash).copied().unwrap_or_else(|| self.push_signature(row, hash, None))
    }

    fn push_signature(&mut self, row: RowId, hash: u64, words: Option<Range<u32>>) -> u32 {
        let position = self.signatures.len() as u32;
        self.signatures.push(Signature { hash, row, words, calls: 0, total_ns: 0 });
        self.by_hash.insert(hash, position);
        position
    }

    /// Keeps the work of a call whose words are not kept.
    #[inline(never)]
    fn count_now(&mut self, row: RowId, words: Packed<'_>, total_ns: u64) {
        if let Some(work) = words.count() {
            self.rare(row).add_unsigned(work, total_ns);
        }
    }

    /// The row of `place`, which is `latest` if that is still right.
    #[inline]
    pub fn row(
        &mut self,
        latest: RowId,
        place: &Arc<Place>,
        description: Option<&Arc<Description>>,
    ) -> RowId {
        match self.rows.get(latest as usize) {
            Some(row) if Arc::ptr_eq(&row.place, place) => latest,
            _ => self.find_or_add_row(place, description),
        }
    }

    #[cold]
    fn find_or_add_row(&mut self, place: &Arc<Place>, description: Option<&Arc<Description>>) -> RowId {
        let row = *self.by_hash.entry(!place.id).or_insert(self.rows.len() as RowId);
        if row as usize == self.rows.len() {
            self.rows.push(Row {
                signature_hash: 0,
                signature: None,
                chains: Chains::default(),
                extremes: Extremes::default(),
                stats: Stats::default(),
                signatures: 0,
                first: None,
                place: place.clone(),
                description: description.cloned(),
                rare: None,
            });
            self.octaves.reserve_for(self.rows.len());
        }
        row
    }

    /// Changes the description of a row, if this buffer has it.
    pub fn describe(&mut self, place: &Place, description: &Arc<Description>) {
        if let Some(&row) = self.by_hash.get(&!place.id) {
            self.rows[row as usize].description = Some(description.clone());
        }
    }

    /// Adds figures that are no call's.
    pub fn amend(&mut self, row: RowId, stats: &Stats) {
        self.rows[row as usize].stats.merge(stats);
    }

    pub fn rare(&mut self, row: RowId) -> &mut Rare {
        self.rows[row as usize].rare.get_or_insert_default()
    }

    pub fn add_metric(&mut self, row: RowId, name: &str, value: MetricTally) {
        let rare = self.rows[row as usize].rare.get_or_insert_default();
        rare.metrics.entry(name, &mut self.metrics, MAX_METRICS).merge(value);
    }

    pub fn into_ledger(mut self) -> Ledger {
        let sums = |mut row: Row| {
            row.switch_to(None, &mut self.signatures);
            let Row { place, description, stats, extremes, first, rare, chains, .. } = row;
            let mut times = Distribution { total_ns: stats.total_ns, extremes, first, buckets: Vec::new() };
            self.octaves.read(&chains, &mut times);
            Sums { place, description, stats, times, signatures: Vec::new(), rare }
        };
        let mut rows: Vec<_> = self.rows.into_iter().map(sums).collect();
        for Signature { hash, row, words, calls, total_ns } in self.signatures {
            let words = words.map(|words| self.words[words.start as usize..words.end as usize].into());
            rows[row as usize].signatures.push(SignatureSums { hash, words, calls, total_ns });
        }
        let Self { folded, events, training, devices, generations, overhead_ns, sketches, .. } = self;
        let mut ledger = Ledger::new(rows, folded, events, training, devices, generations, overhead_ns);
        ledger.sketches = sketches;
        ledger
    }
}

impl Row {
    fn switch_to(&mut self, next: Option<u32>, signatures: &mut [Signature]) {
        let mut shift = |signature: Option<u32>, by: fn(u64, u64) -> u64| {
            if let Some(signature) = signature.and_then(|position| signatures.get_mut(position as usize)) {
                signature.calls = by(signature.calls, self.stats.timed_calls());
                signature.total_ns = by(signature.total_ns, self.stats.total_ns);
            }
        };
        shift(self.signature, u64::wrapping_add);
        shift(next, u64::wrapping_sub);
        self.signature = next;
    }
}

/// Lets the threads fill new buffers.
pub(crate) fn renew_allowances() {
    SIGNATURES.store(0, Relaxed);
    super::events::renew_allowance();
}
