//! Makes a backward call of each layer that a finished pass has come through.

use super::Tape;
use super::stretches::{Pass, Share};
use super::tape::TapedCall;
use crate::record::nodes::{NodeId, ROOT};
use crate::record::rows::Call;
use crate::record::stack::Stack;
use crate::record::timeline;
use crate::tally::Event;
use crate::training::{Cause, Gap};
use crate::tree::{Key, Label, Place, Role};
use profiler_model::stats::Stats;
use profiler_model::work::{Count, Counts};
use std::sync::Arc;

/// Gives the calls that it has added, children first.
pub(super) fn record(
    stack: &mut Stack,
    tape: &Tape,
    Pass { calls: mut shares, slices, .. }: Pass,
) -> Vec<(NodeId, Stats)> {
    let mut flops = vec![Count::Empty; shares.len()];
    for (position, call) in tape.calls.iter().enumerate().rev() {
        if shares[position].has_run {
            flops[call.layer].merge(call.backward_flops);
            if let Some(parent) = call.parent {
                shares[parent].has_run = true;
            }
        }
        if shares[position].is_bypassed {
            let path = call.place.layer_path().cloned().unwrap_or_default();
            stack.report_gap(Gap { cause: Cause::Bypassed, path, op: None });
        }
    }

    let mut nodes = vec![ROOT; shares.len()];
    let mut layers = Vec::new();
    for (position, call) in tape.calls.iter().enumerate().filter(|&(position, _)| shares[position].has_run) {
        nodes[position] = match call.parent.map(|parent| nodes[parent]) {
            None => backward_root(stack, &call.place),
            Some(parent) if call.layer == position => backward_child(stack, parent, &call.place),
            Some(parent) => parent,
        };
        layers.extend((call.layer == position).then_some(position));
    }
    let add = |position: usize| {
        let call = &tape.calls[position];
        // Past the limit on paths, a layer and its parent can share a node.
        let is_nested = call.parent.is_some_and(|parent| nodes[parent] == nodes[position]);
        (
            nodes[position],
            add_call(stack, nodes[position], call, &shares[position], flops[position], is_nested),
        )
    };
    let added = layers.into_iter().rev().map(add).collect();
    for slice in slices.iter().filter(|slice| shares[slice.layer].has_run) {
        let event = timeline::event(slice.start, slice.end.saturating_sub(slice.start), &slice.stats);
        stack.trace(Event { place: stack.nodes.hot[nodes[slice.layer] as usize].id, ..event });
    }
    added
}

/// The node with the forward call's path, in the scopes and the phase that are open now.
pub(super) fn backward_root(stack: &mut Stack, forward: &Arc<Place>) -> NodeId {
    let mut layers: Vec<_> = forward.ancestry().filter(|place| place.role() == Role::Layer).collect();
    let innermost = stack.place().clone();
    let mut anchor = ROOT;
    for place in Vec::from_iter(innermost.ancestry()).into_iter().rev() {
        let is_shared = |outermost: &mut &Arc<Place>| outermost.label.name == place.label.name;
        if place.role() == Role::Layer && (layers.len() == 1 || layers.pop_if(is_shared).is_none()) {
            break;
        }
        anchor = stack.node_at(place);
    }
    layers.into_iter().rev().fold(anchor, |parent, layer| backward_child(stack, parent, layer))
}

fn backward_child(stack: &mut Stack, parent: NodeId, forward: &Place) -> NodeId {
    let key = Key { site: Key::AUTOGRAD, detail: forward.key.hash() };
    stack.child(parent, key, &|| Label { backward: true, ..forward.label.clone() })
}

fn add_call(
    stack: &mut Stack,
    node: NodeId,
    taped: &TapedCall,
    share: &Share,
    flops: Count,
    is_nested: bool,
) -> Stats {
    // A phase that holds only the backward pass has no other word of the layer's kind.
    if let Some(description) = &taped.description
        && stack.nodes.facts[node as usize].description.is_none()
        && !stack.nodes.label(node).is_surplus()
    {
        stack.set_description(node, description.clone());
    }
    let whole = Stats { calls: 1, ..share.stats };
    let whole = if share.start.is_some() { whole } else { whole.with_cpu(None) };
    let stats = if is_nested { whole.as_recursive() } else { whole };
    let call = Call { node, words_start: stack.tensors.words.end(), start: share.start.unwrap_or(0), stats };
    let subject = stack.subject(&taped.place);
    stack.record_cold(&call, None, &|buffer, row| {
        buffer.rare(row).given.merge(Counts { flops, bytes: Count::Unknown, ..Counts::default() });
        if let Some(bytes) = taped.gradient_bytes() {
            buffer.training.add_gradient_bytes(subject.clone(), bytes);
        }
    });
    whole
}
