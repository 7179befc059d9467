//! The work of one call, from its formula and the tensors that it was seen to take and give.

mod einsum;

use crate::flops::{self, Cost};
use crate::profile::OpCategory;
use crate::signature::Packed;
use crate::tensor::TensorInfo;

/// A formula, with what it needs to know about a layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Work {
    /// How to count.
    pub formula: Formula,
    /// The formula says what these mean.
    pub sizes: [usize; 2],
    /// Weights that the call reads and that are not among its arguments.
    pub weight_bytes: usize,
    /// The identity of the first of them, or 0. It is no part of a signature.
    pub weight_id: u64,
}

impl Work {
    /// Work that the tensors of the call tell in full.
    pub const fn new(formula: Formula) -> Self {
        Self::sized(formula, 0)
    }

    /// Work whose formula takes one size.
    pub const fn sized(formula: Formula, size: usize) -> Self {
        Self { formula, sizes: [size, 0], weight_bytes: 0, weight_id: 0 }
    }

    /// The same work, reading `weight_bytes` of weights.
    #[must_use]
    pub const fn reading(self, weight_bytes: usize) -> Self {
        Self { weight_bytes, ..self }
    }

    /// A layer's work in its method of this name. Attention with a cache (`forward_cache`,
    /// `forward_autoregressive_inference`) skips a share of the work that no shape tells.
    #[inline]
    pub fn in_method(self, method: &str) -> Option<Self> {
        use Formula::{CrossAttention, MultiHeadAttention, SelfAttention};
        let has_cached_form = matches!(self.formula, MultiHeadAttention | CrossAttention | SelfAttention);
        (!has_cached_form || method == "forward").then_some(self)
    }
}

macro_rules! formulas {
    ($($(#[$doc:meta])* $name:ident => $category:ident,)*) => {
        /// The ways to count a call. "Size" is the first of [`Work::sizes`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Formula { $($(#[$doc])* $name,)* }

        impl Formula {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)*];

            /// Where an operation with this formula is listed.
            pub fn category(self) -> OpCategory {
                match self { $(Self::$name => OpCategory::$category,)* }
            }
        }
    };
}

formulas! {
    /// The product of the first two inputs.
    Matmul => Matmul,
    /// Products whose weights have any layout: each element of the outputs sums a row of the first input.
    MatmulByOutput => Matmul,
    /// An Einstein sum of the inputs, whose subscripts are the first setting.
    Einsum => Matmul,
    /// Fused attention over queries, keys and values laid out as `[batch, heads, length, size]`.
    Attention => Matmul,
    /// The same, laid out as `[batch, length, heads, size]`.
    FlashAttention => Matmul,
    /// The same for sequences end to end, as `[length, heads, size]`. The fourth input has their lengths,
    /// which are not read, so only one sequence is counted. That input then has size elements.
    PackedAttention => Matmul,
    /// Attention of one query, which gives `[heads, 1, size]`. Size is the position of the number of keys.
    DecodeAttention => Matmul,
    /// A convolution whose kernel is the second input.
    Convolution => Convolution,
    /// A transposed convolution whose kernel is the second input.
    TransposedConvolution => Convolution,
    /// A deformable convolution, whose kernel is the third input, after the offsets.
    DeformableConvolution => Convolution,
    /// The gradient of a convolution's kernel, the second input, from that of its output, the third.
    KernelGradient => Convolution,
    /// Size multiply-adds for each element of the first output: a dense or convolution layer. The second
    /// size is a convolution's groups.
    PerOutput => Matmul,
    /// Size multiply-adds for each element of the first input: a transposed convolution layer, likewise.
    PerInput => Convolution,
    /// Size multiply-adds for each row of the first output, and the second size once a call. A row
    /// lies along the last dimension.
    PerRow => Matmul,
    /// Attention and its projections. It gives `[batch, queries, features]` and then the scores. The
    /// sizes are the weights that each query meets, and those that each key meets.
    MultiHeadAttention => Matmul,
    /// The same, where the keys come from the second input and no scores are given.
    CrossAttention => Matmul,
    /// Encoder layers that give `[batch, length, features]`. The sizes are the multiply-adds for each
    /// position, and for each pair of positions.
    SelfAttention => Matmul,
    /// A recurrent cell with size gates, whose hidden size is the last dimension of its output.
    Recurrent => Matmul,
    /// Size operations for each element of the output.
    Elementwise => Elementwise,
    /// Softmax or its logarithm.
    Softmax => Normalization,
    /// Layer, group or instance norm.
    LayerNorm => Normalization,
    /// RMS norm.
    RmsNorm => Normalization,
    /// Batch norm.
    BatchNorm => Normalization,
    /// Size operations for each element of the input.
    Reduction => Reduction,
    /// Reads and writes each element of the output: `cat`, a gather, an embedding.
    Copy => Copy,
    /// A copy, unless the input is contiguous already.
    CopyIfStrided => Copy,
    /// A copy, unless the output is no larger than the input, and so is the input.
    CopyIfLarger => Copy,
    /// Reads and writes each element of the inputs: an addition to a cache.
    Append => Copy,
    /// A copy, unless the element type stays.
    Cast => Cast,
    /// A change to or from a quantized form, whose blocks may not be readable as a tensor.
    Quantization => Cast,
    /// A copy, unless the device stays.
    Transfer => Transfer,
    /// No matrix product, and traffic that the tensors do not tell: dropout, a sort.
    NoMatmul => Other,
}

