//! Reads the values of layers' outputs, parameters and gradients, in time that belongs to no row.

use super::List;
use super::devices::Devices;
use super::nodes::NodeId;
use super::stack::Stack;
use crate::inside::shielded;
use crate::training::{Cause, Gap, Moment, Sighting, Subject};
use crate::tree::{Place, PlaceId, Role};
use profiler_model::DynLayer;
use profiler_model::hash::FastMap;
use profiler_model::profile::TensorRole;
use profiler_model::tensor::{Purpose, Reading, Readings};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Health {
    /// Parameters that were read at a call's start. Only its end tells which are not its children's.
    at_start: Vec<(PlaceId, Moment, Vec<Reading>)>,
}

pub(super) fn is_on(stack: &Stack) -> bool {
    stack.settings().health == Some(true)
}

impl Health {
    pub fn read_parameters(
        &mut self,
        stack: &mut Stack,
        devices: &mut Devices,
        node: NodeId,
        layer: Option<&dyn DynLayer>,
    ) {
        let Some(layer) = layer.filter(|_| is_on(stack)) else { return };
        let Some(place) = forward_layer(stack, node) else { return };
        devices.read_values(stack, |stack| {
            let parameters = read_of(stack, &place, &|tensors| layer.parameters(tensors));
            let ids: FastMap<_, _> =
                parameters.iter().filter_map(|parameter| Some((parameter.id?, ()))).collect();
            self.at_start.retain(|&(outer, ..)| outer != place.id);
            for (_, _, outer) in &mut self.at_start {
                outer.retain(|parameter| parameter.id.is_none_or(|id| !ids.contains_key(&id)));
            }
            self.at_start.push((place.id, Moment::now(), parameters));
        });
    }

    /// Reads the result of a call of `node`, if that is a layer's forward call.
    pub fn read_outputs(
        &mut self,
        stack: &mut Stack,
        devices: &mut Devices,
        node: NodeId,
        outputs: List<'_>,
    ) {
        let Some(place) = forward_layer(stack, node) else { return };
        devices.read_values(stack, |stack| {
            if let Some(position) = self.at_start.iter().position(|&(own, ..)| own == place.id) {
                let (_, at, parameters) = self.at_start.remove(position);
                add_values(stack, &place, TensorRole::Parameter, at, &parameters);
            }
            let outputs = read_of(stack, &place, outputs);
            add_values(stack, &place, TensorRole::Activation, Moment::now(), &outputs);
        });
    }
}

/// A store's gradients go to their parameters' layers, and plain tensors to the innermost open one.
pub(super) fn read_gradients(stack: &mut Stack, devices: &mut Devices, gradients: List<'_>) {
    if !stack.settings().layers || stack.settings().health == Some(false) {
        return;
    }
    devices.read_values(stack, |stack| {
        let mut found = read(stack, Readings::default(), gradients);
        let by_layer = if found.is_store {
            found = read(stack, Readings { owners: owners(stack), ..Readings::default() }, gradients);
            share_out(stack, &found)
        } else {
            Vec::from_iter(stack.place().innermost(Role::Layer).map(|layer| (layer.clone(), found.tensors)))
        };
        if by_layer.is_empty() {
            stack.report_gap(Gap { cause: Cause::UnownedGradients, path: "".into(), op: None });
        }
        for (layer, tensors) in by_layer {
            report_unread(stack, &layer, found.has_unread);
            add_values(stack, &layer, TensorRole::Gradient, Moment::now(), &tensors);
        }
    });
}

/// For each parameter, one node of each row that lists it while no row below does.
fn owners(stack: &Stack) -> FastMap<u64, Vec<NodeId>> {
    let path = |node: NodeId| &**stack.nodes.place(node).row_name();
    let covers = |outer: NodeId, inner: NodeId| {
        path(inner).strip_prefix(path(outer)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mut owners: FastMap<u64, Vec<NodeId>> = FastMap::default();
    for (node, facts) in (0..).zip(&stack.nodes.facts).filter(|(_, facts)| is_forward_layer(&facts.place)) {
        let parameters = facts.description.iter().filter_map(|known| known.parameters.as_ref()).flatten();
        let trained = parameters.filter(|parameter| parameter.requires_grad != Some(false));
        for id in trained.filter_map(|parameter| parameter.id) {
            let rows = owners.entry(id).or_default();
            if !rows.iter().any(|&known| covers(node, known)) {
                rows.retain(|&known| !covers(known, node));
                rows.push(node);
            }
        }
    }
    owners
}

/// The layer that ran last comes first, since that is where a NaN starts on its way back.
fn share_out(stack: &Stack, found: &Readings) -> Vec<(Arc<Place>, Vec<Reading>)> {
    let mut by_node: BTreeMap<NodeId, BTreeMap<u64, Reading>> = BTreeMap::new();
    for (id, &tensor) in found.tensors.iter().filter_map(|tensor| Some((tensor.id?, tensor))) {
        for &node in found.owners.get(&id).into_iter().flatten() {
            by_node.entry(node).or_default().insert(id, tensor);
        }
    }
    let layer = |(node, tensors): (_, BTreeMap<_, _>)| {
        (stack.nodes.place(node).clone(), tensors.into_values().collect())
    };
    by_node.into_iter().rev().map(layer).collect()
}

fn is_forward_layer(place: &Place) -> bool {
    place.role() == Role::Layer && !place.label.backward
}

fn forward_layer(stack: &Stack, node: NodeId) -> Option<Arc<Place>> {
    Some(stack.nodes.place(node)).filter(|place| is_forward_layer(place)).cloned()
}

fn read_of(stack: &mut Stack, layer: &Place, list: List<'_>) -> Vec<Reading> {
    let found = read(stack, Readings::default(), list);
    report_unread(stack, layer, found.has_unread);
    found.tensors
}

fn read(stack: &mut Stack, wanted: Readings, list: List<'_>) -> Readings {
    let tensors = &mut stack.tensors;
    tensors.readings = wanted;
    tensors.fields = Default::default();
    tensors.set_purpose(Purpose::Values);
    shielded(|| list(tensors));
    tensors.set_purpose(Purpose::Signature);
    std::mem::take(&mut tensors.readings)
}

fn report_unread(stack: &Stack, layer: &Place, has_unread: bool) {
    if has_unread {
        stack.report_gap(Gap { cause: Cause::UnreadValues, path: layer.row_name().clone(), op: None });
    }
}

fn add_values(stack: &Stack, layer: &Place, role: TensorRole, at: Moment, tensors: &[Reading]) {
    if let Some(sighting) = Sighting::of(role, at, tensors) {
        stack.write(|buffer| buffer.training.add_values(stack.subject(layer), &sighting));
    }
}

impl Stack {
    /// A layer, in the phase that is open.
    pub fn subject(&self, layer: &Place) -> Subject {
        let phase = self.place().innermost(Role::Phase).map(|phase| phase.label.name.clone());
        Subject { path: layer.row_name().clone(), phase }
    }

    pub fn report_gap(&self, gap: Gap) {
        self.write(|buffer| buffer.training.add_gap(gap));
    }
}
