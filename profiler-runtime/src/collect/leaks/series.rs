//! Each layer's level during one watch, and the suspects that follow from those.

use super::trend::{self, MIN_READINGS, Trend};
use crate::collect::memory::layer_of;
use crate::heap::Owner;
use profiler_model::profile::Growth;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

const MAX_READINGS: usize = 64;
/// A rise with falls in it, or within the process's noise, must go on for this many readings.
const LONG_READINGS: usize = 2 * MIN_READINGS;
/// A rise must be this many times its deepest fall.
const RISE_TO_FALL: f64 = 8.0;
/// Bytes that one layer gains as fast as another loses them, give or take this share, only changed hands.
const SAME_RATE: f64 = 0.25;

/// A layer's path. `None` for code outside every layer, and for other threads.
type Layer = Option<Arc<str>>;

pub(super) struct Series {
    first_step: u64,
    /// The step since which the process had been rising when the watch began.
    rising_since: u64,
    process: Vec<i64>,
    layers: BTreeMap<Layer, Vec<i64>>,
}

#[derive(Debug, Clone)]
pub(super) struct Suspect {
    layer: Layer,
    bytes_per_step: f64,
    fit: f64,
    since_step: u64,
    /// The last step in which it was seen to rise, and the process's level then.
    last_rise: (u64, i64),
    patience: u64,
    /// That of the process's level.
    noise: i64,
    /// The process's lowest level in the first steps of the rise.
    base: Low,
}

/// The process's lowest level in some steps in a row.
#[derive(Debug, Clone, Copy)]
struct Low {
    first_step: u64,
    steps: usize,
    level: i64,
}

/// The process's latest levels, the newest first.
#[derive(Default)]
pub(super) struct Recent(VecDeque<i64>);

impl Recent {
    pub fn add(&mut self, level: i64) {
        self.0.push_front(level);
        self.0.truncate(MAX_READINGS / 2);
    }
}

impl Series {
    pub fn new(first_step: u64, rising_since: u64) -> Self {
        Self { first_step, rising_since, process: Vec::new(), layers: BTreeMap::new() }
    }

    pub fn add(&mut self, process: i64, layers: impl Iterator<Item = (Owner, i64)>) {
        let position = self.process.len();
        self.process.push(process);
        self.layers.values_mut().for_each(|levels| levels.push(0));
        for (owner, bytes) in layers {
            let levels = self
                .layers
                .entry(layer_of(owner).map(|(path, _)| path))
                .or_insert_with(|| vec![0; position + 1]);
            levels[position] = levels[position].wrapping_add(bytes);
        }
    }

    /// A watch goes on while the process may still be rising.
    pub fn is_complete(&self, has_overflowed: bool) -> bool {
        let (length, highest) = (self.process.len(), self.process.iter().max());
        let rising = self.process.iter().position(|level| Some(level) == highest).unwrap_or(0) + 1;
        let is_level = length - rising > MIN_READINGS.max(rising + 4);
        length >= MAX_READINGS || (length >= MIN_READINGS && (is_level || has_overflowed))
    }

    /// The layers that grow in this watch, and the earlier suspects that it is too short to clear.
    pub fn judge(&self, earlier: &[Suspect]) -> Vec<Suspect> {
        let growing = self.layers.iter().filter_map(|(layer, levels)| {
            Some((layer, trend::of(levels).filter(|trend| self.stands_out(levels, trend))?))
        });
        let suspect = |(layer, trend): (&Layer, _)| {
            self.suspect(layer.clone(), trend, earlier.iter().find(|known| known.layer == *layer))
        };
        let mut suspects: Vec<_> =
            growing.filter(|(_, trend)| self.adds_to_process(trend)).map(suspect).collect();
        let is_open = |known: &&Suspect| {
            let needed = known.patience.saturating_mul(2).max(MIN_READINGS as u64);
            (self.process.len() as u64) < needed && suspects.iter().all(|new| new.layer != known.layer)
        };
        let open: Vec<_> = earlier.iter().filter(is_open).cloned().collect();
        suspects.extend(open);
        suspects
    }

