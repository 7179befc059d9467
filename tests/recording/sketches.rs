//! The `values` setting: sketches of weights, and of what the first calls take and give.

use crate::support::{begin, begin_with, forward, saved_and_loaded, spend, times};
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Device, Module, ModuleT, Result, Tensor};
use candle_nn::{BatchNorm, Embedding, Linear};
use ndarray::{Array1, Array2, Array3, array};
use profiler::profile::{Sketch, SketchedCall, SketchedTensor};
use profiler::{Config, LayerLike, Report, Session, TensorInfo, TensorLike, Tensors, profile_layer};
use serde_json::Value;

fn on(config: Config) -> Config {
    config.values(true)
}

fn calls<'a>(report: &'a Report, layer: &str, op: Option<&str>) -> Vec<&'a SketchedCall> {
    let all = &report.profile().sketched_calls;
    all.iter().filter(|call| call.layer == layer && call.op.as_deref() == op).collect()
}

fn means(tensors: &[SketchedTensor]) -> Vec<f64> {
    tensors.iter().map(|tensor| tensor.whole.mean).collect()
}

/// Each weight's layer and mean, and whether it is a buffer.
fn weights(report: &Report) -> Vec<(&str, f64, bool)> {
    let mut all: Vec<_> = report.profile().weights.iter().collect();
    all.sort_by_key(|weight| &weight.layer);
    all.iter().map(|weight| (&*weight.layer, weight.tensor.whole.mean, weight.is_buffer)).collect()
}

fn full(value: f32, shape: &[usize]) -> Tensor {
    Tensor::full(value, shape, &Device::Cpu).unwrap().contiguous().unwrap()
}

/// It passes its input on, and has one weight.
struct Holder<W>(W);

#[profile_layer]
impl<W: TensorLike> Holder<W> {
    fn forward<X: TensorLike>(&self, x: X) -> X {
        x
    }
}

impl<W: TensorLike> LayerLike for Holder<W> {
    fn parameters(&self, params: &mut Tensors) {
        params.add(&self.0);
    }
}

/// Those of `python/tests/test_sketch.py`, which writes the fixture from the manual's definition.
fn elements(count: i64) -> Vec<f32> {
    (0..count).map(|index| ((31 * index * index + 7 * index) % 1009 - 504) as f32 / 64.0).collect()
}

#[track_caller]
fn assert_as_in_python(weight: impl TensorLike, x: impl TensorLike) {
    let _turn = begin_with(on);
    Holder(weight).forward(x);
    let report = saved_and_loaded(&profiler::flush());
    let fixture: Value = serde_json::from_str(include_str!("../fixtures/sketches.json")).unwrap();
    let call = calls(&report, "Holder", None)[0];
    let weight = &report.profile().weights[0].tensor;
    for (usage, found) in
        [("activation", &call.inputs[0]), ("activation", &call.outputs[0]), ("weight", weight)]
    {
        let mut wanted: SketchedTensor = serde_json::from_value(fixture[usage].clone()).unwrap();
        wanted.dtype.clone_from(&found.dtype);
        let parts = |tensor: &SketchedTensor| {
            let rounded = |sketch: &Sketch| {
                let moments = [sketch.mean, sketch.mean_magnitude, sketch.rms].map(|moment| moment as f32);
                (sketch.count, moments, sketch.sums.clone())
            };
            let all = [Some(&tensor.whole), tensor.last_position.as_ref(), tensor.transposed.as_ref()];
            (tensor.shape.clone(), all.map(|sketch| sketch.map(rounded)))
        };
        assert_eq!(parts(found), parts(&wanted), "{usage}");
    }
}

