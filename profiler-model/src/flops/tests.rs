use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const HUGE: usize = usize::MAX;

fn multiply_adds(count: u128) -> Cost {
    Cost::from_flops(2 * count)
}

#[test]
fn a_dense_layer_used_three_times_counts_three_times() {
    assert_eq!((dense(1, 100, 100) * 3).flops(), Some(60_000));
    assert_eq!([dense(1, 100, 100); 3].into_iter().sum::<Cost>().flops(), Some(60_000));
}

#[test]
fn matmul_broadcasts_and_takes_vectors() {
    assert_eq!(matmul(&[2, 1, 4, 8], &[3, 8, 5]), multiply_adds(960));
    assert_eq!(matmul(&[8], &[8]), multiply_adds(8));
    assert_eq!(matmul(&[8], &[3, 8, 5]), multiply_adds(120));
    assert_eq!(matmul(&[3, 4, 8], &[8]), multiply_adds(96));
    assert_eq!(matmul(&[0, 4, 8], &[1, 8, 5]), Cost::ZERO);
    assert_eq!(matmul(&[1, 4, 8], &[0, 8, 5]), Cost::ZERO);
}

#[test]
fn shapes_that_do_not_multiply_are_unknown() {
    assert_eq!(matmul(&[4, 8], &[7, 5]), Cost::UNKNOWN);
    assert_eq!(matmul(&[4, 1], &[7, 5]), Cost::UNKNOWN);
    assert_eq!(matmul(&[2, 4, 8], &[3, 8, 5]), Cost::UNKNOWN);
    assert_eq!(matmul(&[], &[1]), Cost::UNKNOWN);
    assert_eq!(matmul(&[1], &[]), Cost::UNKNOWN);
}

#[test]
fn convolutions_follow_stride_padding_and_groups() {
    let strided = Conv::new(3, 8, [3, 3]).stride([2, 2]).padding([1, 1]);
    assert_eq!(conv2d(1, [8, 8], strided), multiply_adds(3_456));
    assert_eq!(conv2d(1, [4, 4], Conv::depthwise(8, [3, 3]).padding([1, 1])), multiply_adds(1_152));
    assert_eq!(conv2d(2, [4, 5], Conv::pointwise(8, 16)), dense(40, 8, 16));
    assert_eq!(conv1d(1, 9, Conv::new(4, 6, [3]).groups(2)), conv1d(1, 9, Conv::new(2, 3, [3])) * 2);
}

#[test]
fn transposed_convolutions_count_input_positions() {
    assert_eq!(conv_transpose2d(2, [8, 8], Conv::depthwise(4, [3, 3])), multiply_adds(4_608));
    assert_eq!(conv_transpose2d(1, [2, 2], Conv::new(3, 1, [2, 2]).stride([2, 2])), multiply_adds(48));
    assert_eq!(conv_transpose1d(1, 2, Conv::new(3, 1, [4]).stride([2])), multiply_adds(24));
}

#[test]
fn impossible_convolutions_are_unknown() {
    let conv = Conv::new(4, 6, [3]);
    let impossible = [
        conv.groups(0),
        conv.groups(3),
        conv.groups(4),
        conv.stride([0]),
        conv.dilation([0]),
        Conv::new(4, 6, [0]),
        Conv::depthwise(0, [3]),
    ];
    for conv in impossible {
        assert_eq!(conv1d(1, 8, conv), Cost::UNKNOWN, "{conv:?}");
        assert_eq!(conv_transpose1d(1, 8, conv), Cost::UNKNOWN, "{conv:?}");
    }
    assert_eq!(conv1d(1, 2, conv), Cost::UNKNOWN);
}

#[test]
fn recurrent_layers_count_every_gate() {
    let (batch, input, hidden) = (3, 10, 20);
    let one_gate = (batch * hidden * (input + hidden)) as u128;
    assert_eq!(lstm(batch, 1, input, hidden).flops(), Some(2 * 4 * one_gate));
    assert_eq!(gru(batch, 1, input, hidden).flops(), Some(2 * 3 * one_gate));
    assert_eq!(lstm(batch, 7, input, hidden), lstm(batch, 1, input, hidden) * 7);
    assert_eq!(gru(batch, 7, input, hidden), gru(batch, 1, input, hidden) * 7);
}

