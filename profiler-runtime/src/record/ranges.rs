//! Keeps where a collection's elements lie, for closures that are handed one of them.

use super::Recorder;
use crate::site::{Elements, RangeSite};

/// Far more than the collections that are being iterated at one time.
const MAX_RANGES: usize = 256;

#[derive(Default)]
pub(super) struct Ranges(Vec<Remembered>);

struct Remembered {
    site: &'static RangeSite,
    /// Tells the levels of a recursive layer apart.
    depth: usize,
    elements: Elements,
}

impl Recorder {
    pub fn remember_range(&mut self, site: &'static RangeSite, elements: Elements) {
        let depth = self.stack.frames.len();
        let ranges = &mut self.ranges.0;
        ranges.retain(|known| !(std::ptr::eq(known.site, site) && known.depth >= depth));
        if ranges.len() >= MAX_RANGES {
            ranges.remove(0);
        }
        ranges.push(Remembered { site, depth, elements });
    }

    pub fn recall_range(&mut self, site: &'static RangeSite, address: usize) -> Option<Elements> {
        let holds = |known: &&Remembered| std::ptr::eq(known.site, site) && known.elements.contains(address);
        let own = self.ranges.0.iter().rev().find(holds).map(|known| known.elements);
        if own.is_none() && site.published(address).is_some() {
            self.note_foreign_element();
        }
        own
    }
}
