//! Compares two tensors that the sides may lay out differently.

use profiler_model::profile::{SketchedCall, SketchedTensor};

use crate::runs::ports::model::Node;
use crate::runs::ports::precision::is_float;
use crate::runs::ports::weights::{Moments, distance, largest};

/// From this error on, two tensors may have nothing to do with each other. Unrelated ones have about 1.4.
pub(super) const UNRELATED: f64 = 0.5;
/// Nothing but the same computation comes this near.
const SAME: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) struct Compared<'a> {
    pub tensors: [&'a SketchedTensor; 2],
    pub basis: Basis,
    /// Infinite for other sizes.
    pub error: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    Elements,
    /// One side has only one position, which is set against the other's last.
    LastPosition,
    /// The axes are in another order, so the error is a lower bound.
    Moments,
    /// Their sizes differ.
    Nothing,
}

impl<'a> Compared<'a> {
    fn of(tensors: [&'a SketchedTensor; 2]) -> Self {
        let [base, new] = tensors;
        let by_last = |long: &SketchedTensor, short: &SketchedTensor| {
            long.last_position.as_ref()?.distance(&short.whole)
        };
        let mut compared = Self { tensors, basis: Basis::Nothing, error: f64::INFINITY };
        if let Some(error) = base.whole.distance(&new.whole) {
            (compared.basis, compared.error) = (Basis::Elements, error);
            if error > UNRELATED && has_other_axis_order(base, new) && base.whole.nans == new.whole.nans {
                (compared.basis, compared.error) = (Basis::Moments, compared.moments_gap());
            }
        } else if let Some(error) = by_last(base, new).or_else(|| by_last(new, base)) {
            (compared.basis, compared.error) = (Basis::LastPosition, error);
        }
        compared
    }

    /// Each side's first tensor is tried against all of the other's, since the rest are masks, caches and the like.
    pub fn best([base, new]: [&'a [SketchedTensor]; 2]) -> Option<Self> {
        let firsts = [base.first()?, new.first()?];
        let candidates =
            new.iter().map(|new| [firsts[0], new]).chain(base.iter().map(|base| [base, firsts[1]]));
        candidates.map(Self::of).min_by(|one, other| one.error.total_cmp(&other.error))
    }

    pub fn moments_gap(&self) -> f64 {
        let [base, new] = self.tensors.map(|tensor| Moments::of([&tensor.whole]));
        base.gap(&new)
    }

    /// The relative change of the mean magnitude.
    pub fn stretch(&self) -> Option<f64> {
        let [base, new] = self.tensors.map(|tensor| tensor.whole.mean_magnitude);
        (matches!(self.basis, Basis::Elements | Basis::Moments) && base > 0.0)
            .then(|| (new / base - 1.0).abs())
    }

    /// The same numbers in another order.
    pub fn is_rearranged(&self, limit: f64) -> bool {
        // Moments move much less than elements do.
        self.basis == Basis::Elements && self.moments_gap() <= (limit / 4.0).min(self.error / 30.0)
    }

    /// One may be a slice of the other, or be broadcast to it.
    pub fn may_be_part(&self) -> bool {
        let [base, new] = self.tensors.map(|tensor| tensor.whole.count);
        base.max(new).is_multiple_of(base.min(new))
    }

    /// The factor by which the new tensor is a multiple of the base's, if that explains the error.
    pub fn factor(&self) -> Option<f64> {
        let fewest = self.tensors[0].whole.count.min(self.tensors[1].whole.count);
        let [base, new] = self.tensors.map(|tensor| {
            &tensor
                .last_position
                .as_ref()
                .filter(|_| tensor.whole.count > fewest)
                .unwrap_or(&tensor.whole)
                .sums
        });
        let dot = |one: &[f32], other: &[f32]| {
            one.iter().zip(other).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
        };
        let factor = dot(base, new) / dot(base, base);
        let unexplained = (1.0 - factor * dot(base, new) / dot(new, new)).max(0.0).sqrt();
        (matches!(self.basis, Basis::Elements | Basis::LastPosition) && unexplained < self.error / 100.0)
            .then_some(factor)
    }

    pub fn last_position_error(&self) -> Option<f64> {
        self.tensors[0].last_position.as_ref()?.distance(self.tensors[1].last_position.as_ref()?)
    }
}

fn has_other_axis_order(base: &SketchedTensor, new: &SketchedTensor) -> bool {
    let [mut base, mut new] =
        [base, new].map(|tensor| tensor.shape.iter().filter(|&&length| length != 1).collect::<Vec<_>>());
    let differ = base != new;
    base.sort_unstable();
    new.sort_unstable();
    differ && base == new
}

fn first_calls_agree(base: &Node, new: &Node, tensors: fn(&SketchedCall) -> &[SketchedTensor]) -> bool {
    let calls = base.calls.first().zip(new.calls.first());
    let compared = calls.and_then(|(base, new)| Compared::best([tensors(base), tensors(new)]));
    compared.is_some_and(|compared| compared.error <= SAME && compared.tensors[0].whole.rms > 0.0)
}

pub(in crate::runs::ports) fn outputs_agree(base: &Node, new: &Node) -> bool {
    first_calls_agree(base, new, |call| &call.outputs)
}

/// Both turn one input into one output, and that is not the input itself.
pub(in crate::runs::ports) fn computes_the_same(base: &Node, new: &Node) -> bool {
    let computes = |call: &&SketchedCall| {
        let is_new = |output: &SketchedTensor| call.inputs.iter().all(|input| input.whole != output.whole);
        call.outputs.first().is_some_and(|output| is_float(output) && is_new(output))
    };
    base.calls.first().is_some_and(computes)
        && outputs_agree(base, new)
        && first_calls_agree(base, new, |call| &call.inputs)
}

/// Whether the layer's output, or its weight, is an operand or a result of these operations of the other side.
pub(in crate::runs::ports) fn shows_in(layer: &Node, operations: &[&SketchedCall]) -> bool {
    let output = layer.calls.first().and_then(|call| call.outputs.first());
    let matrix = largest(layer).filter(|weight| weight.shape.len() > 1);
    output.into_iter().chain(matrix).filter(|own| own.whole.rms > 0.0).any(|own| {
        let tensors = operations.iter().flat_map(|call| call.inputs.iter().chain(&call.outputs));
        tensors.filter_map(|tensor| distance(own, tensor)).any(|error| error <= SAME)
    })
}
