use super::candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use super::candle_core::{DType, Device, ModuleT, Tensor, Var};
use super::candle_nn::{self, Conv2dConfig, ConvTranspose2dConfig, Embedding, Linear, RNN, VarBuilder};
use crate::LayerLike;
use crate::testing::{count, parameters, shapes};

fn ones(shape: &[usize]) -> Tensor {
    Tensor::ones(shape, DType::F32, &Device::Cpu).unwrap()
}

fn weights() -> VarBuilder<'static> {
    VarBuilder::zeros(DType::F32, &Device::Cpu)
}

/// The multiply-adds of one call, and the layer's parameters.
fn measure(layer: &(impl LayerLike + ModuleT), input: &[usize]) -> (u128, u64) {
    let input = ones(input);
    let counted = count(layer.work().unwrap(), &input, &layer.forward_t(&input, false)).unwrap();
    (
        counted.flops.get().unwrap() / 2,
        parameters(|params| layer.parameters(params)).iter().map(|weight| weight.count).sum(),
    )
}

#[test]
fn a_tensor_gives_its_type_layout_and_tracking() {
    let half = Tensor::zeros(1000, DType::F16, &Device::Cpu).unwrap();
    let tracked = Var::from_tensor(&ones(&[2, 3])).unwrap().t().unwrap();
    let [half, tracked] = &shapes(&(half, tracked))[..] else { panic!("two tensors") };
    assert_eq!((&half.dtype[..], &half.device[..], half.bytes), ("f16", "cpu", 2_000));
    assert_eq!((half.requires_grad, half.contiguous), (Some(false), Some(true)));
    assert_eq!(
        (&tracked.shape[..], tracked.requires_grad, tracked.contiguous),
        (&[3, 2][..], Some(true), Some(false))
    );
}

#[test]
fn a_tensor_of_any_rank_is_contiguous_where_candle_says_so() {
    let sizes = [2, 1, 3, 0, 4, 1, 2, 5, 3];
    for shape in (1..=5).flat_map(|rank| sizes.windows(rank)) {
        let whole = ones(shape);
        let last = shape.len() - 1;
        let views = (0..=last).flat_map(|axis| {
            [whole.transpose(axis, last).unwrap(), whole.narrow(axis, 0, shape[axis].min(1)).unwrap()]
        });
        for view in views.chain([whole.broadcast_left(2).unwrap()]) {
            let [read] = &shapes(&view)[..] else { panic!("one tensor") };
            assert!(read.shape.iter().map(|&length| length as usize).eq(view.dims().iter().copied()));
            assert_eq!(read.contiguous, Some(view.is_contiguous()), "{:?}", view.layout());
        }
    }
}

#[test]
fn layers_count_from_their_weights() {
    assert_eq!(measure(&candle_nn::linear(5, 3, weights()).unwrap(), &[2, 4, 5]), (120, 18));
    let strided = Conv2dConfig { stride: 2, padding: 1, ..Default::default() };
    assert_eq!(
        measure(&candle_nn::conv2d(3, 8, 3, strided, weights()).unwrap(), &[1, 3, 8, 8]),
        (3_456, 224)
    );
    let depthwise = Conv2dConfig { groups: 8, padding: 1, ..Default::default() };
    assert_eq!(
        measure(&candle_nn::conv2d(8, 8, 3, depthwise, weights()).unwrap(), &[1, 8, 4, 4]),
        (1_152, 80)
    );
    let doubling = ConvTranspose2dConfig { stride: 2, ..Default::default() };
    assert_eq!(
        measure(&candle_nn::conv_transpose2d(3, 1, 2, doubling, weights()).unwrap(), &[1, 3, 2, 2]),
        (48, 13)
    );
    assert_eq!(measure(&candle_nn::rms_norm(4, 1e-5, weights()).unwrap(), &[2, 4]), (0, 4));
    assert_eq!(measure(&candle_nn::batch_norm(4, 1e-5, weights()).unwrap(), &[2, 4, 3]), (0, 8));
}

#[test]
fn a_quantized_weight_counts_its_elements_and_its_packed_bytes() {
    let weight = QTensor::quantize(&ones(&[4, 64]), GgmlDType::Q4_0).unwrap();
    let layer = QMatMul::from_qtensor(weight).unwrap();
    assert_eq!(measure(&layer, &[3, 64]), (3 * 4 * 64, 256));
    // A block of 32 weights is 16 bytes and a 2-byte scale.
    assert_eq!(layer.work().unwrap().weight_bytes, 8 * 18);
}

#[test]
fn an_lstm_is_counted_though_it_hides_its_weights() {
    let lstm = candle_nn::lstm(5, 4, Default::default(), weights()).unwrap();
    let (step, sequence) = (ones(&[2, 5]), ones(&[2, 3, 5]));
    let after_step = lstm.step(&step, &lstm.zero_state(2).unwrap());
    assert_eq!(
        count(lstm.work().unwrap(), &step, &after_step).unwrap().flops.get().unwrap(),
        2 * 4 * 2 * 4 * (5 + 4)
    );
    assert_eq!(
        count(lstm.work().unwrap(), &sequence, &lstm.seq(&sequence)).unwrap().flops.get().unwrap(),
        3 * 576
    );
    assert!(!lstm.exposes_parameters());
}

#[test]
fn a_tied_weight_is_known_by_its_id_and_a_transposed_one_by_its_storage() {
    let table = ones(&[10, 4]);
    let found = parameters(|params| {
        Embedding::new(table.clone(), 4).parameters(params);
        Linear::new(table.clone(), None).parameters(params);
        Linear::new(table.t().unwrap(), None).parameters(params);
        Linear::new(ones(&[10, 4]), None).parameters(params);
    });
    let [original, tied, transposed, other] = &found[..] else { panic!("four weights") };
    assert_eq!(tied, original);
    assert!(transposed.id != original.id && transposed.storage == original.storage && transposed.is_view);
    assert!(other.id != original.id && other.storage != original.storage);
}
