//! Each layer's multiply-adds and parameters, against figures worked out from its configuration.

use crate::support::{count, cpu, ones, params};
use burn_core::module::{Lora, Module};
use burn_core::tensor::ops::{ConvOptions, ConvTransposeOptions, DeformConvOptions};
use burn_core::tensor::{Int, Tensor, module};
use burn_nn::activation::{ActivationConfig, PReluConfig, Relu, SwiGluConfig};
use burn_nn::attention::{CrossAttentionConfig, MhaInput, MultiHeadAttentionConfig};
use burn_nn::conv::{Conv1dConfig, Conv2dConfig, Conv3dConfig, DeformConv2dConfig};
use burn_nn::conv::{ConvTranspose1dConfig, ConvTranspose2dConfig, ConvTranspose3dConfig};
use burn_nn::norm::{BatchNormConfig, GroupNormConfig, LayerNormConfig, NormalizationConfig, RmsNormConfig};
use burn_nn::pool::{AdaptiveAvgPool2dConfig, MaxPool2dConfig};
use burn_nn::transformer::{PositionWiseFeedForwardConfig, TransformerDecoderConfig};
use burn_nn::transformer::{TransformerEncoderConfig, TransformerEncoderInput};
use burn_nn::{BiGruConfig, BiLstmConfig, BiRnnConfig, GruConfig, LstmConfig, RnnConfig};
use burn_nn::{EmbeddingConfig, LinearConfig, LinearLayout, PaddingConfig2d};
use profiler::LayerLike;
use profiler_model::work::{Formula, Work};

/// The multiply-adds of a layer's first call, when it is still lazy, and then its parameters.
macro_rules! measure {
    ($layer:expr, $input:expr $(, $more:expr)*) => {{
        let layer = $layer;
        let work = layer.work();
        let counted = count(work, $input, |input| layer.forward(input $(, $more)*)).expect("a count");
        assert_eq!(layer.work(), work, "the formula changed with initialisation");
        (counted.flops.get().unwrap() / 2, params(&layer))
    }};
}

#[test]
fn linear_counts_alike_in_both_layouts() {
    for layout in [LinearLayout::Row, LinearLayout::Col] {
        let linear = || LinearConfig::new(5, 3).with_layout(layout).init(&cpu());
        assert_eq!(measure!(linear(), ones([2, 4, 5])), (8 * 5 * 3, 18));
        assert_eq!(measure!(linear(), ones([5])), (5 * 3, 18));
        let layer = linear();
        let counted = count(layer.work(), ones([2, 5]), |x| layer.forward(x)).unwrap();
        assert_eq!(counted.bytes.get(), Some(4 * (10 + 18 + 6)));
    }
}

#[test]
fn lora_adds_the_product_of_its_factors_once_a_call() {
    let linear = LinearConfig::new(6, 4).init(&cpu()).apply_lora(Lora::new(2, 1.0));
    assert_eq!(measure!(linear, ones([3, 6])), (3 * 6 * 4 + 6 * 2 * 4, 28 + 6 * 2 + 2 * 4));
}

#[test]
fn convolutions_follow_stride_padding_and_groups() {
    let padded =
        |config: Conv2dConfig| config.with_padding(PaddingConfig2d::Explicit(1, 1, 1, 1)).init(&cpu());
    let strided = padded(Conv2dConfig::new([3, 8], [3, 3]).with_stride([2, 2]));
    assert_eq!(measure!(strided, ones([1, 3, 8, 8])), (3_456, 224));
    let depthwise = padded(Conv2dConfig::new([8, 8], [3, 3]).with_groups(8));
    assert_eq!(measure!(depthwise, ones([1, 8, 4, 4])), (1_152, 80));
    let dilated = Conv1dConfig::new(2, 4, 3).with_dilation(2).with_bias(false).init(&cpu());
    assert_eq!(measure!(dilated, ones([1, 2, 10])), (6 * 4 * 2 * 3, 24));
    let volume = Conv3dConfig::new([2, 3], [2, 2, 2]).init(&cpu());
    assert_eq!(measure!(volume, ones([1, 2, 3, 3, 3])), (8 * 3 * 2 * 8, 51));
    let deformable = DeformConv2dConfig::new([2, 3], [2, 2]).init(&cpu());
    assert_eq!(measure!(deformable, ones([1, 2, 3, 3]), ones([1, 8, 2, 2]), None), (4 * 3 * 2 * 4, 27));
}

