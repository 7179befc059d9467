//! Whatever ranks, rates or compares rows goes by the device's time, and never by a launch's.

use profiler_model::profile::OpCategory::Transfer;
use profiler_model::profile::*;
use profiler_report::{Format, Report, View, analyse};

use crate::exports::bytes;
use crate::job::{MS, steady};
use crate::screen::*;
use crate::support::*;

const US: u64 = 1_000;

/// On the host, `act` is slower than `up`, and `to_vec1` holds the wait for both.
fn launched(launch_ns: u64) -> Profile {
    let shaped = |spec: Spec| Spec { inputs: vec![vec![8, 8]], output: vec![8, 8], ..spec };
    let up = Spec { flops: Some(2_000_000_000), ..leaf("up", "Linear", launch_ns) };
    let parts = [
        shaped(up),
        shaped(leaf("act", "Gelu", 3 * launch_ns)),
        op("to_vec1", Transfer, 5 * MS, &[&[8, 8]], &[]),
    ];
    let mut profile = profile(&shaped(layer("Net", "Net", 0, parts)));
    let ops = profile.ops.iter_mut().map(|op| &mut op.pass);
    for pass in profile.layers.iter_mut().flat_map(|layer| &mut layer.forward).chain(ops) {
        pass.launch_time = true;
        pass.latency = steady(pass.total_ns / CALLS, CALLS);
        pass.signatures[0].inputs[0].device = "cuda:0".into();
    }
    profile
}

/// One call takes so long on the device, with and without children, after so long a wait.
fn work(total_ns: u64, self_ns: u64, idle_ns: u64, kernel: &str) -> (Option<u64>, Option<Box<DeviceWork>>) {
    let kernels = vec![make!(Kernel { name: kernel.into(), launches: CALLS, total_ns: CALLS * total_ns })];
    let work = make!(DeviceWork {
        self_ns: CALLS * self_ns,
        latency: steady(total_ns, CALLS),
        idle_ns: CALLS * idle_ns,
        self_idle_ns: if self_ns > 0 { CALLS * idle_ns } else { 0 },
        launches: Some(if self_ns > 0 { CALLS } else { 2 * CALLS }),
        kernels: kernels,
    });
    (Some(CALLS * total_ns), Some(Box::new(work)))
}

fn pass<'a>(profile: &'a mut Profile, path: &str) -> &'a mut Pass {
    profile.layers.iter_mut().find(|layer| layer.path == path).unwrap().forward.as_mut().unwrap()
}

/// On the device, a pass has `up_ns` in `up`, a quarter of that in `act`, and `idle_ns` before `up`.
fn on_device(method: DeviceMethod, launch_ns: u64, up_ns: u64, idle_ns: u64) -> Profile {
    let mut profile = launched(launch_ns);
    let all_ns = up_ns + up_ns / 4;
    for (path, figures) in [
        ("Net", work(all_ns, 0, idle_ns, "all")),
        ("Net.up", work(up_ns, up_ns, idle_ns, "sgemm_128x64")),
        ("Net.act", work(up_ns / 4, up_ns / 4, 0, "ugelu_f32")),
    ] {
        let pass = pass(&mut profile, path);
        (pass.device_ns, pass.device) = figures;
    }
    (profile.totals.device_ns, profile.totals.device) = work(all_ns, 0, idle_ns, "all");
    let (busy_ns, span_ns) = (CALLS * all_ns, CALLS * (all_ns + idle_ns));
    profile.device_time =
        Some(make!(DeviceTime { method: Some(method), busy_ns: busy_ns, span_ns: span_ns }));
    let Profile { totals, layers, ops, .. } = profile.clone();
    profile.phases.push(make!(Phase { name: "decode".into(), totals: totals, layers: layers, ops: ops }));
    analyse(&mut profile);
    profile
}

/// 4 ms in `up` and 1 ms in `act`, which take 10 and 30 µs to launch.
pub fn busy(method: DeviceMethod) -> Profile {
    on_device(method, 10 * US, 4 * MS, 0)
}

fn flop_rate(profile: &mut Profile, path: &str) -> Option<f64> {
    pass(profile, path).rates.as_ref()?.flops_per_second
}

fn text_of(profile: &Profile, format: Format) -> String {
    String::from_utf8(bytes(profile, format)).unwrap()
}

#[track_caller]
fn assert_says(profile: &Profile, view: View, sentence: &str) {
    let text = render(profile, view);
    assert!(prose(&text).contains(sentence), "no {sentence:?} in\n{text}");
}

