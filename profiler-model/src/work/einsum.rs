//! The products in an Einstein sum, whose operands are contracted from left to right.
//!
//! A subscript is a word with four bits for each axis, the first lowest. Labels count from 1.

use crate::flops::{self, Cost};
use crate::signature::Packed;

const ELLIPSIS: usize = 15;
/// The axes of an ellipsis are labels too, from `ELLIPSIS` up and the last first.
const LABELS: usize = u32::BITS as usize;

/// A set of labels.
type Labels = u32;

pub(super) fn cost(call: Packed<'_>) -> Option<Cost> {
    let subscripts = || call.setting(0);
    if subscripts().count() != call.inputs().count() + 1 {
        return None;
    }
    let mut lengths = [1; LABELS];
    let mut operands = [0; crate::tensor::MAX_TENSORS];
    let mut count = 0;
    for ((subscript, input), labels) in subscripts().zip(call.inputs()).zip(&mut operands) {
        *labels = measure(subscript, input.shape, &mut lengths)?;
        count += 1;
    }
    let in_output = |label: usize| if label == ELLIPSIS { Labels::MAX << ELLIPSIS } else { 1 << label };
    let output = axes(subscripts().last()?).fold(0, |labels, label| labels | in_output(label));
    let over = |labels: Labels, each: Cost| {
        (0..LABELS).filter(|label| labels >> label & 1 == 1).fold(each, |cost, label| cost * lengths[label])
    };

    let (&(mut left), mut rest) = operands[..count].split_first()?;
    let mut cost = Cost::ZERO;
    while let Some((&right, later)) = rest.split_first() {
        let needed = later.iter().fold(output, |all, labels| all | labels);
        // An axis that only one side has is summed before the product. Without a shared one to sum
        // over, the product is element-wise.
        let summed = left & right & !needed;
        left = (left | right) & needed;
        let each = if summed == 0 { flops::elementwise(1, 1) } else { Cost::from_flops(2) };
        cost = cost + over(left | summed, each);
        rest = later;
    }
    Some(cost)
}

fn axes(subscript: usize) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(subscript), |rest| Some(rest >> 4));
    rests.take_while(|&rest| rest != 0).map(|rest| rest & 15)
}

/// Notes the lengths of an operand's axes, and gives its labels, less those of length 1, which broadcast.
fn measure(subscript: usize, shape: &[usize], lengths: &mut [usize; LABELS]) -> Option<Labels> {
    let unnamed = shape.len().checked_sub(axes(subscript).filter(|&label| label != ELLIPSIS).count())?;
    let labels =
        axes(subscript).flat_map(|label| (label..label + if label == ELLIPSIS { unnamed } else { 1 }).rev());
    let mut shape = shape.iter();
    let mut present = 0;
    for (label, &length) in labels.zip(&mut shape).filter(|&(_, &length)| length != 1) {
        *lengths.get_mut(label)? = length;
        present |= 1 << label;
    }
    // burn gives a scalar the shape `[1]`.
    shape.all(|&length| length == 1).then_some(present)
}
