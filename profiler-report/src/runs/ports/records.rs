//! What a comparison of two models found, as plain data.

use serde::Serialize;

/// A layer of the base and the layer of the new run that does its work. Times are for one forward pass.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// The path in the base.
    pub base: String,
    /// The path in the new run.
    pub new: String,
    /// Own time in the base, with that of `base_parts`.
    pub base_ns: f64,
    /// Own time in the new run, with that of `new_parts`.
    pub new_ns: f64,
    /// The largest relative error of its output. `None` where the outputs could not be compared.
    pub error: Option<f64>,
    /// The largest relative error of its weights. `None` where those could not be compared.
    pub weights_error: Option<f64>,
    /// The time in the base, with children.
    pub base_total_ns: f64,
    /// The time in the new run, with children.
    pub new_total_ns: f64,
    /// Why the two are a pair.
    pub evidence: Evidence,
    /// One of the two is fused from several layers. It is in a pair with each, which has its share of the time.
    pub fused: bool,
    /// The base's layers that count as part of this one, such as a folded batch norm or an activation.
    pub base_parts: Vec<String>,
    /// The new run's layers that do.
    pub new_parts: Vec<String>,
    /// The `new` of the pair above.
    pub parent: Option<String>,
    /// The operation with the most of `new_ns`.
    pub slowest_operation: Option<Operation>,
}

/// An operation in a layer's body.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Operation {
    /// Its name.
    pub name: String,
    /// Its time in a pass.
    pub ns: f64,
}

/// Why two layers are a [`Pair`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// The map file says so.
    Map,
    /// They have one path in one program.
    Path,
    /// Their weights have one name in the checkpoint.
    CheckpointName,
    /// Their weights have the same values.
    Weights,
    /// They have the same pairs below them.
    Children,
    /// They turn the same input into the same output.
    Values,
    /// They have one name within a pair.
    Name,
    /// No other layer has that place and shape.
    Order,
}

/// A layer with no counterpart.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unmatched {
    /// Its path.
    pub path: String,
    /// Its type.
    pub kind: String,
    /// Its own parameters, as far as they were seen.
    pub params: u64,
    /// Its own time in a pass.
    pub own_ns: f64,
    /// The paired layer whose own time has this one's. `None` where it is in no pair's.
    pub counted_in: Option<String>,
}

/// The own time in one pass of all layers of one kind.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KindTime {
    /// Such as `GELU`, `linear layers`, or a type's name.
    pub kind: String,
    /// In the base.
    pub base_ns: f64,
    /// In the new run.
    pub new_ns: f64,
}

/// The errors along a model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Errors {
    /// The coarsest element type in either run.
    pub dtype: String,
    /// The error that always counts as rounding in that type.
    pub tolerance: f64,
    /// Each output that could be compared, in the order of the new run.
    pub outputs: Vec<LayerError>,
}

/// One output of a pair.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayerError {
    /// The path in the base.
    pub base: String,
    /// The path in the new run.
    pub new: String,
    /// The pass, counted from 0.
    pub pass: u32,
    /// An estimate of `|base - new| / max(|base|, |new|)`.
    pub error: f64,
    /// The error that rounding could explain at this depth.
    pub limit: f64,
}

/// Where the values of two runs begin to differ by more than rounding.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The layer of the base.
    pub base: String,
    /// The layer of the new run.
    pub new: String,
    /// The relative error of the first wrong tensor. `None` where the two have other sizes.
    pub error: Option<f64>,
    /// What differs.
    pub cause: Cause,
    /// The error that rounding could explain there.
    pub limit: f64,
    /// The pass, counted from 0.
    pub pass: u32,
    /// The shape of that tensor in the base.
    pub base_shape: Vec<u64>,
    /// Its shape in the new run.
    pub new_shape: Vec<u64>,
    /// The layer of the new run that takes the tensor, where the fault is in a body and not in an output.
    pub input_of: Option<String>,
    /// The operation of the new run that made it from right operands.
    pub operation: Option<String>,
    /// The line of that operation, or else of the new run's layer.
    pub source: Option<String>,
    /// The line of the base's layer.
    pub base_source: Option<String>,
    /// What to look at, the likeliest first.
    pub likely_causes: Vec<String>,
}

/// What differs at a [`Divergence`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// What the layer computes.
    Layer,
    /// The size of its result.
    Shape,
    /// Its weights.
    Weights,
    /// What the programs gave the model. No layer is at fault.
    Inputs,
}

impl Pair {
    pub(super) fn loss_ns(&self) -> f64 {
        self.new_ns - self.base_ns
    }
}

impl KindTime {
    pub(super) fn loss_ns(&self) -> f64 {
        self.new_ns - self.base_ns
    }
}

impl Errors {
    /// The output with the largest error.
    pub fn largest(&self) -> Option<&LayerError> {
        self.outputs.iter().max_by(|one, other| one.error.total_cmp(&other.error))
    }
}
