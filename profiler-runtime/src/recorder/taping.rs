//! Notes which call makes which tensor, while a function under `autograd` runs.

use super::Recorder;
use super::frame::{Extra, Flags, Frame};
use super::nodes::NodeId;
use crate::place::{Place, Role};
use crate::tally::{Count, Description};
use crate::training::{Cause, Gap};
use profiler_model::autograd::next_tensor_id;
use profiler_model::signature::Packed;
use std::sync::Arc;

/// The calls of one forward pass. The first is the function's own, and a parent comes before its children.
#[derive(Default)]
pub(crate) struct Tape {
    pub(super) calls: Vec<TapedCall>,
    /// The id from which tensors were made by a call, in rising order.
    turns: Vec<(u64, usize)>,
}

pub(super) struct TapedCall {
    pub place: &'static Place,
    pub parent: Option<usize>,
    /// The innermost layer, which may be this call.
    pub layer: usize,
    pub description: Option<Arc<Description>>,
    /// What candle does if the backward pass comes through here.
    pub backward_flops: Count,
    has_products: bool,
    cuts_graph: bool,
}

/// A tape that is being written.
pub(super) struct Taping {
    tape: Tape,
    /// The innermost last.
    open: Vec<(NodeId, usize)>,
}

impl Tape {
    pub fn call_of(&self, tensor: u64) -> Option<usize> {
        let later = self.turns.partition_point(|&(from, _)| from <= tensor);
        Some(self.turns[later.checked_sub(1)?].1)
    }

    /// The function's path, and whether a call in it has been reported for cutting the graph.
    pub fn root(&self) -> Option<(&'static str, bool)> {
        self.calls.first().map(|root| (root.place.row_name(), root.cuts_graph))
    }
}

impl Taping {
    fn enter(&mut self, node: NodeId, place: &'static Place) {
        let (calls, parent) = (&mut self.tape.calls, self.open.last().map(|&(_, call)| call));
        let outer_layer =
            parent.filter(|_| place.label.role != Role::Layer).map(|parent| calls[parent].layer);
        self.open.push((node, calls.len()));
        self.tape.turns.push((next_tensor_id(), calls.len()));
        calls.push(TapedCall {
            place,
            parent,
            layer: outer_layer.unwrap_or(calls.len()),
            description: None,
            backward_flops: Count::Empty,
            has_products: false,
            cuts_graph: false,
        });
    }

    /// Gives the position of the call that ends.
    fn leave(&mut self, node: NodeId) -> Option<usize> {
        let depth = self.open.iter().rposition(|&(open, _)| open == node)?;
        let (_, call) = self.open[depth];
        self.open.truncate(depth.max(1));
        self.tape.turns.push((next_tensor_id(), self.open.last()?.1));
        Some(call)
    }
}

impl Recorder {
    /// Starts a tape at the innermost layer, unless one is being written.
    pub fn begin_tape(&mut self) -> bool {
        let layer = self.innermost_layer().filter(|_| self.taping.is_none()).map(|at| self.frames[at].node);
        let Some((node, place)) = layer.and_then(|node| Some((node, self.place(node)?))) else {
            return false;
        };
        let mut taping = Taping { tape: Tape::default(), open: Vec::new() };
        taping.enter(node, place);
        taping.tape.calls[0].description = self.facts[node as usize].description.clone();
        self.taping = Some(Box::new(taping));
        self.common_flags.set(Flags::OBSERVED);
        self.top_mut().flags.set(Flags::OBSERVED);
        self.top_mut().stop_predicting();
        true
    }

    pub fn end_tape(&mut self) -> Option<Tape> {
        let taping = self.taping.take()?;
        self.choose_common_flags();
        Some(taping.tape)
    }

    /// Hears of a frame that is about to begin. Its children must not take the fast path, which tells nobody.
    #[cold]
    pub(super) fn tape_start(&mut self, frame: &mut Frame) {
        let (Some(place), Some(taping)) = (self.place(frame.node), &mut self.taping) else { return };
        frame.stop_predicting();
        if !frame.flags.any(Flags::REGION.and(Flags::RECURSIVE)) {
            taping.enter(frame.node, place);
        }
    }

    #[cold]
    pub(super) fn tape_end(&mut self, frame: &Frame, extra: &Extra, words_start: usize) {
        let Some(taping) = self.taping.as_mut().filter(|_| !frame.flags.any(Flags::RECURSIVE)) else {
            return;
        };
        let Some(position) = taping.leave(frame.node) else { return };
        let (call, words) = (&mut taping.tape.calls[position], Packed(self.tensors.words.since(words_start)));
        call.description = self.facts[frame.node as usize].description.clone();
        call.count_backward(words, extra.given.flops);
        let is_cause = !call.cuts_graph && call.should_be_tracked(words) && words.has_untracked_result();
        call.cuts_graph |= is_cause;

        let &mut TapedCall { place, parent, has_products, cuts_graph, .. } = call;
        let is_op = place.label.role == Role::Op;
        if let Some(parent) = parent.map(|parent| &mut taping.tape.calls[parent]) {
            parent.has_products |= has_products && is_op;
            parent.cuts_graph |= cuts_graph;
        }
        if is_cause {
            let (path, op) = (place.layer_path().unwrap_or_default(), is_op.then_some(&*place.label.name));
            self.report_gap(Gap { cause: Cause::CutsGraph, path, op });
        }
    }

    pub fn report_gap(&mut self, gap: Gap) {
        self.bank.write(|bank| bank.training.add_gap(gap));
    }
}

impl TapedCall {
    /// For a product or a convolution in its graph, candle computes the gradients of both operands,
    /// each by a product of the same size. A `flops` option says nothing about the way back.
    fn count_backward(&mut self, words: Packed<'_>, given: Count) {
        if self.has_products {
            return;
        }
        self.backward_flops = match (words.count(), given) {
            (Some(_), _) if self.trains_only_its_bias(words) => Count::Known(0),
            (Some(counted), _) => counted.flops.checked_mul(2).into(),
            (None, Count::Empty | Count::Known(0)) => given,
            (None, _) => Count::Unknown,
        };
        self.has_products = !matches!(self.backward_flops, Count::Empty | Count::Known(0));
    }

    /// Then the layer is in the graph, and its product is not.
    fn trains_only_its_bias(&self, words: Packed<'_>) -> bool {
        let weight = self.description.as_deref().and_then(|known| known.parameters.as_ref()?.first());
        weight.is_some_and(|weight| weight.requires_grad == Some(false)) && !words.has_tracked_input()
    }

    fn should_be_tracked(&self, words: Packed<'_>) -> bool {
        words.has_tracked_input() || self.gradient_bytes().is_some()
    }

    /// The size of the layer's own parameters that get a gradient, if it has any.
    pub fn gradient_bytes(&self) -> Option<u64> {
        let parameters = self.description.as_deref()?.parameters.iter().flatten();
        let trained = parameters.filter(|parameter| parameter.requires_grad == Some(true));
        trained.filter_map(|parameter| parameter.bytes).reduce(u64::saturating_add)
    }
}
