//! A process has one registry, so its tests take turns.

use profiler::Config;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Waits for this test's turn, and gives it an empty registry.
pub fn begin() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    profiler::configure(Config::new().dir("off").print(false).sample_interval(Duration::ZERO));
    profiler::flush();
    turn
}
