//! The values of outputs, parameters and gradients.

use crate::support::{backward, begin, begin_with, forward, spend, times};
use candle_core::{Device, Module, Result, Tensor, Var};
use candle_nn::{Activation, Linear};
use ndarray::{Array1, array, s};
use profiler::profile::{Health, TensorRole, Values};
use profiler::{DType, LayerLike, Report, Session, TensorInfo, TensorLike, Tensors, profile_layer};

#[track_caller]
fn health<'a>(report: &'a Report, path: &str) -> &'a Health {
    report.layer(path).unwrap().health.as_ref().unwrap_or_else(|| panic!("{path} has no health"))
}

fn range(values: &Option<Values>) -> Option<(f64, f64)> {
    values.as_ref().and_then(|values| values.min.zip(values.max))
}

fn first_non_finite(report: &Report) -> Option<(&str, u64, TensorRole, bool)> {
    let first = report.profile().first_non_finite.as_ref()?;
    Some((&first.path, first.step, first.tensor, first.is_nan))
}

struct Scale(Array1<f32>);

#[profile_layer]
impl Scale {
    fn forward(&self, x: &Array1<f32>) -> Array1<f32> {
        x * &self.0
    }

    fn backward(&self, gradients: &impl TensorLike) {
        spend(5);
        profiler::gradients(gradients);
    }
}

impl LayerLike for Scale {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.0);
    }
}

#[test]
fn a_hand_written_backward_gives_its_gradients() {
    let (_turn, layer) = (begin(), Scale(array![1.0]));
    layer.forward(&array![1.0]);
    let wide = array![[3.0f32, 9.0], [0.0, 9.0]];
    layer.backward(&(wide.slice(s![.., 0]), [-4.0f64]));
    profiler::step(1);
    layer.backward(&vec![f32::NAN, 5.0, f32::INFINITY, f32::NEG_INFINITY]);
    let report = profiler::flush();

    let health = health(&report, "Scale");
    let values = health.gradients.as_ref().unwrap();
    assert_eq!(
        [values.readings, values.elements, values.zeros, values.nans, values.infinities],
        [2, 7, 1, 1, 2]
    );
    // Of 3, 0, -4 and 5, whose mean is 1.
    let expected = [3.0, (46.0f64 / 4.0).sqrt(), -4.0, 5.0, 5.0, 1.0 / 7.0];
    let figures =
        [values.mean_magnitude, values.std_dev, values.min, values.max, values.l2_norm, values.sparsity];
    assert!(
        figures.iter().zip(expected).all(|(got, want)| (got.unwrap() - want).abs() < 1e-12),
        "{figures:?}"
    );
    let norms: Vec<_> = health.gradient_norms.iter().map(|at| at.l2_norm.map(|norm| norm as f32)).collect();
    assert_eq!(norms, [Some(5.0), None]);
    assert_eq!(
        first_non_finite(&report),
        Some(("Scale", health.gradient_norms[0].step + 1, TensorRole::Gradient, true))
    );
    assert_eq!(report.layer("Scale").unwrap().gradient_bytes, Some(16));
    assert_eq!((&health.activations, &health.parameters), (&None, &None));
}

#[test]
fn nothing_is_read_unless_it_is_asked_for() {
    let (_turn, layer) = (begin_with(|config| config.health(false)), Scale(array![f32::NAN]));
    layer.backward(&layer.forward(&array![1.0]));
    let report = profiler::flush();
    assert_eq!((&report.layers()[0].health, first_non_finite(&report)), (&None, None));
}

