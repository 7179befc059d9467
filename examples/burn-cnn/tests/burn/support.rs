//! Reads burn's values as the recorder does, without recording.

use burn_core::tensor::{Device, Tensor};
use profiler::{LayerLike, TensorLike, Tensors};
use profiler_model::tensor::{Parameter, Purpose};
use profiler_model::work::{Counts, Work};

pub fn cpu() -> Device {
    Device::flex()
}

pub fn ones<const D: usize>(shape: [usize; D]) -> Tensor<D> {
    Tensor::ones(shape, &cpu())
}

/// Takes the formula and the inputs first, then runs the call.
pub fn count<In: TensorLike, Out: TensorLike>(
    work: Option<Work>,
    input: In,
    call: impl FnOnce(In) -> Out,
) -> Option<Counts> {
    let mut tensors = profiler_model::Tensors::default();
    tensors.words.push_work(work?);
    Tensors::of(&mut tensors).add(&input);
    let output = call(input);
    tensors.words.push_outputs();
    Tensors::of(&mut tensors).add(&output);
    tensors.words.since(0).count()
}

pub fn listed(list: impl FnOnce(&mut Tensors)) -> Vec<Parameter> {
    let mut tensors = profiler_model::Tensors::default();
    tensors.set_purpose(Purpose::Parameters);
    list(Tensors::of(&mut tensors));
    tensors.parameters
}

pub fn params(layer: &impl LayerLike) -> u64 {
    listed(|params| layer.parameters(params)).iter().map(|parameter| parameter.count).sum()
}
