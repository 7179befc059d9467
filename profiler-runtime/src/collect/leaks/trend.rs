//! Whether a level, read after each step, is still rising.

/// Fewer readings show no trend.
pub(super) const MIN_READINGS: usize = 10;
/// A list of losses grows more slowly, and is no leak worth a finding.
const MIN_BYTES_A_STEP: f64 = 48.0;
const MIN_RISES: usize = 3;
const MIN_FIT: f64 = 0.6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Trend {
    pub bytes_per_step: f64,
    /// The positions of the first and the last reading at which it rose.
    pub first_rise: usize,
    pub last_rise: usize,
    /// The steps without a rise after which it has levelled off.
    pub patience: usize,
    pub fit: f64,
}

/// For each reading, the bytes that the level has never fallen below since.
fn floor(levels: &[i64]) -> Vec<i64> {
    let lowest = |low: &mut i64, &level: &i64| {
        *low = level.min(*low);
        Some(*low)
    };
    let mut floor: Vec<_> = levels.iter().rev().scan(i64::MAX, lowest).collect();
    floor.reverse();
    floor
}

/// How far each reading is above the floor, and so the furthest that the level falls after it.
fn excess(levels: &[i64]) -> impl Iterator<Item = i64> {
    levels.iter().zip(floor(levels)).map(|(level, floor)| level.saturating_sub(floor))
}

/// How far the level usually is above its floor.
pub(super) fn noise(levels: &[i64]) -> i64 {
    let mut excess: Vec<_> = excess(levels).collect();
    excess.sort_unstable();
    excess.get(excess.len() * 4 / 5).copied().unwrap_or(0)
}

/// The furthest that the level has been below an earlier one.
pub(super) fn deepest_fall(levels: &[i64]) -> i64 {
    excess(levels).max().unwrap_or(0)
}

/// `None` unless it keeps rising. The later half counts alone if something else went on in the earlier.
pub(super) fn of(levels: &[i64]) -> Option<Trend> {
    let (floor, noise) = (floor(levels), noise(levels));
    [0, levels.len() / 2].into_iter().find_map(|start| of_floor(&floor, start, noise))
}

fn of_floor(floor: &[i64], start: usize, noise: i64) -> Option<Trend> {
    let part = floor.get(start..).filter(|part| part.len() >= MIN_READINGS)?;
    let rise = part[part.len() - 1].saturating_sub(part[0]);
    let (least, mut reached) = (rise / (4 * part.len() as i64), part[0]);
    let is_rise = |&position: &usize| {
        let has_risen = floor[position].saturating_sub(reached) > least;
        reached = if has_risen { floor[position] } else { reached };
        has_risen
    };
    let rises: Vec<_> = (start..floor.len()).filter(is_rise).collect();
    let &[first_rise, .., last_rise] = &rises[..] else { return None };
    // A `Vec` that doubles waits twice as long each time.
    let patience = 2 * rises.windows(2).map(|pair| pair[1] - pair[0]).max()?;
    let (bytes_per_step, fit) = line(&floor[first_rise - 1..]);
    let is_growing = rises.len() >= MIN_RISES
        && rise / 2 > noise
        && floor.len() - first_rise >= MIN_READINGS - 1
        && floor.len() - 1 - last_rise <= patience
        && bytes_per_step >= MIN_BYTES_A_STEP
        && fit >= MIN_FIT;
    is_growing.then_some(Trend { bytes_per_step, first_rise, last_rise, patience, fit })
}

/// The slope of the least-squares line, and the share of the variance that it explains.
pub(super) fn line(levels: &[i64]) -> (f64, f64) {
    let heights = || levels.iter().map(|level| level.saturating_sub(levels[0]) as f64);
    let (middle, mean) = ((levels.len() as f64 - 1.0) / 2.0, heights().sum::<f64>() / levels.len() as f64);
    let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
    for (x, y) in heights().enumerate().map(|(x, y)| (x as f64 - middle, y - mean)) {
        (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
    }
    if yy > 0.0 { (xy / xx, (xy * xy / (xx * yy)).min(1.0)) } else { (0.0, 0.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trend(steps: i64, level: impl FnMut(i64) -> i64) -> Option<Trend> {
        of(&(0..steps).map(level).collect::<Vec<_>>())
    }

    fn scatter(seed: i64, step: i64) -> i64 {
        let word = ((seed << 16) + step + 1).wrapping_mul(0x2545_f491_4f6c_dd1d);
        ((word ^ word >> 29).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 32).rem_euclid(100_000)
    }

    #[test]
    fn a_straight_rise_has_its_slope_and_its_start() {
        let found = trend(40, |step| 9_000_000 + 300 * (step - 15).max(0)).unwrap();
        assert_eq!((found.bytes_per_step, found.first_rise, found.fit), (300.0, 16, 1.0));
    }

    #[test]
    fn a_vec_that_doubles_is_growing_between_two_doublings() {
        for steps in 30..=60 {
            assert!(
                trend(steps, |step| 4096 * (step as u64 + 4).next_power_of_two() as i64).is_some(),
                "{steps}"
            );
        }
    }

    #[test]
    fn a_small_leak_is_found_after_a_cache_has_filled() {
        let found = trend(50, |step| 1_000_000 * step.min(12) + 200 * step).unwrap();
        assert_eq!(found.bytes_per_step, 200.0);
    }

    #[test]
    fn what_levels_off_or_comes_down_again_is_not_growing() {
        assert_eq!(trend(40, |step| 1_000_000 * step.min(35)), None);
        assert_eq!(trend(40, |step| if step < 20 { 0 } else { 1 << 30 }), None);
        assert_eq!(trend(40, |step| 4 * step), None);
        assert_eq!(trend(9, |step| 1_000_000 * step), None);
        for steps in 20..64 {
            assert_eq!(trend(steps, |step| 5_000 * (step % 16)), None, "{steps}");
        }
    }

    #[test]
    fn noise_is_no_trend_and_hides_no_larger_one() {
        for seed in 0..500 {
            assert_eq!(trend(12 + seed % 50, |step| scatter(seed, step)), None, "{seed}");
            let found = trend(50, |step| scatter(seed, step) + 20_000 * step).unwrap();
            assert!((18_000.0..22_000.0).contains(&found.bytes_per_step), "{seed}: {found:?}");
        }
    }
}
