//! Rows that stand for several instances, whose parameters add up.
//!
//! A warm call of a field does not look at its instance. So once a row has met a second one, it and the rows
//! below it stay cold until no new instance has come for a while.

use super::nodes::{Facts, NodeId};
use super::stack::Stack;
use crate::site::Identity;
use crate::stamp::Stamp;
use crate::tree::{Naming, Role};

/// The most instances whose parameters one row adds up.
const MAX_INSTANCES: usize = 256;
/// After this many calls of known instances, a row takes it that there are no more.
const QUIET_CALLS: u32 = 1024;

/// A row that has met several addresses, since a variable or a type names it or a row above it.
#[derive(Debug, Default)]
pub(super) struct Sharing {
    /// That row is a root, and so may also be one model that has moved.
    pub is_root: bool,
    /// The instances after the first that it has described in this report.
    further: Vec<usize>,
    /// The calls since the last new instance.
    calls_of_known: u32,
    /// How many of the description's parameters belong to the instances before the last.
    pub listed_before: usize,
}

impl Sharing {
    fn new(is_root: bool) -> Box<Self> {
        Box::new(Self { is_root, ..Self::default() })
    }

    /// Whether it has met one instance more than it may add up.
    pub fn is_full(&self) -> bool {
        self.further.len() >= MAX_INSTANCES
    }

    /// Whether calls need no longer be looked at for new instances.
    pub fn is_complete(&self) -> bool {
        self.calls_of_known >= QUIET_CALLS
    }
}

impl Facts {
    /// `None` unless it has described several instances in this report.
    pub fn shared(&self) -> Option<&Sharing> {
        self.sharing.as_deref().filter(|sharing| !sharing.further.is_empty())
    }

    /// A field of one instance is one instance, wherever it lies.
    fn may_be_shared(&self) -> bool {
        let label = &self.place.label;
        self.sharing.is_some() || label.naming == Naming::Variable || label.method.is_empty()
    }

    pub fn knows(&self, address: usize) -> bool {
        let is_further = |sharing: &Sharing| sharing.is_full() || sharing.further.contains(&address);
        self.instance == address || self.sharing.as_deref().is_some_and(is_further)
    }
}

impl Stack {
    /// Whether `node` has yet to describe this instance, which is then taken as done.
    pub fn is_undescribed(&mut self, node: NodeId, identity: Identity) -> bool {
        let all = &mut self.nodes.facts;
        if all[node as usize].described != self.stamp {
            let mut around = std::iter::once(node).chain(self.frames.iter().map(|frame| frame.node));
            let is_root = around.find_map(|node| Some(all[node as usize].sharing.as_ref()?.is_root));
            let facts = &mut all[node as usize];
            facts.described = self.stamp;
            facts.instance = identity.address;
            facts.sharing = is_root.map(Sharing::new);
            return true;
        }
        let facts = &mut all[node as usize];
        if facts.knows(identity.address) || !facts.may_be_shared() {
            if let Some(sharing) = &mut facts.sharing {
                sharing.calls_of_known = sharing.calls_of_known.saturating_add(1);
            }
            return false;
        }
        if facts.sharing.is_none() {
            self.share_from(node);
        }
        let facts = &mut self.nodes.facts[node as usize];
        let listed =
            facts.description.as_ref().and_then(|known| known.parameters.as_ref()).map_or(0, Vec::len);
        let sharing = facts.sharing.get_or_insert_default();
        sharing.further.push(identity.address);
        sharing.calls_of_known = 0;
        sharing.listed_before = listed;
        true
    }

    #[cold]
    fn share_from(&mut self, node: NodeId) {
        let shared = self.nodes.place(node).clone();
        // A node is made after those above it.
        for (facts, node) in self.nodes.facts.iter_mut().zip(&mut self.nodes.hot).skip(node as usize) {
            if facts.place.role() == Role::Layer && facts.place.ancestry().any(|above| above.id == shared.id)
            {
                facts
                    .sharing
                    .get_or_insert_with(|| Sharing::new(shared.is_outermost_layer()))
                    .calls_of_known = 0;
                node.warm = Stamp::default();
            }
        }
    }
}
