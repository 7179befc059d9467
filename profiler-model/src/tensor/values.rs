//! Statistics of tensors' elements, for the opt-in reading of their health.

use super::{DType, TensorInfo};
use crate::hash::FastMap;
use crate::population::Population;
use crate::profile::Values;

/// Few enough to stay in the cache between the two passes over them.
const CHUNK: usize = 512;

/// Sums over some elements that merge without loss of precision.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Moments {
    finite: u64,
    zeros: u64,
    nans: u64,
    infinities: u64,
    /// Of the finite elements.
    population: Population,
    magnitudes: f64,
    range: Option<(f64, f64)>,
}

impl Moments {
    /// The sums over `values`.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let (mut moments, mut chunk, mut filled) = (Self::default(), [0.0; CHUNK], 0);
        values.for_each(|value| {
            if value.is_finite() {
                chunk[filled] = value;
                filled += 1;
            } else if value.is_nan() {
                moments.nans += 1;
            } else {
                moments.infinities += 1;
            }
            if filled == CHUNK {
                moments.merge(Self::of_finite(&chunk));
                filled = 0;
            }
        });
        moments.merge(Self::of_finite(&chunk[..filled]));
        moments
    }

    fn of_finite(values: &[f64]) -> Self {
        let Some(&first) = values.first() else { return Self::default() };
        let (mut sum, mut magnitudes, mut zeros, mut min, mut max) = (0.0, 0.0, 0, first, first);
        for &value in values {
            sum += value;
            magnitudes += value.abs();
            zeros += u64::from(value == 0.0);
            min = if value < min { value } else { min };
            max = if value > max { value } else { max };
        }
        let (finite, mean) = (values.len() as u64, sum / values.len() as f64);
        let squared_deviations = values.iter().map(|value| (value - mean) * (value - mean)).sum();
        Self {
            finite,
            zeros,
            population: Population { count: finite as f64, mean, squared_deviations },
            magnitudes,
            range: Some((min, max)),
            ..Self::default()
        }
    }

    /// Adds other elements.
    pub fn merge(&mut self, other: Self) {
        self.population.merge(other.population);
        self.finite += other.finite;
        self.zeros += other.zeros;
        self.nans += other.nans;
        self.infinities += other.infinities;
        self.magnitudes += other.magnitudes;
        let ranges = [self.range, other.range].into_iter().flatten();
        self.range = ranges.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    }

    /// Whether an element was NaN.
    pub fn has_nan(&self) -> bool {
        self.nans > 0
    }

    /// Whether no element was NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.nans == 0 && self.infinities == 0
    }

    /// The L2 norm of the finite elements.
    pub fn l2_norm(&self) -> Option<f64> {
        let Population { count, mean, squared_deviations } = self.population;
        self.figure((squared_deviations + count * mean * mean).sqrt())
    }

    /// The record of `readings` readings, the last of which was `latest`.
    pub fn to_record(&self, readings: u64, latest: &Self) -> Values {
        let (finite, elements) = (self.finite as f64, self.finite + self.nans + self.infinities);
        Values {
            readings,
            elements,
            mean_magnitude: self.figure(self.magnitudes / finite),
            std_dev: self.figure(self.population.std_dev()),
            min: self.range.map(|(min, _)| min),
            max: self.range.map(|(_, max)| max),
            l2_norm: latest.l2_norm(),
            zeros: self.zeros,
            nans: self.nans,
            infinities: self.infinities,
            sparsity: (elements > 0).then(|| self.zeros as f64 / elements as f64),
        }
    }

    fn figure(&self, value: f64) -> Option<f64> {
        (self.finite > 0 && value.is_finite()).then_some(value)
    }
}

/// The elements of one tensor.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    /// The tensor's identity, or for a gradient that a store holds, its parameter's.
    pub id: Option<u64>,
    /// Its size.
    pub bytes: u64,
    /// Its values.
    pub moments: Moments,
}

/// What a listing for [`Purpose::Values`](super::Purpose::Values) has found.
#[derive(Debug, Default)]
pub struct Readings {
    /// One for each tensor of floats.
    pub tensors: Vec<Reading>,
    /// The parameters whose gradients a store is to list, each with the rows that own it.
    pub owners: FastMap<u64, Vec<u32>>,
    /// A store of gradients was listed.
    pub is_store: bool,
    /// A tensor of floats did not give its elements.
    pub has_unread: bool,
}

impl Readings {
    /// Reads a tensor if it holds floats. Ids and masks have no health to speak of.
    pub fn add(&mut self, tensor: TensorInfo<'_>, read: impl FnOnce() -> Option<Moments>) {
        if tensor.dtype.is_float() {
            let bytes = tensor.bytes().unwrap_or(0);
            let reading = read().map(|moments| Reading { id: tensor.id, bytes, moments });
            self.has_unread |= reading.is_none();
            self.tensors.extend(reading);
        }
    }
}

impl DType {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32 | Self::F16 | Self::BF16 | Self::F8 | Self::F6 | Self::F4)
    }
}

#[cfg(test)]
mod tests {
    use super::Moments;

    #[test]
    fn a_large_mean_does_not_swamp_the_deviation() {
        // The population variance of 0 to n - 1 is (n² - 1) / 12.
        let moments = Moments::of((0..2001).map(|step| 1e12 + f64::from(step)));
        let std_dev = moments.to_record(1, &moments).std_dev.unwrap();
        assert!((std_dev - ((2001.0f64 * 2001.0 - 1.0) / 12.0).sqrt()).abs() < 1e-3, "{std_dev}");
    }

    #[test]
    fn what_is_not_finite_is_only_counted() {
        let moments = Moments::of([f64::NAN, f64::NEG_INFINITY].into_iter());
        let values = moments.to_record(1, &moments);
        assert_eq!((values.elements, values.nans, values.infinities), (2, 1, 1));
        assert_eq!([values.mean_magnitude, values.std_dev, values.min, values.l2_norm], [None; 4]);
    }
}
