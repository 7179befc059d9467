//! Logarithmic buckets of nanoseconds. With 16 to a doubling, the middle of a bucket is within 3.2%
//! of any time in it.

use crate::profile::Latency;

/// Buckets to a doubling.
pub const STEPS: usize = 16;
/// Doublings, which reach 26 days. Longer calls share the last bucket.
pub const OCTAVES: usize = 48;

/// The bucket that holds `ns`.
#[inline(always)]
pub fn bucket_of(ns: u64) -> usize {
    unbounded_bucket_of(ns).min(STEPS * OCTAVES - 1)
}

/// The same, if the buckets went on for ever.
#[inline(always)]
pub fn unbounded_bucket_of(ns: u64) -> usize {
    if ns < STEPS as u64 {
        crate::cold_path();
        return ns as usize;
    }
    logarithm::<{ STEPS.ilog2() }>(ns) - (STEPS.ilog2() as usize - 1) * STEPS
}

/// The exponent of `number`, which is not 0, followed by the `BITS` bits after its highest.
///
/// A float holds just that. Counting leading zeros takes eight micro-operations on AMD before Zen 4.
#[inline(always)]
pub fn logarithm<const BITS: u32>(number: u64) -> usize {
    const BIAS: u64 = f64::MAX_EXP as u64 - 1;
    let leading = (number as i64 as f64).to_bits() >> (f64::MANTISSA_DIGITS - 1 - BITS);
    leading.wrapping_sub(BIAS << BITS) as usize
}

/// The shortest time in a bucket.
pub fn lowest_in(bucket: usize) -> u64 {
    let shift = (bucket / STEPS).saturating_sub(1);
    ((bucket - shift * STEPS) as u64) << shift
}

/// The time that stands for all in a bucket.
pub fn middle_of(bucket: usize) -> u64 {
    lowest_in(bucket).midpoint(lowest_in(bucket + 1) - 1)
}

/// The time that `share` of the calls do not exceed, by nearest rank. `histogram` has each bucket's
/// lowest time and its count, in rising order.
pub fn percentile(histogram: &[(u64, u64)], share: f64) -> Option<u64> {
    let calls: u128 = histogram.iter().map(|&(_, count)| u128::from(count)).sum();
    let rank = ((calls as f64 * share).ceil() as u128).clamp(1, calls.max(1));
    let mut seen = 0;
    let &(lowest, _) = histogram.iter().find(|&&(_, count)| {
        seen += u128::from(count);
        seen >= rank
    })?;
    Some(middle_of(bucket_of(lowest)))
}

impl Latency {
    /// The exact distribution of `times`, which are in the order of their calls.
    #[doc(hidden)]
    pub fn of(mut times: Vec<u64>) -> Self {
        let Some(&first_ns) = times.first() else { return Self::default() };
        times.sort_unstable();
        let mean_of = |value: &dyn Fn(f64) -> f64| {
            times.iter().map(|&ns| value(ns as f64)).sum::<f64>() / times.len() as f64
        };
        let at = |percent: usize| times[(times.len() * percent).div_ceil(100).saturating_sub(1)];
        let mean_ns = mean_of(&|ns| ns);
        let buckets = times.chunk_by(|&one, &next| bucket_of(one) == bucket_of(next));
        Self {
            first_ns,
            mean_ns,
            std_dev_ns: mean_of(&|ns| (ns - mean_ns).powi(2)).sqrt(),
            min_ns: at(0),
            max_ns: at(100),
            p50_ns: at(50),
            p95_ns: at(95),
            p99_ns: at(99),
            histogram: buckets.map(|same| (lowest_in(bucket_of(same[0])), same.len() as u64)).collect(),
        }
    }

    /// Sets the percentiles from the histogram, within the least and the greatest time.
    #[doc(hidden)]
    pub fn fill_percentiles(&mut self) {
        let at = |share| percentile(&self.histogram, share).unwrap_or(0).max(self.min_ns).min(self.max_ns);
        (self.p50_ns, self.p95_ns, self.p99_ns) = (at(0.5), at(0.95), at(0.99));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let histogram = [(1, 50), (2, 45), (3, 4), (9, 1)];
        assert_eq!([0.5, 0.95, 0.99, 1.0].map(|share| percentile(&histogram, share)), [1, 2, 3, 9].map(Some));
        assert_eq!(percentile(&[], 0.5), None);
    }

    #[test]
    fn buckets_tile_the_range_and_their_middles_are_close() {
        for bucket in 0..STEPS * OCTAVES {
            let (low, high) = (lowest_in(bucket), lowest_in(bucket + 1) - 1);
            assert_eq!((bucket_of(low), bucket_of(high)), (bucket, bucket));
            for ns in [low, high] {
                assert!(middle_of(bucket).abs_diff(ns) as f64 <= 0.032 * ns as f64, "{ns}");
            }
        }
        assert_eq!(bucket_of(u64::MAX), STEPS * OCTAVES - 1);
    }
}
