//! Logarithmic buckets of nanoseconds. With 16 to a doubling, the middle of a bucket is within 3.2%
//! of any time in it.

use crate::rules::sum;

/// Buckets to a doubling.
pub const STEPS: usize = 16;
/// Doublings, which reach 26 days. Longer calls share the last bucket.
pub const OCTAVES: usize = 48;

/// The bucket that holds `ns`.
#[inline]
pub fn bucket_of(ns: u64) -> usize {
    if ns < STEPS as u64 {
        return ns as usize;
    }
    let bucket = logarithm::<{ STEPS.ilog2() }>(ns) - (STEPS.ilog2() as usize - 1) * STEPS;
    bucket.min(STEPS * OCTAVES - 1)
}

/// The exponent of `number`, which is not 0, followed by the `BITS` bits after its highest.
///
/// A float holds just that. Counting leading zeros takes eight micro-operations on AMD before Zen 4.
#[inline]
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

/// Adds calls to a bucket of a histogram whose buckets are in rising order.
pub fn add(histogram: &mut Vec<(u64, u64)>, bucket: u64, calls: u64) {
    match histogram.binary_search_by_key(&bucket, |&(known, _)| known) {
        Ok(position) => sum(&mut histogram[position].1, calls),
        Err(position) => histogram.insert(position, (bucket, calls)),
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
