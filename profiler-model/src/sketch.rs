//! Makes and compares sketches. `docs/format.md` defines them, and `python/` follows it too.

use crate::profile::{Sketch, SketchedTensor};

/// How many calls of an outermost layer are sketched.
pub const PASSES: u32 = 3;
/// How many calls of one layer are sketched in each of those.
pub const CALLS_A_PASS: u32 = 16;
/// How many operations are sketched in one call of a layer, in the first pass only.
pub const OPS_A_CALL: u32 = 64;
/// How many of a call's arguments are sketched, and how many tensors of its result.
pub const TENSORS_A_CALL: usize = 8;

const SUMS: usize = 64;
/// A mask has `-inf` in one framework and the lowest float in another.
const INFINITE: f64 = 1e30;

/// The `n`th number of SplitMix64 from the seed 0, counted from 1.
fn random(n: u64) -> u64 {
    let mut word = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// A sketch in the making. Each total has a lane for each place in a block, so that the loop vectorises.
struct Sketcher {
    blocks: u64,
    /// Twice as long as the sums, so that a turned block need not wrap.
    sums: [f64; 2 * SUMS],
    totals: [[f64; SUMS]; 3],
    nans: u64,
    infinities: u64,
}

impl Sketcher {
    fn add(&mut self, block: &mut [f64; SUMS]) {
        if !block.iter().fold(true, |all, value| all & (value.abs() < INFINITE)) {
            for value in block.iter_mut().filter(|value| value.is_nan() || value.abs() >= INFINITE) {
                *if value.is_nan() { &mut self.nans } else { &mut self.infinities } += 1;
                *value = 0.0;
            }
        }
        let signs = random(2 * self.blocks + 1);
        let turn = (random(2 * self.blocks + 2) >> 58) as usize;
        self.blocks += 1;
        for (place, &value) in block.iter().enumerate() {
            self.sums[turn + place] += f64::from_bits(value.to_bits() ^ (signs >> place << 63));
            self.totals[0][place] += value;
            self.totals[1][place] += value.abs();
            self.totals[2][place] += value * value;
        }
    }

    fn finish(&self, count: u64) -> Sketch {
        let [mean, mean_magnitude, mean_square] =
            self.totals.map(|lanes| lanes.iter().sum::<f64>() / count.max(1) as f64);
        let sums = (0..SUMS).map(|at| (self.sums[at] + self.sums[at + SUMS]) as f32).collect();
        let &Self { nans, infinities, .. } = self;
        Sketch { count, mean, mean_magnitude, rms: mean_square.sqrt(), nans, infinities, sums }
    }
}

impl Sketch {
    /// The sketch of `values`, which for a tensor come in row-major order.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sketcher =
            Sketcher { blocks: 0, sums: [0.0; 2 * SUMS], totals: [[0.0; SUMS]; 3], nans: 0, infinities: 0 };
        let mut block = [0.0; SUMS];
        let count = values.into_iter().fold(0, |count: usize, value| {
            block[count % SUMS] = value;
            if count % SUMS == SUMS - 1 {
                sketcher.add(&mut block);
            }
            count + 1
        });
        block[count % SUMS..].fill(0.0);
        sketcher.add(&mut block);
        sketcher.finish(count as u64)
    }

    /// The L2 norm of the numbers.
    pub fn norm(&self) -> f64 {
        self.rms * (self.count as f64).sqrt()
    }

    /// An estimate of `|a - b| / max(|a|, |b|)` for the numbers behind two sketches, with a standard
    /// deviation of at most 9% of it. Below 1e-7 it is the rounding of the sums.
    ///
    /// It is at least 1 where they differ in how many are NaN or infinite, and `None` for unequal counts.
    pub fn distance(&self, other: &Self) -> Option<f64> {
        if self.count != other.count || self.sums.len() != SUMS || other.sums.len() != SUMS {
            return None;
        }
        let gaps = self.sums.iter().zip(&other.sums).map(|(&a, &b)| f64::from(a) - f64::from(b));
        let gap = gaps.map(|gap| gap * gap).sum::<f64>().sqrt();
        let norm = self.norm().max(other.norm());
        let distance = if norm > 0.0 { gap / norm } else { 0.0 };
        let is_alike = (self.nans, self.infinities) == (other.nans, other.infinities);
        Some(if is_alike { distance } else { distance.max(1.0) })
    }
}

