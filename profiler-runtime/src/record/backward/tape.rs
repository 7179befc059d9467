//! Notes which call makes which tensor, while a function under `autograd` runs.

use super::Backward;
use crate::record::frame::{Flags, Frame, Token};
use crate::record::stack::Stack;
use crate::training::{Cause, Gap};
use crate::tree::{Description, Place, Role};
use profiler_model::autograd::next_tensor_id;
use profiler_model::signature::Packed;
use profiler_model::work::Count;
use std::sync::Arc;

/// The calls of one forward pass. The first is the function's own, and a parent comes before its children.
#[derive(Default)]
pub(crate) struct Tape {
    pub(super) calls: Vec<TapedCall>,
    /// The id from which tensors were made by a call, in rising order.
    turns: Vec<(u64, usize)>,
}

pub(super) struct TapedCall {
    pub place: Arc<Place>,
    pub parent: Option<usize>,
    /// The innermost layer, which may be this call.
    pub layer: usize,
    pub description: Option<Arc<Description>>,
    /// What autograd does if the backward pass comes through here.
    pub backward_flops: Count,
    has_products: bool,
    cuts_graph: bool,
}

/// A tape that is being written.
#[derive(Default)]
pub(super) struct Taping {
    pub tape: Tape,
    /// The innermost last.
    open: Vec<(Token, usize)>,
}

impl Tape {
    pub fn call_of(&self, tensor: u64) -> Option<usize> {
        let later = self.turns.partition_point(|&(from, _)| from <= tensor);
        Some(self.turns[later.checked_sub(1)?].1)
    }

    /// The function's path, and whether a call in it has been reported for cutting the graph.
    pub fn root(&self) -> Option<(Arc<str>, bool)> {
        self.calls.first().map(|root| (root.place.row_name().clone(), root.cuts_graph))
    }
}

impl Taping {
    fn enter(&mut self, stack: &Stack, frame: &Frame) {
        let facts = &stack.nodes.facts[frame.node as usize];
        let calls = &mut self.tape.calls;
        let parent = self.open.last().map(|&(_, call)| call);
        let outer_layer =
            parent.filter(|_| facts.place.role() != Role::Layer).map(|parent| calls[parent].layer);
        self.open.push((frame.token, calls.len()));
        self.tape.turns.push((next_tensor_id(), calls.len()));
        calls.push(TapedCall {
            place: facts.place.clone(),
            parent,
            layer: outer_layer.unwrap_or(calls.len()),
            description: facts.description.clone(),
            backward_flops: Count::Empty,
            has_products: false,
            cuts_graph: false,
        });
    }

    /// Gives the position of the call that ends.
    fn leave(&mut self, token: Token) -> Option<usize> {
        let depth = self.open.iter().rposition(|&(open, _)| open == token)?;
        let (_, call) = self.open[depth];
        self.open.truncate(depth.max(1));
        self.tape.turns.push((next_tensor_id(), self.open.last()?.1));
        Some(call)
    }
}

impl Backward {
    pub fn is_taping(&self) -> bool {
        self.taping.is_some()
    }

    pub(super) fn begin_tape(&mut self, stack: &Stack) -> bool {
        let Some(layer) = stack.innermost_layer().filter(|_| !self.is_taping()) else { return false };
        self.taping.insert(Box::default()).enter(stack, &stack.frames[layer]);
        true
    }

    /// Hears of the frame that has just been opened.
    pub fn enter(&mut self, stack: &Stack) {
        let top = stack.top();
        if let Some(taping) =
            self.taping.as_mut().filter(|_| !top.flags.any(Flags::REGION.and(Flags::RECURSIVE)))
        {
            taping.enter(stack, top);
        }
    }

    /// Hears of a frame that has ended. `given` is what its `flops` option gave.
    pub fn leave(&mut self, stack: &Stack, frame: &Frame, given: Count, words_start: usize) {
        let Some(taping) = &mut self.taping else { return };
        let Some(position) = taping.leave(frame.token) else { return };
        let words = stack.tensors.words.since(words_start);
        let call = &mut taping.tape.calls[position];
        call.description.clone_from(&stack.nodes.facts[frame.node as usize].description);
        call.count_backward(words, given);
        let is_cause = !call.cuts_graph && call.should_be_tracked(words) && words.has_untracked_result();
        call.cuts_graph |= is_cause;

        let place = stack.nodes.place(frame.node);
        let is_op = place.role() == Role::Op;
        let TapedCall { parent, has_products, cuts_graph, .. } = *call;
        if let Some(parent) = parent.map(|parent| &mut taping.tape.calls[parent]) {
            parent.has_products |= has_products && is_op;
            parent.cuts_graph |= cuts_graph;
        }
        if is_cause {
            let path = place.layer_path().cloned().unwrap_or_default();
            stack.report_gap(Gap {
                cause: Cause::CutsGraph,
                path,
                op: is_op.then(|| place.label.name.clone()),
            });
        }
    }
}

impl TapedCall {
    /// For a product or a convolution in its graph, autograd computes the gradients of both operands,
    /// each by a product of the same size. A `flops` option says nothing about the way back.
    fn count_backward(&mut self, words: Packed<'_>, given: Count) {
        if self.has_products {
            return;
        }
        self.backward_flops = match (words.count(), given) {
            (Some(_), _) if self.trains_only_its_bias(words) => Count::Known(0),
            (Some(counted), _) => counted.flops.times(2),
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
