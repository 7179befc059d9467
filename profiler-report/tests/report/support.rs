//! Builds consistent profiles from a short description of a model.

use std::cmp::Reverse;

use profiler_model::profile::*;

/// The profile's records are non-exhaustive, so they cannot be written as literals.
macro_rules! make {
    ($type:ty { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut record = <$type>::default();
        $(record.$field = $value;)*
        record
    }};
}
pub(crate) use make;

pub const CALLS: u64 = 10;

/// A layer or an operation, with the figures of one call, less its children.
#[derive(Clone, Default)]
pub struct Spec {
    pub name: String,
    pub kind: String,
    pub self_ns: u64,
    pub inputs: Vec<Vec<u64>>,
    pub output: Vec<u64>,
    pub params: Option<u64>,
    pub flops: Option<u64>,
    pub elementwise: u64,
    pub settings: Vec<Setting>,
    pub category: Option<OpCategory>,
    pub children: Vec<Spec>,
}

pub fn layer(name: &str, kind: &str, self_ns: u64, children: impl IntoIterator<Item = Spec>) -> Spec {
    let children: Vec<_> = children.into_iter().collect();
    let output = children.last().map(|child| child.output.clone()).unwrap_or_default();
    Spec { name: name.into(), kind: kind.into(), self_ns, output, children, ..Spec::default() }
}

pub fn leaf(name: &str, kind: &str, self_ns: u64) -> Spec {
    layer(name, kind, self_ns, [])
}

pub fn op(name: &str, category: OpCategory, self_ns: u64, inputs: &[&[u64]], output: &[u64]) -> Spec {
    let inputs = inputs.iter().map(|shape| shape.to_vec()).collect();
    Spec { category: Some(category), inputs, output: output.to_vec(), ..leaf(name, "", self_ns) }
}

pub fn tensor(shape: &[u64], device: &str) -> TensorShape {
    let bytes = 4 * shape.iter().product::<u64>();
    make!(TensorShape { shape: shape.to_vec(), dtype: "f32".into(), device: device.into(), bytes: bytes })
}

pub fn timed(total_ns: u64) -> Pass {
    make!(Pass { calls: 1, total_ns: total_ns, self_ns: total_ns })
}

pub fn peak(per_second: f64, origin: PeakOrigin) -> Option<Peak> {
    Some(make!(Peak { per_second: per_second, origin: origin }))
}

/// The profile of [`CALLS`] forward calls of a model.
pub fn profile(root: &Spec) -> Profile {
    let mut profile = make!(Profile { format_version: FORMAT_VERSION });
    let whole = record(&mut profile, root, None);
    profile.ops.sort_by_key(|op| Reverse(op.pass.self_ns));
    let passes = profile.layers.iter().flat_map(Layer::passes).chain(profile.ops.iter().map(|op| &op.pass));
    let calls = passes.map(|pass| pass.calls).sum();
    let params = profile.layers[0].total_params;
    profile.totals = make!(Totals {
        params: params,
        param_bytes: params.map(|params| 4 * params),
        flops: whole.flops,
        elementwise_flops: whole.elementwise_flops,
        flop_coverage: Some(whole.counted_ns as f64 / whole.total_ns.max(1) as f64),
        calls: calls,
        total_ns: whole.total_ns,
        forward_ns: whole.total_ns,
        allocated_bytes: whole.allocated_bytes,
        net_bytes: whole.net_bytes,
        peak_bytes: whole.peak_bytes,
    });
    profile.run.wall_ns = whole.total_ns / 10 * 11;
    profile.run.overhead =
        Some(make!(Overhead { per_call_ns: 31.0, total_ns: 31 * calls, shortest_reliable_ns: 100 }));
    profile
}

fn record(profile: &mut Profile, spec: &Spec, parent: Option<&str>) -> Pass {
    let mut pass = own_pass(spec);
    if let Some(category) = spec.category {
        record_op(profile, spec, category, parent, &pass);
        return pass;
    }
    let path = parent.map_or(spec.name.clone(), |parent| format!("{parent}.{}", spec.name));
    let position = profile.layers.len();
    profile.layers.push(make!(Layer {
        path: path.clone(),
        parent: parent.map(Into::into),
        kind: spec.kind.clone(),
        params: spec.params,
        source: Some(make!(Source { file: "src/model.rs".into(), line: 10 + 3 * spec.kind.len() as u32 })),
    }));
    for child in &spec.children {
        include(&mut pass, &record(profile, child, Some(&path)));
    }
    finish(&mut pass);
    pass.signatures[0].total_ns = pass.total_ns;
    profile.layers[position].total_params =
        profile.layers[position..].iter().filter_map(|layer| layer.params).reduce(|a, b| a + b);
    profile.layers[position].forward = Some(pass.clone());
    pass
}

