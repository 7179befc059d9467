//! Hears the answers to closed windows on a thread of its own, since asking for one blocks until the device is done.

use super::{Kind, Origin, Work, add, lose};
use crate::fork::PerProcess;
use crate::inside::{hosted, shielded, unrecorded};
use crate::{clock, machine};
use profiler_model::Device;
use profiler_model::tensor::Answer;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Far more than a device queues. It bounds the memory while one hangs.
const MOST_OUTSTANDING: usize = 1 << 16;
/// A report gives up on a device that has answered nothing for this long.
const PATIENCE: Duration = Duration::from_secs(20);

/// One thread's windows on one device. They run in order, and share a clock.
pub(crate) struct Track {
    device: Device,
    /// Work may have run that no window has timed.
    has_gap: AtomicBool,
    axis: Mutex<Axis>,
}

impl Track {
    pub fn new(device: Device) -> Arc<Self> {
        Arc::new(Self { device, has_gap: AtomicBool::new(true), axis: Mutex::default() })
    }
}

pub(crate) struct Closed {
    pub origin: Origin,
    pub track: Arc<Track>,
    pub opened_ns: u64,
    /// No window of the track ended as it began.
    pub is_first: bool,
    pub answer: Answer,
}

/// Puts a device's clock on the host's. A window cannot begin before it is opened, nor end after it is
/// answered, and the answer is awaited, so the least delay of an answer is close to none.
#[derive(Default)]
struct Axis {
    /// A reading of the device's clock, and the host's time then.
    anchor: Option<(Instant, i128)>,
    latest_end: u64,
}

impl Axis {
    fn place(&mut self, ran: &Range<Instant>, opened_ns: u64, answered_ns: u64) -> Range<u64> {
        let ns = ran.end.saturating_duration_since(ran.start).as_nanos() as i128;
        let predicted = self.anchor.map_or(i128::MAX, |(reading, at)| {
            at + ran.start.saturating_duration_since(reading).as_nanos() as i128
        });
        let start = predicted.min(i128::from(answered_ns) - ns).max(opened_ns.max(self.latest_end).into());
        self.anchor = Some((ran.start, start));
        self.latest_end = (start + ns) as u64;
        start as u64..self.latest_end
    }
}

#[derive(Default)]
struct Outstanding {
    windows: VecDeque<Closed>,
    /// Of the window that the thread is asking for, unless a report has given up on it.
    awaited: Option<Origin>,
    /// How many windows have been submitted, and how many of those answered or given up on.
    submitted: u64,
    settled: u64,
    has_thread: bool,
}

#[derive(Default)]
struct Resolver {
    outstanding: Mutex<Outstanding>,
    has_window: Condvar,
    has_answer: Condvar,
}

static RESOLVER: PerProcess<Resolver> = PerProcess::new(|_| Resolver::default());

/// Returns at once.
pub(crate) fn submit(window: Closed) {
    let resolver = RESOLVER.get();
    let mut outstanding = resolver.lock();
    if !outstanding.has_thread {
        let serve = || unrecorded(|| resolver.serve());
        outstanding.has_thread = machine::spawn_without_signals("profiler-device", serve).is_ok();
    }
    if !outstanding.has_thread {
        return window.give_up("the thread that reads it could not be started");
    }
    if outstanding.windows.len() >= MOST_OUTSTANDING {
        return window.give_up("the device fell too far behind");
    }
    outstanding.windows.push_back(window);
    outstanding.submitted += 1;
    resolver.has_window.notify_one();
}

/// Waits for the answers to the windows that have been closed so far.
pub(super) fn resolve() {
    if let Some(resolver) = RESOLVER.existing() {
        resolver.wait(PATIENCE);
    }
}

impl Closed {
    fn give_up(self, cause: &str) {
        lose(Some(&self.origin), 1, cause);
        self.track.has_gap.store(true, Relaxed);
        hosted(|| shielded(|| drop(self.answer)));
    }
}

