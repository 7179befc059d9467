//! FLOPs and parameters of real layers, against figures worked out by hand.

use crate::support::{begin, forward, paths, spend, zeros};
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Conv1d, Conv1dConfig, Conv2d, Conv2dConfig, ConvTranspose1d, ConvTranspose1dConfig};
use candle_nn::{ConvTranspose2d, ConvTranspose2dConfig, Func, Linear, RNN, VarBuilder};
use profiler::flops::{self, Conv};
use profiler::{Report, profile_layer};

/// Its bound says nothing of parameters, so the layers are recognised by their type.
#[profile_layer]
fn each<M: Module>(layers: &[M], x: &Tensor) -> Result<()> {
    layers.iter().try_for_each(|layer| layer.forward(x).map(drop))
}

fn run(model: impl FnOnce() -> Result<()>) -> Report {
    let _turn = begin();
    model().unwrap();
    profiler::flush()
}

fn macs(layer: impl Module, input: &[usize]) -> u128 {
    run(|| each(&[layer], &zeros(input))).totals().flops.unwrap() / 2
}

fn linear(inputs: usize, outputs: usize) -> Linear {
    Linear::new(zeros(&[outputs, inputs]), Some(zeros(&[outputs])))
}

#[test]
fn a_layer_that_is_called_twice_has_its_parameters_once() {
    let layers = [Conv2d::new(zeros(&[1, 1, 3, 3]), Some(zeros(&[1])), Conv2dConfig::default())];
    let report = run(|| (0..2).try_for_each(|_| each(&layers, &zeros(&[1, 1, 3, 3]))));
    let layer = report.layer("each.layers.0").unwrap();
    assert_eq!((&*layer.kind, layer.params, report.totals().params), ("Conv2d", Some(10), Some(10)));
    assert_eq!(forward(&report, &layer.path).flops, Some(2 * 2 * 9));
}

#[test]
fn a_shared_weight_counts_once() {
    let weight = zeros(&[3, 3, 3, 3]);
    let layers = [(); 4].map(|()| Conv2d::new(weight.clone(), None, Conv2dConfig::default()));
    let report = run(|| each(&layers, &zeros(&[1, 3, 3, 3])));
    assert_eq!((report.totals().params, report.totals().param_bytes), (Some(81), Some(324)));
    assert_eq!(report.layer("each.layers.3").unwrap().params, Some(81));
}

#[test]
fn a_container_adds_its_own_weights() {
    struct Container(Linear, Linear);

    #[profile_layer(params = 2)]
    impl Module for Container {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            x.apply(&self.0)?.apply(&self.1)
        }
    }

    let report = run(|| Container(linear(2, 2), linear(2, 2)).forward(&zeros(&[1, 2])).map(drop));
    let root = &report.layers()[0];
    assert_eq!((root.params, root.total_params, report.totals().params), (Some(2), Some(14), Some(14)));
}

#[test]
fn a_layer_that_is_used_thrice_works_thrice() {
    #[profile_layer]
    fn thrice(layer: &Linear, x: &Tensor) -> Result<Tensor> {
        layer.forward(&x.apply(layer)?)?.apply(layer)
    }

    let report = run(|| thrice(&linear(100, 100), &zeros(&[1, 100])).map(drop));
    let pass = forward(&report, "thrice.layer");
    assert_eq!((pass.calls, pass.flops, report.totals().flops), (3, Some(60_000), Some(60_000)));
    assert_eq!(
        (pass.bytes_moved, report.totals().params),
        (Some(3 * 4 * (100 + 10_100 + 100)), Some(10_100))
    );
}