/// A sum of counts that knows whether it has any, and whether one was missing or too large.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Count {
    /// Nothing has been added.
    #[default]
    Empty,
    /// The sum.
    Known(u128),
    /// Some count could not be made.
    Unknown,
}

impl Count {
    /// The sum, if there is one.
    pub fn get(self) -> Option<u128> {
        if let Self::Known(count) = self { Some(count) } else { None }
    }

    /// Adds another.
    pub fn merge(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Known(one), Self::Known(other)) => one.checked_add(other).into(),
            _ => Self::Unknown,
        };
    }

    /// `self`, unless nothing was added to it.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self == Self::Empty { other } else { self }
    }

    /// That of so many equal calls.
    #[must_use]
    pub fn times(self, calls: u64) -> Self {
        self.get().map_or(self, |count| count.checked_mul(calls.into()).into())
    }
}

impl From<Option<u128>> for Count {
    fn from(count: Option<u128>) -> Self {
        count.map_or(Self::Unknown, Self::Known)
    }
}

/// The work of some calls, whether a formula or an option has counted it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Matrix products and convolutions.
    pub flops: Count,
    /// The estimate for everything else.
    pub elementwise_flops: Count,
    /// The least traffic.
    pub bytes: Count,
}

impl Counts {
    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds other calls.
    pub fn merge(&mut self, other: Self) {
        self.flops.merge(other.flops);
        self.elementwise_flops.merge(other.elementwise_flops);
        self.bytes.merge(other.bytes);
    }

    /// Those of so many equal calls.
    #[must_use]
    pub fn times(self, calls: u64) -> Self {
        let Self { flops, elementwise_flops, bytes } = self;
        Self {
            flops: flops.times(calls),
            elementwise_flops: elementwise_flops.times(calls),
            bytes: bytes.times(calls),
        }
    }
}

impl From<Cost> for Counts {
    fn from(cost: Cost) -> Self {
        Self {
            flops: cost.flops().into(),
            elementwise_flops: cost.elementwise_flops().into(),
            bytes: Count::Empty,
        }
    }
}

