//! Reads values as the recorder does, for the adapters' tests.

use crate::profile::TensorShape;
use crate::signature::Packed;
use crate::tensor::{Parameter, Purpose};
use crate::{TensorLike, Tensors};

pub(super) fn shapes(value: &impl TensorLike) -> Vec<TensorShape> {
    let mut tensors = Tensors::default();
    tensors.add(value);
    Packed(tensors.words.since(0)).unpack(&[]).inputs
}

pub(super) fn parameters(list: impl FnOnce(&mut Tensors)) -> Vec<Parameter> {
    let mut params = Tensors::default();
    params.set_purpose(Purpose::Parameters);
    list(&mut params);
    params.parameters
}
