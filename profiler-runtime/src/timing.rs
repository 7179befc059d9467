//! A distribution of times that merges.

use profiler_model::histogram;
use profiler_model::profile::Latency;
use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Timing {
    pub calls: u64,
    pub total_ns: u64,
    pub squared_ns: u128,
    pub min_ns: u64,
    pub max_ns: u64,
    /// When the earliest call began, and how long it took.
    pub first: Option<(u64, u64)>,
    pub buckets: BTreeMap<u16, u64>,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            calls: 0,
            total_ns: 0,
            squared_ns: 0,
            min_ns: u64::MAX,
            max_ns: 0,
            first: None,
            buckets: BTreeMap::new(),
        }
    }
}

impl Timing {
    pub fn add(&mut self, start: u64, ns: u64) {
        let (squared_ns, first) = (u128::from(ns).pow(2), Some((start, ns)));
        self.merge(&Self {
            calls: 1,
            total_ns: ns,
            squared_ns,
            min_ns: ns,
            max_ns: ns,
            first,
            ..Self::default()
        });
        *self.buckets.entry(histogram::bucket_of(ns) as u16).or_default() += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.squared_ns = self.squared_ns.saturating_add(other.squared_ns);
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.first = [self.first, other.first].into_iter().flatten().min_by_key(|&(start, _)| start);
        for (&bucket, &count) in &other.buckets {
            *self.buckets.entry(bucket).or_default() += count;
        }
    }

    pub fn latency(&self) -> Option<Latency> {
        let (_, first_ns) = self.first.filter(|_| self.calls > 0)?;
        let bucket = |(&bucket, &count): (&u16, &u64)| (histogram::lowest_in(bucket.into()), count);
        let mut latency = record!(Latency {
            first_ns: first_ns,
            mean_ns: self.total_ns as f64 / self.calls as f64,
            std_dev_ns: self.variance().sqrt(),
            min_ns: self.min_ns,
            max_ns: self.max_ns,
            histogram: self.buckets.iter().map(bucket).collect(),
        });
        latency.fill_percentiles();
        Some(latency)
    }

    /// The two large terms cancel in integers, where no digit is lost.
    fn variance(&self) -> f64 {
        let (calls, total_squared) = (u128::from(self.calls), u128::from(self.total_ns).pow(2));
        let whole = self.squared_ns.saturating_sub(total_squared / calls) as f64;
        (whole - (total_squared % calls) as f64 / calls as f64).max(0.0) / calls as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn timing_of(times: &[(u64, u64)]) -> Timing {
        let mut timing = Timing::default();
        times.iter().for_each(|&(start, ns)| timing.add(start, ns));
        timing
    }

    #[test]
    fn a_small_spread_on_long_times_is_exact() {
        let times = [2, 4, 4, 4, 5, 5, 7, 9].map(|ns| (0, 3_600_000_000_000 + ns));
        assert_eq!(timing_of(&times).latency().unwrap().std_dev_ns, 2.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

        #[test]
        fn merging_parts_equals_adding_all(times in prop::collection::vec(0..1u64 << 40, 1..80), cut in 0..80usize) {
            let times: Vec<_> = (0..).zip(times).collect();
            let (early, late) = times.split_at(cut.min(times.len()));
            let mut merged = timing_of(late);
            merged.merge(&timing_of(early));
            prop_assert_eq!(merged, timing_of(&times));
        }
    }
}
