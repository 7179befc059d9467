//! Waiting for the device, and the capture of a graph, which a wait would spoil.

use super::stand_in::{self, call, get};
use super::{Buffer, NET, PASS_NS, capture_a_pass};
use crate::support::{configure, forward, note};
use profiler::profile::NoteKind;

crate::scenarios! {
    fn nothing_waits_or_reads_values_during_a_capture() {
        stand_in::load(&[]);
        configure(|config| config.health(true).values(true).device_wait_ops(true));
        profiler::set_device_wait(|| call("wait"));
        NET.forward(Buffer);
        profiler::flush();
        let waits = get("waits");
        call("begin_capture");
        NET.forward(Buffer);
        profiler::step(1);
        call("end_capture");
        assert_eq!((get("waits"), get("is_spoilt")), (waits, 0));
        let report = profiler::flush();
        assert!(forward(&report, "Net").launch_time && note(&report, NoteKind::DeviceWait).unwrap().contains("captured"));
    }

    fn the_first_call_may_be_the_captured_one_and_waiting_goes_on_after_it() {
        stand_in::load(&[]);
        capture_a_pass();
        assert!(get("waits") == 0 && forward(&profiler::flush(), "Net").launch_time);
        NET.forward(Buffer);
        assert_eq!(forward(&profiler::flush(), "Net").total_ns, PASS_NS);
    }

    fn another_threads_waits_do_not_spoil_a_capture() {
        stand_in::load(&[]);
        configure(|config| config.health(true));
        call("begin_capture");
        std::thread::spawn(|| NET.forward(Buffer)).join().unwrap();
        assert!(get("waits") > 0 && get("is_spoilt") == 0);
    }

    fn the_report_says_what_waiting_costs() {
        stand_in::load(&[]);
        NET.forward(Buffer);
        assert!(note(&profiler::flush(), NoteKind::DeviceWait).unwrap().ends_with("It empties the pool."));
        configure(|config| config.device_wait(false));
        NET.forward(Buffer);
        assert_eq!(note(&profiler::flush(), NoteKind::DeviceWait), None);
    }
}