/// What a tensor is to its row, which decides the second sketch that it gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Usage {
    /// An operation's operand or result, or integers. It gets none.
    #[default]
    Plain,
    /// Floats that a layer takes or gives.
    Activation,
    /// A layer's weight.
    Weight,
}

impl SketchedTensor {
    /// Sketches a tensor whose `elements` are in row-major order.
    pub fn of<T: Copy + Into<f64>>(shape: &[usize], dtype: String, elements: &[T], usage: Usage) -> Self {
        let number = |&element: &T| element.into();
        let mut tensor = Self {
            shape: shape.iter().map(|&length| length as u64).collect(),
            dtype,
            whole: Sketch::of(elements.iter().map(number)),
            ..Self::default()
        };
        match (usage, shape) {
            (Usage::Activation, &([positions, width] | [_, positions, width]))
                if positions > 1 && width > 0 =>
            {
                let rows = elements.chunks(width).skip(positions - 1).step_by(positions);
                tensor.last_position = Some(Sketch::of(rows.flatten().map(number)));
            }
            (Usage::Weight, &[_, width]) => {
                let columns = (0..width).flat_map(|column| elements.iter().skip(column).step_by(width));
                tensor.transposed = Some(Sketch::of(columns.map(number)));
            }
            _ => {}
        }
        tensor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wave(count: usize, pitch: f64) -> Vec<f64> {
        (0..count).map(|index| (index as f64 * pitch).sin() + 0.5).collect()
    }

    fn sketch(values: &[f64]) -> Sketch {
        Sketch::of(values.iter().copied())
    }

    #[test]
    fn the_hash_is_splitmix64() {
        assert_eq!([1, 2, 3].map(random), [0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f]);
    }

    #[test]
    fn the_distance_follows_the_true_error_wherever_that_lies() {
        let base = wave(64 * 300, 0.37);
        let faults: [fn(usize, f64) -> f64; 4] = [
            |_, value| value * 1.001,
            |_, value| value + 1e-4,
            |index, value| if index % 128 == 5 { value + 0.1 } else { value },
            |index, value| if index == 777 { 0.0 } else { value },
        ];
        let norm = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>().sqrt();
        for fault in faults {
            let wrong: Vec<_> = base.iter().enumerate().map(|(index, &value)| fault(index, value)).collect();
            let gaps: Vec<_> = base.iter().zip(&wrong).map(|(a, b)| a - b).collect();
            let ratio = sketch(&base).distance(&sketch(&wrong)).unwrap() / (norm(&gaps) / norm(&base));
            assert!((0.7..1.3).contains(&ratio), "{ratio}");
        }
    }

    #[test]
    fn another_order_has_the_same_moments_and_is_far_away() {
        let mut values = wave(1000, 1.3);
        let before = sketch(&values);
        values.rotate_left(64);
        let after = sketch(&values);
        assert!((before.rms - after.rms).abs() < 1e-12 && before.distance(&after).unwrap() > 0.5);
        assert_eq!(before.distance(&sketch(&values[1..])), None);
    }

    #[test]
    fn masks_agree_however_they_spell_infinity() {
        let mask = sketch(&[3.0, f64::NEG_INFINITY, -4.0, 0.0]);
        assert_eq!((mask.mean, mask.mean_magnitude, mask.rms, mask.infinities), (-0.25, 1.75, 2.5, 1));
        assert_eq!(mask.distance(&sketch(&[3.0, f32::MIN.into(), -4.0, 0.0])), Some(0.0));
        assert_eq!(mask.distance(&sketch(&[3.0, f64::NAN, -4.0, 0.0])), Some(1.0));
        assert_eq!(sketch(&[]).distance(&sketch(&[])), Some(0.0));
    }

    #[test]
    fn second_sketches_are_those_of_the_transpose_and_the_last_position() {
        let elements = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
        let of = |shape: &[usize], usage| SketchedTensor::of(shape, "f64".into(), &elements, usage);
        let transposed = sketch(&[1.0, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0]);
        assert_eq!(of(&[2, 4], Usage::Weight).transposed, Some(transposed));
        assert_eq!(of(&[2, 2, 2], Usage::Activation).last_position, Some(sketch(&[3.0, 4.0, 7.0, 8.0])));
        assert_eq!(of(&[2, 1, 4], Usage::Activation).last_position, None);
    }
}
