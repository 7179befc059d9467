//! Each test has shared state and a sampling thread of its own.

mod arithmetic;
#[cfg(all(target_os = "linux", not(miri)))]
mod gpus;
#[cfg(all(target_os = "linux", not(miri)))]
mod kernel;
#[cfg(not(miri))]
mod lifecycle;

use std::time::{Duration, Instant};

use profiler_model::profile::{Level, Note, System, Unmeasured};

use super::shared::Shared;
use super::{Options, Window};

const OFTEN: Duration = Duration::from_millis(2);
const NEVER: Duration = Duration::from_hours(1);

fn options(interval: Duration) -> Options {
    Options {
        interval,
        nvml_path: "off".into(),
        wrap: |body| body(),
        now_ns: || 0,
        live_heap_bytes: || None,
        uses_system_allocator: || true,
        phase: || None,
    }
}

/// A window whose thread goes to sleep when the test ends.
struct Running {
    shared: &'static Shared,
    window: Window,
}

impl Running {
    fn start(options: Options) -> Self {
        let shared = Box::leak(Box::new(Shared::new()));
        let window = Window::open_on(shared);
        shared.start(options);
        Self { shared, window }
    }

    fn read_when(&self, is_ready: impl Fn(&System, &[Note]) -> bool) -> (System, Vec<Note>) {
        read_when(&self.window, is_ready)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.start(options(Duration::ZERO));
    }
}

/// The deadline only turns a hang into a failure.
fn read_when(window: &Window, is_ready: impl Fn(&System, &[Note]) -> bool) -> (System, Vec<Note>) {
    let started = Instant::now();
    loop {
        let (system, notes) = window.read(10);
        if is_ready(&system, &notes) {
            return (system, notes);
        }
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "never ready: {notes:?} {:?}",
            system.unmeasured
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn reason<'a>(gaps: &'a [Unmeasured], figure: &str) -> &'a str {
    gaps.iter().find(|gap| gap.figure.contains(figure)).map_or("", |gap| &gap.reason)
}

#[track_caller]
fn assert_level(level: Level, average: f64, peak: f64) {
    let is_near =
        |actual: Option<f64>, expected: f64| actual.is_some_and(|x| (x - expected).abs() <= expected * 1e-9);
    assert!(
        is_near(level.average, average) && is_near(level.peak, peak),
        "{level:?} is not {average}, {peak}"
    );
}
