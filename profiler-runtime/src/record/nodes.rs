//! The places that one thread has reached, numbered so that a warm call finds its own at once.

use super::sharing::Sharing;
use super::steps::{Part, PartNames};
use crate::site::Claim;
use crate::stamp::Stamp;
use crate::tally::RowId;
use crate::tree::{Description, Key, Label, Naming, Place, PlaceId, places};
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use profiler_model::profile::OTHER;
use std::sync::Arc;

pub(super) type NodeId = u32;

/// The node above all calls. It is never warm, so it also means "no node".
pub(super) const ROOT: NodeId = 0;

/// What a warm call reads of a node: one cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Node {
    pub key: Key,
    pub id: PlaceId,
    /// While this is the current stamp, a call may open the node with no further check.
    pub warm: Stamp,
    /// The annotated function, and its type, that the call at this site turned out to be. Where there is none,
    /// `detail` tells the instance: a framework's layer by its weights, and a function's own by its address.
    pub callee: Key,
    /// The child that came first, and the sibling that came next, the last time.
    pub first: NodeId,
    pub next: NodeId,
    pub row: RowId,
    /// Its frames on the stack. It wraps.
    pub open: u16,
    pub part: Part,
}

/// The rest of a node.
#[derive(Debug)]
pub(super) struct Facts {
    pub place: Arc<Place>,
    pub description: Option<Arc<Description>>,
    /// The report in which it was last described, and the address of the first instance then.
    pub described: Stamp,
    pub instance: usize,
    pub sharing: Option<Box<Sharing>>,
    pub claim: Claim,
    /// The annotated function, and its type, that an `apply` at this site turned out to call.
    pub applied: Key,
    /// A hash of what its function's `name` option gave, or 0.
    pub name_key: u64,
    /// The flushes before its weights were first seen, plus one.
    pub weighed: u64,
    /// The sites at which it has read a layer's weights since it was described.
    pub borrowed_at: Vec<usize>,
}

pub(super) struct Nodes {
    pub hot: Vec<Node>,
    pub facts: Vec<Facts>,
    by_id: FastMap<PlaceId, NodeId>,
    pub generation: (u32, u64),
}

impl Nodes {
    pub fn new() -> Self {
        let room = places::expected();
        let mut nodes = Self {
            hot: Vec::with_capacity(room),
            facts: Vec::with_capacity(room),
            by_id: FastMap::with_capacity_and_hasher(room, Default::default()),
            generation: places::generation(),
        };
        nodes.push(places::root(), Part::default());
        nodes
    }

    pub fn place(&self, node: NodeId) -> &Arc<Place> {
        &self.facts[node as usize].place
    }

    pub fn label(&self, node: NodeId) -> &Label {
        &self.place(node).label
    }

    pub fn known(&self, id: PlaceId) -> Option<NodeId> {
        self.by_id.get(&id).copied()
    }

    pub fn known_child(&self, parent: NodeId, key: Key) -> Option<NodeId> {
        self.known(key.below(self.hot[parent as usize].id))
    }

    /// Makes a node. Past a limit, that is the parent's entry for the surplus.
    pub fn add(
        &mut self,
        parent: NodeId,
        key: Key,
        label: Label,
        settings: &Settings,
        parts: &mut PartNames,
    ) -> NodeId {
        let above = self.place(parent);
        let has_room = !above.label.is_surplus()
            && self.hot.len() <= settings.max_paths
            && above.depth < settings.max_depth;
        let (key, label) = if !has_room {
            let key = Key { site: Key::SURPLUS_PATHS, detail: label.sort() };
            // Below such an entry there is one for each sort of row, however deep the calls go.
            let same =
                above.ancestry().take_while(|place| place.label.is_surplus()).find(|place| place.key == key);
            if let Some(same) = same.and_then(|same| self.known(same.id)) {
                return same;
            }
            let naming = Naming::SurplusPaths;
            (key, Label { backward: label.backward, naming, ..Label::new(label.role, OTHER) })
        } else if label.naming == Naming::Given && !places::admits(&label, settings) {
            label.folded()
        } else {
            (key, label)
        };
        self.known_child(parent, key).unwrap_or_else(|| self.add_below(parent, key, label, parts))
    }

    fn add_below(&mut self, parent: NodeId, key: Key, label: Label, parts: &mut PartNames) -> NodeId {
        let part = parts.part_of(&label, self.hot[parent as usize].part);
        self.push(places::child(self.place(parent), key, label), part)
    }

    fn push(&mut self, place: Arc<Place>, part: Part) -> NodeId {
        let node = self.hot.len() as NodeId;
        self.by_id.insert(place.id, node);
        self.hot.push(Node { key: place.key, id: place.id, part, ..Node::default() });
        self.facts.push(Facts {
            place,
            description: None,
            described: Stamp::default(),
            instance: 0,
            sharing: None,
            claim: Claim::default(),
            applied: Key::default(),
            name_key: 0,
            weighed: 0,
            borrowed_at: Vec::new(),
        });
        node
    }

    /// This thread's node for a place that another may have made. That one has applied the limits.
    pub fn at(&mut self, place: &Arc<Place>, parts: &mut PartNames) -> NodeId {
        if let Some(known) = self.known(place.id) {
            return known;
        }
        self.along(place, parts, &|_| None)
    }

    /// The node that `place` has once `change` has given some places on its way another key and label.
    pub fn along(
        &mut self,
        place: &Arc<Place>,
        parts: &mut PartNames,
        change: &dyn Fn(&Place) -> Option<(Key, Label)>,
    ) -> NodeId {
        let path: Vec<_> = place.ancestry().collect();
        path.into_iter().rev().fold(ROOT, |parent, step| {
            let (key, label) = change(step).unwrap_or_else(|| (step.key, step.label.clone()));
            self.known_child(parent, key).unwrap_or_else(|| self.add_below(parent, key, label, parts))
        })
    }
}
