//! Each layer's share of a backward pass, on the test's clock.

use super::{Costs, costing, linear, notes, uneven, variable};
use crate::support::{backward, begin, begin_with, paths, spend, times};
use candle_core::{Module, Result, Tensor};
use candle_nn::{Conv2d, Linear};
use profiler::{TensorLike, Tensors, profile_layer};
use std::any::Any;

struct Leaf(u64);

#[profile_layer]
impl Leaf {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        costing(self.0, x)
    }
}

/// A residual block that fans out. Its own nodes run before, between and after its children's.
struct Block {
    left: Leaf,
    right: Leaf,
}

const BLOCK: Block = Block { left: Leaf(10), right: Leaf(200) };

#[profile_layer]
impl Block {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let shared = costing(1, x)?;
        let left = costing(2, &self.left.forward(&shared)?)?;
        costing(4, &(x + (left * self.right.forward(&shared)?)?)?)
    }
}

struct Net {
    blocks: [Block; 2],
    head: Leaf,
}

const NET: Net = Net { blocks: [BLOCK; 2], head: Leaf(3_000) };
const NET_NS: u64 = 2 * 217 + 3_000;

#[profile_layer(autograd)]
impl Net {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.forward_impl(x)
    }

    fn forward_impl(&self, x: &Tensor) -> Result<Tensor> {
        let mut x = x.clone();
        for block in &self.blocks {
            x = block.forward(&x)?;
        }
        self.head.forward(&x)
    }

    fn forward_pair(&self, x: &Tensor, leaves_early: bool) -> Result<(Tensor, &'static str, Option<Tensor>)> {
        let trunk = self.blocks[0].forward(x)?;
        if leaves_early {
            return Ok((trunk, "early", None));
        }
        Ok((self.head.forward(&trunk)?, "both", Some(self.blocks[1].forward(&trunk)?)))
    }

    fn forward_wrapped(&self, x: &Tensor) -> Result<Logits> {
        self.head.forward(x).map(Logits)
    }

    fn forward_failing(&self, x: &Tensor) -> Result<Tensor> {
        self.head.forward(&x.apply_op1(Costs(None))?)
    }
}

struct Logits(Tensor);

impl TensorLike for Logits {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&self.0);
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(&mut self.0);
    }
}

#[test]
fn each_layer_gets_its_own_nodes_and_the_loss_is_nobodys() -> Result<()> {
    let _turn = begin();
    for _ in 0..3 {
        let input = costing(50_000, &variable(2, 2, 0))?;
        costing(70_000, &NET.forward(&input)?)?.backward()?;
    }
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Net")), (3, 3 * NET_NS, 0));
    assert_eq!(times(backward(&report, "Net.head")), (3, 9_000, 9_000));
    for block in ["Net.blocks.0", "Net.blocks.1"] {
        assert_eq!(times(backward(&report, block)), (3, 3 * 217, 3 * 7));
        assert_eq!(times(backward(&report, &format!("{block}.left"))), (3, 30, 30));
        assert_eq!(times(backward(&report, &format!("{block}.right"))), (3, 600, 600));
    }
    assert_eq!((report.totals().backward_ns, notes(&report)), (3 * NET_NS, vec![]));
    Ok(())
}

#[test]
fn each_layer_gets_the_samples_of_its_own_nodes() -> Result<()> {
    let _turn = begin_with(|config| config.sample_cpu(true));
    costing(70_000, &NET.forward(&variable(2, 2, 0))?)?.backward()?;
    let report = profiler::flush();
    let sampled = |path| profiler::profile::NativeFunction::total_ns(&backward(&report, path).functions);
    assert_eq!(["Net", "Net.head", "Net.blocks.1", "Net.blocks.1.right"].map(sampled), [0, 3_000, 7, 200]);
    Ok(())
}

#[test]
fn a_model_that_is_called_twice_has_two_backward_calls() -> Result<()> {
    let (_turn, x) = (begin(), variable(2, 2, 0));
    (NET.forward(&x)? + NET.forward(&x)?)?.backward()?;
    assert_eq!(times(backward(&profiler::flush(), "Net")), (2, 2 * NET_NS, 0));

    NET.forward(&costing(50_000, &NET.forward(&x)?)?)?.backward()?;
    assert_eq!(times(backward(&profiler::flush(), "Net")), (2, 2 * NET_NS, 0));
    Ok(())
}

