//! The iterations that the program marks with `step`.

mod log;
mod parts;
mod schedule;

pub(crate) use log::{EndedStep, StepLog};
pub(crate) use parts::{Lap, Part, Parts, StepClock};
pub(crate) use schedule::{Schedule, Stage};

use crate::thread::Checkout;
use crate::{collect, control, heap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static ENDED: AtomicU64 = AtomicU64::new(0);

/// How many steps have ended since the program started.
pub(crate) fn ended() -> u64 {
    ENDED.load(Relaxed)
}

/// Ends the calling thread's step, which handled `samples` items.
pub fn step(samples: u64) {
    let Some(mut recorder) = Checkout::begin() else { return };
    let timed = recorder.end_step();
    recorder.discount(|_| {
        collect::with(|collector| {
            let (stage, is_paused, limit) =
                control::read(|options| (options.stage(), options.is_paused(), options.settings.max_steps));
            let number = ENDED.fetch_add(1, Relaxed) + 1;
            let live_heap_bytes = (heap::is_on() && heap::is_counted()).then(heap::live_bytes);
            collector.steward.leaks.on_step(number, live_heap_bytes, is_paused);
            for steps in collector.books().map(|books| &mut books.steps) {
                steps.all_samples = steps.all_samples.saturating_add(samples);
            }
            if !is_paused {
                let step =
                    EndedStep { number, samples, is_warmup: stage == Stage::WarmUp, timed, live_heap_bytes };
                collector.books().for_each(|books| books.steps.add(&step, limit));
            }
            if collector.enter_stage(control::stage()) {
                control::announce();
            }
        })
    });
    // If the schedule has come out of its wait, the next step begins here and not at its first call.
    recorder.refresh();
}

/// Lets the calling thread's next step begin now, unless one is under way.
pub(crate) fn restart_if_idle() {
    if let Some(mut recorder) = Checkout::existing() {
        recorder.restart_idle_step();
    }
}
