//! Reads the values of layers' outputs, parameters and gradients, in time that belongs to no row.

use super::frame::{Flags, Token};
use super::nodes::NodeId;
use super::{Recorder, shielded};
use crate::place::{Place, Role};
use crate::training::{Cause, Gap, Moment, Sighting, Subject};
use profiler_model::hash::FastMap;
use profiler_model::profile::TensorRole;
use profiler_model::tensor::{Purpose, Reading, Readings};
use profiler_model::{DynLayer, Tensors};
use std::collections::{BTreeMap, HashSet};

/// Parameters that were read at a call's start. Only its end tells which are not its children's.
pub(super) struct Unsettled {
    node: NodeId,
    at: Moment,
    parameters: Vec<Reading>,
}

impl Recorder {
    pub(super) fn read_parameters(&mut self, node: NodeId, layer: Option<&dyn DynLayer>) {
        let Some((layer, place)) = layer.filter(|_| self.reads_values).zip(self.forward_layer(node)) else {
            return;
        };
        self.settle_devices();
        self.discount(|recorder| {
            let parameters = recorder.read_of(place, &|tensors| layer.parameters(tensors));
            let ids: HashSet<_> = parameters.iter().filter_map(|parameter| parameter.id).collect();
            recorder.unsettled.retain(|outer| outer.node != node);
            for outer in &mut recorder.unsettled {
                outer.parameters.retain(|parameter| parameter.id.is_none_or(|id| !ids.contains(&id)));
            }
            recorder.unsettled.push(Unsettled { node, at: Moment::now(), parameters });
        });
    }

    /// Reads the result of the call `token`, if that is a layer's forward call.
    #[cold]
    pub fn read_outputs(&mut self, token: Token, outputs: &dyn Fn(&mut Tensors)) {
        let frame = self.position_of(token).map(|position| self.frames[position]);
        let Some(frame) = frame.filter(|frame| !frame.flags.any(Flags::TRANSPARENT.and(Flags::HAS_OUTPUTS)))
        else {
            return;
        };
        let Some(place) = self.forward_layer(frame.node) else { return };
        // Reading would wait for the layer's work, on time that belongs to no row.
        self.settle_devices();
        self.discount(|recorder| {
            if let Some(position) = recorder.unsettled.iter().position(|own| own.node == frame.node) {
                let Unsettled { at, parameters, .. } = recorder.unsettled.remove(position);
                recorder.add_values(place, TensorRole::Parameter, at, &parameters);
            }
            let outputs = recorder.read_of(place, outputs);
            recorder.add_values(place, TensorRole::Activation, Moment::now(), &outputs);
        });
    }

    /// A store's gradients go to their parameters' layers, and plain tensors to the innermost open one.
    pub fn read_gradients(&mut self, gradients: &dyn Fn(&mut Tensors)) {
        if !self.refresh() || !self.settings.layers || self.settings.health == Some(false) {
            return;
        }
        self.settle_devices();
        self.discount(|recorder| {
            let mut found = recorder.read(Readings::default(), gradients);
            let by_layer = if found.is_store {
                found =
                    recorder.read(Readings { owners: recorder.owners(), ..Readings::default() }, gradients);
                recorder.share_out(&found)
            } else {
                let open = recorder.place(recorder.top().node).and_then(Place::layer);
                Vec::from_iter(open.map(|layer| (layer, found.tensors)))
            };
            if by_layer.is_empty() {
                recorder.report_gap(Gap { cause: Cause::UnownedGradients, path: "", op: None });
            }
            for (layer, tensors) in by_layer {
                recorder.report_unread(layer, found.has_unread);
                recorder.add_values(layer, TensorRole::Gradient, Moment::now(), &tensors);
            }
        });
    }

    /// For each parameter, one node of each row that lists it while no row below does.
    fn owners(&self) -> FastMap<u64, Vec<NodeId>> {
        let path = |node: NodeId| self.place(node).map_or("", Place::row_name);
        let covers = |outer: NodeId, inner: NodeId| {
            path(inner).strip_prefix(path(outer)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut owners: FastMap<u64, Vec<NodeId>> = FastMap::default();
        for (node, facts) in (0..).zip(&self.facts).filter(|&(node, _)| self.forward_layer(node).is_some()) {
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
    fn share_out(&self, found: &Readings) -> Vec<(&'static Place, Vec<Reading>)> {
        let by_id: BTreeMap<_, _> =
            found.tensors.iter().filter_map(|tensor| Some((tensor.id?, tensor))).collect();
        let mut by_node: BTreeMap<NodeId, Vec<Reading>> = BTreeMap::new();
        for (id, &tensor) in by_id {
            found
                .owners
                .get(&id)
                .into_iter()
                .flatten()
                .for_each(|&node| by_node.entry(node).or_default().push(tensor));
        }
        by_node.into_iter().rev().filter_map(|(node, tensors)| Some((self.place(node)?, tensors))).collect()
    }

    fn forward_layer(&self, node: NodeId) -> Option<&'static Place> {
        self.place(node).filter(|place| place.label.role == Role::Layer && !place.label.backward)
    }

    fn read_of(&mut self, layer: &'static Place, list: &dyn Fn(&mut Tensors)) -> Vec<Reading> {
        let found = self.read(Readings::default(), list);
        self.report_unread(layer, found.has_unread);
        found.tensors
    }

    fn read(&mut self, wanted: Readings, list: &dyn Fn(&mut Tensors)) -> Readings {
        self.tensors.readings = wanted;
        self.tensors.set_purpose(Purpose::Values);
        shielded(|| list(&mut self.tensors));
        self.tensors.set_purpose(Purpose::Signature);
        std::mem::take(&mut self.tensors.readings)
    }

    fn report_unread(&mut self, layer: &'static Place, has_unread: bool) {
        if has_unread {
            self.report_gap(Gap { cause: Cause::UnreadValues, path: layer.row_name(), op: None });
        }
    }

    fn add_values(&mut self, layer: &'static Place, role: TensorRole, at: Moment, tensors: &[Reading]) {
        if let Some(sighting) = Sighting::of(role, at, tensors) {
            let subject = self.subject(layer);
            self.bank.write(|bank| bank.training.add_values(subject, &sighting));
        }
    }

    pub(super) fn subject(&self, layer: &'static Place) -> Subject {
        let mut open = self.place(self.top().node).into_iter().flat_map(Place::ancestry);
        let phase = open.find(|place| place.label.role == Role::Phase);
        Subject { path: layer.row_name(), phase: phase.map(|phase| &*phase.label.name) }
    }
}
