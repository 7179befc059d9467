//! Runs the same work on several threads at once, and times it.

use std::io;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crate::machine::without_signals;

/// What the threads achieved together.
#[derive(Default)]
pub struct Round {
    /// Units of work a second, summed over the threads.
    pub per_second: f64,
    /// The share of its time that a thread's slowest step took, on average. Where steps are short, this
    /// is time that the thread spent off its core.
    pub slowest_step_share: f64,
}

/// Gives each of `states` a thread that repeats `step`, at least once, until `length` has passed.
/// `step` returns the units of work that it did.
///
/// A fixed time, unlike a fixed amount of work, lets fast and slow cores each do what they can.
pub fn run<State: Send>(
    states: &mut [State],
    length: Duration,
    step: impl Fn(&mut State) -> usize + Sync,
) -> io::Result<Round> {
    let count = states.len() as f64;
    // A barrier would wait for ever for a thread that failed to start.
    let start = OnceLock::new();
    let work = |state| repeat(*start.wait(), length, state, &step);
    thread::scope(|scope| {
        let spawn = |state| {
            thread::Builder::new().name("calibration".into()).spawn_scoped(scope, move || work(state))
        };
        let threads: io::Result<Vec<_>> = without_signals(|| states.iter_mut().map(spawn).collect());
        start.get_or_init(Instant::now);
        let mut all = Round::default();
        for thread in threads? {
            let one = thread.join().map_err(|_| io::Error::other("the thread panicked"))?;
            all.per_second += one.per_second;
            all.slowest_step_share += one.slowest_step_share / count;
        }
        Ok(all)
    })
}

fn repeat<State>(
    start: Instant,
    length: Duration,
    state: &mut State,
    step: impl Fn(&mut State) -> usize,
) -> Round {
    let (mut done, mut elapsed, mut slowest) = (0.0, Duration::ZERO, Duration::ZERO);
    while elapsed < length {
        done += step(state) as f64;
        let now = start.elapsed();
        slowest = slowest.max(now.saturating_sub(elapsed));
        elapsed = now;
    }
    Round { per_second: done / elapsed.as_secs_f64(), slowest_step_share: slowest.div_duration_f64(elapsed) }
}
