//! What the report says where backward time cannot be had.

use super::{costing, linear, notes, uneven, variable};
use crate::support::{backward, begin, times};
use candle_core::{Module, Result, Tensor, Var};
use candle_nn::{LayerNorm, Linear};
use profiler::profile_layer;

struct Fused {
    before: Linear,
    norm: LayerNorm,
    after: Linear,
}

#[profile_layer(autograd)]
impl Module for Fused {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let x = self.after.forward(&self.norm.forward(&self.before.forward(x)?)?)?;
        &x + candle_nn::ops::softmax_last_dim(&x)?
    }
}

#[test]
fn what_cuts_the_graph_is_named_and_what_lies_before_it_has_no_backward() -> Result<()> {
    let _turn = begin();
    let vector = || Var::new(&[1f32, 2.0], &candle_core::Device::Cpu).map(Var::into_inner);
    let norm = LayerNorm::new(vector()?, vector()?, 1e-5);
    Fused { before: linear(2, 2, 0), norm, after: linear(2, 2, 1) }.forward(&uneven(2, 2, 2))?.backward()?;
    let report = profiler::flush();
    let timed = report.layers().iter().filter(|layer| layer.backward.is_some());
    assert_eq!(timed.map(|layer| &layer.path).collect::<Vec<_>>(), ["Fused", "Fused.after"]);
    let [note] = notes(&report)[..] else { panic!("{:?}", notes(&report)) };
    assert!(note.contains("output of `softmax_last_dim` in `Fused`, `Fused.norm`, so"), "{note}");
    Ok(())
}

struct Opaque(Tensor);

#[profile_layer(autograd)]
fn opaque(x: &Tensor) -> Result<Opaque> {
    x.sin().map(Opaque)
}

#[profile_layer(autograd)]
fn repeated(x: &Tensor) -> Result<Tensor> {
    x.sin()?.broadcast_left(2)
}

#[profile_layer]
fn unmarked(x: &Tensor) -> Result<Tensor> {
    x.sin()
}

#[test]
fn a_result_without_taps_still_has_its_gradient_and_a_note() -> Result<()> {
    let x = variable(2, 2, 0);
    let cases: [(&dyn Fn() -> Result<Tensor>, &str); 4] = [
        (&|| Ok(opaque(&x)?.0), "`opaque`: it shows no candle tensor"),
        (&|| repeated(&x), "`repeated`: it is a view"),
        (&|| repeated(&x.detach())?.broadcast_add(&x), "`repeated`: autograd does not track it"),
        (&|| unmarked(&x), "put `#[profile_layer(autograd)]`"),
    ];
    for (forward, expected) in cases {
        let _turn = begin();
        assert!(forward()?.backward()?.get(&x).is_some());
        profiler::step(1);
        let report = profiler::flush();
        assert_eq!(report.layers()[0].backward, None);
        assert!(matches!(notes(&report)[..], [only] if only.contains(expected)), "{:?}", notes(&report));
    }
    Ok(())
}

#[profile_layer(autograd)]
fn stacked(x: &Tensor) -> Result<(Tensor, Tensor)> {
    let hidden = costing(10, x)?;
    Ok((costing(200, &hidden)?, hidden))
}

#[test]
fn nodes_that_the_loss_reaches_past_the_taps_are_reported() -> Result<()> {
    let (_turn, x) = (begin(), variable(2, 2, 0));
    let (last, hidden) = stacked(&x)?;
    (&last + &hidden)?.backward()?;
    let report = profiler::flush();
    assert_eq!((times(backward(&report, "stacked")), notes(&report)), ((1, 210, 210), vec![]));

    (hidden + last)?.backward()?;
    let report = profiler::flush();
    assert_eq!(times(backward(&report, "stacked")), (1, 200, 200));
    assert!(notes(&report)[0].starts_with("Backward figures of `stacked` are missing"));
    Ok(())
}
