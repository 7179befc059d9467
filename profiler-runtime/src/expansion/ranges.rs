//! Gives an element that a closure is handed its index, on whichever thread the closure runs.

use crate::record::Checkout;
use crate::site::{Elements, Indexes, RangeSite};
use crate::stamp::Stamp;

impl RangeSite {
    /// Notes the collection that is about to be iterated.
    #[inline(always)]
    pub fn remember(&'static self, elements: Elements) {
        if elements != Elements::NONE && !Stamp::now().is_paused() {
            self.keep(elements);
        }
    }

    fn keep(&'static self, elements: Elements) {
        if let Some(mut recorder) = Checkout::existing() {
            recorder.remember_range(self, elements);
        }
        self.publish(elements);
    }

    /// The indexes of the element that holds `address`.
    pub fn locate(&'static self, address: usize) -> Indexes {
        let own = Checkout::existing().and_then(|mut recorder| recorder.recall_range(self, address));
        own.or_else(|| self.published(address)).unwrap_or(Elements::NONE).locate(address)
    }
}
