//! All that one consumer has gathered.

use super::ledger::Ledger;
use crate::machine::Window;
use crate::memory::MemoryBooks;
use crate::steps::StepLog;

#[derive(Default)]
pub(crate) struct Books {
    pub ledger: Ledger,
    /// The calls of warm-up steps.
    pub warmup: Ledger,
    pub steps: StepLog,
    pub memory: MemoryBooks,
    /// `None` until the program's first recorded call.
    pub opened: Option<Opened>,
    /// Other threads' bytes were charged to more than one thread's calls.
    pub has_shared_bytes: bool,
}

pub(crate) struct Opened {
    pub at_ns: u64,
    pub window: Window,
}

impl Books {
    pub(super) fn open(&mut self, at_ns: u64) {
        self.opened.get_or_insert_with(|| Opened { at_ns, window: Window::open() });
    }

    pub(super) fn is_empty(&self) -> bool {
        let is_empty = |ledger: &Ledger| ledger.nodes.is_empty() && ledger.training.is_empty();
        is_empty(&self.ledger) && is_empty(&self.warmup) && self.steps.is_empty() && self.memory.is_empty()
    }
}
