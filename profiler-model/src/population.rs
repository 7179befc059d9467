//! The mean and the variance of a population, which merge without loss of precision.

/// The default is an empty population.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Population {
    /// Its size.
    pub count: f64,
    /// Its mean.
    pub mean: f64,
    /// The sum of the squared distances from the mean.
    pub squared_deviations: f64,
}

impl Population {
    /// From the figures that a profile keeps.
    pub fn with_std_dev(count: u64, mean: f64, std_dev: f64) -> Self {
        Self { count: count as f64, mean, squared_deviations: count as f64 * std_dev * std_dev }
    }

    /// From exact sums. The two large terms cancel in integers, where no digit is lost.
    pub fn of_sums(count: u64, sum: u64, sum_of_squares: u128) -> Self {
        let size = u128::from(count.max(1));
        let squared_sum = u128::from(sum).pow(2);
        let whole = sum_of_squares.saturating_sub(squared_sum / size) as f64;
        let squared_deviations = (whole - (squared_sum % size) as f64 / size as f64).max(0.0);
        Self { count: count as f64, mean: sum as f64 / size as f64, squared_deviations }
    }

    /// Takes in another, by Chan's formula.
    pub fn merge(&mut self, other: Self) {
        if other.count > 0.0 {
            let shift = other.mean - self.mean;
            let share = other.count / (self.count + other.count);
            self.squared_deviations += other.squared_deviations + shift * self.count * shift * share;
            self.mean += shift * share;
            self.count += other.count;
        }
    }

    /// 0 for an empty population.
    pub fn std_dev(self) -> f64 {
        (self.squared_deviations / self.count.max(1.0)).sqrt()
    }
}
