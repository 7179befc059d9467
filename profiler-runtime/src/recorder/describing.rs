//! Asks a layer for its kind and parameters, once in each report.

use super::functions::Callee;
use super::nodes::NodeId;
use super::sharing::Sharing;
use super::{Recorder, shielded};
use crate::bank::News;
use crate::expansion::{Given, Instance};
use crate::place::short_type_name;
use crate::site::Line;
use crate::tally::Description;
use profiler_model::tensor::{Parameter, Purpose};
use profiler_model::{DynLayer, Measured};
use std::sync::Arc;

impl Recorder {
    /// Describes a child as its call site sees it.
    pub(super) fn describe_child(&mut self, node: NodeId, instance: &Instance<'_>) {
        let facts = &mut self.facts[node as usize];
        (facts.claim, facts.type_key) = (instance.claim(), instance.identity.type_key);
        // Otherwise the callee, which knows better, is about to do it.
        if !self.is_claimed(node, instance) {
            let layer = instance.layer();
            self.read_parameters(node, layer);
            let has_parameters = self.list_parameters(layer, None);
            let kind = kind_of(layer).or(instance.type_name().map(short_type_name));
            self.publish_description(node, kind.unwrap_or("unknown"), has_parameters, None);
        }
    }

    pub(super) fn describe_callee(&mut self, node: NodeId, callee: &Callee<'_>) {
        let (site, layer) = (callee.site, callee.instance.layer());
        site.root_name.get_or_init(|| Box::new(self.label_of(callee).name));
        self.read_parameters(node, layer);
        let has_parameters = self.list_parameters(layer, callee.given);
        let kind = site.info.kind.or(kind_of(layer)).or(callee.instance.type_name().map(short_type_name));
        self.publish_description(node, kind.unwrap_or(site.bare_name()), has_parameters, Some(site.line()));
    }

    /// Adds the options of a method that the row's own function delegates to.
    pub(super) fn amend_description(&mut self, node: NodeId, callee: &Callee<'_>) {
        let Some(known) = self.facts[node as usize].description.clone() else { return };
        let is_given = self.list_parameters(None, callee.given);
        if !is_given {
            self.tensors.parameters.extend(known.parameters.iter().flatten());
        }
        let kind = callee.site.info.kind.unwrap_or(&known.kind);
        if self.facts[node as usize].instances.len() <= 1 {
            self.publish_description(node, kind, is_given || known.parameters.is_some(), known.defined_at);
        }
    }

    pub(super) fn describe_supplied(&mut self, node: NodeId, measured: &Measured<'_>) {
        self.tensors.parameters.clear();
        self.tensors.parameters.extend(measured.params.map(only_counted));
        let name = self.label(node).map_or("", |label| &label.name);
        self.publish_description(node, measured.kind.unwrap_or(name), measured.params.is_some(), None);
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

    fn publish_description(
        &mut self,
        node: NodeId,
        kind: &str,
        has_parameters: bool,
        defined_at: Option<Line>,
    ) {
        let is_other = self.label(node).is_some_and(|label| label.is_other);
        let facts = &mut self.facts[node as usize];
        let parameters = &mut self.tensors.parameters;
        let known = facts.description.as_deref();
        let of_earlier_instances =
            known.filter(|_| facts.instances.len() > 1).and_then(|known| known.parameters.as_ref());
        if !has_parameters {
            parameters.clear();
        }
        // A bare count cannot show whether these are the same weights at another address.
        if of_earlier_instances.is_some() && facts.sharing == Some(Sharing::Roots) {
            parameters.retain(|parameter| parameter.id.is_some());
        }
        // A site and its callee may both describe one instance.
        let earlier = of_earlier_instances.map(|earlier| &earlier[..facts.listed_before.min(earlier.len())]);
        parameters.extend(earlier.unwrap_or_default());
        parameters.rotate_right(earlier.map_or(0, <[_]>::len));
        let parameters = (has_parameters || !parameters.is_empty()).then_some(&parameters[..]);
        let is_unchanged = |known: &Description| {
            *known.kind == *kind
                && known.parameters.as_deref() == parameters
                && known.defined_at == defined_at
        };
        if !is_other && !known.is_some_and(is_unchanged) {
            let description = Arc::new(Description {
                kind: kind.into(),
                parameters: parameters.map(Vec::from),
                defined_at,
            });
            facts.description = Some(description.clone());
            self.tell(News::Description { node, description });
        }
    }
}

fn kind_of(layer: Option<&dyn DynLayer>) -> Option<&str> {
    shielded(|| layer?.kind()).flatten()
}

fn only_counted(count: u64) -> Parameter {
    Parameter { id: None, storage: None, is_view: false, requires_grad: None, count, bytes: None }
}
