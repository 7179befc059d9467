//! Annotated models, from the call to the report.

use crate::support::{cpu, ones};
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn_cnn::{Cnn, backward, stripes};
use burn_core as burn;
use burn_nn::attention::{MhaCache, MhaInput, MultiHeadAttention, MultiHeadAttentionConfig};
use burn_nn::conv::{Conv2d, Conv2dConfig};
use burn_nn::{Linear, LinearConfig, Lstm, LstmConfig, Relu};
use profiler::LayerLike;
use profiler::{Config, Report, profile_layer};
use profiler_model::Tensors;
use profiler_model::profile::{NoteKind, Pass};
use std::sync::{Mutex, PoisonError};

/// A flush takes every thread's calls, so these tests take turns.
pub fn record<T>(run: impl FnOnce() -> T) -> Report {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    drop(profiler::flush());
    run();
    profiler::flush()
}

fn forward<'a>(report: &'a Report, path: &str) -> &'a Pass {
    report.layer(path).and_then(|layer| layer.forward.as_ref()).unwrap_or_else(|| panic!("no {path}"))
}

#[test]
fn the_network_has_a_row_for_each_layer() {
    let report = record(|| Cnn::new(&cpu()).forward(stripes(2, &cpu()).0));
    let (first, second, head) = (2 * 2 * 16 * 16 * 8 * 9, 2 * 2 * 8 * 8 * 16 * 8 * 9, 2 * 2 * 16 * 2);
    let expected = [
        ("Cnn", "Cnn", 0, first + second + head),
        ("Cnn.blocks.0", "Block", 0, first),
        ("Cnn.blocks.0.conv", "Conv2d", 8 * 9 + 8, first),
        ("Cnn.blocks.0.norm", "BatchNorm", 2 * 8, 0),
        ("Cnn.blocks.0.pool", "MaxPool2d", 0, 0),
        ("Cnn.blocks.1", "Block", 0, second),
        ("Cnn.blocks.1.conv", "Conv2d", 16 * 8 * 9 + 16, second),
        ("Cnn.blocks.1.norm", "BatchNorm", 2 * 16, 0),
        ("Cnn.blocks.1.pool", "MaxPool2d", 0, 0),
        ("Cnn.pool", "AdaptiveAvgPool2d", 0, 0),
        ("Cnn.head", "Linear", 16 * 2 + 2, head),
    ];
    assert_eq!(report.layers().len(), expected.len());
    for (path, kind, params, flops) in expected {
        let (pass, layer) = (forward(&report, path), report.layer(path).unwrap());
        assert_eq!((&layer.kind[..], layer.params, pass.flops), (kind, Some(params), Some(flops)), "{path}");
    }
    assert_eq!((report.totals().params, report.totals().flops), (Some(1_330), Some(368_768)));
    let conv = forward(&report, "Cnn.blocks.1.conv");
    assert_eq!(
        (&conv.input_shapes[0][..], &conv.output_shapes[0][..]),
        (&[2, 8, 8, 8][..], &[2, 16, 8, 8][..])
    );
    assert_eq!(report.op("relu").map(|op| op.pass.calls), Some(2));
}

#[test]
fn the_backward_pass_is_timed_as_a_whole_and_the_report_says_so() {
    let device = cpu().autodiff();
    let loss = || Cnn::new(&device).forward(stripes(2, &device).0).sum();
    let note = |report: &Report| {
        let mut notes = report.profile().notes.iter().filter(|note| note.kind == NoteKind::Autograd);
        notes.next().unwrap().message.clone()
    };
    assert!(note(&record(|| loss().backward())).contains(r#"#[profile_layer(name = "Cnn", backward)]"#));

    let report = record(|| backward(&loss()));
    let timed = report.layers().iter().filter(|layer| layer.backward.is_some());
    assert_eq!(timed.map(|layer| &layer.path).collect::<Vec<_>>(), ["Cnn"]);
    assert!(note(&report).contains("only the whole pass"));
    let text = report.to_string();
    assert!(text.contains(" (backward)  ") && text.contains("That leaves out the backward pass"), "{text}");
}

#[derive(Module, Debug)]
struct Scaled {
    linear: Linear,
    scale: Param<Tensor<2>>,
}

#[profile_layer(autograd)]
impl Scaled {
    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        self.linear.forward(x) * self.scale.val()
    }
}

#[test]
fn values_go_to_the_layer_that_owns_them() {
    let device = cpu().autodiff();
    let mut linear = LinearConfig::new(2, 1).with_bias(false).init(&device);
    linear.weight = Param::from_data([[1.0], [0.0]], &device);
    let model = Scaled { linear, scale: Param::from_data([[2.0]], &device) };
    let report = record(|| {
        profiler::configure(Config::new().health(true));
        let output = model.forward(Tensor::from_data([[3.0, 4.0]], &device));
        profiler::module_gradients(&model, &output.sum().backward());
        profiler::configure(Config::new().health(false));
    });

    // The parameters, the output and the gradients.
    let norms = |path| {
        let health = report.layer(path).unwrap().health.clone().unwrap();
        [health.parameters, health.activations, health.gradients]
            .map(|values| values.unwrap().l2_norm.unwrap())
    };
    assert_eq!((norms("Scaled.linear"), norms("Scaled")), ([1.0, 3.0, 10.0], [2.0, 6.0, 3.0]));
    assert_eq!(report.layer("Scaled.linear").unwrap().gradient_bytes, Some(8));
    let notes = report.profile().notes.iter().filter(|note| note.kind == NoteKind::Autograd);
    assert_eq!(notes.map(|note| note.message.starts_with("burn")).collect::<Vec<_>>(), [true]);
}

#[derive(Module, Debug)]
struct Convolutions {
    layers: Vec<Conv2d>,
}

#[profile_layer]
impl Convolutions {
    fn forward(&self, mut x: Tensor<4>) -> Tensor<4> {
        for layer in &self.layers {
            x = layer.forward(x);
        }
        x
    }
}

#[test]
fn a_weight_counts_once_however_often_it_is_used() {
    let model = Convolutions { layers: vec![Conv2dConfig::new([1, 1], [3, 3]).init(&cpu())] };
    let report = record(|| model.forward(model.forward(ones([1, 1, 5, 5]))));
    assert_eq!(report.totals().params, Some(10));

    let shared = Conv2dConfig::new([3, 3], [3, 3]).with_bias(false).init(&cpu());
    let report = record(|| Convolutions { layers: vec![shared; 4] }.forward(ones([1, 3, 9, 9])));
    assert_eq!(report.totals().params, Some(81));
}

#[derive(Module, Debug)]
struct Container {
    scale: Param<Tensor<2>>,
    first: Linear,
    second: Linear,
    unused: Option<Linear>,
}

#[profile_layer]
impl Container {
    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        self.second.forward(self.first.forward(x)).matmul(self.scale.val())
    }
}

