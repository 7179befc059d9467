//! Everything that the program can set.

pub(crate) mod pauses;
mod schedule;

pub(crate) use schedule::Stage;

use crate::clock;
use crate::fork::PerProcess;
use crate::inside::unrecorded;
use crate::stamp::Stamp;
use once_cell::sync::Lazy;
use profiler_model::FinishedCall;
use profiler_model::config::{Config, Settings};
use schedule::Schedule;
use std::io::Write;
use std::sync::{Arc, PoisonError, RwLock};

/// The callback on each finished call.
pub type Callback = Arc<dyn Fn(&FinishedCall<'_>) + Send + Sync>;

/// The program's own way to wait for its device.
pub type DeviceWait = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub settings: Settings,
    pub callback: Option<Callback>,
    pub device_wait: Option<DeviceWait>,
    /// The steps that had ended when the schedule was set.
    steps_before_schedule: u64,
}

impl Options {
    pub fn stage(&self) -> Stage {
        let steps = clock::steps_ended().saturating_sub(self.steps_before_schedule);
        Schedule::of(&self.settings).stage_after(steps)
    }

    pub fn is_paused(&self) -> bool {
        self.settings.paused || self.stage() == Stage::Wait
    }

    /// Takes over what `config` sets, and gives a warning for each bad value.
    pub fn apply(&mut self, config: &Config) -> Vec<String> {
        let schedule = Schedule::of(&self.settings);
        // A copy, so that the program's own allocations are freed on its own account.
        let warnings = self.settings.apply(config.clone());
        if Schedule::of(&self.settings) != schedule {
            self.steps_before_schedule = clock::steps_ended();
        }
        warnings
    }

    fn publish(&self) {
        let is_paused = self.is_paused();
        pauses::set(is_paused, clock::now_ns);
        Stamp::advance(is_paused);
    }
}

static FROM_VARIABLES: Lazy<Arc<Options>> = Lazy::new(|| {
    let (settings, warnings) = Settings::from_variables(|name| std::env::var_os(name));
    warnings.iter().for_each(warn);
    let options = Options { settings, ..Options::default() };
    options.publish();
    Arc::new(options)
});

static OPTIONS: PerProcess<RwLock<Arc<Options>>> = PerProcess::new(|parents| {
    let inherited = parents.and_then(|options| options.try_read().ok());
    RwLock::new(inherited.as_deref().unwrap_or_else(|| &FROM_VARIABLES).clone())
});

/// Drop it inside [`unrecorded`].
pub(crate) fn now() -> Arc<Options> {
    unrecorded(|| OPTIONS.get().read().unwrap_or_else(PoisonError::into_inner).clone())
}

/// With their stamp, for a recording thread, which must not wait: `None` while they are being changed.
pub(crate) fn try_now() -> Option<(Arc<Options>, Stamp)> {
    OPTIONS.get().try_read().ok().map(|options| (options.clone(), Stamp::now()))
}

/// Changes the options, and tells the recording threads.
pub(crate) fn change<R>(change: impl FnOnce(&mut Options) -> R) -> R {
    unrecorded(|| {
        let mut current = OPTIONS.get().write().unwrap_or_else(PoisonError::into_inner);
        let mut changed = Options::clone(&current);
        let result = change(&mut changed);
        changed.publish();
        let earlier = std::mem::replace(&mut *current, Arc::new(changed));
        // A replaced hook's destructor is the user's code, so it runs outside the lock.
        drop(current);
        drop(earlier);
        result
    })
}

/// The value of every setting. Drop it inside [`unrecorded`].
pub fn settings() -> Settings {
    unrecorded(|| now().settings.clone())
}

/// Prints one warning. Unlike `eprintln!`, it does not panic when standard error is closed.
pub fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "layer-profiler: warning: {message}");
}
