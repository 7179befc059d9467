//! The nodes that have figures, and those above them, with what follows from their place.

use super::work::{self, Work};
use crate::collect::{NodeId, ROOT, Sums, Tree};
use crate::heap::HeapUse;
use crate::place::{Key, Label, Place, Role};
use crate::tally::Description;
use profiler_model::hash::FastMap;

pub(super) struct View<'a> {
    pub tree: &'a Tree,
    /// A parent comes before its children. Items refer to each other by position.
    pub items: Vec<Item<'a>>,
    /// What was recorded outside every call.
    pub outside: Option<&'a Sums>,
}

pub(super) struct Item<'a> {
    pub id: NodeId,
    pub place: &'static Place,
    pub description: Option<&'a Description>,
    pub sums: Option<&'a Sums>,
    pub parent: Option<usize>,
    /// The innermost layer and phase, which may be this item.
    pub layer: Option<usize>,
    pub phase: Option<usize>,
    /// When the earliest call at or below it began.
    pub first_start: u64,
    /// What other threads used while they worked at or below it.
    pub carried: HeapUse,
    pub work: Work,
}

impl<'a> View<'a> {
    pub fn of(tree: &'a Tree, nodes: impl IntoIterator<Item = (NodeId, &'a Sums)>) -> Self {
        let mut found: FastMap<NodeId, Option<&Sums>> = FastMap::default();
        for (id, sums) in nodes {
            found.insert(id, Some(sums));
            let mut above = tree.node(id).map(|node| node.parent);
            while let Some(parent) = above.filter(|parent| !found.contains_key(parent)) {
                found.insert(parent, None);
                above = tree.node(parent).map(|node| node.parent);
            }
        }
        let outside = found.remove(&ROOT).flatten();
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable_by_key(|&(id, _)| id);

        let mut view = Self { tree, items: Vec::with_capacity(found.len()), outside };
        found.into_iter().for_each(|(id, sums)| view.push(id, sums));
        view.pass_up();
        work::count(&mut view);
        view
    }

    fn push(&mut self, id: NodeId, sums: Option<&'a Sums>) {
        let Some(node) = self.tree.node(id) else { return };
        let parent = self.items.binary_search_by_key(&node.parent, |item| item.id).ok();
        let innermost = |role, inherited: fn(&Item<'_>) -> Option<usize>| match node.place.label.role == role
        {
            true => Some(self.items.len()),
            false => inherited(&self.items[parent?]),
        };
        self.items.push(Item {
            id,
            place: node.place,
            description: node.description.as_deref(),
            sums,
            parent,
            layer: innermost(Role::Layer, |item| item.layer),
            phase: innermost(Role::Phase, |item| item.phase),
            first_start: sums.and_then(|sums| sums.timing.first).map_or(u64::MAX, |(start, _)| start),
            carried: sums.map(|sums| sums.rare.carried).unwrap_or_default(),
            work: Work::default(),
        });
    }

    fn pass_up(&mut self) {
        for position in (0..self.items.len()).rev() {
            let child = &self.items[position];
            let Some(parent) = child.parent else { continue };
            let (first_start, carried, heap) = (child.first_start, child.carried, child.heap());
            let parent = &mut self.items[parent];
            parent.first_start = parent.first_start.min(first_start);
            parent.carried.merge(if parent.is_stand_in() { heap } else { carried });
        }
    }

    /// The items above one, the nearest first.
    pub fn above(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.items[position].parent, |&above| self.items[above].parent)
    }

    /// The layer that an item's calls were made in.
    pub fn caller(&self, item: &Item<'_>) -> Option<&Item<'a>> {
        Some(&self.items[self.items[item.parent?].layer?])
    }

    /// Whether an item is, or is in, the backward pass of a layer.
    pub fn is_backward(&self, item: &Item<'_>) -> bool {
        item.layer.is_some_and(|layer| self.items[layer].label().backward)
    }
}

impl Item<'_> {
    pub fn label(&self) -> &'static Label {
        &self.place.label
    }

    pub fn role(&self) -> Role {
        self.label().role
    }

    /// Without recursive calls.
    pub fn calls(&self) -> u64 {
        self.sums.map_or(0, |sums| sums.timing.calls)
    }

    pub fn total_ns(&self) -> u64 {
        self.sums.map_or(0, |sums| sums.timing.total_ns)
    }

    /// With what other threads used under its path.
    pub fn heap(&self) -> HeapUse {
        let mut heap = self.carried;
        heap.merge(self.sums.map(|sums| sums.heap).unwrap_or_default());
        heap
    }

    /// It stands for a function whose closure called children on a thread with no open layer.
    pub fn is_stand_in(&self) -> bool {
        self.role() == Role::Layer
            && self.place.key.detail == Key::STAND_IN
            && self.label().method.is_empty()
            && self.calls() == 0
    }
}
