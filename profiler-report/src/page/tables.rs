//! The rows of the whole run or of one phase, with every figure and mark that the page shows of them.

use profiler_model::profile::{
    Bound, Health, Latency, Metric, OTHER, Signature, Source, TensorShape, Totals,
};
use serde::Serialize;

use super::roofline::Roofline;
use crate::lists::{pick, sort_falling};
use crate::rows::{LayerRow, Row, Rows, Sums};
use crate::units;

/// A row can have a thousand signatures. The page lists the slowest.
const MOST_SHAPES: usize = 8;
/// What the switch of passes can be set to, in its order: both, forward and backward.
const CHOICES: [Option<bool>; 3] = [None, Some(false), Some(true)];

/// Rows refer to a layer by its position.
#[derive(Serialize)]
pub(super) struct Tables<'a> {
    phase: Option<&'a str>,
    totals: &'a Totals,
    whole_ns: u64,
    layers: Vec<LayerData<'a>>,
    /// Operations and scopes.
    operations: Vec<OperationData<'a>>,
    /// For each of the choices.
    rooflines: Vec<Roofline>,
}

#[derive(Serialize)]
struct LayerData<'a> {
    name: &'a str,
    label: &'a str,
    parent: Option<usize>,
    kind: &'a str,
    params: Option<u64>,
    activation_bytes: Option<u64>,
    health: &'a Option<Health>,
    source: &'a Option<Source>,
    passes: Vec<PassData<'a>>,
    /// For each of the choices, where the figures are not those of the one pass that it shows.
    sums: Vec<Option<Figures>>,
}

#[derive(Serialize)]
struct OperationData<'a> {
    name: &'a str,
    is_scope: bool,
    kind: &'a str,
    moves_data: bool,
    pass: PassData<'a>,
    callers: Vec<CallerData>,
    /// For each of the choices, where it shows only some of the calls.
    sums: Vec<Option<Figures>>,
}

#[derive(Serialize)]
struct CallerData {
    layer: Option<usize>,
    backward: bool,
    calls: u64,
    total_ns: u64,
    self_ns: u64,
}

#[derive(Serialize)]
struct PassData<'a> {
    title: &'a str,
    figures: Figures,
    supplied_calls: u64,
    net_bytes: Option<i64>,
    roofline_share: Option<f64>,
    bound: Option<Bound>,
    latency: &'a Option<Latency>,
    outputs: &'a Vec<Vec<u64>>,
    /// Each signature in words, with its calls and its time.
    shapes: Vec<(String, u64, u64)>,
    more_shapes: usize,
    metrics: &'a Vec<Metric>,
}

#[derive(Serialize)]
struct Figures {
    calls: Option<u64>,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    own_ns: u64,
    too_short: bool,
    launch_time: bool,
    partly_counted: bool,
    cores: Option<f64>,
    flops: Option<f64>,
    elementwise_flops: Option<f64>,
    bytes_moved: Option<f64>,
    flop_rate: Option<f64>,
    byte_rate: Option<f64>,
    intensity: Option<f64>,
    allocated_bytes: Option<u64>,
    peak_bytes: Option<u64>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(phase: Option<&'a str>, totals: &'a Totals, rows: &Rows<'a>) -> Self {
        Self {
            phase,
            totals,
            whole_ns: rows.whole_ns,
            layers: pick(&rows.layers, |row| Some(layer(row))),
            operations: pick(rows.ops_and_scopes(), |row| Some(operation(row, rows))),
            rooflines: pick(&CHOICES, |&backward| Some(Roofline::new(rows, backward))),
        }
    }
}

fn layer<'a>(row: &LayerRow<'a>) -> LayerData<'a> {
    let sums = |backward: Option<bool>| match backward {
        None if matches!(&row.passes[..], [only] if only.sums().own_ns == row.sums.own_ns) => None,
        None => Some(row.sums),
        Some(backward) if row.passes.iter().any(|pass| pass.backward == backward) => None,
        Some(backward) => Some(Sums { own_ns: row.own_ns[usize::from(backward)], ..Sums::default() }),
    };
    let says_anything = |sums: &Sums| sums.finished || sums.own_ns > 0;
    LayerData {
        name: &row.layer.path,
        label: row.name,
        parent: row.parent,
        kind: &row.layer.kind,
        params: row.sums.params,
        activation_bytes: row.layer.activation_bytes,
        health: &row.layer.health,
        source: &row.layer.source,
        passes: pick(&row.passes, |row| Some(pass(row))),
        sums: pick(&CHOICES, |&choice| Some(sums(choice).filter(says_anything).as_ref().map(figures))),
    }
}

