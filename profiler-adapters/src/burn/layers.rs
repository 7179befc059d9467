//! The layers of burn-nn.

use super::module_parameters;
use super::weights::Weights;
use crate::{LayerLike, Tensors};
use burn_core::module::{Module, Param};
use burn_core::tensor::Tensor;
use burn_nn::activation::{self, Activation};
use burn_nn::norm::{self, Normalization};
use burn_nn::transformer::{self, PositionWiseFeedForward, TransformerEncoderLayer};
use burn_nn::{self as nn, attention, conv, interpolate, loss, pool};
use profiler_model::work::{Formula, Work};

/// Each entry is the types that share a formula, then that formula in terms of the layer.
macro_rules! layers {
    ($($($layer:ty),+ => |$this:pat_param| $work:expr;)*) => {
        $($(impl LayerLike for $layer {
            fn parameters(&self, params: &mut Tensors) {
                module_parameters(self, params);
            }

            fn work(&self) -> Option<Work> {
                let $this = self;
                $work
            }
        })+)*

        #[cfg(feature = "enabled")]
        pub(super) const TYPES: &[profiler_model::reflect::KnownType] = crate::layer_types![$($($layer,)+)*];
    };
}

layers! {
    nn::Linear => |layer| linear(layer);
    activation::SwiGlu, nn::GateController => |layer| Weights::of(layer).work_per_row();
    PositionWiseFeedForward => |layer| feed_forward(layer).work_per_row();
    nn::Embedding => |layer| Weights::of(layer).work(Formula::Copy, [0, 0]);

    conv::Conv1d, conv::Conv2d, conv::Conv3d, conv::DeformConv2d
        => |layer| convolution(Formula::PerOutput, layer, &layer.weight);
    conv::ConvTranspose1d, conv::ConvTranspose2d, conv::ConvTranspose3d
        => |layer| convolution(Formula::PerInput, layer, &layer.weight);

    nn::Rnn => |layer| rnn(layer)?.work_per_row();
    nn::Gru => |layer| gru(layer)?.work_per_row();
    nn::Lstm => |layer| lstm(layer)?.work_per_row();
    nn::BiRnn => |layer| (rnn(&layer.forward)? + rnn(&layer.reverse)?).work_per_row();
    nn::BiGru => |layer| (gru(&layer.forward)? + gru(&layer.reverse)?).work_per_row();
    nn::BiLstm => |layer| (lstm(&layer.forward)? + lstm(&layer.reverse)?).work_per_row();

    attention::MultiHeadAttention => |layer| projected_attention(Formula::MultiHeadAttention, layer);
    attention::CrossAttention => |layer| projected_attention(Formula::CrossAttention, layer);
    TransformerEncoderLayer => |layer| encoder(std::slice::from_ref(layer));
    transformer::TransformerEncoder => |layer| encoder(&layer.layers);
    // The memory's length is private to the input, and the output does not show it.
    transformer::TransformerDecoder, transformer::TransformerDecoderLayer => |_| None;
    // burn rotates each pair of features by a product with a 2×4 matrix.
    nn::RotaryEncoding => |_| Some(Work::sized(Formula::PerOutput, 4));

    norm::LayerNorm, norm::GroupNorm, norm::InstanceNorm
        => |layer| Weights::of(layer).work(Formula::LayerNorm, [0, 0]);
    norm::RmsNorm => |layer| Weights::of(layer).work(Formula::RmsNorm, [0, 0]);
    norm::BatchNorm => |layer| {
        // The running mean and variance are as large as these two.
        let affine = Weights::of(&layer.gamma) + Weights::of(&layer.beta);
        (affine + affine).work(Formula::BatchNorm, [0, 0])
    };
    Normalization => |layer| normalization(layer);

    pool::MaxPool1d, pool::AvgPool1d => |layer| Some(Work::sized(Formula::Elementwise, layer.kernel_size));
    pool::MaxPool2d, pool::AvgPool2d => |layer| {
        let [height, width] = layer.kernel_size;
        Some(Work::sized(Formula::Elementwise, height.checked_mul(width)?))
    };
    pool::AdaptiveAvgPool1d, pool::AdaptiveAvgPool2d, pool::AdaptiveAvgPool3d
        => |_| Some(Work::sized(Formula::Reduction, 1));

    Activation => |layer| match layer {
        Activation::Identity(inner) => inner.work(),
        Activation::SwiGlu(inner) => inner.work(),
        _ => Weights::of(layer).work(Formula::Elementwise, [1, 0]),
    };
    activation::PRelu => |layer| Weights::of(layer).work(Formula::Elementwise, [1, 0]);
    activation::GLU => |_| Some(Work::sized(Formula::Elementwise, 2));
    activation::Celu, activation::Elu, activation::Gelu, activation::HardShrink, activation::HardSigmoid,
    activation::HardSwish, activation::Hardtanh, activation::LeakyRelu, activation::LogSigmoid,
    activation::Mish, activation::RRelu, activation::Relu, activation::Relu6, activation::Selu,
    activation::Shrink, activation::SiLU, activation::Sigmoid, activation::SoftShrink, activation::Softplus,
    activation::Softsign, activation::Tanh, activation::Tanhshrink, activation::Threshold,
    activation::ThresholdedRelu, nn::PositionalEncoding
        => |_| Some(Work::sized(Formula::Elementwise, 1));

    nn::PixelShuffle, nn::PixelUnshuffle, nn::Unfold4d => |_| Some(Work::new(Formula::Copy));

    nn::CosineSimilarity, nn::Dropout, nn::Fold4d, nn::GaussianNoise, nn::Identity, nn::PairwiseDistance,
    interpolate::Interpolate1d, interpolate::Interpolate2d, norm::LocalResponseNorm,
    loss::BinaryCrossEntropyLoss, loss::CTCLoss, loss::CosineEmbeddingLoss, loss::CrossEntropyLoss,
    loss::GaussianNLLLoss, loss::HingeEmbeddingLoss, loss::HuberLoss, loss::KLDivLoss, loss::LpLoss,
    loss::MarginRankingLoss, loss::MseLoss, loss::MultiMarginLoss, loss::PoissonNllLoss, loss::RNNTLoss,
    loss::SmoothL1Loss, loss::SoftMarginLoss, loss::TripletMarginLoss
        => |_| Some(Work::new(Formula::NoMatmul));
}

