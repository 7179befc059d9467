//! Changes what is recorded while the program runs.

use crate::options::{self, Callback, DeviceWait, warn};
use crate::record::aside;
use crate::{clock, collect, startup};
use profiler_model::config::{Config, Settings};

/// Applies what `config` sets.
pub fn configure(config: &Config) {
    aside(|| {
        options::change(|options| options.apply(config)).iter().for_each(warn);
        collect::lock().enter_stage(options::now().stage());
        startup::on_new_settings();
    });
}

/// Pauses or resumes recording.
pub fn set_paused(paused: bool) {
    options::change(|options| options.settings.paused = paused);
}

/// Sets or removes the callback on each finished call.
pub fn set_callback(callback: Option<Callback>) {
    options::change(|options| options.callback = callback);
}

/// Sets or removes the program's own way to wait for its device.
pub fn set_device_wait(wait: Option<DeviceWait>) {
    options::change(|options| options.device_wait = wait);
}

/// Puts a clock of nanoseconds in place of the real one, which makes tests exact. The allocator reads it
/// too, so it must neither allocate nor panic.
pub fn set_clock(clock: Option<fn() -> u64>) {
    options::change(|_| clock::inject(clock));
}

/// Puts every setting back to its default and removes the hooks, for the next test.
pub fn reset_options() {
    set_callback(None);
    set_device_wait(None);
    options::change(|options| options.settings = Settings::default());
}
