//! The parameters of a program's own modules.

use crate::support::{cpu, listed, ones};
use burn::module::{Module, Param, ParamId, RunningState};
use burn::tensor::{Int, Tensor};
use burn_core as burn;
use burn_nn::{BatchNorm, BatchNormConfig, Embedding, EmbeddingConfig, Linear, LinearConfig};
use profiler::{LayerLike, Tensors};
use profiler_adapters::burn::module_parameters;

#[derive(Module, Debug)]
struct Mixed {
    scale: Param<Tensor<1>>,
    average: RunningState<Tensor<1>>,
    table: Tensor<1>,
    positions: Param<Tensor<1, Int>>,
    norms: Vec<BatchNorm>,
    head: Option<Linear>,
}

fn mixed() -> Mixed {
    Mixed {
        scale: Param::from_tensor(ones([2])),
        average: RunningState::new(ones([100])),
        table: ones([200]),
        positions: Param::initialized(ParamId::new(), Tensor::arange(0..300, &cpu())),
        norms: vec![BatchNormConfig::new(3).init(&cpu())],
        head: Some(LinearConfig::new(4, 5).init(&cpu())),
    }
}

fn counts(module: &impl Module) -> Vec<u64> {
    listed(|params| module_parameters(module, params)).iter().map(|parameter| parameter.count).collect()
}

#[test]
fn buffers_are_left_out_and_frozen_weights_are_not() {
    assert_eq!(counts(&mixed()), [2, 3, 3, 20, 5]);
    assert_eq!(counts(&mixed().freeze()), [2, 3, 3, 20, 5]);
    assert_eq!(counts(&mixed().train()), [2, 3, 3, 20, 5]);
}

#[test]
fn lazy_parameters_stay_lazy() {
    let model = mixed();
    let head = model.head.as_ref().unwrap();
    assert_eq!(head.work().unwrap().weight_bytes, 100);
    assert_eq!(counts(&model).len(), 5);
    assert_eq!(listed(|params| params.add(&head.weight))[0].bytes, None);
    Tensors::default().add(&head.weight);
    assert!(!head.weight.is_initialized() && !model.norms[0].gamma.is_initialized());

    head.forward(ones([4]));
    assert_eq!(listed(|params| params.add(&head.weight))[0].bytes, Some(80));
}

#[test]
fn a_weight_that_is_tied_through_a_transpose_keeps_its_identity() {
    let embedding: Embedding = EmbeddingConfig::new(10, 4).init(&cpu());
    let head = Linear { weight: embedding.weight.clone().map(Tensor::transpose), bias: None };
    let untied = LinearConfig::new(4, 10).with_bias(false).init(&cpu());
    let found = listed(|params| module_parameters(&(embedding, head, untied), params));
    assert!(found[0].id.is_some() && found[0].id == found[1].id && found[0].id != found[2].id);
}
