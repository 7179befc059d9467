//! Takes every thread's bank. An idle thread is never waited for, and a recording one never waits.

use super::ledger::Ledger;
use super::tree::{Mirror, Tree};
use crate::bank::Bank;
use crate::control::Stamp;
use crate::registry;
use crate::sync::{Exchange, Retired};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How long to wait for a thread that lost its core in the middle of a write. What it wrote is then
/// left for the next drain.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Drain {
    /// One for each of the registry's entries, the oldest first.
    sources: Vec<Source>,
}

#[derive(Default)]
struct Source {
    mirror: Mirror,
    /// In order, since a bank's news explain the numbers in later ones.
    banks: VecDeque<Retired<Bank>>,
}

impl Drain {
    /// Everything that has been recorded since the last drain.
    pub fn take(&mut self, tree: &mut Tree) -> Ledger {
        let mut entries: Vec<_> = registry::entries().collect();
        entries.reverse();
        self.sources.resize_with(entries.len(), Source::default);
        let retired =
            Exchange::swap_all(entries.iter().map(|entry| (&entry.bank, Bank::with_size(&entry.size))));
        Stamp::invalidate();
        crate::trace::renew_allowance();

        let (mut ledger, start) = (Ledger::default(), Instant::now());
        for (source, retired) in self.sources.iter_mut().zip(retired) {
            source.banks.push_back(retired);
            while !source.take_finished(tree, &mut ledger) && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        }
        ledger
    }
}

impl Source {
    /// Says whether that was all.
    fn take_finished(&mut self, tree: &mut Tree, ledger: &mut Ledger) -> bool {
        while let Some(retired) = self.banks.pop_front() {
            match retired.try_take() {
                Ok(mut bank) => {
                    bank.news.drain(..).for_each(|news| tree.learn(news, &mut self.mirror));
                    ledger.add_bank(&bank, &self.mirror);
                }
                Err(still_written) => {
                    self.banks.push_front(still_written);
                    return false;
                }
            }
        }
        true
    }
}
