//! Device time on CUDA, from NVIDIA's CUPTI, which is loaded at run time.
//!
//! At each launch, `callbacks` puts the open call into an inbox. CUPTI later returns buffers of `records`, which
//! `launches` matches with those calls, and `replays` with the calls that a graph was captured from. A thread that
//! launches takes only the inbox's lock, and the device is never waited for through CUDA.

mod api;
mod callbacks;
mod launches;
mod names;
mod records;
mod replays;

use super::capture;
use crate::clock;
use crate::fork::PerProcess;
use crate::tally::Ledger;
use api::{Api, Subscriber};
use launches::{Event, Launches, NO_RECORD};
use profiler_model::config::Settings;
use profiler_model::profile::DeviceMethod;
use records::Record;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// How long a report waits for the next buffer.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_millis(20);
/// Bounds the memory if CUPTI returns no buffer, or returns them too slowly.
const MOST_EVENTS: usize = 1 << 20;
const MOST_BUFFERS: usize = 64;
/// The two clocks are compared for each buffer. A smaller difference would be the comparison's own error.
const LEAST_DRIFT_NS: u64 = 100_000;

static SOURCE: PerProcess<Source> = PerProcess::new(|parents| {
    let source = Source::default();
    if parents.is_some() {
        *lock(&source.failure) = Some("a forked process cannot use its parent's CUDA".into());
    }
    source
});

#[derive(Default)]
struct Source {
    api: OnceLock<Api>,
    subscriber: Mutex<Option<Subscriber>>,
    /// Why it is off although the setting is on. It is not tried again.
    failure: Mutex<Option<String>>,
    /// The framework times its own work.
    is_needless: AtomicBool,
    inbox: Mutex<Vec<Event>>,
    /// The number and the address of each buffer that CUPTI has, and how many it was ever given.
    lent: Mutex<(Vec<(u64, usize)>, u64)>,
    launches: Mutex<Launches>,
    /// From CUPTI's clock to the profile's.
    offset: Mutex<Option<i64>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn source() -> Option<&'static Source> {
    SOURCE.existing()
}

/// Starts or stops it.
pub(crate) fn configure(settings: &Settings) {
    if settings.device_time == Some(true) {
        SOURCE.get().start(settings);
    } else if let Some(source) = source() {
        resolve();
        if super::follows_all_calls() {
            super::note_method(DeviceMethod::Cupti);
        }
        source.stop();
    }
}

/// burn launches its kernels on a thread of its own, where no call is open, and has windows for them.
pub(crate) fn give_way() {
    if let Some(source) = source().filter(|source| !source.is_needless.swap(true, Relaxed)) {
        source.stop();
    }
}

/// Why CUPTI is not in use, although it was asked for.
pub(crate) fn failure() -> Option<String> {
    lock(&source().filter(|source| !source.is_needless.load(Relaxed))?.failure).clone()
}

/// Waits for the records of all that has been launched so far.
pub(super) fn resolve() {
    let Some(source) = source() else { return };
    let launched = source.launches().launched;
    let outcome =
        source.api.get().filter(|_| super::follows_all_calls()).map(|api| source.wait(api, launched));
    let cause = outcome.and_then(Result::err);
    source.launches().close(launched, cause.as_deref().unwrap_or(NO_RECORD));
}

/// Adds the calls that replays have repeated.
pub(super) fn drain(ledger: &mut Ledger, settings: &Settings) {
    if let Some(source) = source() {
        source.launches().graphs.hand_to(ledger, settings);
    }
}

impl Source {
    fn start(&self, settings: &Settings) {
        let mut subscriber = lock(&self.subscriber);
        if subscriber.is_some() || self.is_needless.load(Relaxed) || lock(&self.failure).is_some() {
            return;
        }
        let api = match self.api.get() {
            Some(api) => Ok(api),
            None => Api::load(&settings.cupti_path).map(|api| self.api.get_or_init(|| api)),
        };
        match api.and_then(|api| capture::sparing_others(|| callbacks::subscribe(api))) {
            Ok(new) => {
                *subscriber = Some(new);
                super::follow_all_calls(true);
            }
            Err(cause) => *lock(&self.failure) = Some(cause),
        }
    }

