//! From the first point that differs to the layer whose own code made the difference.

use profiler_model::profile::{SketchedCall, SketchedTensor};

use super::tensors::Basis;
use super::{Point, State, Trace, causes};
use crate::document::phrases::place;

use crate::runs::ports::{Cause, Divergence};

/// What the operations of an attention layer show of its rotary embedding.
#[derive(Clone, Copy)]
pub(super) enum Rotation<'a> {
    Unknown,
    Right,
    Wrong(&'a SketchedCall),
}

impl<'a> Rotation<'a> {
    fn wrong(self) -> Option<&'a SketchedCall> {
        if let Self::Wrong(operation) = self { Some(operation) } else { None }
    }
}

impl<'a> Trace<'a> {
    pub(super) fn blame(&self, at: usize) -> Divergence {
        let mut point = &self.points[at];
        let culprits = loop {
            let Some(culprits) = self.culprits(point) else { return self.other_inputs(point) };
            // A container that took a wrong input is not at fault for what it made of it.
            let link = self.pairing.link_of(1, culprits[1]);
            let mut earlier = self.points[..at].iter().rev().filter(|input| input.time(1) < point.time(1));
            let input = earlier.find(|input| !input.is_output && Some(input.link) == link);
            match input.filter(|input| input.state == State::Differs) {
                Some(input) => point = input,
                None => break culprits,
            }
        };
        let models = self.pairing.models;
        let [base, new] = [0, 1].map(|side| &models[side][culprits[side]]);
        // Only an operation whose operands are all right is known to be the one.
        let operation = self.origin(point, 1).operation.filter(|operation| {
            operation.layer == new.path() && operation.inputs.iter().all(|input| self.is_verified(1, input))
        });
        let rotation = self.rotation(point, culprits);
        let operation = operation.or(rotation.wrong());
        let is_its_output = point.is_output && point.is_innermost;
        let link = if is_its_output { Some(point.link) } else { self.pairing.link_of(1, culprits[1]) };
        let weights_error = link.and_then(|link| self.pairing.weights_error(link));
        let cause = match () {
            _ if point.compared.basis == Basis::Nothing => Cause::Shape,
            _ if weights_error.is_some_and(|error| error > self.precision.tolerance) => Cause::Weights,
            _ => Cause::Layer,
        };
        let source = operation.and_then(|operation| operation.source.as_ref()).or(new.layer.source.as_ref());
        Divergence {
            base: base.path().into(),
            new: new.path().into(),
            cause,
            operation: operation.and_then(|operation| operation.op.clone()),
            source: source.map(place),
            base_source: base.layer.source.as_ref().map(place),
            input_of: (!point.is_output).then(|| point.calls[1].layer.clone()),
            likely_causes: causes::likely(self, point, culprits, cause, operation, rotation),
            ..self.at_point(point)
        }
    }

    /// PyTorch has no one operation for it, so the new run's is looked up among all that the base's layer computes.
    fn rotation(&self, point: &Point, culprits: [usize; 2]) -> Rotation<'a> {
        let [base, new] = [0, 1].map(|side| {
            let (model, node) = (self.pairing.models[side], culprits[side]);
            model
                .operations_in(node..model[node].below.end)
                .filter(move |call| call.pass == point.calls[side].pass)
        });
        let base: Vec<_> = base.flat_map(|call| call.inputs.iter().chain(&call.outputs)).collect();
        let is_in_base = |tensors: &[SketchedTensor]| {
            let errors = base.iter().filter_map(|known| known.whole.distance(&tensors.first()?.whole));
            errors.into_iter().any(|error| error <= point.limit)
        };
        let mut rotation = Rotation::Unknown;
        for call in new.filter(|call| call.op.as_ref().is_some_and(|name| name.starts_with("rope"))) {
            match [&call.inputs, &call.outputs].map(|tensors| is_in_base(tensors)) {
                [_, true] => rotation = Rotation::Right,
                [true, false] => return Rotation::Wrong(call),
                [false, false] => return Rotation::Unknown,
            }
        }
        rotation
    }

    fn at_point(&self, point: &Point) -> Divergence {
        let [base, new] = self.pairing.nodes(&self.pairing.links[point.link]).map(|node| node.path().into());
        let [base_shape, new_shape] = point.compared.tensors.map(|tensor| tensor.shape.clone());
        Divergence {
            base,
            new,
            error: Some(point.compared.error).filter(|error| error.is_finite()),
            cause: Cause::Inputs,
            limit: point.limit,
            pass: point.pass,
            base_shape,
            new_shape,
            input_of: None,
            operation: None,
            source: None,
            base_source: None,
            likely_causes: Vec::new(),
        }
    }

    /// Names the outermost pair that took the tensor.
    fn other_inputs(&self, point: &Point) -> Divergence {
        let takes_it = |outer: &&Point| {
            !outer.is_output && outer.state == State::Differs && outer.calls[1].ended >= point.time(1)
        };
        self.at_point(self.points.iter().find(takes_it).unwrap_or(point))
    }

    /// The layer at fault on each side. `None` where the program made the tensor, outside the model.
    fn culprits(&self, point: &Point) -> Option<[usize; 2]> {
        let pairing = self.pairing;
        let nodes = pairing.links[point.link].first();
        if point.is_output && point.is_innermost {
            return Some(pairing.answering(&pairing.links[point.link]));
        }
        // A side whose tensor is right elsewhere has left out what the other side does, or passes the wrong one.
        let mut is_right = [0, 1].map(|side| self.is_verified(side, point.compared.tensors[side]));
        // The new run calls the layers in another order, so the one that made the base's tensor is still to come.
        let made_by = self.origin(point, 0).maker.map(|(_, call)| call);
        is_right[0] |= self.points.iter().any(|later| {
            made_by.is_some_and(|call| std::ptr::eq(call, later.calls[0]))
                && later.calls[1].began > point.time(1)
        });
        let makers = [0, 1].map(|side| self.maker(point, side).filter(|_| !is_right[side]));
        let pair_around = |side: usize, node: usize| {
            Some(pairing.links[pairing.link_of(side, node).or(pairing.owner(side, node))?].first())
        };
        match makers {
            [Some(base), Some(new)] => Some([base, new]),
            [Some(base), None] => Some([base, pair_around(0, base)?[1]]),
            [None, Some(new)] => Some([pair_around(1, new)?[0], new]),
            _ if point.is_output => Some(nodes),
            _ if is_right == [true; 2] => Some(pairing.links[pairing.owner(1, nodes[1])?].first()),
            _ => None,
        }
    }

    /// A helper with no pair may have been given a wrong input, so the layer above answers for it.
    fn maker(&self, point: &Point, side: usize) -> Option<usize> {
        let (pairing, model) = (self.pairing, self.pairing.models[side]);
        let (maker, call) = self.origin(point, side).maker?;
        let took_right = call.inputs.first().is_some_and(|input| self.is_verified(side, input));
        if model[maker].kind.may_be_operation() && took_right {
            return Some(maker);
        }
        let answers =
            |&node: &usize| pairing.link_of(side, node).is_some() || pairing.has_pair_below(side, node);
        model.upwards(maker).find(answers)
    }
}