impl Resolver {
    fn lock(&self) -> MutexGuard<'_, Outstanding> {
        self.outstanding.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self, patience: Duration) {
        let mut outstanding = self.lock();
        let goal = outstanding.submitted;
        while outstanding.settled < goal {
            let before = outstanding.settled;
            let waited =
                self.has_answer.wait_timeout_while(outstanding, patience, |now| now.settled == before);
            outstanding = waited.unwrap_or_else(PoisonError::into_inner).0;
            if outstanding.settled == before {
                let cause = format!("the device answered nothing for {patience:?}");
                if let Some(origin) = outstanding.awaited.take() {
                    lose(Some(&origin), 1, &cause);
                }
                for window in std::mem::take(&mut outstanding.windows) {
                    window.give_up(&cause);
                }
                outstanding.settled = outstanding.submitted;
            }
        }
    }

    fn serve(&self) {
        let mut outstanding = self.lock();
        loop {
            let Some(Closed { origin, track, opened_ns, is_first, answer }) = outstanding.windows.pop_front()
            else {
                outstanding = self.has_window.wait(outstanding).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            outstanding.awaited = Some(origin);
            drop(outstanding);
            // The framework frees blocks that were counted when it made them.
            let answer = super::sparing_others(|| hosted(|| shielded(answer)));
            let answered_ns = clock::now_ns();
            outstanding = self.lock();
            let is_after_gap = track.has_gap.swap(true, Relaxed) || is_first;
            if let Some(origin) = outstanding.awaited.take() {
                match &answer {
                    Some(Ok(Some(ran))) => {
                        let mut axis = track.axis.lock().unwrap_or_else(PoisonError::into_inner);
                        let Range { start, end } = axis.place(ran, opened_ns, answered_ns);
                        let kind = Kind::Window { is_after_gap };
                        add(vec![Work {
                            origin: Some(origin),
                            kind,
                            device: track.device,
                            stream: None,
                            start,
                            end,
                        }]);
                        track.has_gap.store(false, Relaxed);
                    }
                    Some(Ok(None)) => track.has_gap.store(is_after_gap, Relaxed),
                    Some(Err(cause)) => lose(Some(&origin), 1, cause),
                    None => lose(Some(&origin), 1, "reading a window panicked"),
                }
                outstanding.settled += 1;
                self.has_answer.notify_all();
            }
            hosted(|| drop(answer));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_clock_with_any_origin_keeps_its_gaps_on_the_hosts_axis() {
        let origin = Instant::now() + Duration::from_secs(86_400);
        let ran = |start, end| origin + Duration::from_nanos(start)..origin + Duration::from_nanos(end);
        let mut axis = Axis::default();
        assert_eq!(axis.place(&ran(0, 100), 10, 1100), 1000..1100, "it waited for its kernel to compile");
        assert_eq!(axis.place(&ran(130, 200), 20, 5000), 1130..1200, "a late answer moves nothing");
        assert_eq!(axis.place(&ran(9000, 9100), 10_050, 20_000), 10_050..10_150, "the clocks have drifted");
    }

    #[test]
    fn a_report_gives_up_on_a_device_that_hangs() {
        let resolver: &'static Resolver = Box::leak(Box::default());
        let (_never, hang) = std::sync::mpsc::channel::<()>();
        let answers: [Answer; 2] =
            [Box::new(move || Err(hang.recv().unwrap_err().to_string())), Box::new(|| Ok(None))];
        for answer in answers {
            let origin = Origin::new(1, None, 0);
            let window =
                Closed { origin, track: Track::new(Device::Cuda(0)), opened_ns: 0, is_first: true, answer };
            resolver.lock().windows.push_back(window);
            resolver.lock().submitted += 1;
        }
        std::thread::spawn(|| resolver.serve());
        resolver.wait(Duration::from_millis(1));
        let mut ledger = crate::tally::Ledger::default();
        super::super::pending::hand_to(&mut ledger, &Default::default());
        assert_eq!(ledger.activity.dropped, 2);
        assert_eq!(ledger.activity.cause.as_deref(), Some("the device answered nothing for 1ms"));
    }
}
