//! Keeps where a collection's elements lie, for closures that are handed one of them.

use super::Recorder;
use crate::expansion::{Elements, RangeSite};

/// Far more than the collections that are being iterated at one time.
const MAX_RANGES: usize = 256;

pub(super) struct Remembered {
    site: &'static RangeSite,
    /// Tells the levels of a recursive layer apart.
    depth: usize,
    elements: Elements,
}

impl Recorder {
    pub fn remember_range(&mut self, site: &'static RangeSite, elements: Elements) {
        let depth = self.frames.len();
        self.ranges.retain(|known| !(std::ptr::eq(known.site, site) && known.depth >= depth));
        if self.ranges.len() >= MAX_RANGES {
            self.ranges.remove(0);
        }
        self.ranges.push(Remembered { site, depth, elements });
    }

    pub fn recall_range(&self, site: &'static RangeSite, address: usize) -> Option<Elements> {
        let holds = |known: &&Remembered| std::ptr::eq(known.site, site) && known.elements.contains(address);
        self.ranges.iter().rev().find(holds).map(|known| known.elements)
    }
}
