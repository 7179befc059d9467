//! The little statistics that comparing runs needs.

/// The median absolute deviation of normal data, times this, is its standard deviation.
const MAD_TO_STD_DEV: f64 = 1.4826;

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}

/// The median, and a standard deviation that a minority of outliers cannot move.
pub(super) fn centre_and_spread(values: &[f64]) -> Option<(f64, f64)> {
    let centre = median(values.iter().copied())?;
    Some((centre, MAD_TO_STD_DEV * median(values.iter().map(|value| (value - centre).abs()))?))
}

/// The chance that a standard normal variable exceeds `z`, or an upper bound of it for a `z` under 1.
pub(super) fn upper_tail(z: f64) -> f64 {
    // Laplace's continued fraction converges too slowly near 0, where no decision is close.
    const TERMS: u32 = 60;
    if z < 1.0 {
        return if z <= 0.0 { 1.0 } else { 0.5 };
    }
    let fraction = (1..=TERMS).rev().fold(z, |below, term| z + f64::from(term) / below);
    (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt() / fraction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_matches_printed_tables() {
        for (z, tail) in [(1.0, 0.158_655), (1.959_964, 0.025), (3.090_232, 0.001), (5.0, 2.866_516e-7)] {
            assert!((upper_tail(z) / tail - 1.0).abs() < 1e-4, "{z}: {}", upper_tail(z));
        }
    }

    #[test]
    fn an_outlier_moves_neither_centre_nor_spread() {
        assert_eq!(centre_and_spread(&[1.0, 2.0, 3.0, 4.0, 1e9]), Some((3.0, MAD_TO_STD_DEV)));
        assert_eq!((median([4.0, 1.0]), median([])), (Some(2.5), None));
    }
}