/// The totals are those of PyTorch's `FlopCounterMode`.
#[test]
fn formulas_add_up_to_real_models() {
    let rows = 2 * 16;
    let block = dense(rows, 384, 384) * 4
        + attention(2, 12, 16, 16, 32)
        + dense(rows, 384, 1536)
        + dense(rows, 1536, 384)
        + layer_norm(rows * 384) * 2;
    let minilm = embedding() + block * 6;
    assert_eq!(minilm.flops(), Some(684_195_840));

    let three = |from, to, stride| Conv::new(from, to, [3, 3]).stride([stride; 2]).padding([1, 1]);
    let stage = |side: usize, from: usize| {
        conv2d(1, [side; 2], three(from, 2 * from, 2))
            + conv2d(1, [side; 2], Conv::pointwise(from, 2 * from).stride([2, 2]))
            + conv2d(1, [side / 2; 2], three(2 * from, 2 * from, 1)) * 3
    };
    let resnet18 = conv2d(1, [224, 224], Conv::new(3, 64, [7, 7]).stride([2, 2]).padding([3, 3]))
        + conv2d(1, [56, 56], three(64, 64, 1)) * 4
        + stage(56, 64)
        + stage(28, 128)
        + stage(14, 256)
        + dense(1, 512, 1000);
    assert_eq!(resnet18.flops(), Some(3_628_146_688));
}

#[test]
fn estimates_stay_apart_from_matrix_flops() {
    let estimates = [
        (elementwise(10, 3), 30),
        (softmax(10), 50),
        (layer_norm(10), 70),
        (rms_norm(10), 40),
        (batch_norm(10), 40),
    ];
    for (cost, steps) in estimates {
        assert_eq!((cost.flops(), cost.elementwise_flops()), (Some(0), Some(steps)));
        let both = cost + dense(1, 2, 3);
        assert_eq!((both.flops(), both.elementwise_flops()), (Some(12), Some(steps)));
    }
    assert_eq!(attention(1, 2, 3, 5, 64).elementwise_flops(), Some(6 * 30));
}

#[test]
fn an_unknown_cost_never_becomes_zero() {
    let (known, never) = (dense(1, 2, 3), 0);
    for cost in [Cost::UNKNOWN + known, known + Cost::UNKNOWN, Cost::UNKNOWN * never] {
        assert_eq!((cost.flops(), cost.elementwise_flops()), (None, None));
    }
}

#[test]
fn counts_pass_64_bits_and_never_wrap() {
    assert_eq!(dense(1 << 30, 1 << 30, 1 << 30).flops(), Some(1 << 91));
    assert_eq!(matmul(&[HUGE; 7], &[HUGE; 2]).flops(), None);
    assert_eq!(matmul(&[HUGE; 7], &[HUGE, 0]), Cost::ZERO);
    assert_eq!((Cost::from_flops(u128::MAX) + Cost::from_flops(1)).flops(), None);
    assert_eq!((Cost::from_flops(1 << 127) * 2).flops(), None);
    assert_eq!(attention(HUGE, HUGE, HUGE, HUGE, HUGE).flops(), None);
    assert_eq!(lstm(HUGE, HUGE, HUGE, HUGE).flops(), None);
    let widest = Conv::new(HUGE, HUGE, [HUGE; 2]).padding([HUGE; 2]);
    assert_eq!(conv2d(HUGE, [HUGE; 2], widest).flops(), None);
    assert_eq!(conv2d(HUGE, [HUGE; 2], widest.dilation([HUGE; 2])).flops(), None);
}

/// Counts the windows along an axis by sliding one.
fn slide(length: usize, [kernel, stride, dilation]: [usize; 3], padding: usize) -> u128 {
    let padded = length + 2 * padding;
    (0..padded).step_by(stride).filter(|start| start + (kernel - 1) * dilation < padded).count() as u128
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_convolution_costs_its_weights_at_each_window(
        size in [1..20usize, 1..20usize],
        down in [1..5usize, 1..5usize, 1..5usize],
        across in [1..5usize, 1..5usize, 1..5usize],
        padding in [0..4usize, 0..4usize],
    ) {
        let conv = Conv::new(6, 4, [down[0], across[0]])
            .stride([down[1], across[1]])
            .dilation([down[2], across[2]])
            .padding(padding)
            .groups(2);
        let windows = slide(size[0], down, padding[0]) * slide(size[1], across, padding[1]);
        let weights = (4 * 3 * down[0] * across[0]) as u128;
        let expected = if windows == 0 { Cost::UNKNOWN } else { multiply_adds(5 * windows * weights) };
        prop_assert_eq!(conv2d(5, size, conv), expected);
    }
}
