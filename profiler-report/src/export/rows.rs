//! Layers, operations and scopes as one list, for the exports that are tables.

use profiler_model::profile::{Layer, Pass, Profile};
use serde::Serialize;

use crate::graph::{Callee, directions};

/// One direction of a layer, or a whole operation or scope.
pub(super) struct Row<'a> {
    pub(super) of: Callee<'a>,
    pub(super) backward: bool,
    pub(super) pass: &'a Pass,
}

pub(super) fn all(profile: &Profile) -> Vec<Row<'_>> {
    let layers = profile.layers.iter().flat_map(|layer| {
        directions(layer).map(|(backward, pass)| Row { of: Callee::Layer(layer), backward, pass })
    });
    let ops = profile.ops.iter().map(|op| Row { of: Callee::Op(op), backward: false, pass: &op.pass });
    let scopes = profile.scopes.iter().map(|scope| Row {
        of: Callee::Scope(scope),
        backward: false,
        pass: &scope.pass,
    });
    layers.chain(ops).chain(scopes).collect()
}

impl<'a> Row<'a> {
    pub(super) fn layer(&self) -> Option<&'a Layer> {
        if let Callee::Layer(layer) = self.of { Some(layer) } else { None }
    }

    pub(super) fn sort(&self) -> &'static str {
        match self.of {
            Callee::Layer(_) => "layer",
            Callee::Op(_) => "op",
            Callee::Scope(scope) if scope.checkpoint => "checkpoint",
            Callee::Scope(_) => "scope",
        }
    }

    /// Operations and scopes sum both directions, and so have none.
    pub(super) fn direction(&self) -> Option<&'static str> {
        self.layer().map(|_| if self.backward { "backward" } else { "forward" })
    }

    /// A layer's type or an operation's category.
    pub(super) fn kind(&self) -> Option<String> {
        match self.of {
            Callee::Layer(layer) => Some(layer.kind.clone()),
            Callee::Op(op) => json_name(op.category),
            Callee::Scope(_) => None,
        }
    }
}

/// What `profile.json` calls a value of one of its enums.
pub(super) fn json_name(value: impl Serialize) -> Option<String> {
    Some(serde_json::to_value(value).ok()?.as_str()?.into())
}
