//! A device that times its own work in windows. Its clock is its own, so a launch takes the host no time.

use crate::support::{configure, forward, note, scope, spend};
use profiler::__private::{Answer, Queue, Window};
use profiler::profile::{DeviceMethod, NoteKind, Pass, Pool};
use profiler::{Bench, DType, Device, Report, TensorInfo, TensorLike, Tensors, profile_layer, profile_op};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Gpu {
    /// Where the queue ends on the device's clock, and the part of that which the host has waited for.
    end_ns: u64,
    waited_ns: u64,
    waits: u32,
    /// With fusion the latest kernel is launched only with the next.
    fuses: bool,
    held_ns: u64,
    is_capturing: bool,
    open_windows: u32,
    used_bytes: u64,
}

impl Gpu {
    fn flush_if(&mut self, flushes: bool) {
        if flushes {
            self.end_ns += std::mem::take(&mut self.held_ns);
        }
    }
}

fn gpu() -> MutexGuard<'static, Gpu> {
    static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(Mutex::default);
    GPU.lock().unwrap()
}

fn launch(ns: u64) {
    let mut gpu = gpu();
    gpu.flush_if(true);
    gpu.held_ns = ns;
    let is_eager = !gpu.fuses;
    gpu.flush_if(is_eager);
}

#[derive(Clone, Copy, PartialEq)]
struct Buffer;

impl TensorLike for Buffer {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.list.queues.meet(Device::Accelerator(0), self, PartialEq::eq);
        tensors.push(TensorInfo::new(&[4], DType::F32).device(Device::Accelerator(0)));
    }
}

impl Queue for Buffer {
    fn wait(&self) -> Result<(), String> {
        let mut gpu = gpu();
        gpu.flush_if(true);
        spend(gpu.end_ns - gpu.waited_ns);
        gpu.waited_ns = gpu.end_ns;
        gpu.waits += 1;
        Ok(())
    }

    fn pool(&self) -> Option<Pool> {
        let mut pool = Pool::default();
        pool.used_bytes = gpu().used_bytes;
        Some(pool)
    }

    fn has_windows(&self) -> bool {
        true
    }

    fn fuses(&self) -> bool {
        gpu().fuses
    }

    fn flush(&self) {
        gpu().flush_if(true);
    }

    fn begin_window(&self) -> Result<Box<dyn Window>, String> {
        let mut gpu = gpu();
        if gpu.is_capturing {
            return Err("a graph is being captured".into());
        }
        gpu.open_windows += 1;
        Ok(Box::new(Since(gpu.end_ns)))
    }
}

struct Since(u64);

impl Window for Since {
    fn end(self: Box<Self>, flushes: bool) -> Result<Answer, String> {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        let mut gpu = gpu();
        gpu.flush_if(flushes);
        gpu.open_windows -= 1;
        let [start, end] = [self.0, gpu.end_ns].map(|ns| *ORIGIN + Duration::from_nanos(ns));
        Ok(Box::new(move || Ok((end > start).then_some(start..end))))
    }
}

#[profile_op]
fn kernel(x: Buffer, ns: u64) -> Buffer {
    launch(ns);
    x
}

#[profile_op]
fn on_host(x: &[f32]) -> &[f32] {
    spend(1);
    x
}

struct Leaf(u64);

impl Leaf {
    fn forward(&self, x: Buffer) -> Buffer {
        launch(self.0);
        gpu().used_bytes = self.0;
        x
    }
}

struct Net {
    small: Leaf,
    large: Leaf,
}

const NET: Net = Net { small: Leaf(200), large: Leaf(800) };

#[profile_layer]
impl Net {
    fn forward(&self, x: Buffer) -> Buffer {
        on_host(&[0.0]);
        let x = kernel(x, 30);
        let x = self.small.forward(x);
        let x = self.large.forward(x);
        launch(4000);
        gpu().used_bytes = 0;
        x
    }
}

#[profile_layer]
fn countdown(x: Buffer, depth: u32) -> Buffer {
    launch(10);
    if depth == 0 { x } else { countdown(x, depth - 1) }
}

