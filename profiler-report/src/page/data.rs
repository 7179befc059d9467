//! What the page is given of a profile, with every rate and mark that it shows. It is listed field by
//! field, so nothing bulky gets in unasked.

// `object!` names each type parameter after its field.
#![allow(non_camel_case_types)]

use profiler_model::profile::{
    Layer, Link, LinkRow, NativeFunction, OTHER, Profile, Signature, TensorShape, Totals,
};
use serde::Serialize;

use super::generation::Panel;
use super::roofline::{self, Roofline};
use super::twins;
use crate::document::phrases::{LAUNCH_TIMES, OTHER_HOLDERS, other_threads};
use crate::findings;
use crate::rows::{Crowding, Pace, Row, Rows, Sums, backward_is_partial, bound, heap, native};
use crate::slices::{Groups, pick, sort_falling, sum};
use crate::units;

/// A row can have a thousand signatures. The page lists the slowest.
const MOST_SHAPES: usize = 8;
const MOST_FUNCTIONS: usize = 12;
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
    let rows = Rows::of(profile);
    object! {
        run: &profile.run,
        whole: tables(profile.run.phase.as_deref(), &profile.totals, &profile.layers, &rows, Pace::of(profile, &rows)),
        phases: pick(&profile.phases, |of| {
            let rows = Rows::of_phase(of);
            Some(tables(Some(&of.name), &of.totals, &of.layers, &rows, Pace::of_phase(profile, of, &rows)))
        }),
        distrust: Crowding::of(profile).map(Crowding::warning),
        generation: Panel::of(profile),
        analysed: profile.thresholds.is_some(),
        findings: &profile.findings,
        critical_path: profile.critical_path.as_ref().and_then(|_| critical_path(profile, &rows)),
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

/// The path through the sums of twins, as in the terminal, and the layers for which each link stands.
fn critical_path(profile: &Profile, rows: &Rows) -> Option<impl Serialize + use<>> {
    let groups = rows.twins();
    let joined = rows.joined(&groups, &profile.system);
    let joined = Rows::of_phase(&joined);
    let path = findings::critical_path(&joined, profile)?;
    let group = |link: &Link| {
        let name = Some(&*link.name).filter(|_| link.row == LinkRow::Layer);
        let group = groups.get(joined.position(name)?)?;
        let paths = pick(&group.layers, |&layer| Some(rows.layers[layer].layer.path.clone()));
        Some(object! { pattern: group.pattern.clone(), paths: paths })
    };
    let twins = pick(&path.stages, |stage| Some(pick(&stage.chain, |link| Some(group(link)))));
    Some(object! { steps: path.steps, stages: path.stages, twins: twins })
}

/// The rows of the whole run or of one phase. They refer to a layer by its position.
fn tables<'a>(
    phase: Option<&'a str>,
    totals: &'a Totals,
    layers: &[Layer],
    rows: &Rows<'a>,
    pace: Option<Pace>,
) -> impl Serialize + use<'a> {
    let mut all = Sums::default();
    for row in &rows.all {
        all.add(&row.sums());
    }
    let mut layer_rows = Vec::new();
    for (position, row) in rows.layers.iter().enumerate() {
        layer_rows.push(layer(rows, &[position], row.layer.path.clone(), row.name));
    }
    object! {
        phase: phase,
        totals: totals,
        backward_partial: backward_is_partial(totals, layers),
        heap_caveat: heap::other_thread_bytes(totals, rows).map(other_threads),
        whole_ns: rows.whole_ns,
        pace: pace.map(|pace| format!("{}: {}", pace.title(), pace.grounds())),
        launch_warning: rows.has_only_launch_times().then_some(LAUNCH_TIMES),
        marks: Vec::from_iter(all.time_marks().map(|(_, meaning)| meaning)),
        layers: layer_rows,
        folds: folds(rows),
        operations: pick(rows.ops_and_scopes(), |row| Some(operation(row, rows))),
        rooflines: pick(&CHOICES, |&backward| Some(Roofline::new(rows, backward))),
    }
}

/// The tree with twins folded. A fold of one layer only refers to it.
fn folds<'a>(rows: &Rows<'a>) -> impl Serialize + use<'a> {
    let folds = rows.folded();
    let mut paths = twins::paths(rows, &folds).into_iter();
    pick(&folds, |fold| {
        let path = paths.next()?;
        Some(object! {
            layers: fold.layers.clone(),
            parent: fold.parent,
            repeats: fold.repeats,
            together: (fold.layers.len() > 1).then(|| layer(rows, &fold.layers, path, &fold.name)),
        })
    })
}

