//! Asks a layer for its kind and parameters, once in each report.

use super::Recorder;
use super::functions::Callee;
use super::nodes::NodeId;
use super::sites::child_key;
use super::sketches;
use super::stack::Stack;
use crate::inside::shielded;
use crate::site::{ChildSite, Given, Indexes, Instance, short_type_name};
use crate::tree::Description;
use crate::weights::{find_originals, keep_weights, loaded};
use profiler_model::tensor::{Fields, Parameter, Purpose};
use profiler_model::{DynLayer, Measured};
use std::sync::Arc;

/// The most layers whose weights one row reads without calling them.
const MAX_BORROWED: usize = 256;

impl Recorder {
    /// Describes a child as its call site sees it.
    pub(super) fn describe_child(&mut self, node: NodeId, instance: &Instance<'_>) {
        let stack = &mut self.stack;
        stack.nodes.facts[node as usize].claim = instance.claim();
        let callee = stack.nodes.hot[node as usize].callee;
        // Otherwise the callee, which knows better, is about to do it.
        if callee.site == 0 || callee.detail != instance.identity.type_key {
            self.health.read_parameters(stack, &mut self.devices, node, instance.layer());
            let description = sketches::apart_from_devices(stack, &mut self.devices, |stack| {
                stack.describe(instance, None, "unknown")
            });
            stack.publish(node, Description { is_closure: instance.is_closure_layer(), ..description });
        }
    }

    pub(super) fn describe_callee(&mut self, node: NodeId, callee: &Callee<'_>) {
        let site = callee.site;
        let stack = &mut self.stack;
        let layer = callee.instance.layer();
        site.root_name.get_or_init(|| Box::new(callee.label(&self.name).name));
        self.health.read_parameters(stack, &mut self.devices, node, layer);
        let mut description = sketches::apart_from_devices(stack, &mut self.devices, |stack| {
            stack.describe(callee.instance, callee.given, site.bare_name())
        });
        description.functions.push(site);
        if let Some(kind) = site.info.kind {
            description.kind = kind.into();
        }
        if stack.nodes.place(node).is_model() && !stack.nodes.label(node).is_loading {
            stack.discount(|stack| {
                let held = layer.and_then(|layer| stack.list_parameters(layer, true));
                description.held = held.filter(|_| stack.tensors.fields.are_listed);
                description.loaded = loaded::weights();
            });
        }
        stack.publish(node, description);
    }
}

impl Stack {
    /// Adds a method that the row's own function delegates to, and its options.
    pub fn add_delegate(&mut self, node: NodeId, callee: &Callee<'_>) {
        let facts = &self.nodes.facts[node as usize];
        let Some(known) = facts.description.as_deref() else { return };
        let is_alone = facts.shared().is_none();
        let kind = callee.site.info.kind.filter(|&kind| is_alone && *known.kind != *kind);
        let given = callee.given.filter(|given| is_alone && given.has_params()).and_then(given_parameters);
        let given = given.filter(|given| known.parameters.as_ref() != Some(given));
        let is_new = !known.functions.contains(&callee.site);
        if is_new || kind.is_some() || given.is_some() {
            self.amend(node, |description| {
                description.functions.extend(is_new.then_some(callee.site));
                description.kind = kind.map_or(description.kind.clone(), Into::into);
                description.parameters = given.or(description.parameters.take());
            });
        }
    }

    /// Gives the open layer the weights of one that it reads without a call, as a tied head reads an embedding's.
    pub fn borrow_weights(&mut self, site: &'static ChildSite, indexes: Indexes, layer: &dyn DynLayer) {
        let Some(node) = self.innermost_layer().map(|position| self.frames[position].node) else { return };
        let at = child_key(site, indexes, false).hash() as usize;
        let earlier = &mut self.nodes.facts[node as usize].borrowed_at;
        if !earlier.contains(&at) && earlier.len() < MAX_BORROWED {
            earlier.push(at);
            let weights = self.list_own_parameters(layer).unwrap_or_default();
            self.amend(node, |description| description.borrowed.extend(weights));
        }
    }