#[profile_layer]
async fn fetch(x: Buffer) -> Buffer {
    launch(3);
    let mut has_yielded = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut has_yielded, true) {
        true => std::task::Poll::Ready(()),
        false => std::task::Poll::Pending,
    })
    .await;
    launch(40);
    x
}

/// Three steps, before each of which something else is queued.
fn train() -> Report {
    for _ in 0..3 {
        launch(600_000);
        let _phase = profiler::phase("train");
        NET.forward(Buffer);
        let optimizer = profiler::scope("optimizer");
        launch(7);
        drop(optimizer);
        profiler::step(1);
    }
    profiler::flush()
}

/// The mean device time, with and without children.
fn means(pass: &Pass) -> Option<(u64, u64)> {
    Some((pass.device_ns? / pass.calls, pass.device.as_ref()?.self_ns / pass.calls))
}

fn layers(report: &Report) -> [Option<(u64, u64)>; 3] {
    ["Net", "Net.small", "Net.large"].map(|path| means(forward(report, path)))
}

const EXACT: [Option<(u64, u64)>; 3] = [Some((5030, 4000)), Some((200, 200)), Some((800, 800))];

crate::scenarios! {
    fn every_kind_of_row_has_its_device_time_and_nothing_waits() {
        let report = train();
        assert_eq!(layers(&report), EXACT);
        let (kernel, on_host) = (report.op("kernel").unwrap(), report.op("on_host").unwrap());
        assert_eq!((means(&kernel.pass), means(&on_host.pass)), (Some((30, 30)), None));
        assert_eq!((kernel.callers[0].device_ns, kernel.sites[0].pass.device_ns), (Some(90), Some(90)));
        assert_eq!(means(scope(&report, "optimizer")), Some((7, 7)));
        let profile = report.profile();
        let phase = &profile.phases[0];
        assert_eq!([profile.totals.device_ns, phase.totals.device_ns, phase.pass.as_ref().unwrap().device_ns], [Some(3 * 5037); 3]);
        let device = profile.device_time.as_ref().unwrap();
        assert_eq!((device.method, device.busy_ns, device.dropped), (Some(DeviceMethod::Windows), 3 * 5037, 0));
        let net = forward(&report, "Net");
        assert_eq!((net.total_ns, net.launch_time, net.device.as_ref().unwrap().partial), (3, true, false));
        assert_eq!((note(&report, NoteKind::DeviceTime), note(&report, NoteKind::DeviceWait)), (None, None));
        let gpu = gpu();
        assert_eq!((gpu.waits, gpu.open_windows), (0, 0));
    }

    fn each_call_is_in_the_distribution_with_its_children() {
        for ns in [100, 300, 800] {
            Net { small: Leaf(ns), large: Leaf(1) }.forward(Buffer);
        }
        let report = profiler::flush();
        let latency = forward(&report, "Net").device.as_ref().unwrap().latency.clone().unwrap();
        assert_eq!((latency.min_ns, latency.max_ns, latency.mean_ns), (4131, 4831, 4431.0));
    }

    fn fusion_moves_a_layers_last_kernel_on_and_the_note_says_so() {
        gpu().fuses = true;
        let report = train();
        assert_eq!(layers(&report), [Some((5030, 4800)), Some((30, 30)), Some((200, 200))]);
        assert_eq!((report.op("kernel").unwrap().pass.device_ns, means(scope(&report, "optimizer"))), (None, Some((7, 7))));
        assert_eq!(report.profile().device_time.as_ref().unwrap().method, Some(DeviceMethod::FusedWindows));
        assert!(note(&report, NoteKind::DeviceTime).unwrap().contains("PROFILER_DEVICE_EXACT=1"));
    }

    fn on_request_fusion_stops_at_each_row() {
        gpu().fuses = true;
        configure(|config| config.device_exact(true));
        let report = train();
        assert_eq!((layers(&report), note(&report, NoteKind::DeviceTime), gpu().waits), (EXACT, None, 0));
    }

    fn without_device_time_the_device_is_waited_for() {
        configure(|config| config.device_time(false));
        let report = train();
        let large = forward(&report, "Net.large");
        assert_eq!((large.total_ns, large.launch_time, large.device_ns), (3 * 800, false, None));
        assert_eq!((&report.profile().device_time, report.profile().totals.device_ns), (&None, None));
    }

    fn a_refused_window_marks_the_sums_that_lack_it() {
        NET.forward(Buffer);
        gpu().is_capturing = true;
        NET.forward(Buffer);
        gpu().is_capturing = false;
        countdown(Buffer, 0);
        let report = profiler::flush();
        let work = |path| forward(&report, path).device.as_ref().unwrap();
        assert_eq!((forward(&report, "Net").device_ns, work("Net").partial, work("countdown").partial), (Some(5030), true, false));
        assert_eq!(work("Net").latency.as_ref().unwrap().min_ns, 5030, "the call that was not timed is left out");
        assert!(report.profile().totals.device.as_ref().unwrap().partial);
        assert!(note(&report, NoteKind::DeviceTime).unwrap().contains("a graph is being captured"));
        assert_eq!(gpu().waits, 0);
    }

    fn a_capture_is_cut_where_its_warm_up_was() {
        gpu().fuses = true;
        NET.forward(Buffer);
        gpu().is_capturing = true;
        NET.forward(Buffer);
        assert_eq!(gpu().held_ns, 0);
    }

    fn recursion_counts_its_work_once() {
        countdown(Buffer, 4);
        let report = profiler::flush();
        let pass = forward(&report, "countdown");
        assert_eq!((pass.calls, pass.device_ns, report.profile().totals.device_ns), (5, Some(50), Some(50)));
    }

    fn what_is_queued_while_a_task_is_suspended_is_not_its_work() {
        let mut task = std::pin::pin!(fetch(Buffer));
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        while task.as_mut().poll(&mut context).is_pending() {
            launch(500);
        }
        assert_eq!((forward(&profiler::flush(), "fetch").device_ns, gpu().open_windows), (Some(43), 0));
    }

    fn a_flush_has_the_work_of_its_own_calls() {
        let _phase = profiler::phase("serve");
        for calls in [2, 1] {
            (0..calls).for_each(|_| _ = NET.forward(Buffer));
            assert_eq!(profiler::flush().profile().totals.device_ns, Some(calls * 5030));
        }
    }

    fn the_trace_has_the_devices_work_in_order() {
        configure(|config| config.trace(true));
        NET.forward(Buffer);
        let report = profiler::flush();
        let trace = report.profile().trace.as_ref().unwrap();
        let named = trace.device_events.iter().map(|event| (&*trace.subjects[event.subject.unwrap() as usize].name, event.duration_ns));
        assert_eq!(Vec::from_iter(named), [("kernel", 30), ("Net.small", 200), ("Net.large", 800), ("Net", 4000)]);
        assert!(trace.device_events.is_sorted_by(|one, next| one.start_ns + one.duration_ns <= next.start_ns));
        assert!(trace.device_events[0].start_ns >= trace.events[0].start_ns);
        assert_eq!(trace.queues, ["accelerator:0"]);
    }

    fn the_pools_peak_is_that_within_a_pass() {
        let report = train();
        let pool = &report.profile().memory.pools[0];
        assert_eq!((pool.used_bytes, pool.peak_used_bytes), (0, 800));
    }

    fn a_benchmark_lasts_until_the_device_is_done() {
        for has_windows in [true, false] {
            configure(|config| config.device_time(has_windows));
            let result = Bench::new().warmup(1).iterations(2).run(|| (kernel(Buffer, 2), launch(42_000_000)));
            assert_eq!((result.latency.min_ns, result.latency.max_ns), (42_000_002, 42_000_002));
        }
    }

    fn waits_are_in_the_overhead() {
        profiler::__private::set_clock(None);
        profiler::set_device_wait(|| std::thread::sleep(Duration::from_millis(5)));
        drop(profiler::scope("two waits"));
        assert!(profiler::flush().profile().run.overhead.as_ref().unwrap().wait_ns >= 9_900_000);
    }
}
