//! A child is looked at before its call, through a second copy of the expression that names it.

#![forbid(unsafe_code)]

use crate::support::begin;
use profiler::{DType, LayerLike, TensorInfo, Tensors, profile_layer};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

static LIVE_HEADS: AtomicIsize = AtomicIsize::new(0);

struct Head(Box<usize>);

impl Head {
    fn new(weights: usize) -> Self {
        LIVE_HEADS.fetch_add(1, SeqCst);
        Self(Box::new(weights))
    }

    fn forward(&self, x: usize) -> usize {
        x + *self.0
    }
}

impl Drop for Head {
    fn drop(&mut self) {
        LIVE_HEADS.fetch_sub(1, SeqCst);
    }
}

impl LayerLike for Head {
    fn parameters(&self, params: &mut Tensors) {
        let weights = *self.0;
        if LIVE_HEADS.load(SeqCst) > 0 {
            params.push(TensorInfo::new(&[weights], DType::F32));
        }
    }
}

struct Net {
    head: Head,
}

#[test]
#[allow(
    non_upper_case_globals,
    clippy::declare_interior_mutable_const,
    clippy::borrow_interior_mutable_const
)]
fn a_child_in_a_constant_is_read_while_it_lives_however_it_is_spelled() {
    const _NET: LazyLock<Net> = LazyLock::new(|| Net { head: Head::new(3) });
    const net: LazyLock<Net> = LazyLock::new(|| Net { head: Head::new(5) });

    #[profile_layer]
    fn model(x: usize) -> usize {
        let x = _NET.head.forward(x);
        net.head.forward(x)
    }

    let _turn = begin();
    assert_eq!(model(1), 9);
    let report = profiler::flush();
    let params = ["model._NET.head", "model.net.head"].map(|path| report.layer(path).unwrap().params);
    assert_eq!(params, [Some(3), Some(5)]);
}

#[test]
fn an_index_that_replaces_the_child_runs_before_the_child_is_read() {
    struct Restless([Box<Net>; 1]);

    #[profile_layer]
    impl Restless {
        fn len(&mut self) -> usize {
            self.0 = [Box::new(Net { head: Head::new(7) })];
            1
        }

        fn forward(&mut self, x: usize) -> usize {
            self.0[self.len() - 1].head.forward(x)
        }
    }

    let _turn = begin();
    assert_eq!(Restless([Box::new(Net { head: Head::new(7) })]).forward(1), 8);
    assert_eq!(profiler::flush().layer("Restless.0.0.head").unwrap().params, Some(7));
}

#[test]
fn a_misaligned_child_is_not_read() {
    #[derive(Clone, Copy)]
    struct Step(usize);

    impl Step {
        fn forward(self, x: usize) -> usize {
            x + self.0
        }
    }

    impl LayerLike for Step {
        fn parameters(&self, params: &mut Tensors) {
            params.push(TensorInfo::new(&[self.0], DType::F32));
        }
    }

    #[repr(C, packed)]
    struct Packed(Step, u8, Step);

    #[repr(align(8))]
    struct Aligned(Packed);

    #[profile_layer]
    fn model(net: &Packed) -> usize {
        net.2.forward(net.0.forward(net.1.into()))
    }

    let _turn = begin();
    assert_eq!(model(&Aligned(Packed(Step(2), 1, Step(4))).0), 7);
    assert_eq!(profiler::flush().totals().params, Some(2));
}
