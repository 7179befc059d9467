//! The list of sessions, and the account behind each active one.

use crate::{Report, SessionStatus};
use profiler_runtime::{Account, unrecorded};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

const MAX_FINISHED: usize = 1000;

struct List {
    statuses: BTreeMap<u64, SessionStatus>,
    started: u64,
    finished: usize,
}

fn lock() -> MutexGuard<'static, List> {
    static LIST: Mutex<List> = Mutex::new(List { statuses: BTreeMap::new(), started: 0, finished: 0 });
    LIST.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn list() -> Vec<SessionStatus> {
    lock().statuses.values().cloned().collect()
}

#[derive(Debug)]
pub(crate) struct Live {
    number: u64,
    status: SessionStatus,
    account: Account,
}

impl Live {
    pub fn start(status: SessionStatus) -> Self {
        let number = unrecorded(|| {
            let list = &mut *lock();
            list.started += 1;
            list.statuses.insert(list.started, status.clone());
            list.started
        });
        Self { number, status, account: Account::open() }
    }

    pub fn snapshot(&self) -> Report {
        super::finish(|| {
            let mut profile = self.account.snapshot();
            let (run, status) = (&mut profile.run, unrecorded(|| self.status.clone()));
            unrecorded(|| run.name = Some(status.name));
            (run.model, run.mode, run.batch_size) = (status.model, status.mode, status.batch_size);
            profile
        })
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        unrecorded(|| {
            let list = &mut *lock();
            list.statuses.entry(self.number).and_modify(|status| status.is_active = false);
            list.finished += 1;
            let oldest =
                list.statuses.iter().find(|(_, status)| !status.is_active).map(|(&number, _)| number);
            if let Some(oldest) = oldest.filter(|_| list.finished > MAX_FINISHED) {
                list.statuses.remove(&oldest);
            }
        });
    }
}