fn linear(layer: &nn::Linear) -> Option<Work> {
    let Some(lora) = layer.weight.adapter() else { return Weights::of(layer).work_per_row() };
    // Each call multiplies the two factors out and adds the product to the weight.
    let base = Weights::of_base(&layer.weight);
    let per_call = base.per_row.checked_mul(*lora.b.lazy_shape().first()?)?;
    (base + Weights::of(lora) + Weights::of(&layer.bias)).work(Formula::PerRow, [base.per_row, per_call])
}

/// The activation is no part of the module, yet as a SwiGLU it has matrices of its own.
fn feed_forward(layer: &PositionWiseFeedForward) -> Weights {
    Weights::of(layer) + Weights::of(&layer.activation)
}

/// The kernel is `[channels, rest..]`: each element of that channel meets all the rest.
fn convolution<const D: usize>(
    formula: Formula,
    layer: &impl Module,
    kernel: &Param<Tensor<D>>,
) -> Option<Work> {
    let each =
        kernel.lazy_shape().iter().skip(1).try_fold(1usize, |each, &length| each.checked_mul(length))?;
    Weights::of(layer).work(formula, [each, 0])
}

/// `None` where an activation has matrices, since a step uses it more than once.
fn recurrent<const N: usize>(gates: Weights, activations: [&Activation; N]) -> Option<Weights> {
    activations.iter().all(|activation| Weights::of(*activation).per_row == 0).then_some(gates)
}

fn rnn(layer: &nn::Rnn) -> Option<Weights> {
    recurrent(Weights::of(layer), [&layer.hidden_activation])
}

fn gru(layer: &nn::Gru) -> Option<Weights> {
    recurrent(Weights::of(layer), [&layer.gate_activation, &layer.hidden_activation])
}

fn lstm(layer: &nn::Lstm) -> Option<Weights> {
    let (forget_gate, others) = Weights::split(layer, &["forget_gate"]);
    let gates = if layer.input_forget { others } else { others + forget_gate };
    recurrent(gates, [&layer.gate_activation, &layer.cell_activation, &layer.hidden_activation])
}

fn projected_attention(formula: Formula, layer: &impl Module) -> Option<Work> {
    let (per_key, per_query) = Weights::split(layer, &["key", "value"]);
    (per_query + per_key).work(formula, [per_query.per_row, per_key.per_row])
}

fn encoder(layers: &[TransformerEncoderLayer]) -> Option<Work> {
    let (mut weights, mut per_pair) = (Weights::default(), 0usize);
    for layer in layers {
        weights = weights + Weights::of(layer) + Weights::of(&layer.pwff.activation);
        // Once for the score, and once for the sum of the values.
        per_pair = per_pair.checked_add(layer.mha.d_model.checked_mul(2)?)?;
    }
    weights.work(Formula::SelfAttention, [weights.per_row, per_pair])
}

fn normalization(layer: &Normalization) -> Option<Work> {
    match layer {
        Normalization::Identity(inner) => inner.work(),
        Normalization::Batch(inner) => inner.work(),
        Normalization::Group(inner) => inner.work(),
        Normalization::Instance(inner) => inner.work(),
        Normalization::Layer(inner) => inner.work(),
        Normalization::Rms(inner) => inner.work(),
        _ => None,
    }
}
