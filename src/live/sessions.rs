//! The list of sessions, and the account behind each active one.

use crate::{Report, SessionStatus};
use profiler_runtime::{Account, PerProcess, unrecorded};
use std::sync::{Mutex, MutexGuard, PoisonError};

const MAX_FINISHED: usize = 1000;

#[derive(Clone, Default)]
struct List {
    /// By rising number.
    statuses: Vec<(u64, SessionStatus)>,
    started: u64,
    finished: usize,
}

fn lock() -> MutexGuard<'static, List> {
    static LIST: PerProcess<Mutex<List>> = PerProcess::new(|parents| {
        let inherited = parents.and_then(|list| list.try_lock().ok());
        Mutex::new(inherited.as_deref().cloned().unwrap_or_default())
    });
    unrecorded(|| LIST.get()).lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn list() -> Vec<SessionStatus> {
    lock().statuses.iter().map(|(_, status)| status.clone()).collect()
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
            list.statuses.push((list.started, status.clone()));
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
            if let Ok(position) = list.statuses.binary_search_by_key(&self.number, |&(number, _)| number) {
                list.statuses[position].1.is_active = false;
            }
            list.finished += 1;
            if list.finished > MAX_FINISHED
                && let Some(oldest) = list.statuses.iter().position(|(_, status)| !status.is_active)
            {
                list.statuses.remove(oldest);
            }
        });
    }
}
