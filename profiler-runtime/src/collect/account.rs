//! Turns a consumer's books into a profile.

use super::{Books, Collector, FLUSH, with};
use crate::build::{self, Circumstances};
use crate::{control, startup, steps, thread};
use profiler_model::profile::Profile;

/// Everything since the last flush, which this is.
pub fn flush() -> Profile {
    let profile = read(FLUSH, Collector::reopen);
    steps::restart_if_idle();
    profile
}

/// Everything since the last flush.
pub fn snapshot() -> Profile {
    read(FLUSH, |_, _| {})
}

/// Whether nothing has been recorded since the last flush.
pub fn is_flushed() -> bool {
    let check = |collector: &mut Collector| {
        collector.catch_up();
        collector.books.get(&FLUSH).is_none_or(Books::is_empty)
    };
    thread::aside(|| with(check)).unwrap_or(true)
}

/// Gathers everything that is recorded while it lives, whatever other consumers do.
#[derive(Debug)]
pub struct Account {
    key: u64,
}

impl Account {
    /// Begins with the calls that finish from now on.
    pub fn open() -> Self {
        let account = Self::with_books(|collector, key| {
            collector.catch_up();
            collector.books.insert(key, Books::default());
            collector.books.entry(key).or_default().open(control::now_ns());
        });
        steps::restart_if_idle();
        account
    }

    /// Begins with what the next flush would give.
    pub fn since_last_flush() -> Self {
        Self::with_books(|collector, key| {
            let mut books = Books::default();
            if let Some(flush) = collector.books.get(&FLUSH) {
                books.ledger.merge(&flush.ledger, usize::MAX);
                books.warmup.merge(&flush.warmup, usize::MAX);
                books.steps = flush.steps.clone();
                books.memory = flush.memory.clone();
                flush.opened.iter().for_each(|opened| books.open(opened.at_ns));
            }
            collector.books.insert(key, books);
        })
    }

    fn with_books(insert: impl FnOnce(&mut Collector, u64)) -> Self {
        let open = |collector: &mut Collector| {
            collector.last_key += 1;
            insert(collector, collector.last_key);
            collector.last_key
        };
        Self { key: thread::aside(|| with(open)).unwrap_or(u64::MAX) }
    }

    /// What it has gathered so far.
    pub fn snapshot(&self) -> Profile {
        read(self.key, |_, _| {})
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        thread::aside(|| with(|collector| drop(collector.books.remove(&self.key))));
    }
}

fn read(key: u64, then: impl FnOnce(&mut Collector, u64)) -> Profile {
    thread::aside(|| {
        let circumstances = Circumstances::now();
        let read = |collector: &mut Collector| {
            collector.catch_up();
            let profile = build::profile(&collector.tree, collector.books.get(&key)?, &circumstances);
            then(collector, circumstances.now_ns);
            Some(profile)
        };
        with(read).flatten().unwrap_or_else(build::unreachable_books)
    })
}

impl Collector {
    fn reopen(&mut self, now: u64) {
        let books = self.books.entry(FLUSH).or_default();
        *books = Books::default();
        if startup::first_call_ns().is_some() {
            books.open(now);
        }
    }
}
