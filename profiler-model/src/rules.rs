//! The ways in which two values of a figure become one. Each is associative, so sums merge in any groups.

/// A number whose sum stops at its limit.
pub trait Sum: Copy {
    /// Both together.
    #[must_use]
    fn plus(self, other: Self) -> Self;
}

macro_rules! saturating_sums {
    ($($integer:ty),*) => {$(
        impl Sum for $integer {
            #[inline]
            fn plus(self, other: Self) -> Self {
                self.saturating_add(other)
            }
        }
    )*};
}
saturating_sums!(u64, i64, u128);

impl Sum for f64 {
    fn plus(self, other: Self) -> Self {
        (self + other).min(Self::MAX)
    }
}

/// Adds.
#[inline]
pub fn sum<T: Sum>(ours: &mut T, theirs: T) {
    *ours = ours.plus(theirs);
}

/// Adds a figure whose absence means that there was nothing to count.
pub fn sum_known<T: Sum>(ours: &mut Option<T>, theirs: Option<T>) {
    where_known(ours, theirs, sum);
}

/// Keeps the greater.
#[inline]
pub fn highest<T: PartialOrd>(ours: &mut T, theirs: T) {
    if theirs > *ours {
        *ours = theirs;
    }
}

/// Keeps the lesser.
#[inline]
pub fn lowest<T: PartialOrd>(ours: &mut T, theirs: T) {
    if theirs < *ours {
        *ours = theirs;
    }
}

/// Keeps the lesser of those that there are.
pub fn lowest_known<T: PartialOrd>(ours: &mut Option<T>, theirs: Option<T>) {
    where_known(ours, theirs, lowest);
}

/// Is set if either is.
#[inline]
pub fn any(ours: &mut bool, theirs: bool) {
    *ours |= theirs;
}

/// Applies `rule` if there are two values, and otherwise keeps the one.
pub fn where_known<T>(ours: &mut Option<T>, theirs: Option<T>, rule: fn(&mut T, T)) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => rule(ours, theirs),
        (None, theirs) => *ours = theirs,
        (Some(_), None) => {}
    }
}
