//! What the `values` setting keeps of tensors, so that two runs can be compared.

use super::Source;

record! {
    /// One weight tensor of a layer.
    pub struct Weight {
        /// The path of the innermost layer that has it. A tied weight is listed for each of its layers.
        pub layer: String,
        /// The names of the checkpoint's tensors that it was made from: one as a rule, several for a fused
        /// or folded weight, and none where its loading was not seen.
        pub names: Vec<String>,
        /// It is known to be no parameter, as running statistics are not.
        pub is_buffer: bool,
        /// Its values, dequantised if need be.
        pub tensor: SketchedTensor,
    }
}

record! {
    /// One of the first forward calls of a layer, or a call of an operation in a layer's own body.
    pub struct SketchedCall {
        /// The layer's path. For an operation, that of the innermost layer around it.
        pub layer: String,
        /// The operation's name. `None` for the layer's own call.
        pub op: Option<String>,
        /// The line that called the operation.
        pub source: Option<Source>,
        /// Which call of the outermost layer it was part of, counted from 0. In a language model, 0 is the
        /// prefill and 1 the first decode step.
        pub pass: u32,
        /// When it began, on a counter that goes up at each beginning and end. So calls nest by it.
        pub began: u64,
        /// When it ended, on the same counter.
        pub ended: u64,
        /// The tensors among its arguments, as they were when it began.
        pub inputs: Vec<SketchedTensor>,
        /// The tensors in its result.
        pub outputs: Vec<SketchedTensor>,
    }
}

record! {
    /// What is kept of one tensor.
    pub struct SketchedTensor {
        /// The length of each dimension.
        pub shape: Vec<u64>,
        /// The element type, such as `f32`, or the quantised format, such as `q4_0`.
        pub dtype: String,
        /// Of all its elements, in row-major order.
        pub whole: Sketch,
        /// Of `x[..., -1, :]`, for a layer's floats of two or three dimensions with several positions.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub last_position: Option<Sketch>,
        /// Of its transpose, for a weight of two dimensions.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub transposed: Option<Sketch>,
    }
}

record! {
    /// A summary of some numbers in order. NaN and infinities are counted, and otherwise taken as 0.
    pub struct Sketch {
        /// How many numbers there were.
        pub count: u64,
        /// Their mean.
        pub mean: f64,
        /// The mean of their absolute values.
        pub mean_magnitude: f64,
        /// The root of the mean of their squares.
        pub rms: f64,
        /// How many were NaN.
        pub nans: u64,
        /// How many were infinite, or of a magnitude from 1e30 up, which masks use to the same end.
        pub infinities: u64,
        /// 64 sums, to one of which each number was added with a pseudo-random sign.
        pub sums: Vec<f32>,
    }
}