/// One layer, or several twins together.
fn layer<'a>(rows: &Rows<'a>, members: &[usize], path: String, label: &str) -> impl Serialize + use<'a> {
    let first = &rows.layers[members[0]];
    let only = Some(first.layer).filter(|_| members.len() == 1);
    let both = rows.sums(members, &[]);
    let mut passes = Vec::new();
    // A choice has sums of its own where they are not those of the one pass that it shows.
    let mut sums = [Some(both), None, None];
    for backward in [false, true] {
        let members = pick(members, |&member| rows.layers.get(member));
        let of = pick(&members, |member| member.passes.iter().find(|row| row.backward == backward).copied());
        let own_ns = sum(&members, |member| member.own_ns[usize::from(backward)]);
        if of.is_empty() {
            sums[1 + usize::from(backward)] = Some(Sums { own_ns, ..Sums::default() });
            continue;
        }
        passes.push(pass(&of));
        if own_ns == both.own_ns && first.passes.len() == 1 {
            sums[0] = None;
        }
    }
    let says_anything = |sums: &&Sums| sums.finished || sums.own_ns > 0;
    let outputs = pick(members, |&member| rows.layers[member].layer.activation_bytes);
    object! {
        name: path,
        label: label.to_owned(),
        parent: first.parent,
        kind: &first.layer.kind,
        params: both.params,
        params_partial: both.params_partial,
        checkpoint_name: only.map(|layer| &layer.checkpoint_name),
        activation_bytes: sum(&outputs, |&bytes| bytes),
        health: only.map(|layer| &layer.health),
        source: &first.layer.source,
        passes: passes,
        sums: pick(&sums, |sums| Some(sums.as_ref().filter(says_anything).map(figures))),
    }
}

/// An operation or a scope.
fn operation<'a>(row: &Row<'a>, rows: &Rows) -> impl Serialize + use<'a> {
    let call = |layer: Option<usize>, backward: bool, Sums { calls, total_ns, self_ns, .. }, sampled| {
        object! {
            layer: layer,
            backward: backward,
            calls: calls,
            total_ns: total_ns,
            self_ns: self_ns,
            functions: functions(sampled, self_ns),
        }
    };
    let mut callers = Vec::new();
    let mut by_direction = [Sums::default(); 2];
    for caller in row.callers() {
        let sums = Sums::of_caller(row.pass, caller);
        by_direction[usize::from(caller.backward)].add(&sums);
        callers.push(call(rows.position(caller.layer.as_deref()), caller.backward, sums, &caller.functions));
    }
    if callers.is_empty() {
        callers.push(call(None, false, row.sums(), &row.pass.functions));
    }
    // A choice has sums of its own where it shows only some of the calls.
    let is_in_both = by_direction[0].finished && by_direction[1].finished;
    let part = |backward: bool| is_in_both.then(|| figures(&by_direction[usize::from(backward)]));
    object! {
        name: row.name(),
        is_scope: row.op().is_none(),
        kind: row.kind().unwrap_or(row.type_name()),
        moves_data: row.only_moves_data(),
        pass: pass(&[*row]),
        callers: callers,
        sums: pick(&CHOICES, |choice| Some(choice.and_then(part))),
    }
}

/// One row, or the same pass of several twins.
fn pass(rows: &[Row]) -> impl Serialize + use<> {
    let pooled = (rows.len() > 1).then(|| twins::pooled(rows));
    let pass = pooled.as_ref().unwrap_or(rows[0].pass);
    let mut sums = Sums::default();
    for row in rows {
        sums.add(&row.sums());
    }
    let mut shapes = shapes(&pass.signatures);
    let more_shapes = shapes.len().saturating_sub(MOST_SHAPES);
    shapes.truncate(MOST_SHAPES);
    object! {
        title: rows[0].direction().unwrap_or("all calls"),
        figures: figures(&sums),
        supplied_calls: pass.supplied_calls,
        net_bytes: pass.net_bytes,
        roofline_share: roofline::share(rows),
        bound: bound(rows[0].pass),
        latency: pass.latency.clone(),
        outputs: pass.output_shapes.clone(),
        shapes: shapes,
        more_shapes: more_shapes,
        shapes_mark: time_mark(&Sums { launch_time: pass.launch_time, ..sums }),
        device: pass.device.as_ref().map(|work| object! {
            idle_ns: work.idle_ns,
            launches: work.launches,
            copied_bytes: work.copied_bytes,
            allocated_bytes: work.allocated_bytes,
            kernels: work.kernels.clone(),
        }),
        metrics: pass.metrics.clone(),
        functions: functions(&pass.functions, sums.self_ns),
    }
}

/// Each with its calls and their time, the slowest first.
fn shapes(signatures: &[Signature]) -> Vec<(String, u64, u64)> {
    let texts = pick(signatures, |signature| Some(describe(signature)));
    let mut alike = Groups::default();
    for (position, text) in texts.iter().enumerate() {
        alike.add(text, position);
    }
    let mut shapes = pick(&alike.members, |members| {
        let calls = sum(members, |&member| signatures[member].calls);
        Some((texts[members[0]].clone(), calls, sum(members, |&member| signatures[member].total_ns)))
    });
    sort_falling(&mut shapes, |&(.., total_ns)| total_ns as f64);
    shapes
}

/// Each with its CPU time, and its part of `self_ns`.
fn functions(sampled: &[NativeFunction], self_ns: u64) -> Vec<(String, u64, u64)> {
    let first = native::together(&[sampled], MOST_FUNCTIONS);
    let parts = native::parts_of_self_time(&first, self_ns);
    pick(&parts, |&(function, ns)| Some((function.name.clone(), function.cpu_ns, ns)))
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
        mark: time_mark(sums),
        host_ns: sums.host_ns,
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

fn time_mark(sums: &Sums) -> String {
    sums.time_marks().map(|(mark, _)| mark).collect()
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
