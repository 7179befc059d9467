//! Convolutions, transposed or not.

use std::array;

use super::Cost;

/// The channels and window of a convolution over `AXES` spatial axes.
///
/// A 3×3 layer from 3 to 8 channels that halves its input is
/// `Conv::new(3, 8, [3, 3]).stride([2, 2]).padding([1, 1])`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Conv<const AXES: usize> {
    in_channels: usize,
    out_channels: usize,
    groups: usize,
    kernel: [usize; AXES],
    stride: [usize; AXES],
    padding: [usize; AXES],
    dilation: [usize; AXES],
}

impl<const AXES: usize> Conv<AXES> {
    /// A convolution with one group, a stride and dilation of 1, and no padding.
    pub const fn new(in_channels: usize, out_channels: usize, kernel: [usize; AXES]) -> Self {
        let (stride, padding, dilation) = ([1; AXES], [0; AXES], [1; AXES]);
        Self { in_channels, out_channels, groups: 1, kernel, stride, padding, dilation }
    }

    /// A convolution that filters each channel on its own.
    pub const fn depthwise(channels: usize, kernel: [usize; AXES]) -> Self {
        Self::new(channels, channels, kernel).groups(channels)
    }

    /// A convolution whose kernel is a single element, so that it only mixes channels.
    pub const fn pointwise(in_channels: usize, out_channels: usize) -> Self {
        Self::new(in_channels, out_channels, [1; AXES])
    }

    /// Splits the channels into `groups`, which must divide both channel counts.
    pub const fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Sets the step between windows along each axis.
    pub const fn stride(self, stride: [usize; AXES]) -> Self {
        Self { stride, ..self }
    }

    /// Sets the padding at both ends of each axis.
    pub const fn padding(self, padding: [usize; AXES]) -> Self {
        Self { padding, ..self }
    }

    /// Sets the step between the kernel's elements along each axis.
    pub const fn dilation(self, dilation: [usize; AXES]) -> Self {
        Self { dilation, ..self }
    }

    fn is_possible(&self) -> bool {
        self.groups != 0
            && self.in_channels.is_multiple_of(self.groups)
            && self.out_channels.is_multiple_of(self.groups)
            && [self.kernel, self.stride, self.dilation].iter().all(|sizes| !sizes.contains(&0))
    }

    /// How many windows fit along `axis`. `None` where not even one does.
    fn windows(&self, axis: usize, length: usize) -> Option<usize> {
        let padded = length as u128 + 2 * self.padding[axis] as u128;
        let span = (self.kernel[axis] as u128).checked_sub(1)? * self.dilation[axis] as u128 + 1;
        (padded.checked_sub(span)?.checked_div(self.stride[axis] as u128)? + 1).try_into().ok()
    }

    /// The cost of applying every weight once at each of `positions`.
    fn at_positions(&self, batch: usize, positions: [usize; AXES]) -> Cost {
        if !self.is_possible() {
            return Cost::UNKNOWN;
        }
        let channels = [self.in_channels / self.groups, self.out_channels];
        Cost::multiply_adds([batch].into_iter().chain(positions).chain(channels).chain(self.kernel))
    }

    fn at_windows(&self, batch: usize, input: [usize; AXES]) -> Cost {
        let windows: [_; AXES] = array::from_fn(|axis| self.windows(axis, input[axis]));
        if windows.contains(&None) {
            return Cost::UNKNOWN;
        }
        self.at_positions(batch, windows.map(Option::unwrap_or_default))
    }
}

/// A convolution over `batch` inputs of `length` positions.
pub fn conv1d(batch: usize, length: usize, conv: Conv<1>) -> Cost {
    conv.at_windows(batch, [length])
}

/// A convolution over `batch` inputs whose height and width are `size`.
pub fn conv2d(batch: usize, size: [usize; 2], conv: Conv<2>) -> Cost {
    conv.at_windows(batch, size)
}

/// A transposed convolution over `batch` inputs of `length` positions.
///
/// Each input position meets the whole kernel, so stride, padding and dilation change nothing.
pub fn conv_transpose1d(batch: usize, length: usize, conv: Conv<1>) -> Cost {
    conv.at_positions(batch, [length])
}

/// A transposed convolution over `batch` inputs whose height and width are `size`.
///
/// Each input position meets the whole kernel, so stride, padding and dilation change nothing.
pub fn conv_transpose2d(batch: usize, size: [usize; 2], conv: Conv<2>) -> Cost {
    conv.at_positions(batch, size)
}