#[test]
fn candle_and_ndarray_give_the_sketches_that_python_does_whatever_their_strides() -> Result<()> {
    let weight = Tensor::from_vec(elements(300 * 450), (300, 450), &Device::Cpu)?;
    let x = Tensor::from_vec(elements(105), (3, 5, 7), &Device::Cpu)?;
    assert_as_in_python(&weight, &x);
    let by_columns = |tensor: &Tensor| tensor.t()?.contiguous()?.t();
    assert_as_in_python(by_columns(&weight)?, by_columns(&x)?);
    let with_offset = |tensor: &Tensor| Tensor::stack(&[&tensor.zeros_like()?, tensor], 0)?.get(1);
    assert_as_in_python(with_offset(&weight)?.to_dtype(DType::F16)?, with_offset(&x)?);

    let weight = Array2::from_shape_vec((300, 450), elements(300 * 450)).unwrap();
    let x = Array3::from_shape_vec((3, 5, 7), elements(105)).unwrap().mapv(f64::from);
    assert_as_in_python(weight.t().as_standard_layout().into_owned().reversed_axes(), x);
    Ok(())
}

struct Block {
    fc: Linear,
}

#[profile_layer]
impl Block {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        (self.fc.forward(x)?.sqr()? + x)?.affine(1.0, -1.0)
    }
}

struct Net {
    embed: Embedding,
    block: Block,
    head: Linear,
}

#[profile_layer]
impl Net {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        self.block.forward(&self.embed.forward(ids)?)?.apply(&self.head)
    }
}

/// The embedding gives 2, `fc` 2 · 2 · 3 + 1, the block 13² + 2 - 1, and the tied head 170 · 2 · 2.
fn net() -> Net {
    let table = full(2.0, &[5, 2]);
    let block = Block { fc: Linear::new(full(3.0, &[2, 2]), Some(full(1.0, &[2]))) };
    Net { embed: Embedding::new(table.clone(), 2), block, head: Linear::new(table, None) }
}

fn run(net: &Net, id: u32) -> Vec<f32> {
    let logits = net.forward(&Tensor::new(&[id; 3], &Device::Cpu).unwrap()).unwrap();
    logits.flatten_all().unwrap().to_vec1().unwrap()
}

#[test]
fn each_call_has_its_own_tensors_and_nests_in_its_caller() {
    let _turn = begin_with(on);
    assert_eq!(run(&net(), 4), [680.0; 15]);
    let report = profiler::flush();
    let all = &report.profile().sketched_calls;
    let found: Vec<_> = all
        .iter()
        .map(|call| {
            (
                &*call.layer,
                call.op.as_deref(),
                means(&call.inputs),
                means(&call.outputs),
                call.began,
                call.ended,
            )
        })
        .collect();
    let expected = [
        ("Net", None, vec![4.0], vec![680.0], 0, 15),
        ("Net.embed", None, vec![4.0], vec![2.0], 1, 2),
        ("Net.block", None, vec![2.0], vec![170.0], 3, 12),
        ("Net.block.fc", None, vec![2.0], vec![13.0], 4, 5),
        ("Net.block", Some("sqr"), vec![13.0], vec![169.0], 6, 7),
        ("Net.block", Some("add"), vec![169.0, 2.0], vec![171.0], 8, 9),
        ("Net.block", Some("affine"), vec![171.0], vec![170.0], 10, 11),
        ("Net.head", None, vec![170.0], vec![680.0], 13, 14),
    ];
    assert_eq!(found, expected);
    assert_eq!((&*all[0].inputs[0].dtype, &*all[0].outputs[0].dtype), ("u32", "f32"));
    assert!(all[4].source.as_ref().unwrap().file.ends_with("sketches.rs"));
    assert!(all[3].outputs[0].last_position.is_some() && all[4].outputs[0].last_position.is_none());
    let run = &report.profile().run;
    assert_eq!((run.framework.as_deref(), run.device.as_deref()), (Some("candle"), Some("cpu")));
    let expected = [("Net.block.fc", 3.0), ("Net.block.fc", 1.0), ("Net.embed", 2.0), ("Net.head", 2.0)];
    assert_eq!(weights(&report), expected.map(|(layer, mean)| (layer, mean, false)));
}