#[test]
fn convolutions_follow_their_strides_and_groups() {
    let strided = Conv2dConfig { stride: 2, padding: 1, ..Default::default() };
    assert_eq!(macs(Conv2d::new(zeros(&[8, 3, 3, 3]), None, strided), &[1, 3, 8, 8]), 3456);
    let depthwise = Conv2dConfig { groups: 8, padding: 1, ..Default::default() };
    assert_eq!(macs(Conv2d::new(zeros(&[8, 1, 3, 3]), None, depthwise), &[1, 8, 4, 4]), 1152);
    let dilated = Conv1dConfig { dilation: 2, ..Default::default() };
    assert_eq!(macs(Conv1d::new(zeros(&[4, 2, 3]), None, dilated), &[1, 2, 10]), 6 * 4 * 2 * 3);
    let transposed = ConvTranspose2dConfig { stride: 2, ..Default::default() };
    assert_eq!(macs(ConvTranspose2d::new(zeros(&[3, 1, 2, 2]), None, transposed), &[1, 3, 2, 2]), 48);
}

/// candle has groups only in one dimension, where 64 positions and 9 weights give the same count.
#[test]
fn a_depthwise_transposed_convolution_counts_by_its_input() {
    #[profile_layer(flops = flops::conv_transpose2d(2, [8, 8], Conv::depthwise(4, [3, 3])))]
    fn by_hand() -> Result<()> {
        Ok(())
    }

    let depthwise = ConvTranspose1dConfig { groups: 4, ..Default::default() };
    assert_eq!(macs(ConvTranspose1d::new(zeros(&[4, 1, 9]), None, depthwise), &[2, 4, 64]), 4608);
    assert_eq!(run(by_hand).totals().flops, Some(2 * 4608));
}

#[test]
fn recurrent_cells_count_each_step() {
    #[profile_layer]
    fn cells(lstm: &candle_nn::LSTM, gru: &candle_nn::GRU, x: &Tensor) -> Result<()> {
        lstm.step(&x.get(0)?, &lstm.zero_state(3)?)?;
        gru.seq(x).map(drop)
    }

    let weights = VarBuilder::zeros(DType::F32, &Device::Cpu);
    let lstm = candle_nn::lstm(5, 7, Default::default(), weights.clone()).unwrap();
    let gru = candle_nn::gru(5, 7, Default::default(), weights).unwrap();
    let report = run(|| cells(&lstm, &gru, &zeros(&[2, 3, 5])));
    assert_eq!(paths(&report), ["cells", "cells.lstm", "cells.gru"]);
    assert_eq!(forward(&report, "cells.lstm").flops, Some(2 * 4 * 3 * 7 * (5 + 7)));
    assert_eq!(forward(&report, "cells.gru").flops, Some(2 * 3 * (2 * 3) * 7 * (5 + 7)));
    assert_eq!(report.totals().params, None);
}

#[test]
fn a_quantized_product_has_its_flops_and_its_packed_size() {
    let weight = QTensor::quantize(&zeros(&[4, 64]), GgmlDType::Q4_0).unwrap();
    let report = run(|| each(&[QMatMul::from_qtensor(weight)?], &zeros(&[3, 64])));
    let totals = report.totals();
    // Q4_0 keeps 32 weights in 18 bytes.
    assert_eq!(
        (totals.flops, totals.params, totals.param_bytes),
        (Some(2 * 3 * 256), Some(256), Some(8 * 18))
    );
}

#[test]
fn a_layer_in_an_enum_is_counted() {
    enum Projection {
        Dense(Linear),
    }

    #[profile_layer]
    impl Module for Projection {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            match self {
                Self::Dense(dense) => x.apply(dense),
            }
        }
    }

    let report = run(|| each(&[Projection::Dense(linear(2, 3))], &zeros(&[1, 2])));
    let dense = report.layer("each.layers.0").unwrap();
    assert_eq!((&*dense.kind, dense.params, report.totals().flops), ("Linear", Some(9), Some(12)));
}

/// As candle-transformers wraps its layers.
struct Traced {
    inner: Linear,
}

#[profile_layer]
impl Module for Traced {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.inner.forward(x)
    }
}

fn traced() -> [Traced; 3] {
    [1, 2, 3].map(|outputs| Traced { inner: linear(2, outputs) })
}

/// The parameters, and the FLOPs for one row, of [`traced`].
const TRACED: (u64, u128) = (18, 24);