    /// A step that ends while other threads are in the middle of calls reads their passing blocks too. Those
    /// come and go in every layer, so that some layer's level rises for a while by chance.
    fn stands_out(&self, levels: &[i64], trend: &Trend) -> bool {
        let rising = &levels[trend.first_rise - 1..];
        let rise = trend.bytes_per_step * rising.len() as f64;
        let fall = trend::deepest_fall(rising);
        let is_plain = fall == 0 && rise / 2.0 > trend::noise(&self.process) as f64;
        is_plain || (rising.len() >= LONG_READINGS && rise >= RISE_TO_FALL * fall as f64)
    }

    /// A layer seems to grow, too, while its blocks replace older ones that another layer frees.
    fn adds_to_process(&self, trend: &Trend) -> bool {
        let (from, rate) = (trend.first_rise - 1, trend.bytes_per_step);
        let slope = |levels: &[i64]| trend::line(&levels[from..]).0;
        let leeway = 2.0 * trend::noise(&self.process) as f64 / (self.process.len() - from) as f64;
        let has_changed_hands =
            self.layers.values().any(|levels| (slope(levels) + rate).abs() <= SAME_RATE * rate);
        slope(&self.process) + leeway >= rate / 2.0 && !has_changed_hands
    }

    fn suspect(&self, layer: Layer, trend: Trend, earlier: Option<&Suspect>) -> Suspect {
        let step_at = |position: usize| self.first_step + position as u64;
        let rose_from_the_start = trend.first_rise <= trend.patience / 2;
        let before_watch = earlier.map_or(self.rising_since, |known| known.since_step);
        let from = trend.first_rise - 1;
        let early = &self.process[from..from.midpoint(self.process.len())];
        let lowest = early.iter().copied().min().unwrap_or(i64::MAX);
        let base = Low { first_step: step_at(from), steps: early.len(), level: lowest };
        Suspect {
            layer,
            base: earlier.filter(|_| rose_from_the_start).map_or(base, |known| known.base),
            bytes_per_step: trend.bytes_per_step,
            fit: trend.fit,
            since_step: if rose_from_the_start { before_watch } else { step_at(trend.first_rise) },
            last_rise: (step_at(trend.last_rise), self.process[trend.last_rise]),
            patience: trend.patience as u64,
            noise: trend::noise(&self.process),
        }
    }
}

impl Suspect {
    /// Whether the process still gains at least half of what this layer should add.
    pub fn stands(&mut self, step: u64, level: i64) -> bool {
        let (steps, gain) = (step.saturating_sub(self.last_rise.0), level.saturating_sub(self.last_rise.1));
        let least = self.least_gain(steps);
        if gain as f64 >= least {
            (self.last_rise, self.patience) = ((step, level), self.patience.max(2 * steps));
        }
        // Noise is no rise. If it counted as one, it would excuse a level heap anew in each step.
        steps <= self.patience || gain.saturating_add(self.noise.saturating_mul(2)) as f64 >= least
    }

    /// Whether the process has gained at least half of all that this layer is said to have kept. It
    /// compares lowest levels, which passing blocks disturb least.
    pub fn is_borne_out(&self, step: u64, recent: &Recent) -> bool {
        let Low { first_step, steps, level } = self.base;
        let between = (step + 1).saturating_sub(first_step + steps as u64);
        let Some(lowest) = recent.0.iter().take(steps).min() else { return false };
        let gain = lowest.saturating_sub(level);
        // The lowest of n levels still has about an nth of the noise in it.
        let leeway = 2.0 * self.noise as f64 / steps as f64;
        gain > 0 && gain as f64 + leeway >= self.least_gain(between)
    }

    fn least_gain(&self, steps: u64) -> f64 {
        self.bytes_per_step * steps as f64 / 2.0
    }

    pub fn growth(&self, step: u64, level: i64) -> Growth {
        let steps = (step + 1).saturating_sub(self.since_step);
        record!(Growth {
            layer: self.layer.as_deref().map(Into::into),
            bytes_per_step: self.bytes_per_step,
            since_step: self.since_step,
            retained_bytes: ((self.bytes_per_step * steps as f64).round() as u64).min(level as u64),
            confidence: self.fit,
        })
    }
}