#[test]
fn transposed_convolutions_count_by_their_input() {
    let depthwise = ConvTranspose2dConfig::new([4, 4], [3, 3]).with_groups(4).init(&cpu());
    assert_eq!(measure!(depthwise, ones([2, 4, 8, 8])), (4_608, 40));
    let strided = ConvTranspose2dConfig::new([3, 1], [2, 2]).with_stride([2, 2]).init(&cpu());
    assert_eq!(measure!(strided, ones([1, 3, 2, 2])), (48, 13));
    let line = ConvTranspose1dConfig::new([2, 3], 4).init(&cpu());
    assert_eq!(measure!(line, ones([1, 2, 5])), (5 * 2 * 3 * 4, 27));
    let volume = ConvTranspose3dConfig::new([2, 3], [2, 2, 2]).init(&cpu());
    assert_eq!(measure!(volume, ones([1, 2, 2, 2, 2])), (8 * 2 * 3 * 8, 51));
}

#[test]
fn recurrent_layers_count_each_gate_step_and_direction() {
    let (batch, steps, input, hidden) = (2, 3, 5, 4);
    let x = || ones([batch, steps, input]);
    // burn gives both halves of a gate a bias.
    let gates = |gates: usize| {
        let weights = gates * hidden * (input + hidden);
        ((batch * steps * weights) as u128, (weights + gates * 2 * hidden) as u64)
    };
    let lstm = || LstmConfig::new(input, hidden, true);
    assert_eq!(measure!(lstm().init(&cpu()), ones([2, 1, 5]), None).0, 4 * 2 * 4 * (5 + 4));
    assert_eq!(measure!(lstm().init(&cpu()), x(), None), gates(4));
    assert_eq!(measure!(lstm().with_batch_first(false).init(&cpu()), x(), None), gates(4));
    assert_eq!(measure!(lstm().with_input_forget(true).init(&cpu()), x(), None), gates(3));
    assert_eq!(measure!(GruConfig::new(input, hidden, true).init(&cpu()), x(), None), gates(3));
    assert_eq!(measure!(RnnConfig::new(input, hidden, true).init(&cpu()), x(), None), gates(1));
    assert_eq!(measure!(BiLstmConfig::new(input, hidden, true).init(&cpu()), x(), None), gates(8));
    assert_eq!(measure!(BiGruConfig::new(input, hidden, true).init(&cpu()), x(), None), gates(6));
    assert_eq!(measure!(BiRnnConfig::new(input, hidden, true).init(&cpu()), x(), None), gates(2));
}

#[test]
fn attention_counts_its_projections_and_both_products() {
    // 2 batches of 3 queries and 5 keys, with 8 features.
    let attention = MultiHeadAttentionConfig::new(8, 2).init(&cpu());
    let input = MhaInput::new(ones([2, 3, 8]), ones([2, 5, 8]), ones([2, 5, 8]));
    let counted = count(attention.work(), 0, |_| attention.forward(input)).unwrap();
    assert_eq!(counted.flops.get().unwrap() / 2, 2 * ((3 + 5 + 5 + 3) * 8 * 8 + 2 * 3 * 5 * 8));
    assert_eq!(params(&attention), 4 * 72);

    // 4 query heads share 2 key heads, of size 3, over a context of 6 features.
    let grouped = CrossAttentionConfig::new(8, 6, 4, 2, 3).init(&cpu());
    let inputs = (ones([2, 3, 8]), ones([2, 5, 6]));
    let counted = count(grouped.work(), inputs, |(x, context)| grouped.forward(x, context, None)).unwrap();
    assert_eq!(counted.flops.get().unwrap() / 2, 2 * (2 * 3 * 8 * 12 + 2 * 5 * 6 * 6 + 2 * 4 * 3 * 5 * 3));
    assert_eq!(params(&grouped), (8 * 12 + 12) + 2 * (6 * 6 + 6) + (12 * 8 + 8));
}

#[test]
fn an_encoder_is_the_sum_of_its_layers() {
    let encoder = TransformerEncoderConfig::new(8, 16, 2, 3).init(&cpu());
    let multiply_adds = 2 * 5 * (4 * 8 * 8 + 2 * 8 * 16) + 2 * 2 * 5 * 5 * 8;
    let weights = 4 * 72 + (8 * 16 + 16) + (16 * 8 + 8) + 2 * 16;
    assert_eq!(measure!(encoder.layers[0].clone(), ones([2, 5, 8]), None, None), (multiply_adds, weights));
    let input = TransformerEncoderInput::new(ones([2, 5, 8]));
    let counted = count(encoder.work(), 0, |_| encoder.forward(input)).unwrap();
    assert_eq!((counted.flops.get().unwrap() / 2, params(&encoder)), (3 * multiply_adds, 3 * weights));
}

#[test]
fn feed_forward_layers_count_every_matrix() {
    let config = || PositionWiseFeedForwardConfig::new(4, 6);
    assert_eq!(measure!(config().init(&cpu()), ones([2, 3, 4])), (6 * 2 * 24, 30 + 28));
    let gated = config().with_activation(SwiGluConfig::new(6, 6).into()).init(&cpu());
    assert_eq!(measure!(gated, ones([2, 3, 4])).0, 6 * (2 * 24 + 2 * 36));
    assert_eq!(measure!(SwiGluConfig::new(4, 6).init(&cpu()), ones([3, 4])), (3 * 2 * 24, 48));
    let wrapped = ActivationConfig::SwiGlu(SwiGluConfig::new(4, 6)).init(&cpu());
    assert_eq!(measure!(wrapped, ones([3, 4])), (3 * 2 * 24, 48));
}

