//! Random call trees against a plain count of what they do.

use crate::support::{begin_with, forward, spend, times};
use profiler::profile::OTHER;
use profiler::{Report, profile_layer, profile_op};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;

#[derive(Debug, Clone)]
struct Node {
    ns: u64,
    length: usize,
    has_op: bool,
    has_scope: bool,
    fails: bool,
    children: Vec<Node>,
}

#[profile_op]
fn op(x: &[u8]) {
    spend(x.len() as u64);
}

#[profile_layer]
impl Node {
    fn forward<'a>(&self, x: &'a [u8]) -> Result<&'a [u8], ()> {
        spend(self.ns);
        let _scope = self.has_scope.then(|| profiler::scope("scope"));
        let part = &x[..self.length.min(x.len())];
        for child in &self.children {
            let _ = child.forward(part);
        }
        if self.has_op {
            op(part);
        }
        if self.fails { Err(()) } else { Ok(part) }
    }
}

/// Calls, total time and self time, by path.
type Expected = BTreeMap<String, (u64, u64, u64)>;

impl Node {
    fn count(&self, path: String, length: usize, expected: &mut Expected) -> u64 {
        let length = self.length.min(length);
        let child = |(index, child): (usize, &Node)| {
            child.count(format!("{path}.children.{index}"), length, expected)
        };
        let total = self.children.iter().enumerate().map(child).sum::<u64>()
            + self.ns
            + u64::from(self.has_op) * length as u64;
        let row = expected.entry(path).or_default();
        *row = (row.0 + 1, row.1 + total, row.2 + self.ns);
        total
    }
}

fn trees() -> impl Strategy<Value = Node> {
    let node = |children| {
        (0..1000u64, 0..9usize, any::<[bool; 3]>(), children).prop_map(
            |(ns, length, [has_op, has_scope, fails], children)| Node {
                ns,
                length,
                has_op,
                has_scope,
                fails,
                children,
            },
        )
    };
    node(Just(Vec::new()).boxed())
        .prop_recursive(4, 24, 4, move |inner| node(prop::collection::vec(inner, 0..4).boxed()))
}

/// A tree to run, the length of its input, and whether to flush afterwards.
fn runs() -> impl Strategy<Value = Vec<(usize, usize, bool)>> {
    prop::collection::vec(
        (
            prop_oneof![4 => Just(0), 1 => Just(1)],
            prop_oneof![3 => Just(8), 1 => 0..8usize],
            prop::bool::weighted(0.1),
        ),
        1..24,
    )
}

fn all_self_ns(report: &Report) -> u64 {
    let layers = report.layers().iter().map(|layer| layer.self_ns());
    let others =
        report.ops().iter().map(|op| &op.pass).chain(report.profile().scopes.iter().map(|scope| &scope.pass));
    layers.chain(others.map(|pass| pass.self_ns)).sum()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(48) })]

    #[test]
    fn rows_are_exact_and_flushes_sum_to_the_session(trees in [trees(), trees()], runs in runs()) {
        let _turn = begin_with(|config| config);
        let (session, mut expected, mut flushes) = (profiler::Session::new("all").start(), Expected::new(), Vec::new());
        for (tree, length, then_flush) in runs {
            let _ = trees[tree].forward(&[0; 8][..length]);
            trees[tree].count("Node".into(), length, &mut expected);
            flushes.extend(then_flush.then(profiler::flush));
        }
        flushes.push(profiler::flush());
        let whole = session.finish();

        let found: Expected = whole.layers().iter().map(|row| (row.path.clone(), times(forward(&whole, &row.path)))).collect();
        prop_assert_eq!(&found, &expected);
        prop_assert_eq!(all_self_ns(&whole), expected["Node"].1);
        for (path, &(calls, ..)) in &expected {
            let parts: Vec<_> = flushes.iter().filter_map(|flush| flush.layer(path)?.forward.as_ref()).collect();
            prop_assert_eq!(parts.iter().map(|pass| pass.calls).sum::<u64>(), calls);
            let longest = parts.iter().map(|pass| pass.latency.as_ref().unwrap().max_ns).max();
            prop_assert_eq!(longest, forward(&whole, path).latency.as_ref().map(|latency| latency.max_ns));
        }
    }

    #[test]
    fn past_a_limit_calls_fold_and_the_totals_stay(tree in trees(), depth in 1..4usize, signatures in 1..3usize) {
        let _turn = begin_with(|config| config.max_depth(depth).max_signatures(signatures));
        let mut expected = Expected::new();
        // A root of its own, since a thread keeps the paths that it met under other limits.
        let scope = profiler::scope(format_args!("depth {depth}"));
        for length in 0..8 {
            let _ = tree.forward(&[0; 8][..length]);
            tree.count("Node".into(), length, &mut expected);
        }
        drop(scope);
        let report = profiler::flush();

        let calls = report.layers().iter().map(|row| forward(&report, &row.path).calls).sum::<u64>();
        prop_assert_eq!(calls, expected.values().map(|row| row.0).sum::<u64>());
        prop_assert_eq!((all_self_ns(&report), report.totals().total_ns), (expected["Node"].1, expected["Node"].1));
        for row in report.layers() {
            prop_assert!(expected.contains_key(&row.path) || row.path.ends_with(OTHER), "{}", row.path);
            prop_assert!(forward(&report, &row.path).signatures.len() <= signatures + 1);
        }
    }
}
