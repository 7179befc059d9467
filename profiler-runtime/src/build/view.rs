//! The places that have figures, and those above them, with what follows from their position.

use super::device_time::Total;
use super::layout::{Layout, Part};
use super::work::{self, Work};
use crate::site::Clues;
use crate::tally::{Ledger, Sums};
use crate::tree::{Description, Key, Label, Place, Role};
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use profiler_model::signature::Packed;
use profiler_model::sort::sort_by_key;
use profiler_model::stats::Stats;
use profiler_model::tensor::Source;

pub(super) struct View<'a> {
    /// A parent comes before its children. Items refer to each other by position.
    pub items: Vec<Item<'a>>,
    pub basis: Basis<'a>,
    /// What was recorded outside every call.
    pub outside: Option<&'a Sums>,
    /// The scopes and phases that tasks have crossed, anywhere.
    interleaved: FastMap<(Role, &'a str), ()>,
}

/// What all views of one ledger share.
#[derive(Clone, Copy)]
pub(super) struct Basis<'a> {
    pub ledger: &'a Ledger,
    pub layout: &'a Layout,
    pub clues: &'a Clues,
    pub settings: &'a Settings,
}

pub(super) struct Item<'a> {
    pub place: &'a Place,
    pub part: Part,
    /// A layer's path, or the name of anything else.
    pub name: &'a str,
    /// For a second entry point, the path of the layer's main row.
    pub main: Option<&'a str>,
    /// The path of the layer that its calls were made in.
    pub caller: Option<&'a str>,
    /// For a holder, the calls of its child.
    pub held: Option<&'a Sums>,
    pub description: Option<&'a Description>,
    pub sums: Option<&'a Sums>,
    pub parent: Option<usize>,
    /// The innermost phase, which may be this item.
    pub phase: Option<usize>,
    /// When the earliest call at or below it began.
    pub first_start: u64,
    /// What other threads used of the heap while they worked at or below it.
    pub carried: Stats,
    pub work: Work,
    pub device: Total,
    /// Then the calls below it need not have been made in it.
    pub is_interleaved: bool,
}

impl<'a> View<'a> {
    pub fn of_all(basis: Basis<'a>) -> Self {
        Self::of(basis, basis.ledger.rows.values().collect())
    }

    /// `members` are some of the ledger's rows.
    pub fn of(basis: Basis<'a>, mut members: Vec<&'a Sums>) -> Self {
        sort_by_key(&mut members, |sums| sums.place.number);
        let mut view = Self {
            items: Vec::with_capacity(members.len()),
            basis,
            outside: None,
            interleaved: FastMap::default(),
        };
        let mut positions = FastMap::default();
        for sums in members {
            let new: Vec<_> =
                sums.place.ancestry().take_while(|place| !positions.contains_key(&place.id)).collect();
            for place in new.into_iter().rev() {
                let parent = place.parent.as_ref().and_then(|parent| positions.get(&parent.id).copied());
                positions.insert(place.id, view.push(place, parent));
            }
            match positions.get(&sums.place.id) {
                Some(&position) => view.fill(position, sums),
                None => view.outside = Some(sums),
            }
            if sums.stats.interleaved {
                view.interleaved.insert((sums.place.role(), sums.place.row_name()), ());
            }
        }
        view.pass_up();
        work::count(&mut view);
        view
    }

    /// Adds the item of `place` below its holders, and gives its position.
    fn push(&mut self, place: &'a Place, mut parent: Option<usize>) -> usize {
        let Basis { ledger, layout, .. } = self.basis;
        let placement = layout.placement(place.id);
        for holder in placement.iter().flat_map(|placement| &placement.holders) {
            parent = Some(self.push_item(place, parent, Part::Holder, holder));
        }
        let name = match placement.filter(|_| place.role() == Role::Layer) {
            Some(placement) => placement.path.as_deref().unwrap_or_default(),
            None => place.row_name(),
        };
        let position =
            self.push_item(place, parent, placement.map_or(Part::Whole, |placement| placement.part), name);
        let latest = ledger.rows.get(&place.id).and_then(|sums| sums.description.as_deref());
        self.items[position].description = latest.or(place.first_description());
        self.items[position].main = placement.and_then(|placement| placement.main.as_deref());
        position
    }

