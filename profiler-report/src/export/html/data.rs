//! What the page is given of a profile. It is listed field by field, so nothing bulky gets in unasked.

use std::cmp::Reverse;
use std::collections::HashMap;

use profiler_model::profile::*;
use serde::Serialize;

use crate::rows::{parents, positions};
use crate::units;

/// A row can have a thousand signatures. The page lists the slowest.
const MOST_SHAPES: usize = 8;

#[derive(Serialize)]
pub(super) struct Data<'a> {
    run: &'a Run,
    whole: Rows<'a>,
    phases: Vec<Rows<'a>>,
    analysed: bool,
    findings: &'a [Finding],
    critical_path: &'a Option<CriticalPath>,
    steps: &'a Option<Steps>,
    memory: &'a Memory,
    first_non_finite: &'a Option<NonFinite>,
    system: &'a System,
    merged: &'a Option<Merged>,
    metrics: &'a [Metric],
    never_ran: &'a [Function],
    notes: &'a [Note],
}

impl<'a> Data<'a> {
    pub(super) fn of(profile: &'a Profile) -> Self {
        let of_phase = |phase: &'a Phase| {
            Rows::new(Some(&phase.name), &phase.totals, &phase.layers, &phase.ops, &phase.scopes)
        };
        Self {
            run: &profile.run,
            whole: Rows::new(
                profile.run.phase.as_deref(),
                &profile.totals,
                &profile.layers,
                &profile.ops,
                &profile.scopes,
            ),
            phases: profile.phases.iter().map(of_phase).collect(),
            analysed: profile.thresholds.is_some(),
            findings: &profile.findings,
            critical_path: &profile.critical_path,
            steps: &profile.steps,
            memory: &profile.memory,
            first_non_finite: &profile.first_non_finite,
            system: &profile.system,
            merged: &profile.merged,
            metrics: &profile.metrics,
            never_ran: &profile.never_ran,
            notes: &profile.notes,
        }
    }
}

/// The rows of the whole run or of one phase. They refer to a layer by its position.
#[derive(Serialize)]
struct Rows<'a> {
    phase: Option<&'a str>,
    totals: &'a Totals,
    layers: Vec<LayerRow<'a>>,
    ops: Vec<CalledRow<'a>>,
    scopes: Vec<CalledRow<'a>>,
}

impl<'a> Rows<'a> {
    fn new(
        phase: Option<&'a str>,
        totals: &'a Totals,
        layers: &'a [Layer],
        ops: &'a [Op],
        scopes: &'a [Scope],
    ) -> Self {
        let positions = positions(layers);
        let of_op =
            |op: &'a Op| CalledRow::new(&op.name, Some(op.category), &op.pass, &op.callers, &positions);
        let of_scope = |scope: &'a Scope| CalledRow {
            checkpoint: scope.checkpoint,
            ..CalledRow::new(&scope.name, None, &scope.pass, &scope.callers, &positions)
        };
        Self {
            phase,
            totals,
            layers: layers.iter().zip(parents(layers)).map(|(layer, at)| LayerRow::new(layer, at)).collect(),
            ops: ops.iter().map(of_op).collect(),
            scopes: scopes.iter().map(of_scope).collect(),
        }
    }
}

#[derive(Serialize)]
struct LayerRow<'a> {
    name: &'a str,
    parent: Option<usize>,
    kind: &'a str,
    params: Option<u64>,
    activation_bytes: Option<u64>,
    health: &'a Option<Health>,
    source: &'a Option<Source>,
    forward: Option<Figures<'a>>,
    backward: Option<Figures<'a>>,
}

impl<'a> LayerRow<'a> {
    fn new(layer: &'a Layer, parent: Option<usize>) -> Self {
        Self {
            name: &layer.path,
            parent,
            kind: &layer.kind,
            params: layer.total_params.or(layer.params),
            activation_bytes: layer.activation_bytes,
            health: &layer.health,
            source: &layer.source,
            forward: layer.forward.as_ref().map(Figures::of),
            backward: layer.backward.as_ref().map(Figures::of),
        }
    }
}

/// An operation or a scope.
#[derive(Serialize)]
struct CalledRow<'a> {
    name: &'a str,
    category: Option<OpCategory>,
    checkpoint: bool,
    pass: Figures<'a>,
    callers: Vec<Call>,
}