    fn stop(&self) {
        let Some((subscriber, api)) = lock(&self.subscriber).take().zip(self.api.get()) else { return };
        if super::follows_all_calls() {
            super::follow_all_calls(false);
            api.stop_records();
            api.unsubscribe(subscriber);
        }
        *self.launches() = Launches::default();
    }

    /// CUPTI has shut itself down.
    fn break_down(&self, cause: String) {
        super::note_method(DeviceMethod::Cupti);
        super::lose(None, 0, "CUPTI stopped during the run");
        *lock(&self.failure) = Some(cause);
        super::follow_all_calls(false);
    }

    fn tell(&self, event: Event) {
        let mut inbox = lock(&self.inbox);
        if inbox.len() < MOST_EVENTS {
            inbox.push(event);
        } else {
            drop(inbox);
            super::lose(None, 1, NO_RECORD);
        }
    }

    /// They have caught up with the inbox.
    fn launches(&self) -> MutexGuard<'_, Launches> {
        let mut launches = lock(&self.launches);
        let events = std::mem::take(&mut *lock(&self.inbox));
        for event in events {
            launches.follow(event);
        }
        launches
    }

    /// Null if CUPTI has too many.
    fn lend(&self, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let (lent, count) = &mut *lock(&self.lent);
        let buffer = if lent.len() < MOST_BUFFERS { allocate() } else { std::ptr::null_mut() };
        if !buffer.is_null() {
            lent.push((*count, buffer.addr()));
            *count += 1;
        }
        buffer
    }

    fn has_lent(&self, buffer: *mut u8) -> bool {
        lock(&self.lent).0.iter().any(|&(_, address)| address == buffer.addr())
    }

    fn take_back(&self, buffer: *mut u8) {
        lock(&self.lent).0.retain(|&(_, address)| address != buffer.addr());
    }

    /// `read` goes through a buffer, and says whether it reached the end.
    fn receive(&self, api: &Api, read: impl FnOnce(&mut dyn FnMut(Record<'_>)) -> bool) {
        if !super::follows_all_calls() {
            return;
        }
        let (offset, dropped) = (self.offset(api), api.dropped());
        let mut launches = self.launches();
        launches.add_drops(dropped);
        if !read(&mut |record| launches.add(record, offset)) {
            super::lose(None, 1, "CUPTI returned a buffer with an unfinished record");
        }
        launches.end_buffer();
    }

    fn offset(&self, api: &Api) -> i64 {
        let (before, theirs, after) = (clock::now_ns(), api.timestamp(), clock::now_ns());
        let mut offset = lock(&self.offset);
        let latest = theirs.map(|theirs| before.midpoint(after).wrapping_sub(theirs) as i64);
        let error = LEAST_DRIFT_NS.saturating_add(after.saturating_sub(before));
        *offset =
            latest.filter(|latest| offset.is_none_or(|known| known.abs_diff(*latest) > error)).or(*offset);
        offset.unwrap_or(0)
    }

    /// Asks again and again, since synchronising could spoil another thread's capture, or never return.
    fn wait(&self, api: &Api, launched: u64) -> Result<(), String> {
        if capture::is_on_this_thread() {
            return Err("the profile was taken during the capture of a CUDA graph".into());
        }
        let buffers_before = lock(&self.lent).1;
        let mut rest = Duration::from_micros(50);
        let mut outstanding = usize::MAX;
        let mut since = clock::now_ns();
        loop {
            if !capture::is_on_any_thread() {
                api.flush().map_err(|cause| format!("CUPTI did not return its records: {cause}"))?;
            }
            let earlier_buffers =
                lock(&self.lent).0.iter().filter(|&&(number, _)| number < buffers_before).count();
            let dropped = api.dropped();
            let mut launches = self.launches();
            launches.add_drops(dropped);
            if !launches.are_owed(launched) && (earlier_buffers == 0 || !launches.may_continue(launched)) {
                return Ok(());
            }
            drop(launches);
            if std::mem::replace(&mut outstanding, earlier_buffers) != earlier_buffers {
                since = clock::now_ns();
            } else if Duration::from_nanos(clock::now_ns().saturating_sub(since)) > PATIENCE {
                return Err(format!("CUPTI gave no record of some launches within {PATIENCE:?}"));
            }
            std::thread::sleep(rest);
            rest = LONGEST_REST.min(rest * 2);
        }
    }
}
