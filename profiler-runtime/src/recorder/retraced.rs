//! Makes a backward call of each layer that a finished pass has come through.

use super::nodes::{NodeId, ROOT};
use super::retracing::{Share, Slice};
use super::taping::TapedCall;
use super::{Recorder, Tape};
use crate::bank::News;
use crate::place::{Key, Label, Place, Role};
use crate::tally::{BoundaryTally, Count, WorkTally};
use crate::trace::Event;
use crate::training::{Cause, Gap};
use profiler_model::hash::WordHasher;

impl Recorder {
    pub(super) fn record_backward(&mut self, tape: &Tape, mut shares: Vec<Share>, slices: &[Slice]) {
        for (node, share) in self.discount(|recorder| recorder.add_layers(tape, &mut shares, slices)) {
            self.call_back(node, share.total_ns, share.own.ns);
        }
    }

    /// Gives the calls that it has added, children first.
    fn add_layers(&mut self, tape: &Tape, shares: &mut [Share], slices: &[Slice]) -> Vec<(NodeId, Share)> {
        let mut flops = vec![Count::Empty; shares.len()];
        for (position, call) in tape.calls.iter().enumerate().rev() {
            if shares[position].has_run {
                flops[call.layer].merge(call.backward_flops);
                call.parent.iter().for_each(|&parent| shares[parent].has_run = true);
            }
            if shares[position].is_bypassed {
                let path = call.place.layer_path().unwrap_or_default();
                self.report_gap(Gap { cause: Cause::Bypassed, path, op: None });
            }
        }

        let (mut nodes, mut layers) = (vec![ROOT; shares.len()], Vec::new());
        for (position, call) in
            tape.calls.iter().enumerate().filter(|&(position, _)| shares[position].has_run)
        {
            nodes[position] = match call.parent.map(|parent| nodes[parent]) {
                None => self.backward_root(call.place),
                Some(parent) if call.layer == position => self.backward_child(parent, call.place),
                Some(parent) => parent,
            };
            layers.extend((call.layer == position).then_some(position));
        }
        for slice in slices.iter().filter(|slice| shares[slice.layer].has_run) {
            let ns = slice.end.saturating_sub(slice.start);
            self.trace(Event::new(nodes[slice.layer], None, slice.start, ns, slice.heap));
        }
        let add = |position: usize| {
            let call = &tape.calls[position];
            // Past the limit on paths, a layer and its parent can share a node.
            let is_nested = call.parent.is_some_and(|parent| nodes[parent] == nodes[position]);
            self.add_backward(nodes[position], call, &shares[position], flops[position], is_nested);
            (nodes[position], shares[position])
        };
        layers.into_iter().rev().map(add).collect()
    }

    /// The node with the forward call's path, in the scopes and the phase that are open now.
    pub(super) fn backward_root(&mut self, forward: &'static Place) -> NodeId {
        let mut layers: Vec<_> = forward.ancestry().filter(|place| place.label.role == Role::Layer).collect();
        let open: Vec<_> = self.place(self.top().node).into_iter().flat_map(Place::ancestry).collect();
        let mut anchor = None;
        for place in open.into_iter().rev() {
            let is_shared = |outermost: &mut &Place| outermost.label.name == place.label.name;
            if place.label.role == Role::Layer && (layers.len() == 1 || layers.pop_if(is_shared).is_none()) {
                break;
            }
            anchor = Some(place);
        }
        let anchor = self.node_at(anchor);
        layers.into_iter().rev().fold(anchor, |parent, layer| self.backward_child(parent, layer))
    }

    fn backward_child(&mut self, parent: NodeId, forward: &'static Place) -> NodeId {
        let key = Key { site: Key::AUTOGRAD, detail: WordHasher::of(forward.key) };
        self.child(parent, key, |_| Label { backward: true, ..forward.label.clone() })
    }

    fn add_backward(&mut self, node: NodeId, call: &TapedCall, share: &Share, flops: Count, is_nested: bool) {
        // A phase that holds only the backward pass has no other word of the layer's kind.
        if let Some(description) = call.description.clone()
            && self.facts[node as usize].description.is_none()
            && self.label(node).is_some_and(|label| !label.is_other)
        {
            self.facts[node as usize].description = Some(description.clone());
            self.tell(News::Description { node, description });
        }
        let (words, start) = (self.tensors.words.end(), share.start.unwrap_or(0));
        let own = share.own;
        let sample = if is_nested {
            self.step.add(self.nodes[node as usize].part, own.ns);
            None
        } else {
            Some(self.sample(node, words, start, share.total_ns, own, share.heap))
        };
        let (subject, size) = (self.subject(call.place), &self.size);
        self.bank.write(|bank| {
            match sample {
                Some(sample) => bank.add(sample, size),
                None => bank.add_recursive(node, (own.ns, own.allocated, own.net), size),
            }
            if let Some(rare) = bank.rare_mut(node, size) {
                rare.given.merge(WorkTally { flops, bytes: Count::Unknown, ..WorkTally::default() });
                if !is_nested {
                    rare.boundary.merge(BoundaryTally::of(share.cpu_ns, share.is_launch));
                    rare.other_thread_bytes += share.other_thread_bytes;
                }
            }
            call.gradient_bytes().iter().for_each(|&bytes| bank.training.add_gradient_bytes(subject, bytes));
        });
    }
}
