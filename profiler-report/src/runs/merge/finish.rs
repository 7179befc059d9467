//! Restores the orders that a profile promises, and the figures that follow from others.

use std::cmp::Reverse;

use profiler_model::profile::{Layer, Op, Pass, Scope, TensorShape};

use crate::analysis::parents;

pub(super) fn rows(layers: &mut Vec<Layer>, ops: &mut [Op], scopes: &mut [Scope]) {
    sort_as_tree(layers);
    layers.iter_mut().flat_map(|layer| layer.forward.iter_mut().chain(&mut layer.backward)).for_each(pass);
    ops.sort_by_key(|op| Reverse(op.pass.self_ns));
    let ops = ops.iter_mut().map(|op| (&mut op.pass, &mut op.callers));
    for (row, callers) in ops.chain(scopes.iter_mut().map(|scope| (&mut scope.pass, &mut scope.callers))) {
        pass(row);
        callers.sort_by_key(|caller| Reverse(caller.total_ns));
    }
}

fn pass(pass: &mut Pass) {
    if let Some(latency) = pass.latency.as_mut().filter(|latency| !latency.histogram.is_empty()) {
        latency.fill_percentiles();
    }
    if let Some(commonest) = pass.signatures.iter().find(|signature| !signature.other) {
        let shapes = |tensors: &[TensorShape]| tensors.iter().map(|tensor| tensor.shape.clone()).collect();
        (pass.input_shapes, pass.output_shapes) = (shapes(&commonest.inputs), shapes(&commonest.outputs));
    }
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
