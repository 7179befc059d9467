//! A thread's call tree.

use super::Recorder;
use super::frame::{Flags, UNPREDICTED};
use super::lane::Expectation;
use super::signatures::LastSignature;
use crate::bank::News;
use crate::control::Stamp;
use crate::place::{Key, Label, Place, Role};
use crate::steps::Part;
use crate::tally::Description;
use profiler_model::profile::OTHER;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(super) type NodeId = u32;

/// The node above all calls. Its key matches none, so it also means "no node".
pub(super) const ROOT: NodeId = 0;

/// What a warm call reads of a node. One that takes the lane needs only the first cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Node {
    pub key: Key,
    /// The child that came first, and the sibling that came next, the last time.
    pub first: NodeId,
    pub next: NodeId,
    pub expectation: Expectation,
    /// While this is the current stamp, a call may open the node with no further check.
    pub fast: Stamp,
    /// The annotated function that the call at this site turned out to be.
    pub callee: Key,
    pub signature: LastSignature,
    /// The flags that its frames start with.
    pub flags: Flags,
    pub part: Part,
}

/// The rest of a node.
#[derive(Debug, Default)]
pub(super) struct NodeFacts {
    /// `None` for [`ROOT`].
    pub place: Option<&'static Place>,
    pub parent: NodeId,
    pub depth: usize,
    pub signatures: usize,
    pub described: Stamp,
    pub description: Option<Arc<Description>>,
    /// The instances that it has described in this report.
    pub instances: Vec<usize>,
    pub sharing: Option<super::sharing::Sharing>,
    /// The calls since the last new instance.
    pub calls_of_known: u32,
    /// How many of the description's parameters belong to the instances before the last.
    pub listed_before: usize,
    /// The type that was described last, which `cast` is for.
    pub type_key: u64,
    pub claim: Claim,
}

/// Which annotated callees count as the layer that a site called, beside those of its own type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Claim {
    #[default]
    NoOther,
    /// A trait object hides the type.
    SameAddress,
    /// The site sees a `Deref` to the type with this key.
    Target(u64),
    /// The site cannot see the layer at all.
    Any,
}

impl Recorder {
    /// The expected child of the top frame, if it has `key` and needs no attention.
    #[inline(always)]
    pub(super) fn predicted(&mut self, key: Key, stamp: Stamp) -> Option<(NodeId, Node)> {
        let top = self.frames.last_mut()?;
        let node =
            *self.nodes.get(top.expected as usize).filter(|node| node.key == key && node.fast == stamp)?;
        top.previous = std::mem::replace(&mut top.expected, node.next);
        Some((top.previous, node))
    }

    /// The child of the top frame that has `key`, which the next call will then expect.
    pub(super) fn child_of_top(&mut self, key: Key, label: impl FnOnce(&Self) -> Label) -> NodeId {
        let top = *self.top();
        let child = self.child(top.node, key, label);
        match top.previous {
            UNPREDICTED => return child,
            ROOT => self.nodes[top.node as usize].first = child,
            previous => self.nodes[previous as usize].next = child,
        }
        let next = self.nodes[child as usize].next;
        let top = self.top_mut();
        (top.previous, top.expected) = (child, next);
        child
    }

    /// Finds or makes a node. Past a limit, that is the parent's "other" entry.
    pub(super) fn child(&mut self, parent: NodeId, key: Key, label: impl FnOnce(&Self) -> Label) -> NodeId {
        if let Some(&known) = self.children.get(&(parent, key)) {
            return known;
        }
        let label = label(self);
        let (settings, is_below_other) = (&self.settings, self.is_other(parent));
        if !is_below_other
            && self.nodes.len() <= settings.max_paths
            && self.facts[parent as usize].depth < settings.max_depth
        {
            return self.add_node(parent, key, label);
        }
        let key = Key { site: Key::OTHER, detail: (label.role as u64) << 1 | u64::from(label.backward) };
        // Below such an entry there is one for each sort of row, however deep the calls go.
        let above = std::iter::successors(Some(parent), |&node| Some(self.facts[node as usize].parent));
        if let Some(same) =
            above.take_while(|&node| self.is_other(node)).find(|&node| self.nodes[node as usize].key == key)
        {
            return same;
        }
        let other = || Label { backward: label.backward, is_other: true, ..Label::new(label.role, OTHER) };
        self.children.get(&(parent, key)).copied().unwrap_or_else(|| self.add_node(parent, key, other()))
    }

    fn add_node(&mut self, parent: NodeId, key: Key, label: Label) -> NodeId {
        let (id, above) = (self.nodes.len() as NodeId, &self.facts[parent as usize]);
        let place = Place::leak(above.place, key, label);
        self.facts.push(NodeFacts {
            place: Some(place),
            parent,
            depth: above.depth + 1,
            ..NodeFacts::default()
        });
        let part = self.step.part_of(&place.label, self.nodes[parent as usize].part);
        self.nodes.push(Node { key, part, ..Node::default() });
        self.children.insert((parent, key), id);
        self.size.nodes.store(self.nodes.len(), Relaxed);
        self.tell(News::Node { parent, place });
        id
    }

    /// This thread's node for a place that another thread may have made.
    pub(super) fn node_at(&mut self, place: Option<&'static Place>) -> NodeId {
        let mut path = std::mem::take(&mut self.scratch_places);
        path.extend(place.into_iter().flat_map(Place::ancestry));
        let node = path
            .drain(..)
            .rev()
            .fold(ROOT, |parent, step| self.child(parent, step.key, |_| step.label.clone()));
        self.scratch_places = path;
        node
    }

    pub(super) fn place(&self, node: NodeId) -> Option<&'static Place> {
        self.facts[node as usize].place
    }

    pub(super) fn label(&self, node: NodeId) -> Option<&'static Label> {
        self.place(node).map(|place| &place.label)
    }

    fn is_other(&self, node: NodeId) -> bool {
        self.label(node).is_some_and(|label| label.is_other)
    }

    pub(super) fn role(&self, node: NodeId) -> Option<Role> {
        self.label(node).map(|label| label.role)
    }

    /// Lets calls open `node` unchecked until the stamp changes.
    pub(super) fn allow_fast_path(&mut self, node: NodeId) {
        if !self.is_other(node) && self.is_settled(node) && !self.common_flags.any(Flags::BOUNDED) {
            let (stamp, flags) = (self.stamp, self.common_flags);
            let node = &mut self.nodes[node as usize];
            (node.fast, node.flags) = (stamp, flags);
        }
    }

    /// Whether a frame of `node` is open. Only below a frame that repeats a node can that be.
    pub(super) fn is_open(&self, node: NodeId) -> bool {
        if self.top().node == node {
            return true;
        }
        if self.nodes[node as usize].key.site == Key::OTHER {
            return self.frames.iter().rev().any(|frame| frame.node == node);
        }
        let mut position = if self.top().repeats == 0 { 0 } else { self.frames.len() - 1 };
        while position > 0 {
            let frame = &self.frames[position];
            if frame.repeats == 0 && frame.node == node {
                return true;
            }
            position = position.saturating_sub(frame.repeats.max(1) as usize);
        }
        false
    }
}
