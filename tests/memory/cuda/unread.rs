//! A program on a GPU whose tensors the profiler cannot read.

use super::stand_in::{self, call, launch, set};
use super::{Buffer, NET};
use crate::support::{configure, forward, note};
use profiler::Report;
use profiler::profile::NoteKind;

struct Opaque;

#[profiler::profile_layer]
fn model(x: Opaque) -> Opaque {
    launch(c"kernel", 700);
    x
}

#[profiler::profile_layer]
fn on_host(x: &[f32]) -> &[f32] {
    x
}

fn start_cuda() {
    stand_in::load(&[]);
    set("is_started", 1);
}

fn is_marked(report: &Report, path: &str) -> (bool, bool) {
    let is_explained = note(report, NoteKind::DeviceWait).is_some_and(|note| note.contains("uses CUDA"));
    (forward(report, path).launch_time, is_explained)
}

crate::scenarios! {
    fn times_are_marked_once_the_program_has_started_cuda() {
        stand_in::load(&[]);
        model(Opaque);
        assert_eq!(is_marked(&profiler::flush(), "model"), (false, false));
        set("is_started", 1);
        model(Opaque);
        assert_eq!(is_marked(&profiler::flush(), "model"), (true, true));
    }

    fn so_they_are_without_shapes() {
        start_cuda();
        configure(|config| config.shapes(false));
        NET.forward(Buffer);
        assert_eq!(is_marked(&profiler::flush(), "Net"), (true, true));
    }

    fn a_model_that_shows_its_device_or_has_a_hook_is_not_marked() {
        start_cuda();
        on_host(&[0.0]);
        assert_eq!(is_marked(&profiler::flush(), "on_host"), (false, false));
        NET.forward(Buffer);
        assert_eq!(is_marked(&profiler::flush(), "Net"), (false, false));
        profiler::set_device_wait(|| call("wait"));
        model(Opaque);
        let report = profiler::flush();
        assert_eq!((is_marked(&report, "model"), forward(&report, "model").total_ns), ((false, false), 700));
    }

    fn cupti_needs_no_adapter() {
        let library = stand_in::load(&[]);
        set("is_started", 1);
        configure(|config| config.device_time(true).cupti_path(library));
        model(Opaque);
        let report = profiler::flush();
        assert_eq!((is_marked(&report, "model"), forward(&report, "model").device_ns), ((true, false), Some(700)));
    }
}