#[test]
fn a_recurrence_grows_by_the_same_nodes_at_each_step() -> Result<()> {
    let _turn = begin();
    let (mut state, mut sizes) = (variable(1, 1, 0), Vec::new());
    for _ in 0..6 {
        state = NET.forward(&state)?;
        sizes.push(state.sorted_nodes().len());
    }
    assert_eq!(sizes[5] - sizes[4], sizes[2] - sizes[1]);
    Ok(())
}

#[test]
fn outputs_share_one_backward_call_and_an_unused_one_has_none() -> Result<()> {
    let (_turn, x) = (begin(), variable(2, 2, 0));
    let (first, _, second) = NET.forward_pair(&x, false)?;
    (costing(50_000, &first)? + costing(70_000, &second.unwrap())?)?.backward()?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Net")), (1, NET_NS, 0));
    assert_eq!(times(backward(&report, "Net.blocks.0")), (1, 217, 7));

    NET.forward_pair(&x, false)?.2.unwrap().backward()?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Net")), (1, 2 * 217, 0));
    assert_eq!(report.layer("Net.head").unwrap().backward, None);

    NET.forward_pair(&x, true)?.0.backward()?;
    NET.forward_wrapped(&x)?.0.backward()?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Net")), (1, 217, 0));
    assert_eq!(times(backward(&report, "Net::forward_wrapped")), (1, 3_000, 0));
    Ok(())
}

#[test]
fn only_a_backward_pass_that_runs_is_counted() -> Result<()> {
    let _turn = begin();
    drop(NET.forward(&variable(2, 2, 0))?);
    let output = NET.forward(&variable(2, 2, 0))?;
    let report = profiler::flush();
    assert!(report.layers().iter().all(|layer| layer.backward.is_none()));
    assert_eq!(report.totals().backward_flops, None);

    output.backward()?;
    std::thread::scope(|threads| threads.spawn(|| output.backward()).join().unwrap())?;
    profiler::pause();
    output.backward()?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Net")), (2, 2 * NET_NS, 0));
    assert_eq!(report.layer("Net.head").unwrap().kind, "Leaf");
    Ok(())
}

#[test]
fn a_pass_that_fails_leaves_the_next_one_alone() -> Result<()> {
    let (_turn, x) = (begin(), variable(2, 2, 0));
    let failing = NET.forward_failing(&x)?;
    assert!(failing.backward().is_err());
    spend(50_000);
    NET.forward(&x)?.backward()?;
    drop(failing);
    assert_eq!(times(backward(&profiler::flush(), "Net")), (1, NET_NS, 0));
    Ok(())
}

#[test]
fn backward_time_reaches_the_step_the_phase_and_the_scope() -> Result<()> {
    let _turn = begin();
    let loss = costing(50_000, &NET.forward(&variable(2, 2, 0))?)?;
    {
        let (_phase, _scope) = (profiler::phase("train"), profiler::scope("learn"));
        loss.backward()?;
    }
    profiler::step(1);
    let report = profiler::flush();
    assert_eq!(times(&report.scope("learn").unwrap().pass), (1, 50_000 + NET_NS, 50_000));
    assert_eq!(times(backward(&report.phase("train").unwrap(), "Net.head")), (1, 3_000, 3_000));
    let split = &report.profile().steps.as_ref().unwrap().split;
    assert_eq!((split.backward_ns, split.other[0].ns, split.unattributed_ns), (NET_NS, 50_000, 0));
    assert_eq!(report.totals().total_ns, 50_000 + NET_NS);
    Ok(())
}

