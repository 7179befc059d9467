//! A distribution of times that merges.

use crate::histogram::{self, bucket_of};
use crate::population::Population;
use crate::profile::Latency;
use crate::rules::{highest, lowest, sum};

/// What a distribution has beside its buckets and its sum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Extremes {
    squared_ns: u128,
    min_ns: u64,
    max_ns: u64,
}

impl Default for Extremes {
    fn default() -> Self {
        Self { squared_ns: 0, min_ns: u64::MAX, max_ns: 0 }
    }
}

impl Extremes {
    /// Of one time.
    #[inline]
    pub fn of(ns: u64) -> Self {
        Self { squared_ns: u128::from(ns) * u128::from(ns), min_ns: ns, max_ns: ns }
    }

    /// Takes in other times.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.squared_ns = self.squared_ns.wrapping_add(other.squared_ns);
        lowest(&mut self.min_ns, other.min_ns);
        highest(&mut self.max_ns, other.max_ns);
    }
}

/// The times of some calls.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Distribution {
    /// Their sum.
    pub total_ns: u64,
    /// Their squares, the least and the greatest.
    pub extremes: Extremes,
    /// When the earliest call began, and how long it took.
    pub first: Option<(u64, u64)>,
    /// Each bucket of the [`histogram`] that has calls, with their count, in rising order.
    pub buckets: Vec<(u64, u64)>,
}

impl Distribution {
    /// Adds a call.
    pub fn add(&mut self, start: u64, ns: u64) {
        let first = Some((start, ns));
        self.merge(&Self { total_ns: ns, extremes: Extremes::of(ns), first, buckets: Vec::new() });
        self.add_to_bucket(bucket_of(ns), 1);
    }

    /// Counts calls whose times are in the other fields.
    pub fn add_to_bucket(&mut self, bucket: usize, calls: u64) {
        histogram::add(&mut self.buckets, bucket as u64, calls);
    }

    /// Takes in other calls.
    pub fn merge(&mut self, other: &Self) {
        sum(&mut self.total_ns, other.total_ns);
        self.extremes.merge(&other.extremes);
        self.first = self.first.into_iter().chain(other.first).min_by_key(|&(start, _)| start);
        for &(bucket, calls) in &other.buckets {
            histogram::add(&mut self.buckets, bucket, calls);
        }
    }

    /// The number of calls.
    pub fn calls(&self) -> u64 {
        self.buckets.iter().map(|&(_, calls)| calls).sum()
    }

    /// `None` without calls.
    pub fn latency(&self) -> Option<Latency> {
        let (_, first_ns) = self.first?;
        let calls = Some(self.calls()).filter(|&calls| calls > 0)?;
        let bucket = |&(bucket, calls): &(u64, u64)| (histogram::lowest_in(bucket as usize), calls);
        let times = Population::of_sums(calls, self.total_ns, self.extremes.squared_ns);
        let mut latency = Latency {
            first_ns,
            mean_ns: times.mean,
            std_dev_ns: times.std_dev(),
            min_ns: self.extremes.min_ns,
            max_ns: self.extremes.max_ns,
            histogram: self.buckets.iter().map(bucket).collect(),
            ..Latency::default()
        };
        latency.fill_percentiles();
        Some(latency)
    }
}

impl Latency {
    /// The distribution of `times`, which are in the order of their calls, with exact percentiles.
    #[doc(hidden)]
    pub fn of(mut times: Vec<u64>) -> Self {
        let mut all = Distribution::default();
        for (order, &ns) in (0..).zip(&times) {
            all.add(order, ns);
        }
        let Some(latency) = all.latency() else { return Self::default() };
        times.sort_unstable();
        let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        Self { p50_ns: at(50), p95_ns: at(95), p99_ns: at(99), ..latency }
    }

    /// Sets the percentiles from the histogram, within the least and the greatest time.
    #[doc(hidden)]
    pub fn fill_percentiles(&mut self) {
        let at = |share| {
            histogram::percentile(&self.histogram, share).unwrap_or(0).max(self.min_ns).min(self.max_ns)
        };
        (self.p50_ns, self.p95_ns, self.p99_ns) = (at(0.5), at(0.95), at(0.99));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn distribution_of(times: &[(u64, u64)]) -> Distribution {
        let mut all = Distribution::default();
        times.iter().for_each(|&(start, ns)| all.add(start, ns));
        all
    }

    #[test]
    fn a_small_spread_on_long_times_is_exact() {
        let times = [2, 4, 4, 4, 5, 5, 7, 9].map(|ns| (0, 3_600_000_000_000 + ns));
        assert_eq!(distribution_of(&times).latency().unwrap().std_dev_ns, 2.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

        #[test]
        fn merging_parts_equals_adding_all(times in prop::collection::vec(0..1u64 << 40, 1..80), cut in 0..80usize) {
            let times: Vec<_> = (0..).zip(times).collect();
            let (early, late) = times.split_at(cut.min(times.len()));
            let mut merged = distribution_of(late);
            merged.merge(&distribution_of(early));
            prop_assert_eq!(merged, distribution_of(&times));
        }
    }
}
