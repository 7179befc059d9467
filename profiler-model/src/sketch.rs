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

/// A bit for the sign of each of a block's numbers, and the sum that its first one goes to.
fn signs_and_turn(block: usize) -> (u64, usize) {
    (random(2 * block as u64 + 1), (random(2 * block as u64 + 2) >> 58) as usize)
}

fn signed(value: f64, signs: u64, place: usize) -> f64 {
    f64::from_bits(value.to_bits() ^ (signs >> place << 63))
}

/// Hands `values` to `add` a block at a time. The last may be short.
fn in_blocks(values: impl Iterator<Item = f64>, add: &mut dyn FnMut(&mut [f64])) {
    let mut block = [0.0; SUMS];
    let count = values.fold(0, |count: usize, value| {
        block[count % SUMS] = value;
        if count % SUMS == SUMS - 1 {
            add(&mut block);
        }
        count + 1
    });
    add(&mut block[..count % SUMS]);
}

/// A sketch in the making. Each total has a lane for each place in a block, so that the loop vectorises.
struct Sketcher {
    count: usize,
    /// Twice as long as the sums, so that a turned block need not wrap.
    sums: [f64; 2 * SUMS],
    totals: [[f64; SUMS]; 3],
    nans: u64,
    infinities: u64,
}

impl Sketcher {
    fn new() -> Self {
        Self { count: 0, sums: [0.0; 2 * SUMS], totals: [[0.0; SUMS]; 3], nans: 0, infinities: 0 }
    }

    /// Leaves 0 in place of what is not finite.
    fn add(&mut self, block: &mut [f64]) {
        if !block.iter().fold(true, |all, value| all & (value.abs() < INFINITE)) {
            for value in block.iter_mut().filter(|value| value.is_nan() || value.abs() >= INFINITE) {
                *if value.is_nan() { &mut self.nans } else { &mut self.infinities } += 1;
                *value = 0.0;
            }
        }
        let (signs, turn) = signs_and_turn(self.count / SUMS);
        self.count += block.len();
        for (place, &value) in (0..SUMS).zip(&*block) {
            self.sums[turn + place] += signed(value, signs, place);
            self.totals[0][place] += value;
            self.totals[1][place] += value.abs();
            self.totals[2][place] += value * value;
        }
    }

    fn finish(&self) -> Sketch {
        let &Self { count, nans, infinities, .. } = self;
        let [mean, mean_magnitude, mean_square] =
            self.totals.map(|lanes| lanes.iter().sum::<f64>() / count.max(1) as f64);
        let sums = (0..SUMS).map(|at| (self.sums[at] + self.sums[at + SUMS]) as f32).collect();
        Sketch { count: count as u64, mean, mean_magnitude, rms: mean_square.sqrt(), nans, infinities, sums }
    }
}

/// The sums of a matrix's transpose, taken row by row. Walking its columns would miss the cache at each step.
struct Transposer {
    rows: usize,
    row: usize,
    column: usize,
    /// The signs and the turn of the block that each column has reached.
    blocks: Vec<(u64, usize)>,
    sums: [f64; SUMS],
}

impl Transposer {
    fn add(&mut self, values: &[f64]) {
        let (mut row, mut column) = (self.row, self.column);
        for &value in values {
            let index = column * self.rows + row;
            let place = index % SUMS;
            if row == 0 || place == 0 {
                self.blocks[column] = signs_and_turn(index / SUMS);
            }
            let (signs, turn) = self.blocks[column];
            self.sums[(turn + place) % SUMS] += signed(value, signs, place);
            column += 1;
            if column == self.blocks.len() {
                (row, column) = (row + 1, 0);
            }
        }
        (self.row, self.column) = (row, column);
    }
}

impl Sketch {
    /// The sketch of `values`, which for a tensor come in row-major order.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sketcher = Sketcher::new();
        in_blocks(values.into_iter(), &mut |block| sketcher.add(block));
        sketcher.finish()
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
        Self::of_values(shape, dtype, elements.iter().map(|&element| element.into()), usage)
    }

    /// The same in one walk over `values`, of which it makes no copy.
    pub fn of_values(
        shape: &[usize],
        dtype: String,
        values: impl Iterator<Item = f64>,
        usage: Usage,
    ) -> Self {
        let mut sketcher = TensorSketcher::new(shape, usage);
        in_blocks(values, &mut |block| sketcher.add(block));
        sketcher.finish(shape, dtype)
    }
}

struct TensorSketcher {
    whole: Sketcher,
    /// The elements of one sequence, those before its last position, and the last positions so far.
    last_position: Option<(usize, usize, Vec<f64>)>,
    transposer: Option<Transposer>,
}

impl TensorSketcher {
    fn new(shape: &[usize], usage: Usage) -> Self {
        let mut sketcher = Self { whole: Sketcher::new(), last_position: None, transposer: None };
        match (usage, shape) {
            (Usage::Activation, &([positions, width] | [_, positions, width]))
                if positions > 1 && width > 0 =>
            {
                sketcher.last_position = Some((positions * width, (positions - 1) * width, Vec::new()));
            }
            (Usage::Weight, &[rows, width]) if width > 0 => {
                let blocks = vec![(0, 0); width];
                sketcher.transposer = Some(Transposer { rows, row: 0, column: 0, blocks, sums: [0.0; SUMS] });
            }
            _ => {}
        }
        sketcher
    }

    fn add(&mut self, block: &mut [f64]) {
        if let Some((sequence, before, kept)) = &mut self.last_position {
            let start = self.whole.count % *sequence;
            if start + block.len() > *before {
                let is_last = |&(at, _): &(usize, _)| at % *sequence >= *before;
                kept.extend((start..).zip(&*block).filter(is_last).map(|(_, &value)| value));
            }
        }
        self.whole.add(block);
        if let Some(transposer) = &mut self.transposer {
            transposer.add(block);
        }
    }

    fn finish(self, shape: &[usize], dtype: String) -> SketchedTensor {
        let whole = self.whole.finish();
        let with_sums =
            |sums: [f64; SUMS]| Sketch { sums: sums.map(|sum| sum as f32).into(), ..whole.clone() };
        SketchedTensor {
            shape: shape.iter().map(|&length| length as u64).collect(),
            dtype,
            last_position: self.last_position.map(|(.., kept)| Sketch::of(kept)),
            transposed: self.transposer.map(|transposer| with_sums(transposer.sums)),
            whole,
        }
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