#[test]
fn the_timeline_has_each_layers_unbroken_slices() -> Result<()> {
    let _turn = begin_with(|config| config.trace(true));
    let output = NET.forward_pair(&variable(2, 2, 0), true)?.0;
    profiler::flush();
    output.backward()?;
    let report = profiler::flush();
    let trace = report.profile().trace.as_ref().unwrap();
    let slices = trace.events.iter().map(|event| {
        (
            &*trace.subjects[event.subject as usize].name,
            event.start_ns - trace.events[0].start_ns,
            event.duration_ns,
        )
    });
    let expected = [
        ("Net", 0, 217),
        ("Net.blocks.0", 0, 217),
        ("Net.blocks.0.right", 4, 200),
        ("Net.blocks.0.left", 206, 10),
    ];
    assert_eq!(Vec::from_iter(slices), expected);
    Ok(())
}

#[test]
fn layers_past_the_limit_keep_the_total_right() -> Result<()> {
    // A fresh root, since a thread's recorder keeps the paths of earlier tests.
    #[profile_layer(autograd)]
    fn limited(net: &Net, x: &Tensor) -> Result<Tensor> {
        net.forward(x)
    }
    let _turn = begin_with(|config| config.max_depth(1));
    limited(&NET, &variable(2, 2, 0))?.backward()?;
    let report = profiler::flush();
    let passes = report.layers().iter().filter_map(|layer| layer.backward.as_ref());
    assert_eq!(
        passes.map(|pass| (pass.total_ns, pass.self_ns)).collect::<Vec<_>>(),
        [(NET_NS, 0), (NET_NS, NET_NS)]
    );
    Ok(())
}

struct Trainer {
    net: Net,
}

#[profile_layer]
impl Trainer {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.net.forward(x)
    }

    fn forward_and_back(&self, x: &Tensor) -> Result<()> {
        self.net.forward(x)?.backward().map(drop)
    }
}

#[test]
fn a_model_below_another_layer_keeps_its_path() -> Result<()> {
    let (_turn, trainer, x) = (begin(), Trainer { net: NET }, variable(2, 2, 0));
    trainer.forward(&x)?.backward()?;
    trainer.forward_and_back(&x)?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "Trainer.net")), (2, 2 * NET_NS, 0));
    assert_eq!(paths(&report).len(), 9);
    Ok(())
}

struct Products {
    frozen: Linear,
    conv: Conv2d,
    wide: Linear,
    unused: Linear,
}

#[profile_layer(autograd)]
impl Module for Products {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let x = self.conv.forward(&self.frozen.forward(x)?.reshape((1, 1, 4, 4))?)?.reshape((2, 2))?;
        self.unused.forward(&x)?;
        self.wide.forward(&x.matmul(&x)?)
    }
}

#[test]
fn flops_and_memory_are_those_of_the_products_that_candle_goes_back_through() -> Result<()> {
    const WIDE: usize = 5_000;
    let _turn = begin();
    let model = Products {
        frozen: Linear::new(uneven(4, 3, 0), Some(variable(1, 4, 1))),
        conv: Conv2d::new(variable(3, 3, 2).reshape((1, 1, 3, 3))?, None, Default::default()),
        wide: linear(2, WIDE, 3),
        unused: linear(2, 7, 4),
    };
    let _gradients = model.forward(&uneven(4, 3, 5))?.backward()?;
    let report = profiler::flush();

    // Two products for each, at 2 a multiply-add.
    let [conv, square, wide] =
        [4 * 9, 2 * 2 * 2, 2 * 2 * WIDE as u128].map(|multiply_adds| 4 * multiply_adds);
    let flops =
        ["Products.frozen", "Products.conv", "Products.wide"].map(|path| backward(&report, path).flops);
    assert_eq!(flops, [0, conv, wide].map(Some));
    assert_eq!(report.totals().backward_flops, Some(conv + square + wide));
    let bytes = ["Products.frozen", "Products.wide", "Products.unused"];
    let weight_bytes = 4 * 2 * WIDE as u64;
    assert_eq!(
        bytes.map(|path| report.layer(path).unwrap().gradient_bytes),
        [Some(16), Some(weight_bytes), None]
    );
    let own_bytes = |path| {
        let pass = backward(&report, path);
        pass.allocated_bytes.unwrap() - pass.other_thread_bytes.unwrap()
    };
    assert!(own_bytes("Products.wide") >= weight_bytes && own_bytes("Products.frozen") < weight_bytes);
    assert!(backward(&report, "Products.wide").peak_bytes.unwrap() >= weight_bytes);
    Ok(())
}
