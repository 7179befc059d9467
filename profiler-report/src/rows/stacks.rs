//! The call graph as stacks. Layers form a tree, so each edge has one stack.

use super::{CallEdge, Callee, Rows, Sums};

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub row: Callee<'a>,
    /// A layer's path less its parent's, or else the row's name.
    pub short_name: &'a str,
    pub backward: bool,
}

impl Frame<'_> {
    /// Tells frames of one name apart, and marks a time that is only a launch's.
    pub fn suffix(&self) -> &'static str {
        let (plain, launched) = match self.row {
            Callee::Layer(_) if self.backward => (" [backward]", " [backward, launch]"),
            Callee::Layer(_) => ("", " [launch]"),
            Callee::Op(_) => (" [op]", " [op, launch]"),
            Callee::Scope(_) => (" [scope]", " [scope, launch]"),
        };
        if self.row.pass(self.backward).is_some_and(|pass| Sums::of(pass).launch_time) {
            launched
        } else {
            plain
        }
    }
}

impl<'a> Rows<'a> {
    /// The frames of an edge, the callee first.
    #[inline]
    pub fn stack(&self, edge: &CallEdge<'a>) -> Vec<Frame<'a>> {
        let name = edge.callee.name();
        let parent = edge.caller.filter(|_| matches!(edge.callee, Callee::Layer(_)));
        let short_name = parent.and_then(|parent| super::below(&parent.path, name)).unwrap_or(name);
        let mut backward = edge.backward;
        let mut frames = vec![Frame { row: edge.callee, short_name, backward }];
        let mut next = self.position(edge.caller.map(|layer| &*layer.path));
        while let Some(outer) = next.map(|position| &self.layers[position]) {
            // A forward function may run its children's backward passes, as a training step does.
            if let [only] = &outer.passes[..] {
                backward = only.backward;
            }
            frames.push(Frame { row: Callee::Layer(outer.layer), short_name: outer.name, backward });
            next = outer.parent;
        }
        frames
    }
}
