//! Profiles with the trees, shapes and FLOPs of real models, and made-up times.

use profiler_model::profile::OpCategory::{Cast, Copy, Elementwise, Matmul, Normalization, Reduction};
use profiler_model::profile::*;
use profiler_report::analyse;

use crate::support::*;

fn elements(shape: &[u64]) -> u64 {
    shape.iter().product()
}

fn linear(name: &str, batch: &[u64], from: u64, to: u64) -> Spec {
    let flops = 2 * elements(batch) * from * to;
    let (inputs, output) = (vec![[batch, &[from]].concat()], [batch, &[to]].concat());
    Spec {
        inputs,
        output,
        params: Some(from * to + to),
        flops: Some(flops),
        ..leaf(name, "Linear", 9_000 + flops / 47)
    }
}

fn per_element(spec: Spec, shape: &[u64], flops_each: u64) -> Spec {
    let inputs = if spec.inputs.is_empty() { vec![shape.to_vec()] } else { spec.inputs.clone() };
    let (elementwise, self_ns) = (flops_each * elements(shape), 300 + (1 + flops_each) * elements(shape) / 2);
    Spec { inputs, output: shape.to_vec(), flops: Some(0), elementwise, self_ns, ..spec }
}

fn unary(name: &str, category: OpCategory, shape: &[u64], flops_each: u64) -> Spec {
    per_element(op(name, category, 0, &[shape], shape), shape, flops_each)
}

fn add(shape: &[u64]) -> Spec {
    per_element(op("add", Elementwise, 0, &[shape, shape], shape), shape, 1)
}

fn norm(name: &str, kind: &str, shape: &[u64], features: u64) -> Spec {
    Spec { params: Some(2 * features), ..per_element(leaf(name, kind, 0), shape, 5) }
}

/// MiniLM as candle-transformers builds it, where each `Linear` wraps candle-nn's.
pub fn bert() -> Profile {
    const HIDDEN: &[u64] = &[2, 16, 384];
    let (heads, keys, scores): (&[u64], &[u64], &[u64]) =
        (&[2, 12, 16, 32], &[2, 12, 32, 16], &[2, 12, 16, 16]);
    let dense = |name: &str, from, to| layer(name, "Linear", 110, [linear("inner", &[2, 16], from, to)]);
    let dropout = Spec { output: HIDDEN.to_vec(), ..leaf("dropout", "Dropout", 40) };
    let layer_norm = norm("layer_norm", "LayerNorm", HIDDEN, 384);
    let matmul = |a, b, out| Spec { flops: Some(393_216), ..op("matmul", Matmul, 61_000, &[a, b], out) };
    let output = |kind, from| {
        layer(
            "output",
            kind,
            400,
            [dense("dense", from, 384), dropout.clone(), add(HIDDEN), layer_norm.clone()],
        )
    };
    let block = |index: u64| {
        let mut attention = ["query", "key", "value"].map(|name| dense(name, 384, 384)).to_vec();
        attention.extend(vec![unary("contiguous", Copy, heads, 0); 4]);
        attention.extend([
            matmul(heads, keys, scores),
            unary("div", Elementwise, scores, 1),
            unary("softmax", Normalization, scores, 5),
        ]);
        attention.extend([matmul(scores, heads, heads), unary("contiguous", Copy, HIDDEN, 0)]);
        let attention = [layer("self", "BertSelfAttention", 5_200, attention), output("BertSelfOutput", 384)];
        let intermediate = [dense("dense", 384, 1536), unary("gelu_erf", Elementwise, &[2, 16, 1536], 14)];
        let parts = [
            layer("attention", "BertAttention", 250, attention),
            layer("intermediate", "BertIntermediate", 300, intermediate),
            output("BertOutput", 1536),
        ];
        layer(&format!("layers.{index}"), "BertLayer", 350 + 40 * index, parts)
    };
    let table = |name: &str, rows: u64| Spec {
        params: Some(rows * 384),
        ..per_element(leaf(name, "Embedding", 0), HIDDEN, 0)
    };
    let tables = [table("words", 30_522), table("positions", 512), table("token_types", 2)];
    let embeddings = layer(
        "embeddings",
        "BertEmbeddings",
        2_100,
        tables.into_iter().chain([add(HIDDEN), layer_norm.clone()]),
    );
    let encoder = layer("encoder", "BertEncoder", 900, (0..6).map(block));
    let mut profile = profile(&layer(
        "BertModel",
        "BertModel",
        1_500,
        [unary("to_dtype", Cast, &[2, 16], 0), embeddings, encoder],
    ));
    profile.run.program = Some("minilm".into());
    profile.system.peak_flops = peak(118e9, PeakOrigin::Calibration);
    profile.system.peak_bandwidth = peak(21.4e9, PeakOrigin::Calibration);
    let source = make!(Source { file: "src/bert.rs".into(), line: 212 });
    profile
        .never_ran
        .push(make!(Function { name: "minilm::bert::BertPooler::forward".into(), source: source }));
    analyse(&mut profile);
    profile
}

