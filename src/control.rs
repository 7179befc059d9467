//! Changes what is recorded while the program runs.

use crate::{Config, FinishedCall};

/// Changes the settings that `config` sets, from the next call on and on every thread.
pub fn configure(config: Config) {
    #[cfg(feature = "enabled")]
    profiler_runtime::configure(&config);
}

/// Stops recording on every thread. Calls that are open still finish and count.
///
/// While recording is paused, an annotated call costs one relaxed load.
pub fn pause() {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_paused(true);
}

/// Goes on recording after [`pause`].
pub fn resume() {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_paused(false);
}

/// Runs `callback` after each call that begins from now on, on that call's thread. It replaces any
/// earlier callback.
///
/// The callback's time and allocations are charged to no row, the calls that it makes are not
/// recorded, and its panic does not reach the program.
pub fn on_call(callback: impl Fn(&FinishedCall<'_>) + Send + Sync + 'static) {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_callback(Some(profiler_runtime::unrecorded(|| std::sync::Arc::new(callback))));
}

/// Removes the callback of [`on_call`].
pub fn clear_on_call() {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_callback(None);
}

/// Tells the profiler how to wait for a device that queues its work. It replaces any earlier `wait`.
///
/// candle's and burn's devices need none. `wait` runs at both ends of each layer and scope and at the
/// end of each step, on that thread, and returns once the device is idle. The calls that it makes are not
/// recorded, and its panic does not reach the program.
///
/// ```
/// # fn cuda_device_synchronize() {}
/// profiler::set_device_wait(|| cuda_device_synchronize());
/// ```
pub fn set_device_wait(wait: impl Fn() + Send + Sync + 'static) {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_device_wait(Some(profiler_runtime::unrecorded(|| std::sync::Arc::new(wait))));
}

/// Removes the function of [`set_device_wait`].
pub fn clear_device_wait() {
    #[cfg(feature = "enabled")]
    profiler_runtime::set_device_wait(None);
}