    fn push_item(&mut self, place: &'a Place, parent: Option<usize>, part: Part, name: &'a str) -> usize {
        let outer = parent.map(|parent| &self.items[parent]);
        let position = self.items.len();
        self.items.push(Item {
            place,
            part,
            name,
            main: None,
            caller: outer.and_then(Item::layer),
            held: None,
            description: None,
            sums: None,
            parent,
            phase: if place.role() == Role::Phase {
                Some(position)
            } else {
                outer.and_then(|outer| outer.phase)
            },
            first_start: u64::MAX,
            carried: Stats::default(),
            work: Work::default(),
            device: Total::default(),
            is_interleaved: false,
        });
        position
    }

    fn fill(&mut self, position: usize, sums: &'a Sums) {
        let item = &mut self.items[position];
        item.sums = Some(sums);
        item.device = Total::of(sums, &self.basis.ledger.activity);
        item.first_start = sums.times.first.map_or(u64::MAX, |(start, _)| start);
        item.carried = sums.rare().carried.only_heap();
        let is_its_holder =
            |item: &&mut Item<'_>| item.part == Part::Holder && item.place.id == sums.place.id;
        for holder in self.items[..position].iter_mut().rev().take_while(is_its_holder) {
            holder.held = Some(sums);
        }
    }

    fn pass_up(&mut self) {
        for position in (0..self.items.len()).rev() {
            let place = self.items[position].place;
            self.items[position].is_interleaved = self.is_interleaved(place.role(), place.row_name());
            let [.., child] = &self.items[..=position] else { continue };
            let Some(parent) = child.parent else { continue };
            let first_start = child.first_start;
            let carried = if self.items[parent].is_stand_in() { child.heap() } else { child.carried };
            let Ok([parent, child]) = self.items.get_disjoint_mut([parent, position]) else { continue };
            parent.device.add(&child.device);
            parent.first_start = parent.first_start.min(first_start);
            parent.carried.merge(&carried);
        }
    }

    pub fn is_interleaved(&self, role: Role, name: &str) -> bool {
        !self.interleaved.is_empty() && self.interleaved.contains_key(&(role, name))
    }

    /// The items above one, the nearest first.
    pub fn above(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.items[position].parent, |&above| self.items[above].parent)
    }

    pub fn layer_above(&self, position: usize) -> Option<usize> {
        self.above(position).find(|&above| self.items[above].role() == Role::Layer)
    }

    pub fn layers(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.role() == Role::Layer)
    }

    /// The weights of checkpoints that the program held. One may come several times.
    pub fn loaded(&self) -> impl Iterator<Item = &'a Source> {
        self.layers()
            .filter_map(|item| item.description)
            .flat_map(|known| &known.loaded)
            .map(|source| &**source)
    }
}

impl<'a> Item<'a> {
    pub fn label(&self) -> &'a Label {
        &self.place.label
    }

    pub fn role(&self) -> Role {
        self.place.role()
    }

    /// The path of the innermost layer, which may be this item.
    pub fn layer(&self) -> Option<&'a str> {
        if self.role() == Role::Layer && self.part.has_row() { Some(self.name) } else { self.caller }
    }

    /// Whether its work is that of the body around it, as an operation's and a free helper's is.
    pub fn is_in_body(&self) -> bool {
        let label = self.label();
        self.role() != Role::Layer || (label.is_helper && label.method.is_empty() && label.entry.is_empty())
    }

    pub fn signatures(&self) -> impl Iterator<Item = Packed<'a>> + use<'a> {
        self.sums.into_iter().flat_map(|sums| &sums.signatures).filter_map(|seen| seen.words())
    }

    pub fn stats(&self) -> Stats {
        self.sums.map(|sums| sums.stats).unwrap_or_default()
    }

    /// Without recursive calls.
    pub fn calls(&self) -> u64 {
        self.sums.map_or(0, |sums| sums.stats.timed_calls())
    }

    pub fn total_ns(&self) -> u64 {
        self.sums.or(self.held).map_or(0, |sums| sums.stats.total_ns)
    }

    /// With what other threads used under its path.
    pub fn heap(&self) -> Stats {
        let mut heap = self.carried;
        heap.merge(&self.stats().only_heap());
        heap
    }

    /// It stands for a function whose closure called children on a thread with no open layer.
    pub fn is_stand_in(&self) -> bool {
        self.role() == Role::Layer
            && self.part != Part::Holder
            && self.place.key.detail == Key::STAND_IN
            && self.label().method.is_empty()
            && self.calls() == 0
    }
}