pub fn resnet18() -> Profile {
    let conv = |name: &str, from: u64, to: u64, kernel: u64, side: u64| {
        let weights = from * to * kernel * kernel;
        let flops = 2 * weights * side * side;
        let (inputs, output) = (vec![vec![1, from, side, side]], vec![1, to, side, side]);
        Spec {
            inputs,
            output,
            params: Some(weights),
            flops: Some(flops),
            ..leaf(name, "Conv2d", flops / 31 + side * 9_000)
        }
    };
    let block = |index: u64, from, to, side| {
        let shape = [1, to, side, side];
        let (bn, relu) = (|name| norm(name, "BatchNorm", &shape, to), unary("relu", Elementwise, &shape, 1));
        let mut parts = vec![
            conv("conv1", from, to, 3, side),
            bn("bn1"),
            relu.clone(),
            conv("conv2", to, to, 3, side),
            bn("bn2"),
        ];
        parts
            .extend((from != to).then(|| {
                layer("downsample", "Downsample", 300, [conv("conv", from, to, 1, side), bn("bn")])
            }));
        parts.extend([add(&shape), relu]);
        layer(&format!("blocks.{index}"), "BasicBlock", 900, parts)
    };
    let stem = [1, 64, 112, 112];
    let setting = |name: &str, value| make!(Setting { name: name.into(), values: vec![value] });
    let pool = op("max_pool2d", Reduction, 2_400_000, &[&stem], &[1, 64, 56, 56]);
    let pool = Spec {
        flops: Some(0),
        elementwise: 1_806_336,
        settings: vec![setting("kernel", 3), setting("stride", 2)],
        ..pool
    };
    let mut parts = vec![conv("conv1", 3, 64, 7, 112), norm("bn1", "BatchNorm", &stem, 64), pool];
    for (stage, from, to, side) in [(1, 64, 64, 56), (2, 64, 128, 28), (3, 128, 256, 14), (4, 256, 512, 7)] {
        parts.push(layer(
            &format!("layer{stage}"),
            "Stage",
            400,
            [block(0, from, to, side), block(1, to, to, side)],
        ));
    }
    parts.push(linear("fc", &[1], 512, 1000));
    let mut profile = profile(&layer("ResNet", "ResNet", 4_000, parts));
    analyse(&mut profile);
    profile
}

/// A debug build that trains a 784-512-256-10 network, with scopes and metrics.
pub fn mlp_training() -> Profile {
    let relu = |index, features| Spec {
        output: vec![64, features],
        ..leaf(&format!("activations.{index}"), "Relu", 60 * features)
    };
    let dense = |index, from, to| linear(&format!("layers.{index}"), &[64], from, to);
    let parts = [dense(0, 784, 512), relu(0, 512), dense(1, 512, 256), relu(1, 256), dense(2, 256, 10)];
    let mut profile = profile(&layer("Mlp", "Mlp", 800, parts));
    for layer in &mut profile.layers {
        let mut pass = layer.forward.clone().unwrap();
        for time in [&mut pass.total_ns, &mut pass.self_ns, &mut pass.counted_ns] {
            *time *= 2;
        }
        pass.flops = pass.flops.map(|flops| 2 * flops);
        layer.backward = Some(pass);
    }
    let scope = |name: &str, ns| {
        make!(Scope { name: name.into(), pass: make!(Pass { calls: CALLS, total_ns: ns, self_ns: ns }) })
    };
    profile.scopes = vec![scope("load batch", 3_100_000), scope("optimizer", 7_400_000)];
    let metric = |name: &str, sum, min, max| {
        make!(Metric { name: name.into(), count: CALLS, sum: Some(sum), min: Some(min), max: Some(max) })
    };
    profile.metrics.push(metric("loss", 8.127, 0.2113, 2.3109));
    profile.scopes[0].pass.metrics.push(metric("samples", 640.0, 64.0, 64.0));
    profile.totals.backward_ns = 2 * profile.totals.forward_ns;
    profile.totals.backward_flops = profile.totals.flops.map(|flops| 2 * flops);
    profile.totals.total_ns = 3 * profile.totals.forward_ns + 10_500_000;
    profile.run.wall_ns = profile.totals.total_ns + 900_000;
    profile.run.debug_build = true;
    analyse(&mut profile);
    profile
}

#[test]
fn the_models_have_the_sizes_that_pytorch_gives() {
    let sizes = [bert(), resnet18(), mlp_training()]
        .map(|profile| (profile.totals.params.unwrap(), profile.totals.flops.unwrap() / u128::from(CALLS)));
    assert_eq!(sizes, [(22_565_376, 684_195_840), (11_689_512, 3_628_146_688), (535_818, 68_485_120)]);
}
