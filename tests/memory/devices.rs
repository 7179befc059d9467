//! A device that runs its work on another thread, where the clock moves on. It starts only when it is
//! waited for, so that a launch takes no time at all.

use crate::support::{assert_prints, configure, forward, note, scope, spend};
use profiler::__private::Queue;
use profiler::profile::{NoteKind, Pass, Pool};
use profiler::{DType, Device, Report, TensorInfo, TensorLike, Tensors, profile_layer, profile_op};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

enum Command {
    Work(u64),
    Wait(Sender<()>),
}

static COMMANDS: LazyLock<Sender<Command>> = LazyLock::new(|| {
    let (sender, commands) = channel();
    std::thread::spawn(move || {
        let mut queued = 0;
        for command in commands {
            match command {
                Command::Work(ns) => queued += ns,
                Command::Wait(done) => (spend(std::mem::take(&mut queued)), done.send(()).unwrap()).0,
            }
        }
    });
    sender
});

fn launch(ns: u64) {
    COMMANDS.send(Command::Work(ns)).unwrap();
}

fn synchronize() {
    let (done, wait) = channel();
    COMMANDS.send(Command::Wait(done)).unwrap();
    wait.recv().unwrap();
}

/// A tensor on the device.
#[derive(Clone, Copy, PartialEq)]
enum Buffer {
    /// It hands the profiler its queue, as the adapters' tensors do.
    Adapted,
    /// The same, but waiting fails.
    Lost,
    /// It only says where it lives.
    Foreign,
}

impl TensorLike for Buffer {
    fn describe(&self, tensors: &mut Tensors) {
        if *self != Self::Foreign {
            tensors.list.queues.meet(Device::Cuda(0), self, PartialEq::eq);
        }
        tensors.push(TensorInfo::new(&[4], DType::F32).device(Device::Cuda(0)));
    }
}

impl Queue for Buffer {
    fn wait(&self) -> Result<(), String> {
        (*self != Self::Lost).then(synchronize).ok_or_else(|| "the device fell off the bus".into())
    }

    fn pool(&self) -> Option<Pool> {
        let mut pool = Pool::default();
        (pool.used_bytes, pool.reserved_bytes) = (3_000_000, 8_000_000);
        Some(pool)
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

struct Leaf;

impl Leaf {
    fn forward(&self, x: Buffer) -> Buffer {
        launch(200);
        x
    }
}

struct Net {
    leaf: Leaf,
}

#[profile_layer]
impl Net {
    fn forward(&self, x: Buffer) -> Buffer {
        on_host(&[0.0]);
        let x = kernel(x, 30);
        let x = self.leaf.forward(x);
        kernel(x, 4000)
    }

    /// It shows no tensor.
    fn backward(&self) {
        launch(50_000);
    }
}

#[profile_layer]
fn upload(_: &[f32]) -> Buffer {
    launch(70);
    Buffer::Adapted
}

/// Three steps, before each of which something else is queued.
fn train(x: Buffer) -> Report {
    let net = Net { leaf: Leaf };
    for _ in 0..3 {
        launch(600_000);
        net.forward(x);
        net.backward();
        let optimizer = profiler::scope("optimizer");
        launch(7);
        drop(optimizer);
        profiler::step(1);
    }
    profiler::flush()
}

/// The mean time and the label of `Net`, its leaf, its backward pass, the scope and the two operations.
fn rows(report: &Report) -> [(u64, bool); 6] {
    let (backward, op) =
        (report.layer("Net").unwrap().backward.as_ref().unwrap(), |name| &report.op(name).unwrap().pass);
    [
        forward(report, "Net"),
        forward(report, "Net.leaf"),
        backward,
        scope(report, "optimizer"),
        op("kernel"),
        op("on_host"),
    ]
    .map(|pass: &Pass| (pass.total_ns / pass.calls, pass.launch_time))
}

crate::scenarios! {
    fn layers_and_scopes_wait_through_the_adapter_and_operations_are_labelled() {
        // The first call is the one that finds the device.
        upload(&[0.0]);
        let report = train(Buffer::Adapted);
        assert_eq!((forward(&report, "upload").total_ns, forward(&report, "upload").launch_time), (70, false));
        assert_eq!(rows(&report), [(4231, false), (200, false), (50_000, false), (7, false), (0, true), (1, false)]);
        assert_eq!(note(&report, NoteKind::DeviceWait), None);
        assert_prints(&report, "launch time: the device was not waited for");
        assert_prints(&report, "`cuda:0` 3.00MB in use of 8.00MB reserved");
    }

    fn a_model_whose_first_call_has_the_device_loses_nothing() {
        let report = train(Buffer::Adapted);
        assert_eq!(rows(&report)[..4], [(4231, false), (200, false), (50_000, false), (7, false)]);
    }

    fn operations_wait_too_on_request() {
        configure(|config| config.device_wait_ops(true));
        upload(&[0.0]);
        assert_eq!(rows(&train(Buffer::Adapted))[4], (2015, false));
    }

    fn a_hook_waits_for_a_device_that_no_adapter_knows() {
        profiler::set_device_wait(|| (on_host(&[]).len(), synchronize()).1);
        let report = train(Buffer::Foreign);
        // The hook's own operation spends 1 ns at each wait, and is not recorded.
        assert_eq!(rows(&report), [(4234, false), (201, false), (50_001, false), (8, false), (0, true), (1, true)]);
        assert_eq!(report.op("on_host").unwrap().pass.calls, 3);
    }

    fn with_waiting_off_every_time_on_the_device_is_labelled() {
        configure(|config| config.device_wait(false));
        let report = train(Buffer::Adapted);
        assert_eq!(rows(&report), [(1, true), (0, true), (0, true), (0, true), (0, true), (1, false)]);
        assert_eq!((note(&report, NoteKind::DeviceWait), &report.profile().memory.pools[..]), (None, &[][..]));
    }

    fn with_waiting_off_a_hook_is_not_called_and_its_rows_are_labelled() {
        configure(|config| config.device_wait(false));
        profiler::set_device_wait(synchronize);
        Net { leaf: Leaf }.backward();
        let report = profiler::flush();
        let pass = report.layer("Net").unwrap().backward.as_ref().unwrap();
        assert_eq!((pass.total_ns, pass.launch_time), (0, true));
    }

    fn a_device_that_nothing_can_wait_for_is_labelled_and_explained() {
        let report = train(Buffer::Foreign);
        assert_eq!(rows(&report)[..4], [(1, true), (0, true), (0, true), (0, true)]);
        assert!(note(&report, NoteKind::DeviceWait).unwrap().contains("cuda:0; see `profiler::set_device_wait`"));
    }

    fn a_failure_to_wait_is_labelled_and_explained() {
        let report = train(Buffer::Lost);
        assert_eq!(rows(&report)[0], (1, true));
        assert!(note(&report, NoteKind::DeviceWait).unwrap().contains("fell off the bus"));
    }

    fn a_hook_that_panics_does_not_reach_the_program() {
        std::panic::set_hook(Box::new(|_| ()));
        profiler::set_device_wait(|| panic!("no device"));
        let report = train(Buffer::Foreign);
        drop(std::panic::take_hook());
        assert!(rows(&report)[0].1 && note(&report, NoteKind::DeviceWait).unwrap().contains("panicked"));
    }
}
