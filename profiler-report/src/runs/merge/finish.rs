//! Restores the orders that a profile promises, and the figures that follow from others.

use std::cmp::Reverse;

use profiler_model::profile::{
    DeviceWork, Kernel, Latency, Layer, NativeFunction, Op, Pass, Profile, Scope, Totals,
};

use crate::rows::parents;

pub(super) fn profile(profile: &mut Profile) {
    rows(&mut profile.layers, &mut profile.ops, &mut profile.scopes);
    totals(&mut profile.totals);
    for phase in &mut profile.phases {
        rows(&mut phase.layers, &mut phase.ops, &mut phase.scopes);
        totals(&mut phase.totals);
        phase.pass.iter_mut().for_each(pass);
    }
    if let Some(samples) = &mut profile.cpu_samples {
        functions(&mut samples.ambiguous);
        functions(&mut samples.outside);
    }
    if let Some(generation) = &mut profile.generation {
        percentiles(&mut generation.first_token);
        percentiles(&mut generation.between_tokens);
        generation.by_context.sort_by_key(|entry| entry.context);
        generation.fill_rates();
    }
    profile.steps.iter_mut().for_each(|steps| percentiles(&mut steps.latency));
}

fn totals(totals: &mut Totals) {
    functions(&mut totals.functions);
    device(&mut totals.device);
    if totals.calls == 0 {
        (totals.allocated_bytes, totals.net_bytes, totals.peak_bytes) = (None, None, None);
        totals.other_thread_bytes = None;
    }
}

fn percentiles(latency: &mut Option<Latency>) {
    latency.iter_mut().filter(|latency| !latency.histogram.is_empty()).for_each(Latency::fill_percentiles);
}

fn rows(layers: &mut Vec<Layer>, ops: &mut [Op], scopes: &mut [Scope]) {
    sort_as_tree(layers);
    layers.iter_mut().flat_map(|layer| layer.forward.iter_mut().chain(&mut layer.backward)).for_each(pass);
    ops.sort_by_key(|op| Reverse(op.pass.self_ns));
    ops.iter_mut().for_each(|op| op.sites.sort_by_key(|site| Reverse(site.pass.total_ns)));
    ops.iter_mut().flat_map(|op| &mut op.sites).for_each(|site| pass(&mut site.pass));
    let ops = ops.iter_mut().map(|op| (&mut op.pass, &mut op.callers));
    for (row, callers) in ops.chain(scopes.iter_mut().map(|scope| (&mut scope.pass, &mut scope.callers))) {
        pass(row);
        callers.sort_by_key(|caller| Reverse(caller.total_ns));
        callers.iter_mut().for_each(|caller| functions(&mut caller.functions));
    }
}

fn pass(pass: &mut Pass) {
    percentiles(&mut pass.latency);
    functions(&mut pass.functions);
    device(&mut pass.device);
}

fn device(work: &mut Option<Box<DeviceWork>>) {
    if let Some(work) = work {
        percentiles(&mut work.latency);
        Kernel::rank(&mut work.kernels, Kernel::MOST_LISTED);
    }
}

fn functions(list: &mut Vec<NativeFunction>) {
    NativeFunction::rank(list, NativeFunction::MOST_LISTED);
}

/// Layers that only later runs had are at the end. This moves each below its parent.
fn sort_as_tree(layers: &mut Vec<Layer>) {
    let (mut children, mut pending) = (vec![Vec::new(); layers.len()], Vec::new());
    for (position, parent) in parents(layers).into_iter().enumerate().rev() {
        parent.map_or(&mut pending, |parent| &mut children[parent]).push(position);
    }
    let mut unsorted = std::mem::take(layers);
    while let Some(position) = pending.pop() {
        layers.push(std::mem::take(&mut unsorted[position]));
        pending.append(&mut children[position]);
    }
}
