//! Asks a layer for its kind and parameters, once in each report.

use super::Recorder;
use super::functions::Callee;
use super::nodes::NodeId;
use super::stack::Stack;
use crate::inside::shielded;
use crate::site::{Given, Instance, Line, short_type_name};
use crate::tree::Description;
use profiler_model::tensor::{Parameter, Purpose};
use profiler_model::{DynLayer, Measured};

impl Recorder {
    /// Describes a child as its call site sees it.
    pub(super) fn describe_child(&mut self, node: NodeId, instance: &Instance<'_>) {
        let stack = &mut self.stack;
        stack.nodes.facts[node as usize].claim = instance.claim();
        let callee = stack.nodes.hot[node as usize].callee;
        // Otherwise the callee, which knows better, is about to do it.
        if callee.site == 0 || callee.detail != instance.identity.type_key {
            let layer = instance.layer();
            self.health.read_parameters(stack, &self.devices, node, layer);
            let has_parameters = stack.list_parameters(layer, None);
            let kind = kind_of(layer).or(instance.type_name().map(short_type_name));
            stack.publish(node, kind.unwrap_or("unknown"), has_parameters, None);
        }
    }

    pub(super) fn describe_callee(&mut self, node: NodeId, callee: &Callee<'_>) {
        let site = callee.site;
        let stack = &mut self.stack;
        let layer = callee.instance.layer();
        site.root_name.get_or_init(|| Box::new(callee.label(&self.name).name));
        self.health.read_parameters(stack, &self.devices, node, layer);
        let has_parameters = stack.list_parameters(layer, callee.given);
        let kind = site.info.kind.or(kind_of(layer)).or(callee.instance.type_name().map(short_type_name));
        stack.publish(node, kind.unwrap_or(site.bare_name()), has_parameters, Some(site.line()));
    }
}

impl Stack {
    /// Adds the options of a method that the row's own function delegates to.
    pub fn amend_description(&mut self, node: NodeId, callee: &Callee<'_>) {
        let facts = &self.nodes.facts[node as usize];
        let Some(known) = facts.description.clone().filter(|_| facts.shared().is_none()) else { return };
        let is_given = self.list_parameters(None, callee.given);
        if !is_given {
            self.tensors.parameters.extend(known.parameters.iter().flatten());
        }
        let kind = callee.site.info.kind.unwrap_or(&known.kind);
        self.publish(node, kind, is_given || known.parameters.is_some(), known.defined_at);
    }

    pub fn describe_supplied(&mut self, node: NodeId, measured: &Measured<'_>) {
        self.tensors.parameters.clear();
        self.tensors.parameters.extend(measured.params.map(only_counted));
        let name = self.nodes.label(node).name.clone();
        self.publish(node, measured.kind.unwrap_or(&name), measured.params.is_some(), None);
    }

    /// Leaves the parameters in `tensors`, and says whether they are known.
    fn list_parameters(&mut self, layer: Option<&dyn DynLayer>, given: Option<&Given<'_>>) -> bool {
        let tensors = &mut self.tensors;
        tensors.parameters.clear();
        if let Some(given) = given.filter(|given| given.has_params()) {
            tensors.parameters.extend(shielded(|| given.params()).flatten().map(only_counted));
            return !tensors.parameters.is_empty();
        }
        tensors.set_purpose(Purpose::Parameters);
        let list = |layer: &dyn DynLayer| {
            layer.parameters(tensors);
            layer.exposes_parameters()
        };
        let is_known = shielded(|| layer.is_some_and(list)) == Some(true);
        self.tensors.set_purpose(Purpose::Signature);
        is_known
    }

    fn publish(&mut self, node: NodeId, kind: &str, has_parameters: bool, defined_at: Option<Line>) {
        let facts = &self.nodes.facts[node as usize];
        let parameters = &mut self.tensors.parameters;
        let known = facts.description.as_deref();
        if !has_parameters {
            parameters.clear();
        }
        if let Some((sharing, earlier)) =
            facts.shared().zip(known.and_then(|known| known.parameters.as_ref()))
        {
            // A bare count cannot show whether these are the same weights at another address.
            if sharing.is_root {
                parameters.retain(|parameter| parameter.id.is_some());
            }
            // A site and its callee may both describe one instance.
            parameters.splice(..0, earlier.iter().take(sharing.listed_before).copied());
        }
        let parameters = (has_parameters || !parameters.is_empty()).then_some(&parameters[..]);
        let is_unchanged = |known: &Description| {
            *known.kind == *kind
                && known.parameters.as_deref() == parameters
                && known.defined_at == defined_at
        };
        if !facts.place.label.is_surplus() && !known.is_some_and(is_unchanged) {
            let description =
                Description { kind: kind.into(), parameters: parameters.map(Vec::from), defined_at };
            self.set_description(node, facts.place.share(description));
        }
    }

    pub fn set_description(&mut self, node: NodeId, description: std::sync::Arc<Description>) {
        self.write(|buffer| buffer.describe(self.nodes.place(node), &description));
        self.nodes.facts[node as usize].description = Some(description);
    }
}

fn kind_of(layer: Option<&dyn DynLayer>) -> Option<&str> {
    shielded(|| layer?.kind()).flatten()
}

fn only_counted(count: u64) -> Parameter {
    Parameter { id: None, storage: None, is_view: false, requires_grad: None, count, bytes: None }
}
