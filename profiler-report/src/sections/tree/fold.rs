//! Turns layers into the tree that is shown: twins fold into one node, and a wrapper joins its only
//! child. Nothing here recurses, since a tree can be deeper than the stack.

use profiler_model::profile::OTHER;

use crate::rows::Fold;
use crate::sections::Context;

/// The node above the roots. It stands for no layer.
pub(super) const TOP: usize = 0;

/// One row of the tree. A node always comes after its parent.
#[derive(Default)]
pub(super) struct Node<'a> {
    pub(super) name: String,
    pub(super) kind: &'a str,
    /// How many siblings were folded into this node, if any were.
    pub(super) repeats: Option<usize>,
    /// The name goes on to that of an only child.
    pub(super) joined: bool,
    /// The positions of the layers that it stands for: one for each folded block.
    pub(super) layers: Vec<usize>,
    /// The only children that joined those layers.
    pub(super) wrapped: Vec<usize>,
    pub(super) parent: usize,
    pub(super) children: Vec<usize>,
}

pub(super) fn build<'a>(context: &Context<'a>) -> Vec<Node<'a>> {
    let layers = &context.rows.layers;
    let folds = if context.view.full { context.rows.unfolded() } else { context.rows.folded() };
    let mut nodes = vec![Node::default()];
    let mut node_of = Vec::new();
    for fold in &folds {
        let parent = fold.parent.map_or(TOP, |parent| node_of[parent]);
        let first = &layers[fold.layers[0]];
        let is_only_child =
            fold.repeats == 1 && fold.parent.is_some_and(|parent| folds[parent].children.len() == 1);
        if is_only_child
            && !context.view.full
            && first.name != OTHER
            && only_wraps(context, &nodes[parent].layers, &fold.layers)
        {
            nodes[parent].join(fold, &first.layer.kind);
            node_of.push(parent);
            continue;
        }
        let position = nodes.len();
        node_of.push(position);
        nodes[parent].children.push(position);
        nodes.push(Node {
            name: fold.name.clone(),
            kind: &first.layer.kind,
            repeats: Some(fold.repeats).filter(|&repeats| repeats > 1),
            layers: fold.layers.clone(),
            parent,
            ..Node::default()
        });
    }
    nodes
}

impl<'a> Node<'a> {
    fn join(&mut self, only_child: &Fold, kind: &'a str) {
        // `query: Linear` around `inner: Linear` is one layer to whoever wrote the model.
        if kind != self.kind || !only_child.children.is_empty() {
            self.name += &format!(" › {}", only_child.name);
            self.joined = true;
        }
        self.kind = kind;
        self.wrapped.extend_from_slice(&only_child.layers);
    }
}

/// Whether the figures of `outer` tell the story of `inner` too.
fn only_wraps(context: &Context, outer: &[usize], inner: &[usize]) -> bool {
    let outer = context.rows.sums(outer, &[]);
    let inner = context.rows.sums(inner, &[]);
    let Some(around_ns) = outer.total_ns.checked_sub(inner.total_ns) else { return false };
    let works_too = around_ns > outer.total_ns / 4 && context.rows.share(around_ns) >= 0.01;
    outer.calls == inner.calls && !works_too
}
