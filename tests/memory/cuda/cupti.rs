//! Kernels' times from CUPTI.

use super::stand_in::{self, To, call, copy, get, launch, set};
use super::{Buffer, NET, PASS_NS, capture_a_pass};
use crate::support::{assert_prints, configure, forward, note, scope, spend};
use profiler::Report;
use profiler::profile::{DeviceMethod, DeviceWork, NoteKind, Pass};
use std::path::PathBuf;

fn start() {
    start_with(stand_in::load(&[]));
}

fn start_with(library: PathBuf) {
    configure(|config| config.device_time(true).cupti_path(library));
}

fn passes(count: u64) -> Report {
    for _ in 0..count {
        NET.forward(Buffer);
    }
    profiler::flush()
}

fn work(pass: &Pass) -> &DeviceWork {
    pass.device.as_deref().unwrap()
}

fn kernels(pass: &Pass) -> Vec<(&str, u64, u64)> {
    work(pass).kernels.iter().map(|kernel| (&*kernel.name, kernel.launches, kernel.total_ns)).collect()
}

fn times(report: &Report) -> [Option<u64>; 3] {
    ["Net", "Net.small", "Net.large"].map(|path| forward(report, path).device_ns)
}

fn dropped(report: &Report) -> u64 {
    report.profile().device_time.as_ref().unwrap().dropped
}

fn assert_reads_every_kind_of_record() {
    let report = passes(10);
    assert_eq!((times(&report), get("waits")), ([10 * PASS_NS, 1300, 4300].map(Some), 0));
    let (net, large) = (forward(&report, "Net"), forward(&report, "Net.large"));
    assert_eq!(kernels(large), [("cutlass::gemm<128>", 10, 4000), ("urelu_f32", 10, 300)]);
    assert_eq!(
        (work(net).self_ns, work(net).launches, work(net).allocated_bytes),
        (640, Some(50), Some(81_920))
    );
    assert_eq!(report.op("relu").unwrap().pass.device_ns, Some(600));
    let latency = work(net).latency.as_ref().unwrap();
    assert_eq!((latency.min_ns, latency.max_ns), (PASS_NS, PASS_NS));
    assert_eq!(
        (net.total_ns, net.launch_time, net.allocated_bytes, work(net).partial),
        (0, true, Some(0), false)
    );
    assert_eq!((dropped(&report), note(&report, NoteKind::DeviceTime)), (0, None));

    assert_prints(&report, "cutlass::gemm<128>");

    let transfers = profiler::scope("transfers");
    for (to, bytes) in [(To::Device, 3000), (To::Host, 200), (To::Peer, 10), (To::Host, 0)] {
        copy(to, bytes);
    }
    drop(transfers);
    let report = profiler::flush();
    let pass = scope(&report, "transfers");
    assert_eq!(
        kernels(pass),
        [("copy to device", 1, 3000), ("copy to host", 1, 200), ("copy between devices", 1, 10)]
    );
    assert_eq!((work(pass).copies, work(pass).copied_bytes, dropped(&report)), (Some(3), Some(3210), 0));
}

#[track_caller]
fn assert_waits_instead(cause: &str) {
    let report = passes(2);
    let net = forward(&report, "Net");
    assert_eq!((net.total_ns, net.launch_time, net.device_ns), (2 * PASS_NS, false, None));
    let message = note(&report, NoteKind::DeviceTime).unwrap();
    assert!(message.contains(cause) && report.profile().device_time.is_none(), "{message}");
}

