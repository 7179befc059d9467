//! Where a child sits in its collections.

use profiler_model::reflect::as_type;

const INDEX_BITS: u32 = 21;

/// Up to three indexes, the innermost in the lowest bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Indexes(u64);

impl Indexes {
    /// No index yet.
    pub const NONE: Self = Self(0);
    /// An index could not be found, so the child is named by its variable.
    pub const UNKNOWN: Self = Self(u64::MAX >> 1);

    /// Adds an index.
    #[inline(always)]
    pub fn at(self, index: usize) -> Self {
        let fits = self != Self::UNKNOWN && index < (1 << INDEX_BITS) - 1;
        if fits { Self(self.0 << INDEX_BITS | index as u64) } else { Self::UNKNOWN }
    }

    /// Adds what stood between the brackets, which may be a map's key.
    #[inline(always)]
    pub fn at_key<K>(self, key: &K) -> Self {
        as_type::<K, usize>(key).map_or(Self::UNKNOWN, |&index| self.at(index))
    }

    /// `other`, if these could not be found.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        if self == Self::UNKNOWN { other } else { self }
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// `path` with an index for each `{}`.
    pub(crate) fn fill(self, path: &str) -> Option<String> {
        let mut pieces = path.split("{}");
        let first = pieces.next().filter(|_| self != Self::UNKNOWN)?.to_string();
        let shifts = (0..path.matches("{}").count() as u32).rev().map(|position| position * INDEX_BITS);
        let index = |shift| self.0.checked_shr(shift).unwrap_or(0) & ((1 << INDEX_BITS) - 1);
        Some(
            pieces
                .zip(shifts)
                .fold(first, |filled, (piece, shift)| format!("{filled}{}{piece}", index(shift))),
        )
    }
}

/// Where a collection's elements lie. An element's index follows from its address, however the
/// collection is iterated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Elements {
    start: usize,
    bytes: usize,
    element_size: usize,
    outer: Indexes,
}

impl Elements {
    /// Holds no address.
    pub const NONE: Self = Self { start: 0, bytes: 0, element_size: 1, outer: Indexes::UNKNOWN };

    /// Gives `indexes` for any address.
    #[inline(always)]
    pub fn pinned(indexes: Indexes) -> Self {
        Self { start: 0, bytes: usize::MAX, element_size: 0, outer: indexes }
    }

    /// Where `elements` lie, in a collection that has the indexes `outer`.
    #[inline(always)]
    pub fn of<E>(elements: &[E], outer: Indexes) -> Self {
        Self {
            start: elements.as_ptr().addr(),
            bytes: size_of_val(elements),
            element_size: size_of::<E>().max(1),
            outer,
        }
    }

    #[inline(always)]
    pub(crate) fn contains(self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    /// The indexes of the element that holds `address`.
    #[inline(always)]
    pub fn locate(self, address: usize) -> Indexes {
        if !self.contains(address) {
            return Indexes::UNKNOWN;
        }
        (address - self.start).checked_div(self.element_size).map_or(self.outer, |index| self.outer.at(index))
    }

    pub(super) fn to_words(self) -> [u64; 4] {
        [self.start as u64, self.bytes as u64, self.element_size as u64, self.outer.0]
    }

    pub(super) fn from_words([start, bytes, element_size, outer]: [u64; 4]) -> Self {
        Self {
            start: start as usize,
            bytes: bytes as usize,
            element_size: element_size as usize,
            outer: Indexes(outer),
        }
    }
}