fn container() -> Container {
    let linear = || LinearConfig::new(2, 2).init(&cpu());
    Container { scale: Param::from_tensor(ones([2, 1])), first: linear(), second: linear(), unused: None }
}

#[test]
fn a_container_has_its_own_weights_and_operations() {
    let report = record(|| container().forward(ones([3, 2])));
    assert_eq!((report.layer("Container").unwrap().params, report.totals().params), (Some(2), Some(14)));
    assert_eq!(report.op("matmul").unwrap().pass.flops, Some(2 * 3 * 2));
    assert_eq!(report.totals().flops, Some(2 * 3 * (4 + 4 + 2)));
}

#[test]
fn a_layer_that_never_runs_stays_lazy() {
    let model = Container { unused: Some(LinearConfig::new(9, 9).init(&cpu())), ..container() };
    let report = record(|| model.forward(ones([3, 2])));
    assert_eq!(forward(&report, "Container").calls, 1);
    assert!(!model.unused.unwrap().weight.is_initialized());
}

#[derive(Module, Debug)]
struct Sequence {
    lstm: Lstm,
    attention: MultiHeadAttention,
    cached: MultiHeadAttention,
}

#[profile_layer]
impl Sequence {
    fn forward(&self, x: Tensor<3>, cache: &mut MhaCache) -> Tensor<3> {
        let (x, _) = self.lstm.forward(x, None);
        let x = self.attention.forward(MhaInput::self_attn(x)).context;
        self.cached.forward_cache(MhaInput::self_attn(x), cache).context
    }
}

#[test]
fn layers_that_give_more_than_a_tensor_are_counted_unless_they_use_a_cache() {
    let attention = || MultiHeadAttentionConfig::new(4, 2).init(&cpu());
    let model = Sequence {
        lstm: LstmConfig::new(5, 4, true).init(&cpu()),
        attention: attention(),
        cached: attention(),
    };
    let report = record(|| model.forward(ones([2, 1, 5]), &mut MhaCache::autoregressive()));
    assert_eq!(forward(&report, "Sequence.lstm").flops, Some(2 * 4 * 2 * 4 * (5 + 4)));
    assert_eq!(forward(&report, "Sequence.attention").flops, Some(2 * 2 * (4 * 4 * 4 + 2 * 4)));
    assert_eq!(forward(&report, "Sequence.cached").flops, None);
}

#[derive(Module, Debug)]
struct InPlace {
    relu: Relu,
}

#[profile_layer]
impl InPlace {
    fn forward(&self, x: Tensor<1>) -> Tensor<1> {
        self.relu.forward(x).mul_scalar(2.0).exp()
    }
}

#[test]
fn burn_still_reuses_a_buffer_in_place() {
    const BYTES: u64 = 4_000_000;
    let (model, x) = (InPlace { relu: Relu }, ones([1_000_000]));
    // Other tests' threads have no span open, so what they allocate meanwhile is taken off.
    let allocated = |x| {
        let report = record(|| model.forward(x));
        let pass = forward(&report, "InPlace");
        pass.allocated_bytes.unwrap() - pass.other_thread_bytes.unwrap()
    };
    assert!(allocated(x.clone()) >= BYTES, "a shared buffer has to be copied");
    assert!(allocated(x) < BYTES / 100);
}

#[profile_layer(shallow)]
fn read(x: &Tensor<3>, layer: &Lstm, tensors: &mut Tensors) {
    profiler_adapters::describe(x, tensors);
    tensors.words.push_work(layer.work().unwrap());
}

#[test]
fn reading_a_tensor_and_a_formula_allocates_nothing() {
    let (x, layer) = (ones([1, 2, 3]), LstmConfig::new(3, 4, true).init(&cpu()));
    layer.forward(x.clone(), None);
    let mut tensors = Tensors::default();
    tensors.words.reserve(16);
    let report = record(|| read(&x, &layer, &mut tensors));
    let pass = forward(&report, "read");
    assert_eq!(pass.allocated_bytes.unwrap() - pass.other_thread_bytes.unwrap(), 0);
}
