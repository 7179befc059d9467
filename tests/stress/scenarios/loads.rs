//! Heavy loads on one thread.

use crate::{assert_whole, forward};
use profiler::profile::{NoteKind, OTHER};
use profiler::{Report, profile_layer, profile_op};
use std::hint::black_box;

pub struct Leaf(pub u8);

#[profile_layer]
impl Leaf {
    pub fn forward<'a>(&self, x: &'a [u8]) -> &'a [u8] {
        assert!(self.0 == 0 || !x.len().is_multiple_of(3), "planted");
        black_box(x)
    }
}

pub struct Net(pub Vec<Leaf>);

#[profile_layer]
impl Net {
    pub fn forward(&self, x: &[u8]) {
        for leaf in &self.0 {
            leaf.forward(x);
        }
    }
}

pub fn net(leaves: usize) -> Net {
    Net((0..leaves).map(|_| Leaf(0)).collect())
}

/// Rendering and exporting are part of what must fit in memory.
pub fn flush_and_write() -> Report {
    let report = profiler::flush();
    black_box(report.to_string());
    report.export(profiler::Format::Json, std::io::sink()).unwrap();
    report
}

fn assert_self_times_sum_to_the_root(report: &Report) {
    let layers = report.layers();
    assert_eq!(layers.iter().map(|layer| layer.self_ns()).sum::<u64>(), layers[0].total_ns());
}

pub fn a_hundred_million_calls() {
    let net = net(99);
    (0..1_000_000).for_each(|_| net.forward(&[0; 4]));
    let report = flush_and_write();
    assert_eq!((report.totals().calls, report.layers().len()), (100_000_000, 100));
    for layer in report.layers() {
        assert_eq!(forward(&report, &layer.path).calls, 1_000_000);
        assert_whole(forward(&report, &layer.path));
    }
    assert_self_times_sum_to_the_root(&report);
}

pub fn a_million_shapes() {
    #[profile_op(flops = x.len())]
    fn sum(x: &[u8]) {
        black_box(x);
    }

    let (net, data) = (net(40), vec![0; 1_000_000]);
    for length in 1..=data.len() {
        sum(&data[..length]);
        if length % 20 == 0 {
            net.forward(&data[..length]);
        }
    }
    let report = flush_and_write();
    let pass = &report.op("sum").unwrap().pass;
    assert_whole(pass);
    assert_eq!((pass.calls, pass.flops), (1_000_000, Some(500_000_500_000)));
    assert!(pass.signatures.len() <= 1025 && pass.signatures.last().unwrap().other);
    assert_eq!(forward(&report, "Net.0.39").calls, 50_000);
    assert!(report.profile().notes.iter().any(|note| note.kind == NoteKind::LimitReached));
}

fn with_a_deep_stack(work: fn()) {
    std::thread::Builder::new().stack_size(32 << 20).spawn(work).unwrap().join().unwrap();
}

pub fn recursion_3000_deep() {
    #[profile_layer]
    fn descend(levels: u32) -> u32 {
        if levels == 1 { 1 } else { black_box(descend(levels - 1)) + 1 }
    }

    with_a_deep_stack(|| (0..10).for_each(|_| assert_eq!(descend(3000), 3000)));
    let report = flush_and_write();
    let pass = forward(&report, "descend");
    assert_eq!((report.layers().len(), pass.calls, pass.recursive_calls), (1, 30_000, 29_990));
    assert_eq!(pass.self_ns, pass.total_ns);
}

pub fn nesting_3000_deep() {
    struct Chain {
        next: Option<Box<Chain>>,
    }

    #[profile_layer]
    impl Chain {
        fn forward(&self) {
            if let Some(next) = &self.next {
                next.forward();
            }
        }
    }

    with_a_deep_stack(|| {
        let chain = (1..3000).fold(Chain { next: None }, |next, _| Chain { next: Some(Box::new(next)) });
        (0..10).for_each(|_| chain.forward());
    });
    let report = flush_and_write();
    let deepest = report.layers().last().unwrap();
    assert!(deepest.path.ends_with(OTHER));
    assert_eq!((report.totals().calls, report.layers().len()), (30_000, 1025));
    assert_eq!(deepest.forward.as_ref().unwrap().calls, 10 * (3000 - 1024));
    assert_self_times_sum_to_the_root(&report);
}

pub fn panics_through_spans() {
    std::panic::set_hook(Box::new(|_| ()));
    let net = Net(vec![Leaf(0), Leaf(1), Leaf(0)]);
    let panics = |call: usize| {
        let run = || {
            let _scope = profiler::scope("request");
            net.forward(&[0; 3][..1 + call / 4 % 3]);
        };
        std::panic::catch_unwind(run).is_err()
    };
    let panicked = (0..120_000).filter(|&call| panics(call)).count();
    drop(std::panic::take_hook());

    let report = flush_and_write();
    let calls: Vec<_> = report.layers().iter().map(|layer| forward(&report, &layer.path).calls).collect();
    assert_eq!((panicked, &calls[..]), (40_000, &[120_000, 120_000, 120_000, 80_000][..]));
    assert_eq!(report.scope("request").unwrap().pass.calls, 120_000);
    assert_self_times_sum_to_the_root(&report);
}

pub fn a_million_steps() {
    let net = net(2);
    for _ in 0..1_000_000 {
        net.forward(&[0; 4]);
        profiler::step(3);
    }
    let report = flush_and_write();
    let steps = report.profile().steps.as_ref().unwrap();
    assert_eq!((steps.count, steps.samples), (1_000_000, 3_000_000));
    assert_eq!(steps.history.iter().map(|step| step.count).sum::<u64>(), 1_000_000);
    assert_eq!(steps.split.forward_ns, forward(&report, "Net").total_ns);
    assert!(steps.history.len() <= 512);
}