crate::scenarios! {
    fn each_row_gets_its_kernels_copies_and_bytes_with_no_wait() {
        start();
        assert_reads_every_kind_of_record();
    }

    fn the_records_of_cuda_12_read_the_same() {
        start_with(stand_in::load(&["-DOLDER_RECORDS"]));
        assert_reads_every_kind_of_record();
    }

    fn it_is_off_by_default() {
        let library = stand_in::load(&[]);
        configure(|config| config.cupti_path(library));
        assert_eq!((times(&passes(1)), get("enabled_kinds")), ([None; 3], 0));
    }

    fn idle_time_overlap_and_work_outside_rows_are_told_apart() {
        start();
        configure(|config| config.trace(true));
        NET.forward(Buffer);
        spend(PASS_NS + 5000);
        NET.forward(Buffer);
        set("stream", 9);
        launch(c"beside", 24);
        set("device", 1);
        set("stream", 3);
        launch(c"elsewhere", 7);
        let report = profiler::flush();
        let whole = report.profile().device_time.as_ref().unwrap();
        assert_eq!((whole.method, whole.outside_ns), (Some(DeviceMethod::Cupti), Some(31)));
        assert_eq!((whole.busy_ns, whole.span_ns - whole.busy_ns), (2 * PASS_NS + 7, 5000));
        assert_eq!(work(forward(&report, "Net")).self_idle_ns, 5000);
        let trace = report.profile().trace.as_ref().unwrap();
        assert_eq!(trace.queues, ["cuda:0 stream 7", "cuda:0 stream 9", "cuda:1 stream 3"]);
        let starts = Vec::from_iter(trace.device_events.iter().map(|event| event.start_ns).take(6));
        assert_eq!(starts, [0, 64, 164, 194, 594, PASS_NS + 5000]);
    }

    fn each_thread_has_its_own_launches() {
        start();
        let outer = profiler::scope("outer");
        std::thread::spawn(|| NET.forward(Buffer)).join().unwrap();
        launch(c"own", 5);
        drop(outer);
        let report = profiler::flush();
        assert_eq!((scope(&report, "outer").device_ns, times(&report)[0]), (Some(5), Some(PASS_NS)));
    }

    fn a_replay_repeats_the_captured_calls_where_it_is_launched() {
        start();
        let setup = profiler::phase("setup");
        capture_a_pass();
        drop(setup);
        let captured = profiler::flush();
        assert_eq!((work(forward(&captured, "Net")).latency.is_none(), dropped(&captured)), (true, 0));

        let serving = profiler::phase("serving");
        for _ in 0..20 {
            call("replay");
        }
        drop(serving);
        let report = profiler::flush();
        assert_eq!(times(&report), [20 * PASS_NS, 2600, 8600].map(Some));
        let large = forward(&report, "Net.large");
        assert_eq!((large.calls, large.total_ns, large.flops), (20, 0, Some(20 * 400_000)));
        assert_eq!((&large.input_shapes[..], work(large).latency.as_ref().unwrap().max_ns), (&[vec![4]][..], 430));
        assert!(report.render(&profiler::View::new().full(true)).contains("urelu_f32"));
        let phase = &report.profile().phases[0];
        assert_eq!((&*phase.name, phase.pass.as_ref().unwrap().device_ns), ("serving", Some(20 * PASS_NS)));
        assert_eq!((phase.layers.len(), dropped(&report), get("is_spoilt")), (3, 0, 0));
    }

    fn a_graph_from_before_the_first_call_belongs_to_its_launcher() {
        start();
        call("begin_capture");
        launch(c"early", 11);
        call("end_capture");
        let decode = profiler::scope("decode");
        call("replay");
        drop(decode);
        assert_eq!(kernels(scope(&profiler::flush(), "decode")), [("early", 1, 11)]);
    }

    fn a_profile_during_a_capture_leaves_it_alone() {
        start();
        NET.forward(Buffer);
        call("begin_capture");
        let report = profiler::flush();
        assert!(note(&report, NoteKind::DeviceTime).unwrap().contains("during the capture"));
        assert_eq!((work(forward(&report, "Net")).partial, get("is_spoilt")), (true, 0));
    }

    fn dropped_records_are_counted_once_and_mark_the_rows() {
        start();
        NET.forward(Buffer);
        let scope = profiler::scope("lossy");
        set("to_drop", 2);
        (0..3).for_each(|_| launch(c"lost", 9));
        drop(scope);
        let report = profiler::flush();
        let lossy = crate::support::scope(&report, "lossy");
        assert_eq!((lossy.device_ns, work(lossy).partial, dropped(&report)), (Some(9), true, 2));
        assert!(work(lossy).latency.is_none() && note(&report, NoteKind::DeviceTime).unwrap().contains("dropped"));

        let report = passes(1);
        assert_eq!((work(forward(&report, "Net")).partial, dropped(&report)), (false, 0));
    }

    fn a_kernel_without_a_time_marks_only_its_row_and_a_failed_launch_none() {
        start();
        for (name, fault) in [("untimed", "to_leave_untimed"), ("failed", "to_fail")] {
            let _scope = profiler::scope(name);
            set(fault, 1);
            (0..2).for_each(|_| launch(c"kernel", 9));
        }
        let report = profiler::flush();
        let rows = ["untimed", "failed"].map(|name| scope(&report, name)).map(|pass| (pass.device_ns, work(pass).partial));
        assert_eq!((rows, dropped(&report)), ([(Some(9), true), (Some(9), false)], 1));
    }

    fn a_report_gives_up_on_a_device_that_hangs() {
        start();
        launch(c"before", 1);
        let stuck = profiler::scope("stuck");
        launch(c"endless", u64::MAX / 4);
        drop(stuck);
        let report = profiler::flush();
        assert!(dropped(&report) == 1 && note(&report, NoteKind::DeviceTime).unwrap().contains("within 5s"));
    }

    fn paused_work_and_the_profilers_own_are_left_out() {
        start();
        configure(|config| config.health(true));
        NET.forward(Buffer);
        profiler::pause();
        NET.forward(Buffer);
        profiler::resume();
        let report = passes(1);
        let whole = report.profile().device_time.as_ref().unwrap();
        assert_eq!((times(&report)[0], whole.outside_ns, whole.span_ns), (Some(2 * PASS_NS), Some(0), 2 * PASS_NS));
    }

    fn it_can_be_turned_off_and_on_again() {
        start();
        NET.forward(Buffer);
        configure(|config| config.device_time(false));
        assert_eq!((times(&profiler::flush())[0], get("enabled_kinds")), (Some(PASS_NS), 0));
        assert_eq!(forward(&passes(1), "Net").total_ns, PASS_NS);
        configure(|config| config.device_time(true));
        assert_eq!(times(&passes(1))[0], Some(PASS_NS));
    }

    fn a_second_subscriber_is_left_alone() {
        start();
        call("attach_other_tool");
        let its_kinds = get("enabled_kinds");
        assert_waits_instead("another tool has it");
        assert_eq!(get("enabled_kinds"), its_kinds);
    }

    fn a_missing_library_is_named() {
        stand_in::load(&[]);
        start_with("/no/such/libcupti.so".into());
        assert_waits_instead("PROFILER_CUPTI_PATH is /no/such/libcupti.so");
    }

    fn another_library_is_refused() {
        stand_in::load(&[]);
        start_with(stand_in::nvidia("lib/libnvtx3interop.so.1"));
        assert_waits_instead("no function `cuptiGetVersion`");
    }

    fn a_later_major_version_is_refused() {
        start();
        set("version", 140_000);
        assert_waits_instead("version 140000");
    }

    fn nvidias_own_library_has_every_function_and_needs_a_driver() {
        if !std::path::Path::new("/dev/nvidiactl").exists() {
            start_with(stand_in::nvidia("lib/libcupti.so.13"));
            drop(profiler::scope("first"));
            assert!(note(&profiler::flush(), NoteKind::DeviceTime).unwrap().contains("without an NVIDIA driver"));
        }
    }

    fn after_a_fatal_error_the_device_is_waited_for() {
        start();
        NET.forward(Buffer);
        call("break_down");
        assert!(work(forward(&profiler::flush(), "Net")).partial);
        call("wait");
        assert_waits_instead("no memory");
    }
}
