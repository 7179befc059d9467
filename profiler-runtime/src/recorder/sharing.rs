//! Rows that stand for several instances, whose parameters add up.
//!
//! A warm call does not look at its instance. So once a row has met a second one, it and the rows
//! below it leave the fast path until no new instance has come for a while.

use super::Recorder;
use super::frame::Identity;
use super::nodes::NodeId;
use crate::control::Stamp;
use crate::place::{Place, Role};

/// The most instances whose parameters one row adds up.
const MAX_INSTANCES: usize = 256;
/// After this many calls of known instances, a row takes it that there are no more.
const SETTLING_CALLS: u32 = 1024;

/// Why a row has met several addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    /// A variable or a type names it, or a row above it.
    Instances,
    /// The same, at a root, which may also be one model that has moved.
    Roots,
}

impl Recorder {
    /// Whether `node` has yet to describe this instance, which is then taken as done.
    pub(super) fn is_undescribed(&mut self, node: NodeId, identity: Identity) -> bool {
        let is_first = std::mem::replace(&mut self.facts[node as usize].described, self.stamp) != self.stamp;
        if is_first {
            let above = self.frames.iter().find_map(|frame| self.facts[frame.node as usize].sharing);
            let facts = &mut self.facts[node as usize];
            facts.instances.clear();
            facts.sharing = facts.sharing.or(above);
        }
        let facts = &mut self.facts[node as usize];
        let is_known = facts.instances.len() >= MAX_INSTANCES || facts.instances.contains(&identity.address);
        if is_known || !(is_first || self.may_be_shared(node)) {
            let facts = &mut self.facts[node as usize];
            facts.calls_of_known = facts.calls_of_known.saturating_add(1);
            return false;
        }
        let facts = &mut self.facts[node as usize];
        facts.instances.push(identity.address);
        facts.calls_of_known = 0;
        facts.listed_before =
            facts.description.as_ref().and_then(|known| known.parameters.as_ref()).map_or(0, Vec::len);
        if !is_first && facts.sharing.is_none() {
            self.share_from(node);
        }
        true
    }

    /// Whether calls of `node` need no longer be looked at for new instances.
    pub(super) fn is_settled(&self, node: NodeId) -> bool {
        let facts = &self.facts[node as usize];
        facts.sharing.is_none() || facts.calls_of_known >= SETTLING_CALLS
    }

    /// A field of one instance is one instance, wherever it lies.
    fn may_be_shared(&self, node: NodeId) -> bool {
        self.facts[node as usize].sharing.is_some()
            || self.label(node).is_some_and(|label| label.is_pooled || label.method.is_empty())
    }

    #[cold]
    fn share_from(&mut self, node: NodeId) {
        let Some(shared) = self.place(node) else { return };
        let is_root = shared.parent.and_then(Place::layer).is_none();
        let is_below = |place: &'static Place| {
            place.label.role == Role::Layer && place.ancestry().any(|above| std::ptr::eq(above, shared))
        };
        // A node is made after those above it.
        for (facts, node) in self.facts.iter_mut().zip(&mut self.nodes).skip(node as usize) {
            if facts.place.is_some_and(is_below) {
                facts.sharing.get_or_insert(if is_root { Sharing::Roots } else { Sharing::Instances });
                (facts.calls_of_known, node.fast, node.expectation) =
                    (0, Stamp::default(), Default::default());
            }
        }
    }
}
