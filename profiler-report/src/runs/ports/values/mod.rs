//! Follows the values through both models, to the first difference that lasts.
//!
//! The inputs and outputs of the pairs are *points*, in the order in which the new run reached them. Sides may
//! differ at a point and still compute the same: in a layout, or in where a residual is added. Such a difference is
//! gone at a later point, and a fault is not.

mod blame;
mod causes;
mod origins;
mod tensors;

use std::collections::HashSet;

use profiler_model::profile::{SketchedCall, SketchedTensor};

use self::origins::{Identity, Origin, Origins, identity};
use self::tensors::{Basis, Compared, UNRELATED};
pub(super) use self::tensors::{computes_the_same, outputs_agree, shows_in};
use super::kind::Kind;
use super::model::{Model, Node};
use super::pairing::{Link, Pairing};
use super::precision::{Precision, is_float};
use super::{Cause, Divergence, LayerError};

/// Rounding errors grow along a model, but not by this factor in one layer.
const GROWTH: f64 = 8.0;
/// Nor by this much, which is less for quantised weights.
const LARGEST_STEP: f64 = 0.35;
/// However much rounding has added up, an error beyond this is no rounding.
const HIGHEST_LIMIT: f64 = 0.9;
/// Another layout changes a tensor by more. A smaller error that is gone later was only diluted.
const LEAST_LAYOUT_ERROR: f64 = 0.01;
/// The sums of a residual stream dilute an error, but not by this factor.
const MOST_DILUTION: f64 = 100.0;
/// The rounding of a norm's sums in `f32` stretches its output by less.
const LEAST_STRETCH: f64 = 2e-6;
/// Where only a larger one would explain a stretch, small terms were lost in the sum beside very large ones.
const LARGEST_EPSILON: f64 = 2e-3;
/// How many passes of each side to skip, in case one warmed up on another input.
const SKIPS: [[u32; 2]; 5] = [[0, 0], [0, 1], [1, 0], [0, 2], [2, 0]];

pub(super) struct Trace<'a> {
    pairing: &'a Pairing<'a>,
    origins: [Origins<'a>; 2],
    points: Vec<Point<'a>>,
    /// The tensors that agree with one of the other side.
    verified: [HashSet<Identity>; 2],
    pub precision: Precision,
}

struct Point<'a> {
    link: usize,
    is_innermost: bool,
    is_output: bool,
    calls: [&'a SketchedCall; 2],
    /// Counted from the first that is compared.
    pass: u32,
    compared: Compared<'a>,
    /// The error up to which it agrees.
    limit: f64,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Agrees,
    Differs,
    /// The sides hold different things here, which says nothing of their results.
    Unlike,
}

impl Point<'_> {
    fn time(&self, side: usize) -> u64 {
        if self.is_output { self.calls[side].ended } else { self.calls[side].began }
    }

    /// The input of a container is judged where it reaches a layer inside.
    fn is_evidence(&self) -> bool {
        self.state == State::Differs && (self.is_output || self.is_innermost)
    }
}

impl<'a> Trace<'a> {
    /// `None` where no values can be compared.
    pub fn of(pairing: &'a Pairing<'a>) -> Option<Self> {
        let precision = Precision::of(pairing.models.map(|model| model.profile));
        let mut traces = SKIPS.into_iter().map(|skips| Self::after(pairing, skips, &precision));
        let first = traces.next().filter(|trace| !trace.points.is_empty())?;
        let has_other_inputs =
            |trace: &Self| trace.divergence().is_some_and(|first| first.cause == Cause::Inputs);
        if !has_other_inputs(&first) {
            return Some(first);
        }
        traces.find(|trace| trace.errors().next().is_some() && !has_other_inputs(trace)).or(Some(first))
    }

    fn after(pairing: &'a Pairing<'a>, skips: [u32; 2], precision: &Precision) -> Self {
        let mut points = Vec::new();
        for (position, link) in pairing.links.iter().enumerate() {
            add_points(pairing, position, link, skips, &mut points);
        }
        points.sort_by_key(|point| point.time(1));
        let origins = [0, 1].map(|side| Origins::of(pairing.models[side], skips[side]));
        let mut trace =
            Self { pairing, origins, points, verified: Default::default(), precision: precision.clone() };
        trace.judge();
        trace.excuse();
        trace
    }