#[test]
fn parameters_are_those_of_the_latest_step_and_phases_keep_their_own_outputs() {
    let (_turn, mut layer) = (begin_with(|config| config.health(true)), Scale(array![0.0, 0.0]));
    for weight in [1.0, 2.0, 3.0] {
        layer.0[1] = weight;
        let _phase = profiler::phase(if weight < 3.0 { "train" } else { "eval" });
        (0..4).for_each(|_| drop(layer.forward(&array![1.0, 10.0])));
        profiler::step(1);
    }
    let report = profiler::flush();
    let Health { parameters, activations, .. } = health(&report, "Scale");
    assert_eq!((range(parameters), parameters.as_ref().unwrap().sparsity), (Some((0.0, 3.0)), Some(0.5)));
    assert_eq!((range(activations), activations.as_ref().unwrap().readings), (Some((0.0, 30.0)), 12));
    let train = report.phase("train").unwrap();
    let Health { parameters, activations, .. } = health(&train, "Scale");
    assert_eq!((range(parameters), range(activations)), (Some((0.0, 2.0)), Some((0.0, 20.0))));
}

/// A tensor of one element, which takes a millisecond to read.
struct Slow;

impl TensorLike for Slow {
    fn describe(&self, tensors: &mut Tensors) {
        let values = std::iter::once(2.0).inspect(|_| spend(1_000_000));
        tensors.push_with_values(TensorInfo::new(&[1], DType::F64), values);
    }
}

impl LayerLike for Slow {
    fn parameters(&self, params: &mut Tensors) {
        params.add(self);
    }
}

#[profile_layer]
impl Slow {
    fn forward(&self) -> Self {
        spend(7);
        Self
    }
}

#[profile_layer]
fn outer(inner: &Slow) -> Slow {
    spend(1);
    inner.forward()
}

#[test]
fn reading_is_charged_to_no_layer_and_no_step() {
    let _turn = begin_with(|config| config.health(true));
    outer(&Slow);
    Slow.forward();
    Scale(array![]).backward(&Slow);
    profiler::step(1);
    let report = profiler::flush();
    let passes = [forward(&report, "outer"), forward(&report, "outer.inner"), forward(&report, "Slow")];
    assert_eq!(passes.map(times), [(1, 8, 1), (1, 7, 7), (1, 7, 7)]);
    assert_eq!(times(backward(&report, "Scale")), (1, 5, 5));
    assert_eq!(report.profile().steps.as_ref().unwrap().total_ns, 20);
    let Health { parameters, activations, .. } = health(&report, "outer.inner");
    assert_eq!([range(parameters), range(activations)], [Some((2.0, 2.0)); 2]);
}

#[test]
fn a_long_run_keeps_evenly_spaced_norms_for_every_consumer() {
    let (_turn, layer) = (begin(), Scale(array![]));
    let session = Session::new("long").start();
    for step in 0..2_000 {
        layer.backward(&[1.0f32]);
        profiler::step(1);
        if step == 1_499 {
            assert_eq!(health(&profiler::flush(), "Scale").gradients.as_ref().unwrap().readings, 1_500);
        }
    }
    let report = session.finish();
    let Health { gradients, gradient_norms, .. } = health(&report, "Scale");
    assert_eq!(gradients.as_ref().unwrap().readings, 2_000);
    assert!((250..=251).contains(&gradient_norms.len()), "{}", gradient_norms.len());
    assert!(gradient_norms[1..].windows(2).all(|pair| pair[1].step - pair[0].step == 8));
}

struct Net {
    first: Linear,
    relu: Activation,
    second: Linear,
}

#[profile_layer]
impl Module for Net {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.apply(&self.first)?.apply(&self.relu)?.apply(&self.second)
    }
}

fn net(second: [f32; 2]) -> Result<Net> {
    let first = Var::new(&[[1f32], [-1.0]], &Device::Cpu)?.into_inner();
    let second = Var::new(&[second], &Device::Cpu)?.into_inner();
    Ok(Net { first: Linear::new(first, None), relu: Activation::Relu, second: Linear::new(second, None) })
}

fn train(net: &Net, input: f32, loss_scale: f64) -> Result<()> {
    let output = net.forward(&Tensor::new(&[[input]], &Device::Cpu)?)?;
    profiler::gradients(&(output * loss_scale)?.backward()?);
    profiler::step(1);
    Ok(())
}

