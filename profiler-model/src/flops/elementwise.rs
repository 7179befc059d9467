//! Estimates for work that has no matrix FLOPs. `elements` is always the size of the whole input.

use super::Cost;

/// An activation or arithmetic that takes `per_element` steps for each element: 1 for ReLU or a sum.
#[inline]
pub fn elementwise(elements: usize, per_element: usize) -> Cost {
    Cost::steps([elements, per_element])
}

/// Softmax, estimated at 5 steps an element: maximum, subtract, `exp`, sum and divide.
#[inline]
pub fn softmax(elements: usize) -> Cost {
    elementwise(elements, 5)
}

/// Layer norm, estimated at 7 steps an element: sum, centre, square, sum, divide, scale and shift.
///
/// Group norm, and batch norm while it trains, take the same steps.
#[inline]
pub fn layer_norm(elements: usize) -> Cost {
    elementwise(elements, 7)
}

/// RMS norm, estimated at 4 steps an element: square, sum, divide and scale.
#[inline]
pub fn rms_norm(elements: usize) -> Cost {
    elementwise(elements, 4)
}

/// Batch norm on its running statistics, estimated at 4 steps an element: centre, divide, scale and
/// shift.
#[inline]
pub fn batch_norm(elements: usize) -> Cost {
    elementwise(elements, 4)
}
