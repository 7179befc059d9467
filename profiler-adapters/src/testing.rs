//! Reads values as the recorder does, for the adapters' tests.

use crate::{TensorLike, Tensors};
use profiler_model::profile::TensorShape;
use profiler_model::tensor::{Parameter, Purpose};

pub(super) fn shapes(value: &impl TensorLike) -> Vec<TensorShape> {
    let mut tensors = Tensors::default();
    tensors.add(value);
    tensors.list.words.since(0).unpack(&[]).inputs
}

pub(super) fn count(
    work: profiler_model::work::Work,
    inputs: &impl TensorLike,
    outputs: &impl TensorLike,
) -> Option<profiler_model::work::Counts> {
    let mut tensors = Tensors::default();
    tensors.list.words.push_work(work);
    tensors.add(inputs);
    tensors.list.words.push_outputs();
    tensors.add(outputs);
    tensors.list.words.since(0).count()
}

pub(super) fn parameters(list: impl FnOnce(&mut Tensors)) -> Vec<Parameter> {
    let mut params = Tensors::default();
    params.list.set_purpose(Purpose::Parameters);
    list(&mut params);
    params.list.parameters
}