fn operation<'a>(row: &Row<'a>, rows: &Rows) -> OperationData<'a> {
    let mut callers = pick(row.callers(), |from| {
        let layer = rows.position(from.layer.as_deref());
        Some(CallerData {
            layer,
            backward: from.backward,
            calls: from.calls,
            total_ns: from.total_ns,
            self_ns: from.self_ns,
        })
    });
    if callers.is_empty() {
        let Sums { calls, total_ns, self_ns, .. } = row.sums();
        callers.push(CallerData { layer: None, backward: false, calls, total_ns, self_ns });
    }
    let part = |backward: bool| {
        let mut sums = Sums::default();
        for caller in row.callers().iter().filter(|caller| caller.backward == backward) {
            sums.add(&Sums::of_caller(row.pass, caller));
        }
        (sums.finished && !row.is_all_in(backward)).then(|| figures(&sums))
    };
    OperationData {
        name: row.name(),
        is_scope: row.op().is_none(),
        kind: row.kind().unwrap_or(row.type_name()),
        moves_data: row.only_moves_data(),
        pass: pass(row),
        callers,
        sums: pick(&CHOICES, |choice| Some(choice.and_then(part))),
    }
}

fn pass<'a>(row: &Row<'a>) -> PassData<'a> {
    let pass = row.pass;
    let mut slowest = pick(&pass.signatures, Some);
    sort_falling(&mut slowest, |signature| signature.total_ns as f64);
    slowest.truncate(MOST_SHAPES);
    PassData {
        title: row.direction().unwrap_or("all calls"),
        figures: figures(&row.sums()),
        supplied_calls: pass.supplied_calls,
        net_bytes: pass.net_bytes,
        roofline_share: pass.rates.as_ref().and_then(|rates| rates.roofline_share),
        bound: pass.rates.as_ref().and_then(|rates| rates.bound),
        latency: &pass.latency,
        outputs: &pass.output_shapes,
        shapes: pick(&slowest, |signature| Some((describe(signature), signature.calls, signature.total_ns))),
        more_shapes: pass.signatures.len() - slowest.len(),
        metrics: &pass.metrics,
    }
}

#[inline(never)]
fn figures(sums: &Sums) -> Figures {
    let float = |count: Option<u128>| count.map(|count| count as f64);
    Figures {
        calls: sums.finished.then_some(sums.calls),
        total_ns: sums.finished.then_some(sums.total_ns),
        self_ns: sums.finished.then_some(sums.self_ns),
        own_ns: sums.own_ns,
        too_short: sums.too_short(),
        launch_time: sums.launch_time,
        partly_counted: sums.partly_counted(),
        cores: sums.cores(),
        flops: float(sums.flops),
        elementwise_flops: float(sums.elementwise_flops),
        bytes_moved: float(sums.bytes_moved),
        flop_rate: sums.flops_per_second(),
        byte_rate: sums.bytes_per_second(),
        intensity: sums.per_byte(sums.flops).filter(|&intensity| intensity > 0.0),
        allocated_bytes: sums.allocated_bytes,
        peak_bytes: sums.peak_bytes,
    }
}

/// Such as `f32 2×3, f32 3×4 → f32 2×4; stride 2`.
fn describe(signature: &Signature) -> String {
    if signature.other {
        return OTHER.into();
    }
    let tensor = |tensor: &TensorShape| {
        let device = if tensor.device == "cpu" { String::new() } else { format!(" on {}", tensor.device) };
        format!("{}\u{a0}{}{device}", tensor.dtype, units::shape(&tensor.shape))
    };
    let mut text = units::list(", ", &signature.inputs, tensor);
    if !signature.outputs.is_empty() {
        text += &format!(" → {}", units::list(", ", &signature.outputs, tensor));
    }
    if signature.truncated {
        text += ", …";
    }
    for setting in &signature.settings {
        text += &format!("; {} {}", setting.name, units::list(",", &setting.values, i64::to_string));
    }
    text.trim_start().into()
}
