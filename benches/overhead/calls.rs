//! One recorded call, with shapes and memory on, against hotpath's, which has neither.

use crate::harness::{Burst, print_heading, print_row, repeat, rounds, time_each};
use profiler::{Config, profile_layer, profile_op};
use std::hint::black_box;
use std::sync::Barrier;

pub const CALLS: usize = 4000;
const ROUNDS: usize = 500;
pub static INPUT: [f32; 16] = [1.0; 16];

#[inline(never)]
fn floor(x: &[f32]) -> &[f32] {
    let start = counter();
    let result = black_box(x);
    black_box(counter().wrapping_sub(start));
    result
}

#[inline(always)]
fn counter() -> u64 {
    cfg_select! {
        // SAFETY: every x86-64 processor has the instruction.
        target_arch = "x86_64" => unsafe { std::arch::x86_64::_rdtsc() },
        _ => std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_nanos().into()),
    }
}

#[inline(never)]
#[profile_op]
fn operation(x: &[f32]) -> &[f32] {
    black_box(x)
}

pub struct Leaf(#[expect(dead_code, reason = "an index follows from an element's size")] u8);

#[profile_layer]
impl Leaf {
    #[inline(never)]
    fn forward<'a>(&self, x: &'a [f32]) -> &'a [f32] {
        black_box(x)
    }
}

struct Unannotated(#[expect(dead_code, reason = "an index follows from an element's size")] u8);

impl Unannotated {
    #[inline(never)]
    fn forward<'a>(&self, x: &'a [f32]) -> &'a [f32] {
        black_box(x)
    }
}

macro_rules! stacks {
    ($($stack:ident of $leaf:ident,)*) => {$(
        pub struct $stack(Vec<$leaf>);

        #[profile_layer]
        impl $stack {
            pub fn new(layers: usize) -> Self {
                Self((0..layers).map(|_| $leaf(0)).collect())
            }

            #[inline(never)]
            pub fn forward(&self, x: &[f32]) {
                for layer in &self.0 {
                    black_box(layer.forward(x));
                }
            }
        }
    )*};
}

stacks!(Few of Leaf, Many of Leaf, Foreign of Unannotated,);

/// A burst of passes through `layers` children and their parent.
pub fn passes<'a>(layers: usize, pass: impl Fn() + 'a) -> Burst<'a> {
    let count = CALLS / layers;
    Box::new(move || time_each(count * (layers + 1), || (0..count).for_each(|_| pass())))
}

fn operations() -> f64 {
    repeat(CALLS, || _ = black_box(operation(black_box(&INPUT))))()
}

fn floors() -> f64 {
    repeat(CALLS, || _ = black_box(floor(black_box(&INPUT))))()
}

fn operations_with<'a>(set: fn(Config, bool) -> Config) -> Burst<'a> {
    Box::new(move || {
        profiler::configure(set(Config::new(), true));
        operation(&INPUT);
        let ns = operations();
        profiler::configure(set(Config::new(), false));
        ns
    })
}

pub fn run() {
    let (leaf, few, many, foreign) = (Leaf(0), Few::new(10), Many::new(1000), Foreign::new(10));
    #[cfg(feature = "peers")]
    let peers = crate::peers::Peers::start();
    let cases: Vec<(&str, Option<f64>, Burst<'_>)> = vec![
        #[cfg(feature = "peers")]
        ("hotpath", None, peers.hotpath()),
        ("floor: two reads of the counter", None, Box::new(floors)),
        ("#[profile_op]", Some(1.0), Box::new(operations)),
        ("#[profile_layer]", Some(1.0), repeat(CALLS, || _ = black_box(leaf.forward(black_box(&INPUT))))),
        ("an annotated child among 10", None, passes(10, || few.forward(black_box(&INPUT)))),
        ("an annotated child among 1,000", None, passes(1000, || many.forward(black_box(&INPUT)))),
        ("a child that is not annotated", Some(1.5), passes(10, || foreign.forward(black_box(&INPUT)))),
        #[cfg(feature = "candle")]
        ("a layer of candle's", Some(1.5), crate::candle_calls::layers()),
        #[cfg(feature = "candle")]
        ("an operation of candle's in a body", Some(1.5), crate::candle_calls::operations()),
        #[cfg(feature = "peers")]
        ("puffin", None, peers.puffin()),
        #[cfg(feature = "peers")]
        ("tracing-chrome", None, peers.tracing()),
    ];
    let (labels, mut bursts): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(name, target, burst)| ((name, target), burst)).unzip();
    let times = rounds(ROUNDS, &mut bursts);
    print_heading("A call", if cfg!(feature = "peers") { "of hotpath" } else { "of floor" });
    for ((name, target), own) in labels.into_iter().zip(&times) {
        print_row(name, own, &times[0], target.filter(|_| cfg!(feature = "peers")));
    }
    drop(bursts);
    #[cfg(feature = "peers")]
    drop(peers);
    switches();
    two_threads();
    profiler::flush();
}

/// Apart from the rest, since a change of settings sends every row's next call down the slow path.
fn switches() {
    let mut with_trace = operations_with(Config::trace);
    let traced = Box::new(move || {
        let ns = with_trace();
        // A full trace would only count the calls, which costs less than keeping them.
        assert_eq!(profiler::flush().profile().trace.as_ref().map(|trace| trace.dropped), Some(0));
        ns
    });
    let times =
        rounds(ROUNDS, &mut [operations_with(|config, _| config), operations_with(Config::paused), traced]);
    print_heading("#[profile_op] with a setting", "of plain");
    print_row("paused", &times[1], &times[0], None);
    print_row("traced", &times[2], &times[0], Some(1.5));
}

/// Against the floor on two threads, which two threads of one core slow down too.
fn two_threads() {
    let barrier = Barrier::new(2);
    let measure = || {
        let together = |burst: fn() -> f64| -> Burst<'_> {
            let barrier = &barrier;
            Box::new(move || {
                barrier.wait();
                (0..8).map(|_| burst()).sum::<f64>() / 8.0
            })
        };
        rounds(ROUNDS / 4, &mut [together(floors), together(operations)])
    };
    let times = std::thread::scope(|threads| {
        threads.spawn(measure);
        measure()
    });
    print_heading("Two threads at once", "of floor");
    print_row("#[profile_op]", &times[1], &times[0], None);
}