#[test]
fn a_row_that_several_instances_share_has_the_parameters_of_all() {
    fn helper(layers: &[Traced], x: &Tensor) -> Result<()> {
        layers.iter().try_for_each(|layer| layer.forward(x).map(drop))
    }

    #[profile_layer]
    fn through_helper(layers: &[Traced], x: &Tensor) -> Result<()> {
        helper(layers, x)
    }

    #[profile_layer]
    fn through_variable(layers: &[Traced], x: &Tensor) -> Result<()> {
        layers.chunks(1).try_for_each(|chunk| chunk.iter().find(|_| true).unwrap().forward(x).map(drop))
    }

    let (layers, x, _turn) = (traced(), zeros(&[1, 2]), begin());
    for model in [helper, through_helper, through_variable] {
        // A second report starts from rows that are warm already.
        for runs in [400, 2] {
            (0..runs).for_each(|_| model(&layers, &x).unwrap());
            let report = profiler::flush();
            let totals = (report.totals().params, report.totals().flops);
            assert_eq!(totals, (Some(TRACED.0), Some(runs * TRACED.1)), "{:?}", paths(&report));
        }
    }
}

#[test]
fn a_model_that_moves_keeps_its_parameters() {
    struct Net(Traced);

    #[profile_layer(params = 100)]
    impl Module for Net {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            self.0.forward(x)
        }
    }

    let report = run(|| {
        let net = Net(Traced { inner: linear(2, 1) });
        net.forward(&zeros(&[1, 2]))?;
        let moved = Box::new(net);
        moved.forward(&zeros(&[1, 2])).map(drop)
    });
    assert_eq!(report.totals().params, Some(103));
}

#[test]
fn the_closure_of_an_annotated_builder_shows_its_captures() {
    #[profile_layer]
    fn block() -> Func<'static> {
        let (up, down) = (linear(2, 4), linear(4, 2));
        Func::new(move |x| x + x.apply(&up)?.relu()?.apply(&down)?)
    }

    let _turn = begin();
    let blocks = [block(), block()];
    profiler::flush();
    each(&blocks, &zeros(&[1, 2])).unwrap();
    let report = profiler::flush();
    assert_eq!(paths(&report)[4..], ["each.layers.1", "each.layers.1.up", "each.layers.1.down"]);
    assert_eq!((report.totals().flops, report.totals().params), (Some(2 * 32), Some(2 * 22)));
}

#[test]
fn unknown_work_is_not_counted_and_lowers_the_coverage() {
    #[profile_layer(flops = 100)]
    fn known() {
        spend(30);
    }

    #[profile_layer]
    fn model(hidden: &impl Module, x: &Tensor) -> Result<()> {
        known();
        spend(20);
        hidden.forward(x).map(drop)
    }

    let hidden = Func::new(|x| {
        spend(50);
        x.matmul(x)
    });
    let report = run(|| model(&hidden, &zeros(&[2, 2])));
    assert_eq!((forward(&report, "model.hidden").flops, forward(&report, "model").flops), (None, Some(100)));
    assert_eq!((report.totals().flop_coverage, forward(&report, "model").counted_ns), (Some(0.3), 30));
    assert!(report.to_string().contains("30"), "{report}");
    assert_eq!(run(|| each(&[hidden], &zeros(&[2, 2]))).totals().flops, None);
}

#[test]
fn two_loops_that_share_a_variables_name_have_the_parameters_of_both() {
    #[profile_layer]
    fn both(encoder: Vec<Traced>, decoder: Vec<Traced>, x: &Tensor) -> Result<()> {
        for layer in encoder.iter().map(|layer| layer.inner.clone()) {
            layer.forward(x)?;
        }
        for layer in decoder.iter().map(|layer| layer.inner.clone()) {
            layer.forward(x)?;
        }
        Ok(())
    }

    let one = |outputs| vec![Traced { inner: linear(2, outputs) }];
    let report = run(|| both(one(1), one(3), &zeros(&[1, 2])));
    assert_eq!((paths(&report), report.totals().params), (vec!["both", "both.layer"], Some(3 + 9)));
}
