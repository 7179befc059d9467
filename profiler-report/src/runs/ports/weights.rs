//! Whether two layers hold the same weights.

use profiler_model::profile::{Sketch, SketchedTensor, Weight};

use super::model::Node;

/// Up to here, two tensors are one that was stored in another type of float.
const ROUNDED: f64 = 1e-2;

/// What does not depend on the order of the numbers, and adds up over tensors.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub count: f64,
    /// Of the numbers, their magnitudes and their squares.
    sums: [f64; 3],
}

impl Moments {
    pub fn of<'a>(sketches: impl IntoIterator<Item = &'a Sketch>) -> Self {
        let mut moments = Self::default();
        for sketch in sketches {
            let (count, means) =
                (sketch.count as f64, [sketch.mean, sketch.mean_magnitude, sketch.rms.powi(2)]);
            moments.count += count;
            moments.sums = [0, 1, 2].map(|moment| moments.sums[moment] + count * means[moment]);
        }
        moments
    }

    /// A lower bound of the relative error between the numbers, in whichever order they are.
    pub fn gap(&self, other: &Self) -> f64 {
        let [one, other] = [self, other].map(|Self { count, sums }| {
            let [mean, magnitude, square] = sums.map(|sum| sum / count.max(1.0));
            [mean, magnitude, square.sqrt()]
        });
        let widest = (0..3).map(|moment| (one[moment] - other[moment]).abs()).fold(0.0, f64::max);
        widest / one[2].max(other[2]).max(f64::MIN_POSITIVE)
    }
}

/// Frameworks store a matrix either way round.
pub(super) fn distance(one: &SketchedTensor, other: &SketchedTensor) -> Option<f64> {
    let straight = one.whole.distance(&other.whole)?;
    let turned = one.transposed.as_ref().and_then(|transposed| transposed.distance(&other.whole));
    Some(turned.map_or(straight, |turned| turned.min(straight)))
}

pub(super) fn largest<'a>(node: &Node<'a>) -> Option<&'a SketchedTensor> {
    // Of a norm's two vectors, the scale.
    let size = |tensor: &SketchedTensor| (tensor.whole.count, tensor.whole.mean);
    let tensors = node.parameters().map(|weight| &weight.tensor);
    tensors.reduce(|best, tensor| if size(tensor) > size(best) { tensor } else { best })
}

pub(super) fn holds_weights_of(outer: &Node, inner: &Node) -> bool {
    let is_held = |weight: &Weight| nearest(weight, outer).is_some_and(|distance| distance <= ROUNDED);
    inner.parameters().next().is_some() && inner.parameters().all(is_held)
}

fn nearest(weight: &Weight, node: &Node) -> Option<f64> {
    node.weights.iter().filter_map(|other| distance(&weight.tensor, &other.tensor)).reduce(f64::min)
}

/// The largest relative error of a weight against the nearest on the other side, or 1 for one that has none.
pub(super) fn error([base, new]: [&[&Node]; 2]) -> Option<f64> {
    let moments = [base, new].map(|nodes| {
        Moments::of(nodes.iter().flat_map(|node| node.parameters()).map(|weight| &weight.tensor.whole))
    });
    if moments.iter().any(|moments| moments.count == 0.0) {
        return None;
    }
    let ([base], [new]) = (base, new) else { return Some(moments[0].gap(&moments[1])) };
    if base.parameters().count() != new.parameters().count() && moments[0].count == moments[1].count {
        return Some(moments[0].gap(&moments[1]));
    }
    let mut error = 0.0_f64;
    for (node, other) in [(base, new), (new, base)] {
        for weight in node.weights.iter().filter(|weight| weight.tensor.whole.rms > 0.0) {
            // Not every framework shows its buffers.
            if !weight.is_buffer {
                error = error.max(nearest(weight, other).unwrap_or(1.0));
            } else if node.weights.len() == other.weights.len() {
                error = error.max(nearest(weight, other).unwrap_or(0.0));
            }
        }
    }
    Some(error)
}
