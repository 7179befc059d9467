//! What begins with the first recorded call, so that a program needs no call to set it up.

use crate::record::{self, FirstCall};
use crate::{clock, collect, device, heap, inside, machine, native, options, regions};
use profiler_model::config::Settings;

/// Work of a crate above this one. It runs at the first recorded call, and after each later change
/// of the settings.
#[derive(Debug)]
pub struct Service(pub fn(&Settings));

inventory::collect!(Service);

inventory::submit! { FirstCall(on_first_call) }

fn on_first_call(now_ns: u64, settings: &Settings) {
    heap::configure(settings);
    collect::on_first_call(now_ns);
    start_services(settings);
}

pub(crate) fn on_new_settings() {
    if record::first_call_ns().is_some() {
        let settings = &options::now().settings;
        heap::configure(settings);
        start_services(settings);
    }
}

fn start_services(settings: &Settings) {
    machine::start(machine::Options {
        interval: settings.sample_interval,
        nvml_path: settings.nvml_path.clone(),
        wrap: |body| inside::unrecorded(body),
        now_ns: clock::real_ns,
        live_heap_bytes: || heap::is_on().then(heap::live_bytes),
        uses_system_allocator: heap::wraps_system,
        phase: regions::latest_phase,
    });
    native::configure(settings);
    device::cupti::configure(settings);
    inventory::iter::<Service>().for_each(|service| service.0(settings));
}
