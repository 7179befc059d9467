//! Where a child sits in its collections.

use crate::control::Stamp;
use crate::thread::Checkout;
use profiler_model::reflect::as_type;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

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
}

/// A collection whose elements are used in closures, which must not be made to capture anything.
#[derive(Debug, Default)]
pub struct RangeSite {
    /// Odd while `latest` is being written.
    version: AtomicU64,
    /// The collection that any thread saw last, for closures that run on workers.
    latest: [AtomicU64; 4],
}

impl RangeSite {
    /// A site that has not run.
    pub const fn new() -> Self {
        Self { version: AtomicU64::new(0), latest: [const { AtomicU64::new(0) }; 4] }
    }

    /// Notes the collection that is about to be iterated.
    #[inline(always)]
    pub fn remember(&'static self, elements: Elements) {
        if elements != Elements::NONE && !Stamp::now().is_paused() {
            self.publish(elements);
        }
    }

    fn publish(&'static self, elements: Elements) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.remember_range(self, elements);
        }
        let version = self.version.load(Relaxed) & !1;
        // A thread that finds another one writing leaves it at that, and never waits.
        if self.latest() != Some(elements)
            && self.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok()
        {
            fence(Release);
            let words = [
                elements.start as u64,
                elements.bytes as u64,
                elements.element_size as u64,
                elements.outer.0,
            ];
            self.latest.iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
            self.version.store(version + 2, Release);
        }
    }

    fn latest(&self) -> Option<Elements> {
        let version = self.version.load(Acquire);
        let [start, bytes, element_size, outer] = self.latest.each_ref().map(|slot| slot.load(Relaxed));
        fence(Acquire);
        let (start, bytes, element_size) = (start as usize, bytes as usize, element_size as usize);
        let is_whole = version.is_multiple_of(2) && self.version.load(Relaxed) == version;
        is_whole.then_some(Elements { start, bytes, element_size, outer: Indexes(outer) })
    }

    /// The indexes of the element that holds `address`.
    pub fn locate(&'static self, address: usize) -> Indexes {
        let own = Checkout::existing().and_then(|recorder| recorder.recall_range(self, address));
        own.or_else(|| self.latest()).unwrap_or(Elements::NONE).locate(address)
    }
}
