//! The settings, and the one word through which recording threads hear of any change.

use crate::clock::Clock;
use crate::devices::DeviceWait;
use crate::steps::{self, Schedule, Stage};
use crate::{collect, pauses, startup, thread};
use once_cell::sync::Lazy;
use profiler_model::FinishedCall;
use profiler_model::config::{Config, Settings};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

/// The callback on each finished call.
pub type Callback = Arc<dyn Fn(&FinishedCall<'_>) + Send + Sync>;

/// Everything that the program can set.
#[derive(Clone)]
pub(crate) struct Options {
    pub settings: Settings,
    pub callback: Option<Callback>,
    pub device_wait: Option<DeviceWait>,
    pub clock: Option<fn() -> u64>,
    /// The steps that had ended when the schedule was set.
    steps_before_schedule: u64,
}

impl Options {
    pub fn stage(&self) -> Stage {
        Schedule::of(&self.settings).stage_after(steps::ended().saturating_sub(self.steps_before_schedule))
    }

    pub fn is_paused(&self) -> bool {
        self.settings.paused || self.stage() == Stage::Wait
    }

    fn publish(&self) {
        let is_paused = self.is_paused();
        pauses::set(is_paused, || Clock::new(self.clock).now());
        Stamp::advance(is_paused);
    }
}

static OPTIONS: Lazy<RwLock<Options>> = Lazy::new(|| {
    let (settings, warnings) = Settings::from_variables(|name| std::env::var_os(name));
    warnings.iter().for_each(warn);
    let options =
        Options { settings, callback: None, device_wait: None, clock: None, steps_before_schedule: 0 };
    options.publish();
    RwLock::new(options)
});

#[repr(align(128))]
struct OwnCacheLine(AtomicU64);

static STAMP: OwnCacheLine = OwnCacheLine(AtomicU64::new(Stamp::STEP));

/// Whether recording is paused, and a count of the changes and drains so far.
///
/// A call takes the fast path only if its node bears the current stamp. One comparison thus covers
/// every setting, and makes each layer be described anew after a flush.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    const PAUSED: u64 = 1;
    const STEP: u64 = 2;

    #[inline(always)]
    pub fn now() -> Self {
        Self(STAMP.0.load(Relaxed))
    }

    #[inline(always)]
    pub fn is_paused(self) -> bool {
        self.0 & Self::PAUSED != 0
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Makes every node take the slow path once.
    pub fn invalidate() {
        STAMP.0.fetch_add(Self::STEP, Relaxed);
    }

    fn advance(paused: bool) {
        let next = |stamp: u64| Some((stamp + Self::STEP) & !Self::PAUSED | u64::from(paused));
        let _ = STAMP.0.fetch_update(Relaxed, Relaxed, next);
    }
}

pub(crate) fn read<R>(read: impl FnOnce(&Options) -> R) -> R {
    thread::unrecorded(|| read(&OPTIONS.read().unwrap_or_else(PoisonError::into_inner)))
}

pub(crate) fn stage() -> Stage {
    read(Options::stage)
}

/// The time on the clock that calls are recorded by.
pub fn now_ns() -> u64 {
    Clock::new(read(|options| options.clock)).now()
}

/// Tells the recording threads that the schedule has moved on.
pub(crate) fn announce() {
    change(|_| ());
}

/// For a recording thread, which must not wait: `None` while the options are being changed.
pub(crate) fn try_read<R>(read: impl FnOnce(&Options) -> R) -> Option<R> {
    OPTIONS.try_read().ok().map(|options| read(&options))
}

fn change<R>(change: impl FnOnce(&mut Options) -> R) -> R {
    thread::unrecorded(|| {
        let mut options = OPTIONS.write().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut options);
        options.publish();
        result
    })
}

/// The value of every setting. Drop it inside [`unrecorded`](crate::unrecorded).
pub fn settings() -> Settings {
    read(|options| options.settings.clone())
}

/// Applies what `config` sets.
pub fn configure(config: &Config) {
    let apply = |options: &mut Options| {
        let schedule = Schedule::of(&options.settings);
        // A copy, so that the program's own allocations are freed on its own account.
        let warnings = options.settings.apply(config.clone());
        if Schedule::of(&options.settings) != schedule {
            options.steps_before_schedule = steps::ended();
        }
        warnings
    };
    thread::aside(|| {
        change(apply).iter().for_each(warn);
        collect::with(|collector| collector.enter_stage(stage()));
        startup::on_new_settings();
    });
}

/// Pauses or resumes recording.
pub fn set_paused(paused: bool) {
    change(|options| options.settings.paused = paused);
}

/// Sets or removes the callback on each finished call.
pub fn set_callback(callback: Option<Callback>) {
    // The old one is dropped outside the lock, since its destructor is the user's code.
    thread::unrecorded(|| drop(change(|options| std::mem::replace(&mut options.callback, callback))));
}

/// Sets or removes the program's own way to wait for its device.
pub fn set_device_wait(wait: Option<DeviceWait>) {
    thread::unrecorded(|| drop(change(|options| std::mem::replace(&mut options.device_wait, wait))));
}

/// Puts a clock of nanoseconds in place of the real one, which makes tests exact.
pub fn set_clock(clock: Option<fn() -> u64>) {
    change(|options| options.clock = clock);
}

/// Puts every setting back to its default and removes the hooks, for the next test.
pub fn reset_options() {
    set_callback(None);
    set_device_wait(None);
    change(|options| options.settings = Settings::default());
}

/// Prints one warning. Unlike `eprintln!`, it does not panic when standard error is closed.
pub fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "layer-profiler: warning: {message}");
}