#[test]
fn candles_store_is_shared_out_among_the_layers() -> Result<()> {
    let _turn = begin_with(|config| config.health(true));
    train(&net([5.0, 7.0])?, 3.0, 1.0)?;
    let report = profiler::flush();
    assert_eq!(range(&health(&report, "Net.first").gradients), Some((0.0, 15.0)));
    assert_eq!(range(&health(&report, "Net.second").gradients), Some((0.0, 3.0)));
    assert_eq!(range(&health(&report, "Net.second").parameters), Some((5.0, 7.0)));
    assert_eq!(health(&report, "Net.relu").activations.as_ref().unwrap().sparsity, Some(0.5));
    let Health { gradients, activations, .. } = health(&report, "Net");
    assert_eq!((gradients, range(activations), first_non_finite(&report)), (&None, Some((15.0, 15.0)), None));
    Ok(())
}

#[test]
fn the_first_value_that_is_not_finite_is_found_where_it_began() -> Result<()> {
    for (second, input, loss_scale, (path, role, is_nan)) in [
        ([f32::NAN, 1.0], 1.0, 1.0, ("Net.second", TensorRole::Parameter, true)),
        ([1e30, 1.0], 1e30, 1.0, ("Net.second", TensorRole::Activation, false)),
        ([1.0, 1.0], 1.0, f64::NAN, ("Net.second", TensorRole::Gradient, true)),
        ([1.0, 1.0], f32::INFINITY, 1.0, ("Net.first", TensorRole::Activation, false)),
    ] {
        let _turn = begin_with(|config| config.health(true));
        train(&net([1.0, 1.0])?, 1.0, 1.0)?;
        (0..2).try_for_each(|_| train(&net(second)?, input, loss_scale))?;
        let report = profiler::flush();
        let second_step = report.profile().steps.as_ref().unwrap().history[1].number;
        assert_eq!(first_non_finite(&report), Some((path, second_step, role, is_nan)));
    }
    Ok(())
}

struct Sealed;

impl TensorLike for Sealed {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.push(TensorInfo::new(&[1], DType::F32));
    }
}

#[test]
fn gradients_that_cannot_be_read_or_placed_get_a_note() {
    let _turn = begin();
    profiler::gradients(&[1.0f32]);
    Scale(array![]).backward(&Sealed);
    let report = profiler::flush();
    let says = |text| report.profile().notes.iter().any(|note| note.message.contains(text));
    assert!(says("belong to no layer") && says("leaves out some values of `Scale`"));
    assert_eq!(report.layers()[0].health, None);
}

#[test]
fn an_infinite_output_gives_way_to_a_fault_that_it_did_not_cause() {
    for (quiet_steps, expected) in
        [(0, (1, TensorRole::Activation, false)), (5, (7, TensorRole::Gradient, true))]
    {
        let (_turn, layer) = (begin_with(|config| config.health(true)), Scale(array![1.0]));
        layer.forward(&array![f32::NEG_INFINITY]);
        (0..=quiet_steps).for_each(|_| profiler::step(1));
        layer.backward(&[f32::NAN]);
        let report = profiler::flush();
        let first_step = report.profile().steps.as_ref().unwrap().history[0].number;
        let (_, step, tensor, is_nan) = first_non_finite(&report).unwrap();
        assert_eq!((step + 1 - first_step, tensor, is_nan), expected);
    }
}

#[test]
fn gradients_that_explode_are_found_without_steps() {
    let (_turn, layer) = (begin(), Scale(array![1.0]));
    (0..9).for_each(|power| layer.backward(&[10f32.powi(power)]));
    let report = profiler::flush();
    assert!(
        report
            .findings()
            .iter()
            .any(|found| found.rule == profiler::profile::FindingRule::ExplodingGradients)
    );
}
