//! Layers on other threads than their parent.

use crate::support::{begin, forward, paths};
use profiler::profile_layer;
use rayon::prelude::*;

struct Expert(u64);

#[profile_layer(flops = self.0)]
impl Expert {
    fn forward(&self) {}
}

struct Mixture {
    experts: Vec<Expert>,
}

#[profile_layer]
impl Mixture {
    fn forward(&self) {
        self.experts.par_iter().for_each(|expert| expert.forward());
    }

    fn forward_carried(&self) {
        let context = profiler::context();
        std::thread::scope(|threads| {
            for expert in &self.experts {
                threads.spawn(move || context.run(|| expert.forward()));
            }
        });
    }
}

struct Net {
    mixture: Mixture,
}

#[profile_layer]
impl Net {
    fn forward(&self) {
        self.mixture.forward_carried();
    }
}

fn mixture() -> Mixture {
    Mixture { experts: vec![Expert(1), Expert(10), Expert(100)] }
}

#[test]
fn children_on_a_pool_are_found_under_their_root() {
    let _turn = begin();
    let mixture = mixture();
    (0..50).for_each(|_| mixture.forward());
    let report = profiler::flush();

    for (index, flops) in [(0, 50), (1, 500), (2, 5000)] {
        let pass = forward(&report, &format!("Mixture.experts.{index}"));
        assert_eq!((pass.calls, pass.flops), (50, Some(flops)));
    }
    assert_eq!((report.layers().len(), forward(&report, "Mixture").flops), (4, Some(5550)));
}

#[test]
fn a_context_carries_the_path_and_the_phase() {
    let _turn = begin();
    let phase = profiler::phase("eval");
    Net { mixture: mixture() }.forward();
    drop(phase);
    let report = profiler::flush().phase("eval").unwrap();

    let mut found = paths(&report);
    found.sort_unstable();
    assert_eq!(
        found,
        ["Net", "Net.mixture", "Net.mixture.experts.0", "Net.mixture.experts.1", "Net.mixture.experts.2"]
    );
    assert_eq!((forward(&report, "Net").flops, report.totals().calls), (Some(111), 5));
}

#[test]
fn children_on_a_pool_are_named_by_their_parents_type_where_that_is_no_root() {
    struct Block(Vec<Expert>);

    #[profile_layer]
    impl Block {
        fn forward(&self) {
            std::thread::scope(|threads| {
                threads.spawn(|| self.0[0].forward());
            });
        }
    }

    #[profile_layer]
    fn model(block: &Block) {
        block.forward();
    }

    let _turn = begin();
    model(&Block(vec![Expert(1)]));
    assert_eq!(forward(&profiler::flush(), "Block.0.0").flops, Some(1));
}
