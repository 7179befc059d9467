//! What a call's shapes say about a sequence: its positions, the keys that it attends to, and its cache.

use crate::hash::WordHasher;
use crate::signature::Packed;
use crate::tensor::{DType, TensorInfo};
use crate::work::Formula;

/// The sequences that a call is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequences {
    /// How many there are.
    pub batch: u64,
    /// The length of each.
    pub positions: u64,
    /// They are token ids, and not features.
    pub are_tokens: bool,
    /// Which of the call's tensors they are.
    input: usize,
}

/// What a call adds to a cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CacheWrite {
    /// The size of the new entries.
    pub bytes: u64,
    /// Their first dimension.
    pub batch: u64,
    /// The size of the tensor that they are written into, where that is reserved ahead.
    pub reserved_bytes: Option<u64>,
}

impl<'a> Packed<'a> {
    /// The formula that counts the call.
    pub fn formula(self) -> Option<Formula> {
        Some(self.work()?.formula)
    }

    /// The shapes of its arguments.
    pub fn input_shapes(self) -> impl Iterator<Item = &'a [usize]> {
        self.inputs().map(|tensor| tensor.shape)
    }

    /// Its first tensor of ids, as `[batch, positions]` or `[positions]`. Bytes are taken for a mask.
    pub fn tokens(self) -> Option<Sequences> {
        let is_id = |dtype: DType| !dtype.is_float() && !matches!(dtype, DType::U8 | DType::Bool);
        let (input, ids) = self.inputs().enumerate().find(|(_, tensor)| is_id(tensor.dtype))?;
        sequences(ids.shape, true, input)
    }

    /// Its first tensor, as such sequences of features.
    pub fn features(self) -> Option<Sequences> {
        let features = self.inputs().next().filter(|tensor| tensor.dtype.is_float())?;
        sequences(features.shape.split_last()?.1, false, 0)
    }

    /// The last dimension of its result.
    pub fn width(self) -> Option<u64> {
        let output = self.outputs().next().filter(|tensor| tensor.dtype.is_float())?;
        Some(*output.shape.last()? as u64)
    }

    /// Stands for the shape of its result.
    pub fn output_mark(self) -> Option<u64> {
        self.outputs().next().map(mark)
    }

    /// The same for each argument other than `sequences`.
    pub fn marks_beside(self, sequences: Sequences) -> impl Iterator<Item = u64> {
        self.inputs()
            .enumerate()
            .filter(move |&(at, _)| at != sequences.input)
            .map(|(_, tensor)| mark(tensor))
    }

    /// How many keys each query meets, if the call is attention or its softmax.
    pub fn keys(self) -> Option<u64> {
        let work = self.work()?;
        let keys_along = |axis: usize| self.input_shapes().nth(1)?.get(axis).copied();
        let keys = match work.formula {
            // A classifier's and a router's have a row for each item, and no square of scores.
            Formula::Softmax => match *self.input_shapes().next()? {
                [queries, keys] if queries != keys && queries != 1 => None,
                [.., _, keys] => Some(keys),
                _ => None,
            },
            Formula::Attention => keys_along(2),
            Formula::FlashAttention => keys_along(1),
            Formula::PackedAttention => keys_along(0),
            Formula::DecodeAttention => self.setting(work.sizes[0]).next(),
            Formula::MultiHeadAttention => self.outputs().nth(1)?.shape.last().copied(),
            Formula::SelfAttention => self.outputs().next()?.shape.get(1).copied(),
            _ => None,
        };
        keys.map(|keys| keys as u64)
    }

    /// The length that it gives, if the call joins one position to several.
    pub fn joined_length(self) -> Option<u64> {
        let mut inputs = self.inputs();
        let (earlier, new) = (inputs.next()?, inputs.next()?);
        let joined = self.outputs().next()?.shape;
        let is_join =
            self.formula() == Some(Formula::Copy) && inputs.next().is_none() && new.dtype.is_float();
        let axis = only_longer_axis(earlier.shape, new.shape).filter(|_| is_join)?;
        (joined.get(axis) == Some(&(earlier.shape[axis] + 1))).then(|| joined[axis] as u64)
    }

    /// The size of one position's keys and values, if the call is a kernel that reads them from a slice of `f32`.
    pub fn raw_cache_entry(self) -> Option<u64> {
        let keys = self.work().filter(|work| work.formula == Formula::DecodeAttention)?.sizes[0];
        let before = |places: usize| self.setting(keys.checked_sub(places)?).next();
        let (kv_heads, head_size) = (before(2)? as u64, before(1)? as u64);
        kv_heads.checked_mul(head_size)?.checked_mul(2 * size_of::<f32>() as u64)
    }

    /// What it writes, if it adds one position to a cache: by a join, by `append`, or in place.
    pub fn cache_write(self) -> Option<CacheWrite> {
        let (first, last) = (self.inputs().next()?, self.inputs().last()?);
        let (bytes, reserved_bytes) = match self.formula()? {
            Formula::Append => (self.inputs().map(|tensor| tensor.bytes()).sum::<Option<u64>>()?, None),
            Formula::Copy => self.joined_length().and((last.bytes()).zip(Some(None)))?,
            Formula::NoMatmul => {
                only_longer_axis(first.shape, last.shape).and(last.bytes().zip(Some(first.bytes())))?
            }
            _ => return None,
        };
        // One number a position is a mask, or a score.
        let batch = *last.shape.first()?;
        (last.dtype.is_float() && last.elements()? > batch).then_some(CacheWrite {
            bytes,
            batch: batch as u64,
            reserved_bytes,
        })
    }
}

fn sequences(shape: &[usize], are_tokens: bool, input: usize) -> Option<Sequences> {
    let (batch, positions) = match *shape {
        [positions] => (1, positions),
        [batch, positions] => (batch, positions),
        _ => return None,
    };
    (batch > 0 && positions > 0).then_some(Sequences {
        batch: batch as u64,
        positions: positions as u64,
        are_tokens,
        input,
    })
}

fn mark(tensor: TensorInfo<'_>) -> u64 {
    WordHasher::of(tensor.shape)
}

/// The one axis along which the shapes differ, if `single` has one position there.
fn only_longer_axis(longer: &[usize], single: &[usize]) -> Option<usize> {
    let mut differing = (0..single.len()).filter(|&axis| longer.get(axis) != Some(&single[axis]));
    let axis = differing.next().filter(|_| longer.len() == single.len() && differing.next().is_none())?;
    (single[axis] == 1).then_some(axis)
}
