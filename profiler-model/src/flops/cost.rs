//! The result of a formula, and its checked arithmetic.

use std::iter::Sum;
use std::ops::{Add, Mul};

/// The work of one call: matrix FLOPs, and apart from them an estimate for element-wise work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Cost {
    flops: Option<u128>,
    elementwise_flops: Option<u128>,
}

impl Cost {
    /// Work that is known to need no arithmetic, such as a look-up.
    pub const ZERO: Self = Self::from_flops(0);

    /// Work that cannot be counted. A sum that includes it is unknown too.
    pub const UNKNOWN: Self = Self { flops: None, elementwise_flops: None };

    /// A count of matrix FLOPs, at 2 for each multiply-add.
    pub const fn from_flops(flops: u128) -> Self {
        Self { flops: Some(flops), elementwise_flops: Some(0) }
    }

    /// The FLOPs of matrix products and convolutions. `None` after an overflow or impossible
    /// arguments.
    pub const fn flops(self) -> Option<u128> {
        self.flops
    }

    /// The estimate for element-wise work, norms and softmax. `None` after an overflow or impossible
    /// arguments.
    pub const fn elementwise_flops(self) -> Option<u128> {
        self.elementwise_flops
    }

    /// As many multiply-adds as the product of `factors`.
    #[inline]
    pub(super) fn multiply_adds(factors: impl IntoIterator<Item = usize>) -> Self {
        Self { flops: product(factors).and_then(|count| count.checked_mul(2)), ..Self::ZERO }
    }

    /// As many element-wise steps as the product of `factors`.
    #[inline]
    pub(super) fn steps(factors: impl IntoIterator<Item = usize>) -> Self {
        Self { elementwise_flops: product(factors), ..Self::ZERO }
    }
}

#[inline]
fn product(factors: impl IntoIterator<Item = usize>) -> Option<u128> {
    let mut product = Some(1_u128);
    for factor in factors {
        // An empty tensor costs nothing, even where its other dimensions overflow.
        if factor == 0 {
            return Some(0);
        }
        product = product.and_then(|product| product.checked_mul(factor as u128));
    }
    product
}

impl Add for Cost {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = |left: Option<u128>, right: Option<u128>| left?.checked_add(right?);
        Self {
            flops: sum(self.flops, other.flops),
            elementwise_flops: sum(self.elementwise_flops, other.elementwise_flops),
        }
    }
}

impl Mul<usize> for Cost {
    type Output = Self;

    #[inline]
    fn mul(self, times: usize) -> Self {
        let repeat = |count: Option<u128>| count?.checked_mul(times as u128);
        Self { flops: repeat(self.flops), elementwise_flops: repeat(self.elementwise_flops) }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::ZERO, Add::add)
    }
}