#[test]
fn nothing_is_kept_by_default_and_the_rows_are_the_same() {
    let rows = |change: fn(Config) -> Config| {
        let (_turn, net) = (begin_with(change), net());
        (0..5).for_each(|id| drop(run(&net, id)));
        let report = profiler::flush();
        let profile = report.profile();
        let is_kept = [!profile.weights.is_empty(), !profile.sketched_calls.is_empty()];
        (is_kept, profile.layers.clone(), profile.ops.clone())
    };
    let (without, with) = (rows(|config| config.memory(false)), rows(|config| on(config).memory(false)));
    assert_eq!((without.0, with.0), ([false; 2], [true; 2]));
    assert_eq!((without.1, without.2), (with.1, with.2));
}

fn first_ids(report: &Report) -> Vec<(u32, f64)> {
    calls(report, "Net.embed", None).iter().map(|call| (call.pass, call.inputs[0].whole.mean)).collect()
}

#[test]
fn each_report_has_its_first_three_passes_and_the_operations_of_the_first() {
    let (_turn, net) = (begin_with(on), net());
    (0..5).for_each(|id| drop(run(&net, id)));
    let session = Session::new("late").start();
    run(&net, 4);
    assert_eq!(first_ids(&session.finish()), [(0, 4.0)]);
    let report = profiler::flush();
    assert_eq!(first_ids(&report), [(0, 0.0), (1, 1.0), (2, 2.0)]);
    assert_eq!(calls(&report, "Net.block", Some("sqr")).len(), 1);
    assert_eq!(means(&calls(&report, "Net.block", None)[2].inputs), [2.0]);

    run(&net, 3);
    let report = profiler::flush();
    assert_eq!((first_ids(&report), weights(&report).len()), (vec![(0, 3.0)], 4));
}

#[test]
fn passes_in_warm_up_steps_count() {
    let (_turn, net) = (begin_with(|config| on(config).warmup_steps(2)), net());
    for id in 0..5 {
        run(&net, id);
        profiler::step(1);
    }
    assert_eq!(first_ids(&profiler::flush()), [(0, 0.0), (1, 1.0), (2, 2.0)]);
}

#[test]
fn threads_and_replicas_share_the_three_passes() {
    let (_turn, nets) = (begin_with(on), [net(), net()]);
    std::thread::scope(|scope| {
        for net in nets.iter().chain(&nets) {
            scope.spawn(|| (0..4).for_each(|id| drop(run(net, id))));
        }
    });
    let report = profiler::flush();
    let passes = calls(&report, "Net", None);
    assert_eq!(passes.iter().map(|call| call.pass).collect::<Vec<_>>(), [0, 1, 2]);
    assert!(passes.windows(2).all(|pair| pair[0].ended < pair[1].began));
    assert_eq!(calls(&report, "Net.head", None).len(), 3);
}

struct Cell;

#[profile_layer]
impl Cell {
    fn forward(&self, state: &mut Array1<f32>) -> Array1<f32> {
        *state += 1.0;
        state.clone()
    }
}

struct Recurrent {
    cell: Cell,
}

#[profile_layer]
impl Recurrent {
    fn forward(&self, states: &[Array1<f32>]) -> Array1<f32> {
        let mut state = array![0.0];
        for _ in 0..100 {
            state = self.cell.forward(&mut state) + &states[0];
        }
        state
    }
}

#[test]
fn a_loop_keeps_its_first_calls_with_their_inputs_as_they_were() {
    let _turn = begin_with(on);
    Recurrent { cell: Cell }.forward(&vec![array![0.0]; 20]);
    let report = profiler::flush();
    let steps: Vec<_> = calls(&report, "Recurrent.cell", None)
        .iter()
        .map(|call| (call.inputs[0].whole.mean, call.outputs[0].whole.mean))
        .collect();
    assert_eq!(steps, (0..16).map(|step| (f64::from(step), f64::from(step + 1))).collect::<Vec<_>>());
    assert_eq!(calls(&report, "Recurrent", Some("add")).len(), 64);
    assert_eq!(calls(&report, "Recurrent", None)[0].inputs.len(), 8);
    assert_eq!(report.profile().run.framework.as_deref(), Some("ndarray"));
}

struct Mixed {
    norm: BatchNorm,
    packed: QMatMul,
}

