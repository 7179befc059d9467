//! The collections whose elements a body's closures are handed, for closures that run on other threads.

use super::Elements;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

/// More than the threads that are likely to be iterating at one site at once.
const KEPT: usize = 64;

/// A collection whose elements are used in closures, which must not be made to capture anything.
#[derive(Debug)]
pub struct RangeSite {
    /// How many collections have been published. The latest ones are in the ring.
    count: AtomicUsize,
    ring: [Published; KEPT],
}

#[derive(Debug)]
struct Published {
    /// Odd while the words are being written.
    version: AtomicU64,
    words: [AtomicU64; 4],
}

impl RangeSite {
    /// A site that has not run.
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        let ring = [const { Published { version: AtomicU64::new(0), words: [const { AtomicU64::new(0) }; 4] } };
            KEPT];
        Self { count: AtomicUsize::new(0), ring }
    }

    fn newest_first(&self) -> impl Iterator<Item = Elements> {
        let count = self.count.load(Relaxed);
        (count.saturating_sub(KEPT)..count).rev().filter_map(|number| self.ring[number % KEPT].read())
    }

    pub(crate) fn publish(&self, elements: Elements) {
        if self.newest_first().next() != Some(elements) {
            self.ring[self.count.fetch_add(1, Relaxed) % KEPT].write(elements);
        }
    }

    /// The latest collection that holds `address`.
    pub(crate) fn published(&self, address: usize) -> Option<Elements> {
        self.newest_first().find(|elements| elements.contains(address))
    }
}

impl Published {
    /// A thread that finds another one writing leaves it at that, and never waits.
    fn write(&self, elements: Elements) {
        let version = self.version.load(Relaxed) & !1;
        if self.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok() {
            fence(Release);
            for (slot, word) in self.words.iter().zip(elements.to_words()) {
                slot.store(word, Relaxed);
            }
            self.version.store(version + 2, Release);
        }
    }

    fn read(&self) -> Option<Elements> {
        let version = self.version.load(Acquire);
        let words = self.words.each_ref().map(|slot| slot.load(Relaxed));
        fence(Acquire);
        (version.is_multiple_of(2) && self.version.load(Relaxed) == version)
            .then(|| Elements::from_words(words))
    }
}