#[test]
fn the_tree_the_rates_and_the_slowest_layer_go_by_the_device() {
    let mut profile = busy(DeviceMethod::Cupti);
    for view in [View::new(), View::new().phase("decode")] {
        let text = render(&profile, view.width(160));
        let of_up = ["time", "host", "FLOP/s"].map(|header| cell(&text, "Layers", "up", header));
        assert_eq!(of_up, ["40.0ms", "100µs", "500G"], "{text}");
        assert_eq!(cell(&text, "Kernels", "sgemm_128x64", "time"), "40.0ms");
        assert!(prose(&text).contains("Time 50.0ms on the device") && !text.contains('»'), "{text}");
    }
    assert_eq!(Report::new(profile.clone()).slowest_layer().unwrap().path, "Net.up");
    // The saved rows keep the host's times.
    assert_eq!(
        (flop_rate(&mut profile, "Net.up"), pass(&mut profile, "Net.up").total_ns),
        (Some(500e9), 100 * US)
    );
    assert_eq!(profile.phases[0].layers, profile.layers);
}

#[test]
fn the_report_says_what_sets_the_pace() {
    let device =
        "Bound by the device: the device was busy for 100% of 50.0ms, and launching 20 kernels took 400µs.";
    assert_says(&busy(DeviceMethod::Cupti), View::new(), device);
    assert_says(&busy(DeviceMethod::Windows), View::new(), "Bound by the device");
    // Launching takes 4 ms a pass and the work 1 ms.
    let launching = on_device(DeviceMethod::Cupti, MS, 800 * US, 3 * MS);
    assert_says(&launching, View::new(), "Bound by launching: the device was busy for 25% of 40.0ms");
    let finding = &launching.findings[0];
    assert_eq!((finding.rule, finding.path.as_deref()), (FindingRule::IdleGpu, Some("Net.up")));
    assert_eq!(cell(&render(&launching, View::new()), "Idle device", "Net.up", "a call"), "3.00ms");
    let host = on_device(DeviceMethod::Cupti, 10 * US, 800 * US, 3 * MS);
    assert_says(&host, View::new(), "Bound by the host's other work");
    // A window is as long as its launching, however little the device does in it.
    let unclear = on_device(DeviceMethod::Windows, MS, 3_200 * US, 0);
    assert_says(&unclear, View::new(), "Perhaps bound by launching");
    assert!(unclear.findings.iter().all(|finding| finding.rule != FindingRule::IdleGpu));
}

#[test]
fn the_profilers_waits_are_overhead_and_no_launching() {
    let mut profile = on_device(DeviceMethod::Windows, MS, 3_200 * US, 0);
    (profile.run.wall_ns, profile.run.overhead.as_mut().unwrap().wait_ns) = (100 * MS, 35 * MS);
    assert_says(&profile, View::new(), "held the program for 35.0ms more (35% of the wall time)");
    assert_says(
        &profile,
        View::new(),
        "Bound by the device: the device was busy for 100% of 40.0ms, and launching 20 kernels took 5.00ms.",
    );
}

#[test]
fn a_layer_that_stays_on_the_cpu_keeps_its_time_and_adds_to_its_parent() {
    let mut profile = busy(DeviceMethod::Cupti);
    let act = pass(&mut profile, "Net.act");
    (act.device_ns, act.device, act.total_ns, act.self_ns) = (None, None, 20 * MS, 20 * MS);
    act.signatures[0].inputs[0].device = "cpu".into();
    (pass(&mut profile, "Net").device_ns, profile.totals.device_ns) = (Some(40 * MS), Some(40 * MS));
    let text = render(&profile, View::new().width(160));
    assert_eq!(
        ["Net", "up", "act"].map(|row| cell(&text, "Layers", row, "time")),
        ["60.0ms", "40.0ms", "20.0ms"]
    );
    assert_says(&profile, View::new(), "60.0ms of work, 40.0ms of it on the device");
}

#[test]
fn a_time_that_is_blurred_or_has_gaps_is_marked_and_gives_no_rate() {
    let mut fused = busy(DeviceMethod::FusedWindows);
    assert_eq!((flop_rate(&mut fused, "Net"), flop_rate(&mut fused, "Net.up")), (Some(400e9), None));
    let text = render(&fused, View::new());
    assert_eq!(["Net", "up"].map(|row| cell(&text, "Layers", row, "time")), ["50.0ms", "≈40.0ms"]);
    assert_eq!(fused.findings, []);
    assert!(!text.contains("Slowest") && text.contains("PROFILER_DEVICE_EXACT=1"), "{text}");

    let mut lossy = busy(DeviceMethod::Cupti);
    pass(&mut lossy, "Net.up").device.as_mut().unwrap().partial = true;
    lossy.totals.device.as_mut().unwrap().partial = true;
    analyse(&mut lossy);
    let text = render(&lossy, View::new());
    assert_eq!((flop_rate(&mut lossy, "Net.up"), &*cell(&text, "Layers", "up", "time")), (None, "≥40.0ms"));
    assert!(!text.contains("Bound by") && text.contains("≥50.0ms"), "{text}");
}

