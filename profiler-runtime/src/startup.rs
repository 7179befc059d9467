//! What begins with the first recorded call, so that a program needs no call to set it up.

use crate::clock::Clock;
use crate::{collect, control, heap, machine, marks, thread};
use once_cell::sync::OnceCell;
use profiler_model::config::Settings;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Work of a crate above this one. It runs at the first recorded call, and after each later change
/// of the settings.
#[derive(Debug)]
pub struct Service(pub fn(&Settings));

inventory::collect!(Service);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static FIRST_CALL_NS: OnceCell<u64> = OnceCell::new();

pub(crate) fn first_call_ns() -> Option<u64> {
    FIRST_CALL_NS.get().copied()
}

/// Does nothing after the first time, and makes no other thread wait.
pub(crate) fn on_first_call(clock: &mut Clock, settings: &Settings) {
    if !HAS_BEGUN.load(Relaxed) && !HAS_BEGUN.swap(true, Relaxed) {
        let now = *FIRST_CALL_NS.get_or_init(|| clock.now());
        heap::configure(settings);
        collect::open_books(now);
        start_services(settings);
    }
}

pub(crate) fn on_new_settings() {
    if HAS_BEGUN.load(Relaxed) {
        let settings = control::settings();
        heap::configure(&settings);
        start_services(&settings);
    }
}

fn start_services(settings: &Settings) {
    machine::start(machine::Options {
        interval: settings.sample_interval,
        nvml_path: settings.nvml_path.clone(),
        wrap: |body| thread::unrecorded(body),
        now_ns: || Clock::new(None).now(),
        live_heap_bytes: || heap::is_on().then(heap::live_bytes),
        uses_system_allocator: heap::wraps_system,
        phase: marks::latest_phase,
    });
    inventory::iter::<Service>().for_each(|service| service.0(settings));
}