#[profile_layer]
impl Mixed {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.packed.forward(&self.norm.forward_t(x, false)?)
    }
}

#[test]
fn quantised_weights_are_dequantised_and_running_statistics_are_buffers() -> Result<()> {
    let _turn = begin_with(on);
    let [mean, variance, scale, shift] = [1.0, 2.0, 3.0, 4.0].map(|value| full(value, &[32]));
    let norm = BatchNorm::new(32, mean, variance, scale, shift, 1e-5)?;
    let packed = QMatMul::from_qtensor(QTensor::quantize(&full(-8.0, &[2, 32]), GgmlDType::Q4_0)?)?;
    Mixed { norm, packed }.forward(&full(1.0, &[1, 32]))?;
    let report = profiler::flush();
    let of_norm = [(3.0, false), (4.0, false), (1.0, true), (2.0, true)];
    assert_eq!(weights(&report)[..4], of_norm.map(|(mean, is_buffer)| ("Mixed.norm", mean, is_buffer)));
    assert_eq!(weights(&report)[4..], [("Mixed.packed", -8.0, false)]);
    assert!(report.profile().weights.iter().any(|weight| weight.tensor.dtype == "q4_0"));
    assert_eq!(report.profile().totals.params, Some(128));
    Ok(())
}

/// Each of its elements takes 1,000 ns to read, and an allocation. Without any, it panics.
struct Slow(usize);

impl TensorLike for Slow {
    fn describe(&self, tensors: &mut Tensors) {
        let element = |index| {
            assert!(self.0 > 0, "it has none");
            spend(1000);
            std::hint::black_box(vec![index; 100])[0]
        };
        tensors.push_with_values(
            TensorInfo::new(&[self.0], profiler::DType::F32),
            (0..self.0.max(1)).map(element),
        );
    }
}

struct Outer {
    inner: Holder<Slow>,
}

#[profile_layer]
impl Outer {
    fn forward(&self, x: Slow) -> Slow {
        spend(5);
        let x = self.inner.forward(x);
        spend(2);
        x
    }
}

#[test]
fn reading_is_charged_to_no_row() {
    let (_turn, model) = (begin_with(on), Outer { inner: Holder(Slow(5)) });
    for _ in 0..4 {
        model.forward(Slow(3));
    }
    let report = profiler::flush();
    assert_eq!(weights(&report), [("Outer.inner", 2.0, false)]);
    assert_eq!(means(&calls(&report, "Outer.inner", None)[2].outputs), [1.0]);
    assert_eq!(times(forward(&report, "Outer")), (4, 28, 28));
    assert_eq!(times(forward(&report, "Outer.inner")), (4, 0, 0));
    assert_eq!(forward(&report, "Outer").allocated_bytes.unwrap_or(0), 0);
}

struct Opaque;

impl TensorLike for Opaque {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.push(TensorInfo::new(&[2], profiler::DType::F32));
    }
}

#[test]
fn a_tensor_that_keeps_its_values_or_panics_has_no_sketch() {
    let _turn = begin_with(on);
    let holder = Holder([1.0f32]);
    holder.forward((Opaque, [2u32, 4]));
    holder.forward(Slow(0));
    let report = profiler::flush();
    let inputs: Vec<_> = calls(&report, "Holder", None).iter().map(|call| means(&call.inputs)).collect();
    assert_eq!(inputs, [vec![3.0], vec![]]);
    let notes = &report.profile().notes;
    assert!(
        notes.iter().any(|note| note.message.starts_with("Some tensors of `Holder` did not give")),
        "{notes:?}"
    );
}

#[test]
fn a_call_that_fails_keeps_its_inputs() {
    let (_turn, net) = (begin(), net());
    profiler::configure(on(Config::new()));
    net.block.forward(&full(7.0, &[1, 3])).unwrap_err();
    let report = profiler::flush();
    let call = calls(&report, "Block.fc", None)[0];
    assert_eq!((means(&call.inputs), call.outputs.len()), (vec![7.0], 0));
}