#[derive(Serialize)]
struct Call {
    layer: Option<usize>,
    backward: bool,
    calls: u64,
    total_ns: u64,
    self_ns: u64,
}

impl<'a> CalledRow<'a> {
    fn new(
        name: &'a str,
        category: Option<OpCategory>,
        pass: &'a Pass,
        callers: &[Caller],
        positions: &HashMap<&str, usize>,
    ) -> Self {
        let call = |&Caller { ref layer, backward, calls, total_ns, self_ns, .. }: &Caller| {
            let layer = layer.as_deref().and_then(|path| positions.get(path).copied());
            Call { layer, backward, calls, total_ns, self_ns }
        };
        let &Pass { calls, total_ns, self_ns, .. } = pass;
        let uncalled =
            callers.is_empty().then_some(Call { layer: None, backward: false, calls, total_ns, self_ns });
        let callers = callers.iter().map(call).chain(uncalled).collect();
        Self { name, category, checkpoint: false, pass: Figures::of(pass), callers }
    }
}

#[derive(Serialize)]
struct Figures<'a> {
    calls: u64,
    supplied_calls: u64,
    total_ns: u64,
    self_ns: u64,
    cpu_ns: Option<u64>,
    counted_ns: u64,
    too_short: bool,
    launch_time: bool,
    flops: Option<u128>,
    elementwise_flops: Option<u128>,
    bytes_moved: Option<u128>,
    roofline_share: Option<f64>,
    bound: Option<Bound>,
    allocated_bytes: Option<u64>,
    net_bytes: Option<i64>,
    peak_bytes: Option<u64>,
    latency: &'a Option<Latency>,
    outputs: &'a [Vec<u64>],
    shapes: Vec<Shapes>,
    more_shapes: usize,
    metrics: &'a [Metric],
}

impl<'a> Figures<'a> {
    fn of(pass: &'a Pass) -> Self {
        let mut signatures: Vec<_> = pass.signatures.iter().collect();
        signatures.sort_by_key(|signature| Reverse(signature.total_ns));
        Self {
            calls: pass.calls,
            supplied_calls: pass.supplied_calls,
            total_ns: pass.total_ns,
            self_ns: pass.self_ns,
            cpu_ns: pass.cpu_ns,
            counted_ns: pass.counted_ns,
            too_short: pass.too_short,
            launch_time: pass.launch_time,
            flops: pass.flops,
            elementwise_flops: pass.elementwise_flops,
            bytes_moved: pass.bytes_moved,
            roofline_share: pass.rates.as_ref().and_then(|rates| rates.roofline_share),
            bound: pass.rates.as_ref().and_then(|rates| rates.bound),
            allocated_bytes: pass.allocated_bytes,
            net_bytes: pass.net_bytes,
            peak_bytes: pass.peak_bytes,
            latency: &pass.latency,
            outputs: &pass.output_shapes,
            more_shapes: signatures.len().saturating_sub(MOST_SHAPES),
            shapes: signatures.into_iter().take(MOST_SHAPES).map(Shapes::of).collect(),
            metrics: &pass.metrics,
        }
    }
}

/// A signature in words.
#[derive(Serialize)]
struct Shapes {
    text: String,
    calls: u64,
    total_ns: u64,
}

impl Shapes {
    fn of(signature: &Signature) -> Self {
        let text = if signature.other { OTHER.into() } else { describe(signature) };
        Self { text, calls: signature.calls, total_ns: signature.total_ns }
    }
}

/// Such as `f32 2×3, f32 3×4 → f32 2×4; stride 2`.
fn describe(signature: &Signature) -> String {
    let tensor = |tensor: &TensorShape| {
        let device = if tensor.device == "cpu" { String::new() } else { format!(" on {}", tensor.device) };
        format!("{}\u{a0}{}{device}", tensor.dtype, units::shape(&tensor.shape))
    };
    let list = |tensors: &[TensorShape]| tensors.iter().map(tensor).collect::<Vec<_>>().join(", ");
    let mut text = list(&signature.inputs);
    if !signature.outputs.is_empty() {
        text += &format!(" → {}", list(&signature.outputs));
    }
    if signature.truncated {
        text += ", …";
    }
    for Setting { name, values, .. } in &signature.settings {
        let values: Vec<_> = values.iter().map(i64::to_string).collect();
        text += &format!("; {name} {}", values.join(","));
    }
    text.trim_start().into()
}
