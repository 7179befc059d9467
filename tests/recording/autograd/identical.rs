//! The taps change no bit of any output or gradient. While paused, the profiler attaches none.

use super::{linear, uneven, variable};
use crate::support::begin;
use candle_core::{IndexOp, Module, Result, Tensor};
use candle_nn::Linear;
use profiler::profile_layer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SIZE: usize = 3;

/// An operation, and its operands counted back from the latest tensor.
type Instruction = (u8, usize, usize);

fn compute(layers: &[Linear], pool: &[Tensor], (operation, left, right): Instruction) -> Result<Tensor> {
    let operand = |back: usize| &pool[pool.len() - 1 - back % pool.len()];
    match operation {
        0 => operand(left) + operand(right),
        1 => operand(left) * operand(right),
        2 => operand(left).matmul(operand(right))?.tanh(),
        3 => operand(left).t(),
        _ => layers[right % layers.len()].forward(operand(left)),
    }
}

#[profile_layer(autograd)]
fn forward(layers: &[Linear], inputs: &[Tensor], program: &[Instruction]) -> Result<Vec<Tensor>> {
    let mut pool = inputs.to_vec();
    for &instruction in program {
        pool.push(compute(layers, &pool, instruction)?);
    }
    Ok(pool.split_off(pool.len() - 3))
}

fn bits(tensor: &Tensor) -> Vec<u32> {
    tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap().into_iter().map(f32::to_bits).collect()
}

/// Runs `model` twice, with `glue` before, between and after. Gives the bits, and the graph's size.
fn run(model: &[Instruction], glue: &[Instruction]) -> Result<(Vec<Option<Vec<u32>>>, usize)> {
    let (layers, input) = ([linear(SIZE, SIZE, 1), linear(SIZE, SIZE, 2)], variable(SIZE, SIZE, 3));
    let mut pool = vec![input.clone(), input.sin()?];
    for round in 0..3 {
        for &instruction in glue {
            pool.push(compute(&layers, &pool, instruction)?);
        }
        if round < 2 {
            pool.extend(forward(&layers, &pool, model)?);
        }
    }
    let loss = pool.iter().rev().step_by(2).try_fold(input.clone(), |sum, term| (sum + term)?.sin())?;
    let gradients = loss.backward()?;
    let of_variables = [layers[0].weight(), layers[1].weight(), &input].map(|of| gradients.get(of).map(bits));
    let entries = Some(vec![gradients.get_ids().count() as u32]);
    Ok((of_variables.into_iter().chain([Some(bits(&loss)), entries]).collect(), loss.sorted_nodes().len()))
}

fn programs(length: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Instruction>> {
    prop::collection::vec((0u8..5, 0usize..7, 0usize..7), length)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_graph_gives_the_same_gradients(model in programs(3..12), glue in programs(1..5)) {
        let _turn = begin();
        let (tapped, tapped_nodes) = run(&model, &glue).unwrap();
        profiler::pause();
        let (plain, plain_nodes) = run(&model, &glue).unwrap();
        prop_assert_eq!(tapped, plain);
        prop_assume!(tapped_nodes > plain_nodes);
    }
}

#[profile_layer(autograd)]
fn viewed(x: &Tensor, view: fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    view(&x.sin()?.reshape((2, 3, 4))?)
}

#[test]
fn a_view_keeps_its_strides() -> Result<()> {
    let views: [fn(&Tensor) -> Result<Tensor>; 6] = [
        |x| x.permute((2, 0, 1)),
        |x| x.i((.., 2)),
        |x| x.i((.., .., 3)),
        |x| x.i(1),
        |x| x.i((.., 1.., 1..3))?.transpose(0, 2),
        |x| x.i((.., 1..2, 1..)),
    ];
    for view in views {
        let (_turn, x) = (begin(), variable(6, 4, 0));
        let outcome = || -> Result<_> {
            let output = viewed(&x, view)?;
            let axes = output
                .dims()
                .iter()
                .zip(output.stride())
                .map(|(&length, &stride)| (length, (length - 1) * stride));
            let weights = uneven(1, output.elem_count(), 1).reshape(output.shape())?;
            let gradients = (&output * weights)?.backward()?;
            Ok((axes.collect::<Vec<_>>(), bits(&output), gradients.get(&x).map(bits)))
        };
        let tapped = outcome()?;
        assert!(profiler::flush().layers()[0].backward.is_some());
        profiler::pause();
        assert_eq!(tapped, outcome()?);
    }
    Ok(())
}
