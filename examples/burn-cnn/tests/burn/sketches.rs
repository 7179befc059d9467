//! Sketches of burn's weights and tensors.

use crate::report::record;
use crate::support::{cpu, ones};
use burn::module::{Module, Param};
use burn::tensor::{Bool, Int, Tensor};
use burn_core as burn;
use burn_nn::attention::{MhaInput, MultiHeadAttention, MultiHeadAttentionConfig};
use burn_nn::{BatchNorm, BatchNormConfig, Embedding, Linear};
use profiler::profile::SketchedTensor;
use profiler::{Config, Report, profile_layer};

#[derive(Module, Debug)]
struct Net {
    embed: Embedding,
    norm: BatchNorm,
    attention: MultiHeadAttention,
}

#[profile_layer]
impl Net {
    fn forward(&self, ids: Tensor<2, Int>, mask: Tensor<2, Bool>) -> Tensor<3> {
        let x = self.norm.forward(self.embed.forward(ids));
        self.attention.forward(MhaInput::self_attn(x).mask_pad(mask)).context
    }
}

fn mean(tensor: &SketchedTensor) -> f64 {
    tensor.whole.mean
}

fn with_values(run: impl FnOnce()) -> Report {
    record(|| {
        profiler::configure(Config::new().values(true));
        run();
        profiler::configure(Config::new().values(false));
    })
}

/// The report of two passes, and the last one's result.
fn run() -> (Report, Vec<f32>) {
    let net = Net {
        embed: Embedding { weight: Param::from_tensor(ones([5, 4]) * 2.0) },
        norm: BatchNormConfig::new(2).init(&cpu()),
        attention: MultiHeadAttentionConfig::new(4, 2).init(&cpu()),
    };
    let mut result = Vec::new();
    let report = with_values(|| {
        for _ in 0..2 {
            let mask = Tensor::from_data([[false, true]], &cpu());
            result = net.forward(Tensor::from_data([[1, 4]], &cpu()), mask).into_data().iter().collect();
        }
    });
    (report, result)
}

#[test]
fn ids_masks_and_results_are_sketched() {
    let (report, result) = run();
    let profile = report.profile();
    let last =
        |path| profile.sketched_calls.iter().rfind(|call| call.layer == path && call.op.is_none()).unwrap();
    assert_eq!(last("Net").inputs.iter().map(mean).collect::<Vec<_>>(), [2.5, 0.5]);
    assert_eq!((last("Net.embed").pass, mean(&last("Net.embed").outputs[0])), (1, 2.0));
    let expected = result.iter().map(|&value| f64::from(value)).sum::<f64>() / 8.0;
    assert!((mean(&last("Net.attention").outputs[0]) - expected).abs() < 1e-9);
    assert_eq!(profile.run.framework.as_deref(), Some("burn"));
}

#[test]
fn weights_that_were_lazy_are_sketched_once_they_have_values() {
    let (report, _) = run();
    let of = |path| {
        let weights = report.profile().weights.iter().filter(|weight| weight.layer == path);
        weights.map(|weight| (mean(&weight.tensor), weight.is_buffer)).collect::<Vec<_>>()
    };
    assert_eq!(of("Net"), []);
    assert_eq!(of("Net.embed"), [(2.0, false)]);
    assert_eq!(of("Net.norm"), [(1.0, false), (0.0, false), (0.0, true), (1.0, true)]);
    assert_eq!(of("Net.attention").len(), 8);
}

#[derive(Module, Debug)]
struct Tied {
    embed: Embedding,
    head: Linear,
}

#[profile_layer]
impl Tied {
    fn forward(&self, ids: Tensor<2, Int>) -> Tensor<3> {
        self.head.forward(self.embed.forward(ids))
    }
}

#[test]
fn a_changed_copy_of_a_weight_has_its_own_sketch() {
    let weight = Param::from_tensor(ones([5, 4]));
    let head = Linear { weight: weight.clone().map(|tensor| tensor.transpose() * 3.0), bias: None };
    let model = Tied { embed: Embedding { weight }, head };
    let report = with_values(|| drop(model.forward(Tensor::from_data([[1]], &cpu()))));
    let weights =
        report.profile().weights.iter().map(|weight| (&weight.tensor.shape[..], mean(&weight.tensor)));
    assert_eq!(weights.collect::<Vec<_>>(), [(&[5, 4][..], 1.0), (&[4, 5], 3.0)]);
}
