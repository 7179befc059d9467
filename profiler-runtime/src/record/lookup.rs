//! Finds a call's node: by prediction from the last pass, or else by its key.

use super::frame::Frame;
use super::nodes::{Facts, Node, NodeId, ROOT};
use super::stack::Stack;
use crate::stamp::Stamp;
use crate::tree::{Key, Label, Place, PlaceId, places};
use std::sync::Arc;

impl Stack {
    /// The child that came next the last time, if it has `key` and needs no attention.
    #[inline(always)]
    pub fn predicted(&mut self, key: Key) -> Option<NodeId> {
        self.predicted_if(key, |_| true)
    }

    /// The same, if it also passes `test`.
    #[inline(always)]
    pub fn predicted_if(&mut self, key: Key, test: impl FnOnce(&Node) -> bool) -> Option<NodeId> {
        let top = self.frames.top_mut();
        let node = self.nodes.hot.get(top.expected as usize).filter(|node| node.key == key && test(node))?;
        node.is_warm(self.stamp).then(|| {
            top.previous = std::mem::replace(&mut top.expected, node.next);
            top.previous
        })
    }

    /// Any child of the top frame that has `key` and needs no attention.
    pub fn warm_child(&mut self, key: Key) -> Option<NodeId> {
        self.predicted(key).or_else(|| {
            let node = self.nodes.known_child(self.top().node, key)?;
            self.nodes.hot[node as usize].is_warm(self.stamp).then(|| self.expect(node))
        })
    }

    /// The child of the top frame that has `key`.
    pub fn child_of_top(&mut self, key: Key, label: &dyn Fn() -> Label) -> NodeId {
        if self.place().is_below_late_name()
            && self.nodes.known_child(self.top().node, key).is_none()
            && !places::has_room_for(key.below(self.place().id), self.settings())
        {
            // As if their late names had been refused.
            self.move_frames(&|place| place.fold_if_late().then(|| place.label.clone().folded()));
        }
        let node = self.child(self.top().node, key, label);
        self.expect(node)
    }

    /// Moves the open calls to the places that they have once `change` has given some of those on their way
    /// another key and label.
    pub fn move_frames(&mut self, change: &dyn Fn(&Place) -> Option<(Key, Label)>) {
        for position in 0..self.frames.len() {
            let earlier = self.frames[position].node;
            let Facts { place, description, claim, .. } = &self.nodes.facts[earlier as usize];
            let (place, description, claim) = (place.clone(), description.clone(), *claim);
            let node = self.nodes.along(&place, &mut self.step.names, change);
            self.nodes.facts[node as usize].claim = claim;
            self.frames[position] = Frame { node, expected: ROOT, previous: ROOT, ..self.frames[position] };
            let nodes = &mut self.nodes.hot;
            nodes[earlier as usize].open = nodes[earlier as usize].open.wrapping_sub(1);
            nodes[node as usize].open = nodes[node as usize].open.wrapping_add(1);
            if let Some(description) =
                description.filter(|_| self.nodes.facts[node as usize].description.is_none())
            {
                self.set_description(node, description);
            }
            if position > 0 {
                match self.frames.get_mut(position + 1) {
                    Some(inner) => inner.heap.outer_owner = self.nodes.hot[node as usize].id,
                    None => self.hand_to(node),
                }
            }
        }
    }

    pub fn child(&mut self, parent: NodeId, key: Key, label: &dyn Fn() -> Label) -> NodeId {
        let known = self.nodes.known_child(parent, key);
        known.unwrap_or_else(|| {
            self.nodes.add(parent, key, label(), &self.options.settings, &mut self.step.names)
        })
    }

    pub fn node_at(&mut self, place: &Arc<Place>) -> NodeId {
        self.nodes.at(place, &mut self.step.names)
    }

    /// The node of a place that some thread has reached, unless its name has been released since.
    pub fn node_with(&mut self, id: PlaceId) -> Option<NodeId> {
        self.nodes.known(id).or_else(|| Some(self.node_at(&places::find(id)?)))
    }

    /// Makes the next pass expect `child` where it came this time.
    fn expect(&mut self, child: NodeId) -> NodeId {
        let Frame { node, previous, .. } = *self.top();
        let nodes = &mut self.nodes.hot;
        *if previous == ROOT {
            &mut nodes[node as usize].first
        } else {
            &mut nodes[previous as usize].next
        } = child;
        let next = nodes[child as usize].next;
        let top = self.top_mut();
        top.previous = child;
        top.expected = next;
        child
    }

    /// Lets calls open `node` unchecked until the stamp changes.
    pub fn warm(&mut self, node: NodeId) {
        let facts = &self.nodes.facts[node as usize];
        if !facts.place.label.is_surplus()
            && facts.sharing.as_ref().is_none_or(|sharing| sharing.is_complete())
        {
            self.nodes.hot[node as usize].warm = self.stamp;
        }
    }
}

impl Node {
    /// `mark` is 0 for a layer without weights, or whose weights are not known.
    #[inline(always)]
    pub fn has_weights(&self, mark: u64) -> bool {
        mark == 0 || self.callee.detail == mark || self.callee.site != 0
    }

    #[inline]
    fn is_warm(&self, stamp: Stamp) -> bool {
        self.warm == stamp && self.open == 0
    }
}