fn record_op(profile: &mut Profile, spec: &Spec, category: OpCategory, layer: Option<&str>, pass: &Pass) {
    if !profile.ops.iter().any(|op| op.name == spec.name) {
        profile.ops.push(make!(Op { name: spec.name.clone(), category: category }));
    }
    let op = profile.ops.iter_mut().find(|op| op.name == spec.name).unwrap();
    include(&mut op.pass, pass);
    op.pass.calls += pass.calls;
    op.pass.self_ns += pass.self_ns;
    finish(&mut op.pass);
    let new = &pass.signatures[0];
    match op
        .pass
        .signatures
        .iter_mut()
        .find(|known| known.inputs == new.inputs && known.settings == new.settings)
    {
        Some(known) => {
            known.calls += new.calls;
            known.total_ns += new.total_ns;
            known.flops = add(known.flops, new.flops);
        }
        None => op.pass.signatures.push(new.clone()),
    }
    op.pass.input_shapes = op.pass.signatures[0].inputs.iter().map(|input| input.shape.clone()).collect();
    op.callers.push(make!(Caller {
        layer: layer.map(Into::into),
        calls: pass.calls,
        total_ns: pass.total_ns,
        self_ns: pass.self_ns
    }));
}

fn own_pass(spec: &Spec) -> Pass {
    let tensors =
        |shapes: &[Vec<u64>]| -> Vec<_> { shapes.iter().map(|shape| tensor(shape, "cpu")).collect() };
    let output_shapes: Vec<_> = [spec.output.clone()].into_iter().filter(|shape| !shape.is_empty()).collect();
    let (inputs, outputs) = (tensors(&spec.inputs), tensors(&output_shapes));
    let size = |tensors: &[TensorShape]| tensors.iter().map(|tensor| tensor.bytes).sum::<u64>();
    let weights_read = if spec.flops > Some(0) { 4 * spec.params.unwrap_or(0) } else { 0 };
    let made = if spec.children.is_empty() { size(&outputs) } else { 0 };
    let counted = |count: u64| spec.flops.map(|_| u128::from(CALLS * count));
    let (total_ns, flops) = (CALLS * spec.self_ns, counted(spec.flops.unwrap_or(0)));
    make!(Pass {
        calls: CALLS,
        total_ns: total_ns,
        self_ns: total_ns,
        flops: flops,
        elementwise_flops: counted(spec.elementwise),
        bytes_moved: counted(size(&inputs) + size(&outputs) + weights_read),
        counted_ns: spec.flops.map_or(0, |_| total_ns),
        allocated_bytes: Some(CALLS * made),
        net_bytes: Some((CALLS * made) as i64),
        peak_bytes: Some(made),
        input_shapes: spec.inputs.clone(),
        output_shapes: output_shapes,
        signatures: vec![make!(Signature {
            inputs: inputs,
            outputs: outputs,
            settings: spec.settings.clone(),
            calls: CALLS,
            total_ns: total_ns,
            flops: flops,
        })],
    })
}

fn add<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

fn include(pass: &mut Pass, child: &Pass) {
    pass.total_ns += child.total_ns;
    pass.counted_ns += child.counted_ns;
    pass.flops = add(pass.flops, child.flops);
    pass.elementwise_flops = add(pass.elementwise_flops, child.elementwise_flops);
    pass.bytes_moved = add(pass.bytes_moved, child.bytes_moved);
    pass.allocated_bytes = add(pass.allocated_bytes, child.allocated_bytes);
    pass.net_bytes = child.net_bytes;
    pass.peak_bytes = pass.peak_bytes.max(child.peak_bytes);
}

fn finish(pass: &mut Pass) {
    let mean = pass.total_ns / pass.calls;
    let percent = |percent: u64| mean * percent / 100;
    pass.too_short = mean < 100;
    pass.latency = Some(make!(Latency {
        first_ns: percent(140),
        mean_ns: mean as f64,
        std_dev_ns: mean as f64 / 7.0,
        min_ns: percent(90),
        max_ns: percent(140),
        p50_ns: percent(96),
        p95_ns: percent(130),
        p99_ns: percent(140),
        histogram: vec![(percent(90), pass.calls - 1), (percent(138), 1)],
    }));
}