    pub fn describe_supplied(&mut self, node: NodeId, measured: &Measured<'_>) {
        let kind = measured.kind.unwrap_or(&self.nodes.label(node).name).into();
        let parameters = measured.params.map(|count| vec![Parameter::counted(count)]);
        self.publish(node, Description { kind, parameters, ..Description::default() });
    }

    /// `otherwise` is the kind of what has no type.
    fn describe(
        &mut self,
        instance: &Instance<'_>,
        given: Option<&Given<'_>>,
        otherwise: &str,
    ) -> Description {
        let layer = instance.layer();
        self.tensors.fields = Fields::default();
        self.tensors.sketches.buffers.clear();
        let type_name = instance.type_name().filter(|_| !instance.is_tensor()).map(short_type_name);
        let kind = shielded(|| layer?.kind()).flatten().or(type_name).unwrap_or(otherwise).into();
        let parameters = match given.filter(|given| given.has_params()) {
            Some(given) => given_parameters(given),
            None => layer.and_then(|layer| self.list_own_parameters(layer)),
        };
        let Fields { unsure, are_listed, covered, .. } = std::mem::take(&mut self.tensors.fields);
        let covered_fields = are_listed.then_some(covered);
        let buffers = std::mem::take(&mut self.tensors.sketches.buffers);
        Description {
            kind,
            parameters,
            buffers,
            unsure_field: unsure,
            covered_fields,
            ..Description::default()
        }
    }

    fn list_own_parameters(&mut self, layer: &dyn DynLayer) -> Option<Vec<Parameter>> {
        let list = |stack: &mut Self| stack.list_parameters(layer, false);
        if self.settings().values { self.discount(list) } else { list(self) }
    }

    /// `None` where the layer does not show them.
    fn list_parameters(&mut self, layer: &dyn DynLayer, is_deep: bool) -> Option<Vec<Parameter>> {
        let tensors = &mut self.tensors;
        tensors.fields = Fields { is_deep, ..Fields::default() };
        tensors.set_purpose(Purpose::Parameters);
        let is_known = shielded(|| {
            layer.parameters(tensors);
            layer.exposes_parameters()
        });
        tensors.set_purpose(Purpose::Signature);
        tensors.fields.entered = Default::default();
        tensors.fields.unsure.take_if(|_| is_deep);
        let mut parameters = std::mem::take(&mut tensors.parameters);
        keep_weights(&mut parameters);
        find_originals(&mut parameters);
        parameters.shrink_to_fit();
        (is_known == Some(true)).then_some(parameters)
    }

    fn publish(&mut self, node: NodeId, mut description: Description) {
        let facts = &mut self.nodes.facts[node as usize];
        facts.borrowed_at.clear();
        if let Some((sharing, known)) = facts.shared().zip(facts.description.as_deref()) {
            description.has_more_instances = sharing.is_full();
            if let Some(earlier) = &known.parameters {
                let parameters = description.parameters.get_or_insert_default();
                // A bare count cannot show whether these are the same weights at another address.
                parameters
                    .retain(|parameter| !sharing.is_full() && (parameter.id.is_some() || !sharing.is_root));
                // A site and its callee may both describe one instance.
                parameters.splice(..0, earlier.iter().take(sharing.listed_before).cloned());
            }
            description.borrowed.clone_from(&known.borrowed);
        }
        self.replace_description(node, description);
    }

    fn amend(&mut self, node: NodeId, change: impl FnOnce(&mut Description)) {
        if let Some(mut description) = self.nodes.facts[node as usize].description.as_deref().cloned() {
            change(&mut description);
            self.replace_description(node, description);
        }
    }

    fn replace_description(&mut self, node: NodeId, description: Description) {
        let facts = &self.nodes.facts[node as usize];
        if !facts.place.label.is_surplus() && facts.description.as_deref() != Some(&description) {
            self.set_description(node, facts.place.share(description));
        }
    }

    pub fn set_description(&mut self, node: NodeId, description: Arc<Description>) {
        self.write(|buffer| buffer.describe(self.nodes.place(node), &description));
        self.nodes.facts[node as usize].description = Some(description);
    }
}

fn given_parameters(given: &Given<'_>) -> Option<Vec<Parameter>> {
    shielded(|| given.params()).flatten().map(|count| vec![Parameter::counted(count)])
}
