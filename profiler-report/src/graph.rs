//! Who calls whom.

use profiler_model::profile::{Caller, Layer, Op, Pass, Profile, Scope};

use crate::rows::{parents, positions};

/// An edge of the call graph: all calls from one layer to one callee, in one direction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CallEdge<'a> {
    /// The innermost layer around the calls. `None` outside every layer.
    pub caller: Option<&'a Layer>,
    /// What was called.
    pub callee: Callee<'a>,
    /// Whether the calls belong to a backward pass.
    pub backward: bool,
    /// How many calls finished.
    pub calls: u64,
    /// Their time, with children included.
    pub total_ns: u64,
    /// Their time, less children.
    pub self_ns: u64,
}

/// The row at the end of a [`CallEdge`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Callee<'a> {
    /// A child layer, or a root.
    Layer(&'a Layer),
    /// An operation.
    Op(&'a Op),
    /// A scope.
    Scope(&'a Scope),
}

impl<'a> Callee<'a> {
    /// A layer's path, or the name of an operation or a scope.
    pub fn name(self) -> &'a str {
        match self {
            Self::Layer(layer) => &layer.path,
            Self::Op(op) => &op.name,
            Self::Scope(scope) => &scope.name,
        }
    }
}

/// A layer's finished passes, each with whether it is the backward one.
pub(crate) fn directions(layer: &Layer) -> impl Iterator<Item = (bool, &Pass)> {
    let both = [(false, &layer.forward), (true, &layer.backward)];
    both.into_iter().filter_map(|(backward, pass)| Some((backward, pass.as_ref()?)))
}

pub(crate) fn edges<'a>(profile: &'a Profile) -> Vec<CallEdge<'a>> {
    let layers = &profile.layers;
    let whole = |caller, callee, backward, &Pass { calls, total_ns, self_ns, .. }: &Pass| CallEdge {
        caller,
        callee,
        backward,
        calls,
        total_ns,
        self_ns,
    };
    let mut edges = Vec::new();
    for (layer, parent) in layers.iter().zip(parents(layers)) {
        let caller = parent.map(|parent| &layers[parent]);
        edges.extend(
            directions(layer).map(|(backward, pass)| whole(caller, Callee::Layer(layer), backward, pass)),
        );
    }

    let positions = positions(layers);
    let ops = profile.ops.iter().map(|op| (Callee::Op(op), &op.pass, &op.callers));
    let scopes = profile.scopes.iter().filter(|scope| !scope.checkpoint);
    let scopes = scopes.map(|scope| (Callee::Scope(scope), &scope.pass, &scope.callers));
    for (callee, pass, callers) in ops.chain(scopes) {
        edges.extend(callers.is_empty().then(|| whole(None, callee, false, pass)));
        edges.extend(callers.iter().map(
            |&Caller { ref layer, backward, calls, total_ns, self_ns, .. }| {
                let caller = layer.as_deref().and_then(|path| Some(&layers[*positions.get(path)?]));
                CallEdge { caller, callee, backward, calls, total_ns, self_ns }
            },
        ));
    }
    edges
}