#[test]
fn launch_times_feed_no_finding_and_name_no_layer() {
    let mut profile = launched(10 * US);
    analyse(&mut profile);
    assert_eq!((&profile.findings[..], &profile.critical_path), (&[][..], &None));
    let text = render(&profile, View::new());
    assert!(prose(&text).contains("not waited for") && !text.contains("\nSlowest"), "{text}");
    assert!(text_of(&profile, Format::Folded).contains("Net [launch];up [launch] 100000\n"));
    assert!(text_of(&profile, Format::Dot).contains("100µs to launch"));

    // A layer that was waited for has true times, and the operations in it do not.
    profile.layers.iter_mut().for_each(|layer| layer.forward.as_mut().unwrap().launch_time = false);
    analyse(&mut profile);
    assert!(
        profile.findings.iter().all(|finding| finding.kind != FindingKind::Transfer),
        "{:?}",
        profile.findings
    );
    assert!(busy(DeviceMethod::Cupti).findings.iter().all(|finding| finding.kind != FindingKind::Transfer));
}

#[test]
fn the_exports_have_the_devices_time() {
    let profile = busy(DeviceMethod::Cupti);
    assert_eq!(text_of(&profile, Format::Folded), "Net;up 40000000\nNet;act 10000000\n");
    assert!(text_of(&profile, Format::Markdown).contains("by the device (host 100µs)"));
    assert!(text_of(&profile, Format::Csv).contains(",40000000,40000000,false,0,10\r\n"));
    let gauges = text_of(&profile, Format::Prometheus);
    assert!(
        gauges.lines().any(|line| line.contains("device_seconds") && line.ends_with(" 0.04")),
        "{gauges}"
    );
}

#[test]
fn the_trace_has_a_track_for_each_queue() {
    let event = |kernel, start_ns| {
        make!(DeviceEvent { subject: Some(0), kernel: kernel, start_ns: start_ns, duration_ns: 2_000 })
    };
    let trace = make!(Trace {
        threads: vec!["main".into()],
        subjects: vec![make!(TraceSubject { name: "Net.\"up\"".into() })],
        queues: vec!["cuda:0 stream 7".into()],
        kernels: vec!["sgemm".into()],
        device_events: vec![event(Some(0), 1_000), event(None, 5_000)],
    });
    let trace: serde_json::Value =
        serde_json::from_slice(&bytes(&make!(Profile { trace: Some(trace) }), Format::Trace)).unwrap();
    let all = trace["traceEvents"].as_array().unwrap();
    let tracks = ["main", "cuda:0 stream 7"]
        .map(|name| &all.iter().find(|event| event["args"]["name"] == name).unwrap()["tid"]);
    assert_ne!(tracks[0], tracks[1]);
    let slices = all.iter().filter(|event| event["ph"] == "X" && &event["tid"] == tracks[1]);
    let slices =
        Vec::from_iter(slices.map(|of| (of["name"].as_str(), of["args"]["row"].as_str(), of["ts"].as_f64())));
    assert_eq!(
        slices,
        [(Some("sgemm"), Some("Net.\"up\""), Some(1.0)), (Some("Net.\"up\""), None, Some(5.0))]
    );
}

#[cfg(feature = "runs")]
#[test]
fn a_slower_kernel_is_a_regression_and_a_slower_launch_is_none() {
    use profiler_report::runs::{Check, Verdict, diff};
    let [base, slow_kernel, slow_launch] = [(10 * US, 4 * MS), (10 * US, 12 * MS), (30 * US, 4 * MS)]
        .map(|(launch_ns, up_ns)| Report::new(on_device(DeviceMethod::Cupti, launch_ns, up_ns, 0)));
    let change = diff(&base, &slow_kernel);
    assert_eq!(change.layers.iter().find(|layer| layer.name == "Net.up").unwrap().effect_ns, 8e6);
    let verdict = |new: Report| Check::new().run(std::slice::from_ref(&base), &[new]).verdict;
    assert_eq!((verdict(slow_kernel), verdict(slow_launch)), (Verdict::Failed, Verdict::Passed));
}