    fn origin(&self, point: &Point, side: usize) -> Origin<'a> {
        self.origins[side].get(point.compared.tensors[side])
    }

    /// The input point of the same call.
    fn input_of(&self, output: usize) -> Option<&Point<'a>> {
        let call = self.points[output].calls[1];
        let at = self.points.partition_point(|point| point.time(1) < call.began);
        self.points.get(at).filter(|point| !point.is_output && std::ptr::eq(point.calls[1], call))
    }

    fn is_verified(&self, side: usize, tensor: &SketchedTensor) -> bool {
        self.verified[side].contains(&identity(tensor))
    }

    /// Holds each point against the rounding so far.
    fn judge(&mut self) {
        let mut rounding = 0.0_f64;
        for at in 0..self.points.len() {
            let point = &self.points[at];
            let Compared { tensors, basis, error } = point.compared;
            let is_exact = !tensors.into_iter().any(is_float);
            let limit = if is_exact {
                0.0
            } else {
                (GROWTH * rounding)
                    .min(rounding + LARGEST_STEP)
                    .min(HIGHEST_LIMIT)
                    .max(self.precision.tolerance)
            };
            let is_given = [0, 1].map(|side| !point.is_output && self.origin(point, side).maker.is_none());
            let input = point.is_output.then(|| self.input_of(at)).flatten();
            let limit = input.and_then(|input| self.limit_for_epsilon(point, input)).unwrap_or(limit);
            let took = |basis| {
                input.is_some_and(|input| input.state == State::Agrees && input.compared.basis == basis)
            };
            let is_comparable = match basis {
                _ if is_given == [true; 2] => true,
                Basis::Nothing if point.is_output => point.is_innermost && took(Basis::Elements),
                Basis::Nothing => !point.compared.may_be_part(),
                // The one position may be another, such as a class token.
                Basis::LastPosition => {
                    error < UNRELATED || took(Basis::LastPosition) || point.compared.factor().is_some()
                }
                _ => {
                    input.is_none_or(|input| input.state != State::Unlike)
                        || error <= limit
                        || !point.is_innermost
                }
            };
            let state = match () {
                _ if !is_comparable => State::Unlike,
                _ if error <= limit => State::Agrees,
                _ => State::Differs,
            };
            // From here on the programs feed their models differently, as when they sample other tokens.
            if point.pass > 0 && point.is_innermost && state != State::Agrees && is_given == [true; 2] {
                let pass = point.pass;
                self.points.truncate(at);
                return self.points.retain(|point| point.pass < pass || point.state == State::Agrees);
            }
            if state == State::Agrees {
                rounding = rounding.max(error);
                for side in [0, 1] {
                    self.verified[side].insert(identity(tensors[side]));
                }
            }
            (self.points[at].limit, self.points[at].state) = (limit, state);
        }
    }

    /// Another epsilon changes a norm's output by hardly more than rounding does. But it shrinks or stretches all
    /// numbers alike, which moves their mean magnitude as far, and rounding does not.
    fn limit_for_epsilon(&self, output: &Point, input: &Point) -> Option<f64> {
        let nodes = self.pairing.nodes(&self.pairing.links[output.link]);
        let is_norm =
            nodes.iter().any(|node| matches!(node.kind, Kind::Norm | Kind::BatchNorm)) && output.is_innermost;
        let limit = input.compared.error.max(LEAST_STRETCH);
        let stretch = output.compared.stretch()?;
        let epsilon = 2.0 * stretch * input.compared.tensors[1].whole.rms.powi(2);
        let is_stretched = stretch > limit.max(output.compared.error / 2.0) && epsilon <= LARGEST_EPSILON;
        let is_fine = limit < self.precision.tolerance && self.precision.is_full();
        (is_norm && is_fine && output.pass == 0 && is_stretched).then_some(limit)
    }

    /// Takes back the differences that do not last.
    fn excuse(&mut self) {
        let is_excused = |at: usize| {
            let point = &self.points[at];
            // The layers' borders differ, and both tensors agree with others.
            let is_elsewhere =
                || [0, 1].iter().all(|&side| self.is_verified(side, point.compared.tensors[side]));
            (!point.is_innermost && is_elsewhere())
                || (point.compared.error >= LEAST_LAYOUT_ERROR && self.is_undone(at))
        };
        let differing = (0..self.points.len()).filter(|&at| self.points[at].state == State::Differs);
        for at in differing.filter(|&at| is_excused(at)).collect::<Vec<_>>() {
            self.points[at].state = State::Unlike;
        }
    }

    /// Whether something that was computed from this point agrees.
    fn is_undone(&self, at: usize) -> bool {
        let point = &self.points[at];
        let is_rearranged = point.compared.is_rearranged(point.limit);
        let has_weights = self.pairing.nodes(&self.pairing.links[point.link])[1].params > 0;
        let is_passed_on = !point.is_output && has_weights && !is_rearranged;
        let highest = point.compared.error / if is_passed_on { MOST_DILUTION } else { 1.0 };
        // After a fork, what agrees may come from the other branch.
        let mut has_forked = false;
        for (position, later) in
            self.points.iter().enumerate().skip(at + 1).take_while(|(_, later)| later.pass == point.pass)
        {
            // Another layout never leaves a small error, so this one is fading and is not undone.
            if later.state == State::Differs && later.compared.error < LEAST_LAYOUT_ERROR {
                return false;
            }
            if later.state != State::Agrees || !is_float(later.compared.tensors[1]) {
                continue;
            }
            let encloses =
                |side: usize, call: &SketchedCall| (call.began..=call.ended).contains(&point.time(side));
            let is_fresh = |side: usize| self.origin(later, side).time >= point.time(side);
            let follows = if later.is_output {
                let took_wrong = later.is_innermost
                    && self.input_of(position).is_some_and(|input| input.state == State::Differs);
                is_fresh(1) && (encloses(1, later.calls[1]) || took_wrong)
            } else {
                has_forked |= !is_fresh(0) && !is_fresh(1) && !is_rearranged;
                let is_made_around = |side: usize| {
                    is_fresh(side)
                        && self.origin(later, side).maker.is_some_and(|(_, maker)| encloses(side, maker))
                };
                !has_forked && (is_made_around(0) || is_made_around(1))
            };
            if follows && later.compared.error <= highest {
                return true;
            }
        }
        false
    }

    pub fn divergence(&self) -> Option<Divergence> {
        Some(self.blame(self.points.iter().position(Point::is_evidence)?))
    }

    /// The error of each output that could be compared, with its link.
    pub fn errors(&self) -> impl Iterator<Item = (usize, LayerError)> {
        let is_measured = |point: &&Point| {
            point.is_output && point.state != State::Unlike && point.compared.error.is_finite()
        };
        self.points.iter().filter(is_measured).map(|point| {
            let [base, new] =
                self.pairing.nodes(&self.pairing.links[point.link]).map(|node| node.path().into());
            (
                point.link,
                LayerError { base, new, pass: point.pass, error: point.compared.error, limit: point.limit },
            )
        })
    }
}

