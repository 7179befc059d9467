//! The one drain, and the consumers that it feeds: `flush`, each session, and periodic saves. Each
//! has books of its own, so none takes anything from another.
//!
//! A lock orders the consumers. No recorded call waits for it.

mod account;
mod books;
mod drain;
mod ledger;
mod tree;

pub use account::{Account, flush, is_flushed, snapshot};
pub(crate) use books::Books;
pub(crate) use ledger::Sums;
pub(crate) use tree::{NodeId, ROOT, Tree};

use crate::memory::Steward;
use crate::steps::Stage;
use crate::{control, heap};
use drain::Drain;
use once_cell::sync::Lazy;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError, TryLockError};

/// The key of the books that `flush` empties.
const FLUSH: u64 = 0;

pub(crate) struct Collector {
    tree: Tree,
    drain: Drain,
    pub steward: Steward,
    books: BTreeMap<u64, Books>,
    last_key: u64,
    /// The stage in which the calls that the threads now hold were made.
    stage: Stage,
}

struct Shared {
    collector: Mutex<Collector>,
    process: u32,
}

static SHARED: Lazy<Shared> = Lazy::new(|| {
    let (tree, drain, books) =
        (Tree::default(), Drain::default(), BTreeMap::from([(FLUSH, Books::default())]));
    let collector = Collector {
        tree,
        drain,
        steward: Steward::default(),
        books,
        last_key: FLUSH,
        stage: control::stage(),
    };
    Shared { collector: Mutex::new(collector), process: std::process::id() }
});

/// `None` in a forked child whose parent held the lock, since nobody there would ever release it.
pub(crate) fn with<R>(work: impl FnOnce(&mut Collector) -> R) -> Option<R> {
    match SHARED.collector.try_lock() {
        Ok(mut collector) => Some(work(&mut collector)),
        Err(TryLockError::WouldBlock) if SHARED.process != std::process::id() => None,
        Err(held) => {
            drop(held);
            Some(work(&mut SHARED.collector.lock().unwrap_or_else(PoisonError::into_inner)))
        }
    }
}

/// Opens the books at the first recorded call. If they are in use, their user opens them.
pub(crate) fn open_books(now: u64) {
    if let Ok(mut collector) = SHARED.collector.try_lock() {
        collector.books().for_each(|books| books.open(now));
        collector.turn_heap(now);
    }
}

impl Collector {
    pub fn books(&mut self) -> impl Iterator<Item = &mut Books> {
        self.books.values_mut()
    }

    /// Hands all books what has happened to the heap since the last turn.
    pub fn turn_heap(&mut self, now_ns: u64) {
        self.steward.turn(now_ns, self.books.values_mut());
    }

    fn catch_up(&mut self) {
        self.turn_heap(control::now_ns());
        let growth = self.steward.leaks.verdict();
        let drained = self.drain.take(&mut self.tree);
        let (is_warmup, has_shared_bytes) = (self.stage == Stage::WarmUp, heap::was_shared());
        let most_events = control::read(|options| options.settings.max_trace_events);
        for books in self.books() {
            books.memory.growth = if books.steps.is_empty() { Default::default() } else { growth.clone() };
            books.has_shared_bytes |= has_shared_bytes;
            if is_warmup { &mut books.warmup } else { &mut books.ledger }.merge(&drained, most_events);
            if let Some(first_call) = crate::startup::first_call_ns() {
                books.open(first_call);
            }
        }
    }

    /// Keeps the calls of a stage that is ending apart from those of the next. Says if one ended.
    pub fn enter_stage(&mut self, stage: Stage) -> bool {
        let is_new = stage != self.stage;
        if is_new {
            self.catch_up();
            self.stage = stage;
        }
        is_new
    }
}
