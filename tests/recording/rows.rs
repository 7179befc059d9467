//! The figures of a row.

use crate::support::{backward, begin, forward, paths, spend, times};
use profiler::{profile_layer, profile_op};

struct Leaf(u64);

impl Leaf {
    fn forward(&self, x: &[f32]) -> Vec<f32> {
        spend(self.0);
        x.repeat(2)
    }

    fn backward(&self) {
        spend(3 * self.0);
    }
}

struct Net {
    first: Leaf,
    rest: Vec<Leaf>,
}

#[profile_layer]
impl Net {
    fn forward(&self, x: &[f32]) -> Vec<f32> {
        spend(7);
        let mut x = self.first.forward(x);
        for leaf in &self.rest {
            x = leaf.forward(&x);
        }
        wait(5);
        x
    }

    fn backward(&self) {
        self.rest.iter().rev().for_each(|leaf| leaf.backward());
        self.first.backward();
    }
}

#[profile_op]
fn wait(ns: u64) {
    spend(ns);
}

#[profile_layer]
fn never_called() {}

fn net() -> Net {
    Net { first: Leaf(100), rest: vec![Leaf(20), Leaf(30)] }
}

#[test]
fn each_instance_has_one_row_for_both_directions() {
    let _turn = begin();
    let net = net();
    net.forward(&[1.0; 3]);
    net.forward(&[1.0; 3]);
    net.backward();
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.first", "Net.rest.0", "Net.rest.1"]);
    assert_eq!(times(forward(&report, "Net")), (2, 324, 14));
    assert_eq!(times(forward(&report, "Net.rest.1")), (2, 60, 60));
    assert_eq!(times(backward(&report, "Net")), (1, 450, 0));
    assert_eq!(times(backward(&report, "Net.rest.0")), (1, 60, 60));
    assert_eq!(times(&report.op("wait").unwrap().pass), (2, 10, 10));
    assert_eq!(forward(&report, "Net.rest.1").input_shapes, [[12]]);
    assert_eq!(forward(&report, "Net.rest.1").output_shapes, [[24]]);
    assert_eq!(report.layer("Net.first").unwrap().kind, "Leaf");
    assert_eq!(report.slowest_layer().unwrap().path, "Net.first");
    let totals = report.totals();
    assert_eq!((totals.calls, totals.total_ns, totals.forward_ns, totals.backward_ns), (14, 774, 324, 450));
}

#[test]
fn the_distribution_matches_the_times() {
    let _turn = begin();
    (1..=1000).rev().for_each(|step| wait(1000 * step));
    let report = profiler::flush();
    let latency = report.op("wait").unwrap().pass.latency.as_ref().unwrap();

    assert_eq!((latency.first_ns, latency.min_ns, latency.max_ns), (1_000_000, 1000, 1_000_000));
    assert_eq!(latency.mean_ns, 500_500.0);
    // The variance of 1..=n is (n² − 1) / 12.
    assert!((latency.std_dev_ns - 1000.0 * (999_999f64 / 12.0).sqrt()).abs() < 1e-3);
    for (found, exact) in [(latency.p50_ns, 500_000), (latency.p95_ns, 950_000), (latency.p99_ns, 990_000)] {
        assert!(found.abs_diff(exact) * 20 <= exact, "{found} is not within 5% of {exact}");
    }
}

#[test]
fn time_is_kept_by_shape_with_the_most_frequent_first() {
    let _turn = begin();
    let net = net();
    [2, 5, 5].into_iter().for_each(|length| drop(net.forward(&vec![0.0; length])));
    let report = profiler::flush();

    let pass = forward(&report, "Net.first");
    let seen: Vec<_> =
        pass.signatures.iter().map(|each| (each.inputs[0].bytes, each.calls, each.total_ns)).collect();
    assert_eq!(seen, [(20, 2, 200), (8, 1, 100)]);
    assert_eq!(pass.input_shapes, [[5]]);
}

#[test]
fn identical_runs_flushed_in_turn_have_identical_rows() {
    let _turn = begin();
    let net = net();
    let run = || {
        net.forward(&[0.0; 4]);
        let (snapshot, report) = (profiler::snapshot(), profiler::flush());
        assert_eq!(snapshot.layers(), report.layers());
        report
            .layers()
            .iter()
            .map(|layer| (layer.path.clone(), times(forward(&report, &layer.path))))
            .collect::<Vec<_>>()
    };
    let [first, second, third] = [run(), run(), run()];
    assert_eq!(first.len(), 4);
    assert!(first == second && second == third);
    assert!(profiler::flush().is_empty());
}

#[test]
fn a_call_too_short_for_the_clock_has_no_rate() {
    #[profile_op(flops = 1000)]
    fn instant() {}

    let _turn = begin();
    instant();
    let report = profiler::flush();
    let pass = &report.op("instant").unwrap().pass;
    assert!(pass.too_short && pass.rates.is_none() && pass.flops == Some(1000));
    assert!(!["NaN", "inf"].iter().any(|word| report.to_string().contains(word)));
}

#[test]
fn functions_that_never_ran_are_listed() {
    let _turn = begin();
    let _ = never_called;
    wait(1);
    let report = profiler::flush();
    let listed = |name| report.profile().never_ran.iter().any(|function| function.name == name);
    assert!(listed("recording::rows::never_called") && !listed("recording::rows::wait"));
}
