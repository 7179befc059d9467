//! The call tree of the whole process, into which every thread's own is mapped.

use crate::bank::News;
use crate::place::{Key, Place};
use crate::tally::Description;
use profiler_model::hash::FastMap;
use std::hash::Hash;
use std::sync::Arc;

/// A parent's id is below its children's.
pub(crate) type NodeId = u32;
/// A signature's words. `None` stands for the calls past the limit.
pub(crate) type Words = Option<Arc<[usize]>>;

/// The node above all calls.
pub(crate) const ROOT: NodeId = 0;

pub(crate) struct Node {
    pub parent: NodeId,
    pub place: &'static Place,
    pub description: Option<Arc<Description>>,
}

#[derive(Default)]
pub(crate) struct Tree {
    /// Without [`ROOT`].
    nodes: Vec<Node>,
    children: FastMap<(NodeId, Key), NodeId>,
    pub signatures: Interned<Words>,
    pub metric_names: Interned<Arc<str>>,
}

/// Gives equal values one number.
pub(crate) struct Interned<T> {
    values: Vec<T>,
    ids: FastMap<T, u32>,
}

/// What one recorder's numbers mean in the tree.
pub(super) struct Mirror {
    pub nodes: Vec<NodeId>,
    /// The node, and the number of the words.
    pub signatures: Vec<(NodeId, u32)>,
    /// The node, and the number of the name.
    pub metrics: Vec<(NodeId, u32)>,
}

impl Default for Mirror {
    fn default() -> Self {
        Self { nodes: vec![ROOT], signatures: Vec::new(), metrics: Vec::new() }
    }
}

impl Tree {
    /// `None` for [`ROOT`].
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.checked_sub(1)? as usize)
    }

    pub(super) fn learn(&mut self, news: News, mirror: &mut Mirror) {
        let mapped = |node: u32| mirror.nodes.get(node as usize).copied().unwrap_or(ROOT);
        match news {
            News::Node { parent, place } => {
                let parent = mapped(parent);
                mirror.nodes.push(*self.children.entry((parent, place.key)).or_insert_with(|| {
                    self.nodes.push(Node { parent, place, description: None });
                    self.nodes.len() as NodeId
                }));
            }
            News::Signature { node, words } => {
                mirror.signatures.push((mapped(node), self.signatures.id_of(words)))
            }
            News::Metric { node, name } => mirror.metrics.push((mapped(node), self.metric_names.id_of(name))),
            News::Description { node, description } => {
                if let Some(node) = mapped(node).checked_sub(1).and_then(|at| self.nodes.get_mut(at as usize))
                {
                    node.description = Some(description);
                }
            }
        }
    }
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: FastMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn id_of(&mut self, value: T) -> u32 {
        *self.ids.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    pub fn get(&self, id: u32) -> &T {
        &self.values[id as usize]
    }
}