impl Packed<'_> {
    /// `None` where the call has no formula, failed, or had tensors that the formula cannot use.
    pub fn count(self) -> Option<Counts> {
        let work = self.work().filter(|_| !self.failed())?;
        let cost = self.cost(work).filter(|cost| cost.flops().and(cost.elementwise_flops()).is_some())?;
        Some(Counts { bytes: self.bytes_moved(work).map_or(Count::Empty, Count::Known), ..cost.into() })
    }

    /// Whether the call has a formula, and so is a framework's own.
    pub fn has_formula(self) -> bool {
        self.work().is_some()
    }

    fn cost(self, work: Work) -> Option<Cost> {
        let input = |position: usize| self.inputs().nth(position);
        let output = self.outputs().next();
        // An operation in place, or one that gives a number, has no output tensor.
        let elements = || output.or(input(0))?.elements();
        let [size, second_size] = work.sizes;
        Some(match work.formula {
            Formula::Matmul => flops::matmul(input(0)?.shape, input(1)?.shape),
            Formula::MatmulByOutput => {
                let &row = input(0)?.shape.last()?;
                let add = |cost, output: TensorInfo<'_>| Some(cost + multiply_adds(output.elements()?, row));
                self.outputs().try_fold(Cost::ZERO, add)?
            }
            Formula::Einsum => einsum::cost(self)?,
            Formula::Attention => attention(input(0)?, input(1)?, input(2)?, 2)?,
            Formula::FlashAttention => attention(input(0)?, input(1)?, input(2)?, 1)?,
            Formula::PackedAttention if input(3)?.elements()? != size => return None,
            Formula::PackedAttention => attention(input(0)?, input(1)?, input(2)?, 0)?,
            Formula::DecodeAttention => {
                let keys = self.setting(size).next()?;
                (multiply_adds(output?.elements()?, 2) + flops::softmax(rows(output?)?)) * keys
            }
            Formula::KernelGradient => multiply_adds(input(2)?.elements()?, kernel_slice(input(1)?)?),
            Formula::Convolution => multiply_adds(output?.elements()?, kernel_slice(input(1)?)?),
            Formula::TransposedConvolution => multiply_adds(input(0)?.elements()?, kernel_slice(input(1)?)?),
            Formula::DeformableConvolution => multiply_adds(output?.elements()?, kernel_slice(input(2)?)?),
            Formula::PerOutput => multiply_adds(output?.elements()?, size),
            Formula::PerInput => multiply_adds(input(0)?.elements()?, size),
            Formula::PerRow => multiply_adds(rows(output?)?, size) + multiply_adds(1, second_size),
            Formula::MultiHeadAttention => {
                let scores = self.outputs().nth(1)?;
                projected_attention(output?, *scores.shape.last()?, work.sizes)?
                    + flops::softmax(scores.elements()?)
            }
            Formula::CrossAttention => projected_attention(output?, *input(1)?.shape.get(1)?, work.sizes)?,
            Formula::SelfAttention => {
                let (positions, &length) = (rows(output?)?, output?.shape.get(1)?);
                multiply_adds(positions, size) + multiply_adds(positions, second_size) * length
            }
            Formula::Recurrent => {
                let (&features, steps) = input(0)?.shape.split_last()?;
                let hidden = *output?.shape.last()?;
                let one_step = multiply_adds(hidden, features.checked_add(hidden)?) * size;
                steps.iter().fold(one_step, |cost, &length| cost * length)
            }
            Formula::Elementwise => flops::elementwise(elements()?, size),
            Formula::Softmax => flops::softmax(elements()?),
            Formula::LayerNorm => flops::layer_norm(elements()?),
            Formula::RmsNorm => flops::rms_norm(elements()?),
            Formula::BatchNorm => flops::batch_norm(elements()?),
            Formula::Reduction => flops::elementwise(input(0)?.elements()?, size),
            Formula::Copy
            | Formula::CopyIfStrided
            | Formula::CopyIfLarger
            | Formula::Append
            | Formula::Cast
            | Formula::Quantization
            | Formula::Transfer
            | Formula::NoMatmul => Cost::ZERO,
        })
    }

    fn bytes_moved(self, work: Work) -> Option<u128> {
        let (input, output) = (self.inputs().next(), self.outputs().next());
        let bytes = |tensor: TensorInfo<'_>| tensor.stored_bytes().map(u128::from);
        let copied = || Some(2 * bytes(output?)?);
        match work.formula {
            // A cell may hide its weights, and only the routing tells which experts' are read.
            Formula::NoMatmul | Formula::Recurrent | Formula::MatmulByOutput => None,
            Formula::Copy => copied(),
            Formula::CopyIfStrided if input?.contiguous? => Some(0),
            Formula::CopyIfLarger if output?.elements()? <= input?.elements()? => Some(0),
            Formula::CopyIfStrided | Formula::CopyIfLarger => Some(bytes(input?)? + bytes(output?)?),
            Formula::Append => Some(2 * self.inputs().map(bytes).sum::<Option<u128>>()?),
            Formula::Cast if input?.dtype == output?.dtype => Some(0),
            Formula::Transfer if input?.device == output?.device => Some(0),
            _ if self.truncated() => None,
            // These layers' inputs are in private fields. One has the first output's shape.
            Formula::MultiHeadAttention | Formula::SelfAttention => {
                let outputs = self.outputs().map(bytes).sum::<Option<u128>>()?;
                Some(bytes(output?)? + outputs + work.weight_bytes as u128)
            }
            formula => {
                let tensors = self.inputs().chain(self.outputs()).map(bytes).sum::<Option<u128>>()?;
                let in_place = formula == Formula::Elementwise && output.is_none();
                Some(tensors + if in_place { bytes(input?)? } else { 0 } + work.weight_bytes as u128)
            }
        }
    }
}

fn multiply_adds(elements: usize, each: usize) -> Cost {
    Cost::from_flops(2) * elements * each
}

/// The weights that one channel meets. Both kinds of convolution keep that channel first, so
/// groups, strides and dilation need no term of their own.
fn kernel_slice(kernel: TensorInfo<'_>) -> Option<usize> {
    // A kernel without channels is that of a hand-written function of the same name.
    TensorInfo { shape: kernel.shape.get(1..).filter(|rest| rest.len() >= 2)?, ..kernel }.elements()
}

fn rows(tensor: TensorInfo<'_>) -> Option<usize> {
    TensorInfo { shape: tensor.shape.split_last()?.1, ..tensor }.elements()
}

fn projected_attention(
    output: TensorInfo<'_>,
    keys: usize,
    [per_query, per_key]: [usize; 2],
) -> Option<Cost> {
    let &[batch, queries, features] = output.shape else { return None };
    // A query meets two weights of features × width: into the heads and out of them. Likewise it
    // takes a width of multiply-adds with each key, and another with each value.
    let per_pair = per_query.checked_div(features)?;
    let projections = multiply_adds(queries, per_query) + multiply_adds(keys, per_key);
    Some((projections + multiply_adds(queries, per_pair) * keys) * batch)
}

fn attention(
    query: TensorInfo<'_>,
    key: TensorInfo<'_>,
    value: TensorInfo<'_>,
    length_axis: usize,
) -> Option<Cost> {
    let (&[.., key_size], &[.., value_size]) = (query.shape, value.shape) else { return None };
    // Packed sequences have no axis for the batch.
    if query.shape.len() != if length_axis == 0 { 3 } else { 4 } {
        return None;
    }
    let scores = rows(query)?.checked_mul(*key.shape.get(length_axis)?)?;
    Some(multiply_adds(scores, key_size.checked_add(value_size)?) + flops::softmax(scores))
}

#[cfg(test)]
mod tests;
