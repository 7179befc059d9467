//! Who calls whom.

use profiler_model::profile::{Caller, Layer, NativeFunction, Op, Pass, Scope};

use super::{Row, Rows};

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
    /// Where their CPU time went, less children. Empty unless it was sampled.
    pub functions: &'a [NativeFunction],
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

    /// An operation or a scope has one for both directions.
    pub(crate) fn pass(self, backward: bool) -> Option<&'a Pass> {
        match self {
            Self::Layer(layer) => if backward { &layer.backward } else { &layer.forward }.as_ref(),
            Self::Op(op) => Some(&op.pass),
            Self::Scope(scope) => Some(&scope.pass),
        }
    }
}

impl<'a> Rows<'a> {
    /// An edge into each pass of each layer, then one into each operation and scope from each caller.
    pub fn edges(&self) -> Vec<CallEdge<'a>> {
        let whole = |caller, row: &Row<'a>| {
            let &Pass { calls, total_ns, self_ns, ref functions, .. } = row.pass;
            CallEdge { caller, callee: row.of, backward: row.backward, calls, total_ns, self_ns, functions }
        };
        let mut edges = Vec::new();
        for layer in &self.layers {
            for row in &layer.passes {
                edges.push(whole(layer.parent.map(|parent| self.layers[parent].layer), row));
            }
        }
        for row in self.ops_and_scopes().iter().filter(|row| !row.is_checkpoint()) {
            if row.callers().is_empty() {
                edges.push(whole(None, row));
            }
            for &Caller { ref layer, backward, calls, total_ns, self_ns, ref functions, .. } in row.callers()
            {
                let caller = self.layer(layer.as_deref()).map(|caller| caller.layer);
                edges.push(CallEdge {
                    caller,
                    callee: row.of,
                    backward,
                    calls,
                    total_ns,
                    self_ns,
                    functions,
                });
            }
        }
        edges
    }
}
