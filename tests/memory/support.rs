//! What the scenarios share. Time passes only when one says so.

use profiler::profile::{NoteKind, Pass};
use profiler::{Config, Report, View};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

pub const MB: usize = 1_000_000;

static NOW: AtomicU64 = AtomicU64::new(0);

pub fn now() -> u64 {
    NOW.load(SeqCst)
}

pub fn spend(ns: u64) {
    NOW.fetch_add(ns, SeqCst);
}

pub fn configure(change: impl FnOnce(Config) -> Config) {
    profiler::__private::set_clock(Some(now));
    profiler::configure(change(Config::new().sample_interval(Duration::ZERO)));
}

/// One block of exactly this size, whose pages are never touched.
pub fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

#[track_caller]
pub fn forward<'a>(report: &'a Report, path: &str) -> &'a Pass {
    report
        .layer(path)
        .and_then(|layer| layer.forward.as_ref())
        .unwrap_or_else(|| panic!("no {path} in\n{report}"))
}

#[track_caller]
pub fn scope<'a>(report: &'a Report, name: &str) -> &'a Pass {
    &report.scope(name).unwrap_or_else(|| panic!("no {name} in\n{report}")).pass
}

pub fn note(report: &Report, kind: NoteKind) -> Option<&str> {
    report.profile().notes.iter().find(|note| note.kind == kind).map(|note| &*note.message)
}

#[track_caller]
pub fn assert_prints(report: &Report, words: &str) {
    let text = report.render(&View::new().width(200));
    assert!(text.contains(words), "no {words:?} in\n{text}");
}

/// Runs work on a thread that was started, and had its first allocations, before any call was open.
pub struct Worker<T> {
    job: std::sync::Arc<(std::sync::Barrier, std::sync::Mutex<Option<T>>)>,
}

impl<T: Send + 'static> Worker<T> {
    pub fn new(work: fn() -> T) -> Self {
        let job = std::sync::Arc::new((std::sync::Barrier::new(2), std::sync::Mutex::new(None)));
        let shared = job.clone();
        std::thread::spawn(move || {
            loop {
                (0..2).for_each(|_| _ = shared.0.wait());
                *shared.1.lock().unwrap() = Some(work());
            }
        });
        job.0.wait();
        Self { job }
    }

    /// Neither thread allocates, but for the work.
    pub fn run(&self) -> T {
        (0..2).for_each(|_| _ = self.job.0.wait());
        self.job.1.lock().unwrap().take().unwrap()
    }
}