fn add_points<'a>(
    pairing: &Pairing<'a>,
    position: usize,
    link: &Link,
    skips: [u32; 2],
    points: &mut Vec<Point<'a>>,
) {
    let is_innermost = pairing.is_innermost(link);
    for (is_output, nodes) in [(false, Some(pairing.nodes(link))), (true, pairing.last_nodes(link))] {
        let Some(nodes) = nodes else { continue };
        for new in nodes[1].calls.chunk_by(|one, other| one.pass == other.pass) {
            let Some(pass) = new[0].pass.checked_sub(skips[1]) else { continue };
            let in_pass = nodes[0].calls.iter().filter(|call| call.pass.checked_sub(skips[0]) == Some(pass));
            let base: Vec<_> = in_pass.collect();
            // Where one side calls the layer more often, only the first calls are sure to be the same one.
            let count = if base.len() == new.len() { new.len() } else { 1 };
            for calls in base.into_iter().zip(new).take(count).map(|(&base, &new)| [base, new]) {
                let mut tensors =
                    calls.map(|call| if is_output { &call.outputs[..] } else { &call.inputs[..] });
                let bare =
                    [0, 1].map(|side| before_activation(pairing.models[side], nodes[side], calls[side]));
                match bare {
                    [Some(base), None] if is_output => tensors[0] = base,
                    [None, Some(new)] if is_output => tensors[1] = new,
                    _ => {}
                }
                if let Some(compared) = Compared::best(tensors) {
                    let (limit, state) = (0.0, State::Unlike);
                    points.push(Point {
                        link: position,
                        is_innermost,
                        is_output,
                        calls,
                        pass,
                        compared,
                        limit,
                        state,
                    });
                }
            }
        }
    }
}

/// The result of a norm that also holds the activation after it, as timm's `BatchNormAct2d` does.
fn before_activation<'a>(
    model: &Model<'a>,
    norm: &Node,
    call: &SketchedCall,
) -> Option<&'a [SketchedTensor]> {
    let below = Some(norm.below.clone()).filter(|_| matches!(norm.kind, Kind::Norm | Kind::BatchNorm))?;
    let activation = below.map(|node| &model[node]).find(|node| matches!(node.kind, Kind::Activation(_)))?;
    let inner = activation.calls.iter().find(|inner| (call.began..call.ended).contains(&inner.began))?;
    Some(&inner.inputs)
}
