//! Running averages and peaks, in constant space.

use profiler_model::profile::{Flow, Level};

/// Follows a figure that goes up and down.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gauge {
    sum: f64,
    count: u64,
    peak: Option<f64>,
}

impl Gauge {
    pub fn add(&mut self, value: Option<f64>) {
        self.merge(Self { sum: value.unwrap_or(0.0), count: value.is_some().into(), peak: value });
    }

    /// Takes a value that was seen between samples, which must not tilt the average.
    pub fn raise_peak(&mut self, value: Option<f64>) {
        self.peak = higher(self.peak, value);
    }

    pub fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
        self.raise_peak(other.peak);
    }

    pub fn level(&self) -> Level {
        record!(Level { average: (self.count > 0).then(|| self.sum / self.count as f64), peak: self.peak })
    }
}

/// The value for `key` in a short list that is sorted by key. A `BTreeMap` takes far longer to compile.
pub fn entry<K: Ord, V: Default>(list: &mut Vec<(K, V)>, key: K) -> &mut V {
    let position = list.binary_search_by(|(known, _)| known.cmp(&key)).unwrap_or_else(|position| {
        list.insert(position, (key, V::default()));
        position
    });
    &mut list[position].1
}

fn higher(first: Option<f64>, second: Option<f64>) -> Option<f64> {
    first.into_iter().chain(second).reduce(f64::max)
}

pub fn float(value: Option<u64>) -> Option<f64> {
    value.map(|value| value as f64)
}

/// Where a reading stands among those of one meter.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// Its time since the window opened.
    pub ns: u64,
    /// A shorter stretch than this is too noisy to set a peak.
    pub shortest_ns: u64,
    /// What happened since the meter's previous reading belongs to the meter.
    pub continues: bool,
}

/// Follows how one counter grows against another: bytes against time, or busy time against all time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ratio {
    last: Option<Pair>,
    sum: Option<Pair>,
    /// Growth that is still too little to set a peak.
    pending: Pair,
    peak: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Pair {
    amount: u64,
    base: u64,
}

impl Pair {
    fn plus(self, other: Self) -> Self {
        Self { amount: self.amount.saturating_add(other.amount), base: self.base.saturating_add(other.base) }
    }

    /// `None` where a counter was reset, as when a device went away.
    fn since(self, earlier: Self) -> Option<Self> {
        Some(Self {
            amount: self.amount.checked_sub(earlier.amount)?,
            base: self.base.checked_sub(earlier.base)?,
        })
    }

    fn ratio(self, least_base: u64) -> Option<f64> {
        (self.base >= least_base.max(1)).then(|| self.amount as f64 / self.base as f64)
    }
}

impl Ratio {
    /// Takes both counters' values, and gives the ratio since the last ones once the base has grown
    /// by `least_base`.
    pub fn add(&mut self, values: Option<(u64, u64)>, least_base: u64, continues: bool) -> Option<f64> {
        if !continues {
            self.last = None;
        }
        let now = values.map(|(amount, base)| Pair { amount, base })?;
        let growth = now.since(self.last.replace(now)?)?;
        self.sum = Some(self.sum.unwrap_or_default().plus(growth));
        self.pending = self.pending.plus(growth);
        let ratio = self.pending.ratio(least_base)?;
        self.pending = Pair::default();
        self.peak = higher(self.peak, Some(ratio));
        Some(ratio)
    }

    pub fn add_against_time(&mut self, value: Option<u64>, step: Step) -> Option<f64> {
        self.add(value.map(|value| (value, step.ns)), step.shortest_ns, step.continues)
    }

    pub fn total(&self) -> Option<u64> {
        self.sum.map(|sum| sum.amount)
    }

    pub fn base(&self) -> Option<u64> {
        self.sum.map(|sum| sum.base)
    }

    /// Without an average until the base has grown by `least_base`.
    pub fn level(&self, least_base: u64) -> Level {
        let average = self.sum.and_then(|sum| sum.ratio(least_base));
        // A burst in the last, unfinished stretch is in the average but in no peak.
        record!(Level { average: average, peak: self.peak.and(higher(self.peak, average)) })
    }

    /// For a base in nanoseconds.
    pub fn flow(&self) -> Flow {
        let level = self.level(1);
        let scale = |per_ns: Option<f64>| per_ns.map(|rate| rate * 1e9);
        record!(Flow {
            total: self.total(),
            per_second: record!(Level { average: scale(level.average), peak: scale(level.peak) }),
        })
    }
}
