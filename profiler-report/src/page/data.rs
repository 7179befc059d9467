//! What the page is given of a profile, with every rate and mark that it shows. It is listed field by
//! field, so nothing bulky gets in unasked.

// `object!` names each type parameter after its field.
#![allow(non_camel_case_types)]

use profiler_model::profile::{Layer, OTHER, Profile, Signature, TensorShape, Totals};
use serde::Serialize;

use super::roofline::Roofline;
use crate::document::phrases::{OTHER_HOLDERS, other_threads};
use crate::rows::{Crowding, LayerRow, Row, Rows, Sums, backward_is_partial, bound, heap};
use crate::slices::{pick, sort_falling};
use crate::units;

/// A row can have a thousand signatures. The page lists the slowest.
const MOST_SHAPES: usize = 8;
/// What the switch of passes can be set to, in its order: both, forward and backward.
const CHOICES: [Option<bool>; 3] = [None, Some(false), Some(true)];

/// A JSON object. Unlike `json!`, it borrows its values and builds no tree of them.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {{
        #[derive(Serialize)]
        struct Object<$($key),*> { $($key: $key),* }
        Object { $($key: $value),* }
    }};
}

pub(super) fn of(profile: &Profile) -> impl Serialize {
    object! {
        run: &profile.run,
        whole: tables(profile.run.phase.as_deref(), &profile.totals, &profile.layers, &Rows::of(profile)),
        phases: pick(&profile.phases, |of| Some(tables(Some(&of.name), &of.totals, &of.layers, &Rows::of_phase(of)))),
        distrust: Crowding::of(profile).map(Crowding::warning),
        analysed: profile.thresholds.is_some(),
        findings: &profile.findings,
        critical_path: &profile.critical_path,
        steps: &profile.steps,
        memory: &profile.memory,
        held: profile.memory.peak.as_ref().map(|peak| object! {
            parts: heap::held(peak),
            caveat: heap::is_shared(peak).then_some(OTHER_HOLDERS),
        }),
        first_non_finite: &profile.first_non_finite,
        system: &profile.system,
        merged: &profile.merged,
        metrics: &profile.metrics,
        never_ran: &profile.never_ran,
        notes: &profile.notes,
    }
}

/// The rows of the whole run or of one phase. They refer to a layer by its position.
fn tables<'a>(
    phase: Option<&'a str>,
    totals: &'a Totals,
    layers: &[Layer],
    rows: &Rows<'a>,
) -> impl Serialize + use<'a> {
    object! {
        phase: phase,
        totals: totals,
        backward_partial: backward_is_partial(totals, layers),
        heap_caveat: heap::other_thread_bytes(totals, rows).map(other_threads),
        whole_ns: rows.whole_ns,
        layers: pick(&rows.layers, |row| Some(layer(row))),
        operations: pick(rows.ops_and_scopes(), |row| Some(operation(row, rows))),
        rooflines: pick(&CHOICES, |&backward| Some(Roofline::new(rows, backward))),
    }
}

fn layer<'a>(row: &LayerRow<'a>) -> impl Serialize + use<'a> {
    // A choice has sums of its own where they are not those of the one pass that it shows.
    let sums = |backward: Option<bool>| match backward {
        None if matches!(&row.passes[..], [only] if only.own_ns == row.sums.own_ns) => None,
        None => Some(row.sums),
        Some(backward) if row.passes.iter().any(|pass| pass.backward == backward) => None,
        Some(backward) => Some(Sums { own_ns: row.own_ns[usize::from(backward)], ..Sums::default() }),
    };
    let says_anything = |sums: &Sums| sums.finished || sums.own_ns > 0;
    object! {
        name: &row.layer.path,
        label: row.name,
        parent: row.parent,
        kind: &row.layer.kind,
        params: row.sums.params,
        params_partial: row.sums.params_partial,
        checkpoint_name: &row.layer.checkpoint_name,
        activation_bytes: row.layer.activation_bytes,
        health: &row.layer.health,
        source: &row.layer.source,
        passes: pick(&row.passes, |row| Some(pass(row))),
        sums: pick(&CHOICES, |&choice| Some(sums(choice).filter(says_anything).as_ref().map(figures))),
    }
}

/// An operation or a scope.
fn operation<'a>(row: &Row<'a>, rows: &Rows) -> impl Serialize + use<'a> {
    let call = |layer: Option<usize>, backward: bool, Sums { calls, total_ns, self_ns, .. }| {
        object! { layer: layer, backward: backward, calls: calls, total_ns: total_ns, self_ns: self_ns }
    };
    let mut callers = Vec::new();
    let mut by_direction = [Sums::default(); 2];
    for caller in row.callers() {
        let sums = Sums::of_caller(row.pass, caller);
        by_direction[usize::from(caller.backward)].add(&sums);
        callers.push(call(rows.position(caller.layer.as_deref()), caller.backward, sums));
    }
    if callers.is_empty() {
        callers.push(call(None, false, row.sums()));
    }
    // A choice has sums of its own where it shows only some of the calls.
    let is_in_both = by_direction[0].finished && by_direction[1].finished;
    let part = |backward: bool| is_in_both.then(|| figures(&by_direction[usize::from(backward)]));
    object! {
        name: row.name(),
        is_scope: row.op().is_none(),
        kind: row.kind().unwrap_or(row.type_name()),
        moves_data: row.only_moves_data(),
        pass: pass(row),
        callers: callers,
        sums: pick(&CHOICES, |choice| Some(choice.and_then(part))),
    }
}

fn pass<'a>(row: &Row<'a>) -> impl Serialize + use<'a> {
    let pass = row.pass;
    let mut slowest = pick(&pass.signatures, Some);
    sort_falling(&mut slowest, |signature| signature.total_ns as f64);
    slowest.truncate(MOST_SHAPES);
    object! {
        title: row.direction().unwrap_or("all calls"),
        figures: figures(&row.sums()),
        supplied_calls: pass.supplied_calls,
        net_bytes: pass.net_bytes,
        roofline_share: pass.rates.as_ref().and_then(|rates| rates.roofline_share),
        bound: bound(pass),
        latency: &pass.latency,
        outputs: &pass.output_shapes,
        shapes: pick(&slowest, |signature| Some((describe(signature), signature.calls, signature.total_ns))),
        more_shapes: pass.signatures.len() - slowest.len(),
        metrics: &pass.metrics,
    }
}

#[inline(never)]
fn figures(sums: &Sums) -> impl Serialize + use<> {
    let float = |count: Option<u128>| count.map(|count| count as f64);
    object! {
        calls: sums.finished.then_some(sums.calls),
        total_ns: sums.finished.then_some(sums.total_ns),
        self_ns: sums.finished.then_some(sums.self_ns),
        own_ns: sums.own_ns,
        too_short: sums.too_short(),
        launch_time: sums.launch_time,
        flops_partial: sums.flops_partial,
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
