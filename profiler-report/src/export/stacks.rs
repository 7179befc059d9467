//! The call graph as stacks. Layers form a tree, so each edge has one stack.

use std::collections::HashMap;
use std::iter::successors;
use std::ptr;

use profiler_model::profile::{Layer, Profile};

use crate::graph::{CallEdge, Callee};
use crate::rows::parents;

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub(super) row: Callee<'a>,
    pub(super) parent: Option<&'a Layer>,
    pub(super) backward: bool,
}

impl Frame<'_> {
    /// A layer's path less its parent's.
    pub(super) fn short_name(&self) -> &str {
        let name = self.row.name();
        let parent = self.parent.filter(|_| matches!(self.row, Callee::Layer(_)));
        parent.and_then(|parent| name.strip_prefix(&parent.path)?.strip_prefix('.')).unwrap_or(name)
    }

    /// Tells frames of one name apart.
    pub(super) fn suffix(&self) -> &'static str {
        match self.row {
            Callee::Layer(_) if self.backward => " [backward]",
            Callee::Layer(_) => "",
            Callee::Op(_) => " [op]",
            Callee::Scope(_) => " [scope]",
        }
    }
}

pub(super) struct Stacks<'a> {
    /// By the address of the child, since a damaged profile may list a path twice.
    parents: HashMap<*const Layer, &'a Layer>,
}

impl<'a> Stacks<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let layers = &profile.layers;
        let pairs = layers.iter().zip(parents(layers));
        Self {
            parents: pairs
                .filter_map(|(layer, parent)| Some((ptr::from_ref(layer), &layers[parent?])))
                .collect(),
        }
    }

    /// The frames of an edge, the callee first.
    pub(super) fn frames(&self, edge: &CallEdge<'a>) -> impl Iterator<Item = Frame<'a>> {
        let leaf = Frame { row: edge.callee, parent: edge.caller, backward: edge.backward };
        successors(Some(leaf), |inner| {
            let layer = inner.parent?;
            // A forward function may run its children's backward passes, as a training step does.
            let backward = match (&layer.forward, &layer.backward) {
                (Some(_), None) => false,
                (None, Some(_)) => true,
                _ => inner.backward,
            };
            Some(Frame { row: Callee::Layer(layer), parent: self.parent(layer), backward })
        })
    }

    pub(super) fn parent(&self, layer: &Layer) -> Option<&'a Layer> {
        self.parents.get(&ptr::from_ref(layer)).copied()
    }
}