#[test]
fn layers_without_a_matrix_product_count_as_zero() {
    let x = || ones([2, 4, 4, 4]);
    assert_eq!(measure!(BatchNormConfig::new(4).init(&cpu()), x()), (0, 8));
    assert_eq!(measure!(NormalizationConfig::Batch(BatchNormConfig::new(4)).init(&cpu()), x()), (0, 8));
    assert_eq!(measure!(GroupNormConfig::new(2, 4).with_affine(false).init(&cpu()), x()), (0, 0));
    assert_eq!(measure!(LayerNormConfig::new(4).init(&cpu()), x()), (0, 8));
    assert_eq!(measure!(RmsNormConfig::new(4).init(&cpu()), x()), (0, 4));
    assert_eq!(measure!(PReluConfig::new().init(&cpu()), x()), (0, 1));
    assert_eq!(measure!(Relu, x()), (0, 0));
    assert_eq!(measure!(AdaptiveAvgPool2dConfig::new([1, 1]).init(), x()), (0, 0));
    assert_eq!(
        measure!(EmbeddingConfig::new(10, 3).init(&cpu()), Tensor::<2, Int>::ones([2, 2], &cpu())),
        (0, 30)
    );
    let pool = MaxPool2dConfig::new([2, 2]).init();
    assert_eq!(count(pool.work(), x(), |x| pool.forward(x)).unwrap().elementwise_flops.get(), Some(128));
}

#[test]
fn what_cannot_be_counted_has_no_formula() {
    let decoder = TransformerDecoderConfig::new(8, 16, 2, 1).init(&cpu());
    assert_eq!((decoder.work(), params(&decoder)), (None, 8 * 72 + 144 + 136 + 3 * 16));
    let adapted = LstmConfig::new(4, 4, true).init(&cpu()).apply_lora(Lora::new(2, 1.0));
    assert_eq!(adapted.work(), None);
    let gated = GruConfig::new(4, 4, true).with_gate_activation(SwiGluConfig::new(4, 4).into());
    assert_eq!(gated.init(&cpu()).work(), None);
    let attention = MultiHeadAttentionConfig::new(8, 2).init(&cpu()).work().unwrap();
    assert_eq!(attention.in_method("forward_cache"), None);
}

#[test]
fn the_formulas_of_operations_fit_burns_argument_order() {
    macro_rules! multiply_adds {
        ($formula:ident, $inputs:expr, $call:expr) => {
            count(Some(Work::new(Formula::$formula)), $inputs, $call).unwrap().flops.get().unwrap() / 2
        };
    }
    assert_eq!(multiply_adds!(Matmul, (ones([2, 1, 4, 8]), ones([1, 3, 8, 5])), |(a, b)| a.matmul(b)), 960);
    assert_eq!(multiply_adds!(Matmul, (ones([8]), ones([8])), |(a, b)| a.dot(b)), 8);
    assert_eq!(
        multiply_adds!(Matmul, (ones([2, 3, 4]), ones([4, 5])), |(x, w)| module::linear(x, w, None)),
        120
    );

    let conv = |(x, kernel)| module::conv2d(x, kernel, None, ConvOptions::new([2, 2], [1, 1], [1, 1], 1));
    assert_eq!(multiply_adds!(Convolution, (ones([1, 3, 8, 8]), ones([8, 3, 3, 3])), conv), 3_456);
    let options = ConvTransposeOptions::new([2, 2], [0, 0], [0, 0], [1, 1], 1);
    let transposed = |(x, kernel)| module::conv_transpose2d(x, kernel, None, options);
    assert_eq!(
        multiply_adds!(TransposedConvolution, (ones([1, 3, 2, 2]), ones([3, 1, 2, 2])), transposed),
        48
    );
    let options = DeformConvOptions::new([1, 1], [0, 0], [1, 1], 1, 1);
    let deformed = |(x, offset, kernel)| module::deform_conv2d(x, offset, kernel, None, None, options);
    let inputs = (ones([1, 2, 3, 3]), ones([1, 8, 2, 2]), ones([3, 2, 2, 2]));
    assert_eq!(multiply_adds!(DeformableConvolution, inputs, deformed), 96);

    let attend = |(query, key, value)| module::attention(query, key, value, None, None, Default::default());
    let inputs = (ones([1, 2, 3, 4]), ones([1, 2, 5, 4]), ones([1, 2, 5, 6]));
    assert_eq!(multiply_adds!(Attention, inputs, attend), 2 * 3 * 5 * (4 + 6));
}
