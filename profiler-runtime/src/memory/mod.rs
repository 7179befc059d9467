//! The process's memory as a whole, for each consumer. All of it runs under the collector's lock.
//!
//! The heap's time is cut into turns, at each drain and each checkpoint. A turn's counts and peak go to
//! all books and all open checkpoints, so each gets those of exactly its own time.

mod books;
mod checkpoints;
mod leaks;
mod snapshots;
mod trend;

pub(crate) use books::MemoryBooks;
pub(crate) use checkpoints::Passage;
pub use checkpoints::{end_checkpoint, start_checkpoint};
pub use snapshots::supply_memory;

use crate::collect::Books;
use crate::devices;
use crate::heap::{Totals, lifetimes, peak};
use crate::recorder::shielded;
use books::Turn;
use std::fmt::{Display, Write};

#[derive(Default)]
pub(crate) struct Steward {
    /// The totals at the last turn. `None` before the first.
    totals: Option<Totals>,
    open: checkpoints::Open,
    pub leaks: leaks::Leaks,
}

impl Steward {
    pub fn turn<'a>(&mut self, now_ns: u64, books: impl Iterator<Item = &'a mut Books>) {
        let totals = Totals::now();
        if let Some(earlier) = &self.totals {
            let turn = Turn {
                traffic: totals.since(earlier),
                peak: peak::read(),
                holders: Default::default(),
                lifetimes: lifetimes::take().collect(),
                devices: devices::with_news(std::mem::take).unwrap_or_default(),
            };
            books.filter(|books| books.opened.is_some()).for_each(|books| books.memory.add(&turn));
            self.open.raise_peaks(turn.peak.bytes);
        }
        self.totals = Some(totals);
        peak::restart(now_ns);
    }
}

fn text_of(name: &dyn Display) -> String {
    let mut text = String::new();
    shielded(|| write!(text, "{name}"));
    if text.is_empty() { "unnamed".into() } else { text }
}
