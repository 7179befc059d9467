//! The places that have figures, and those above them, with what follows from their position.

use super::work::{self, Work};
use crate::tally::{Ledger, Sums};
use crate::tree::{Description, Key, Label, Place, PlaceId, Role};
use profiler_model::hash::FastMap;
use profiler_model::sort::sort_by_key;
use profiler_model::stats::Stats;

pub(super) struct View<'a> {
    /// A parent comes before its children. Items refer to each other by position.
    pub items: Vec<Item<'a>>,
    /// What was recorded outside every call.
    pub outside: Option<&'a Sums>,
    /// The scopes and phases that tasks have crossed, anywhere.
    interleaved: FastMap<(Role, &'a str), ()>,
}

pub(super) struct Item<'a> {
    pub place: &'a Place,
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
    /// Then the calls below it need not have been made in it.
    pub is_interleaved: bool,
}

impl<'a> View<'a> {
    /// `members` are some of the ledger's rows.
    pub fn of(ledger: &'a Ledger, mut members: Vec<&'a Sums>) -> Self {
        sort_by_key(&mut members, |sums| sums.place.number);
        let mut view =
            Self { items: Vec::with_capacity(members.len()), outside: None, interleaved: FastMap::default() };
        let mut positions = FastMap::default();
        for sums in members {
            let new: Vec<_> =
                sums.place.ancestry().take_while(|place| !positions.contains_key(&place.id)).collect();
            for place in new.into_iter().rev() {
                positions.insert(place.id, view.items.len());
                view.push(ledger, place, &positions);
            }
            match positions.get(&sums.place.id) {
                Some(&position) => view.items[position].fill(sums),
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

    fn push(&mut self, ledger: &'a Ledger, place: &'a Place, positions: &FastMap<PlaceId, usize>) {
        let parent = place.parent.as_ref().and_then(|parent| positions.get(&parent.id).copied());
        let outer_phase = parent.and_then(|parent| self.items[parent].phase);
        let latest = ledger.rows.get(&place.id).and_then(|sums| sums.description.as_deref());
        self.items.push(Item {
            place,
            description: latest.or(place.first_description()),
            sums: None,
            parent,
            phase: if place.role() == Role::Phase { Some(self.items.len()) } else { outer_phase },
            first_start: u64::MAX,
            carried: Stats::default(),
            work: Work::default(),
            is_interleaved: false,
        });
    }

    fn pass_up(&mut self) {
        for position in (0..self.items.len()).rev() {
            let place = self.items[position].place;
            self.items[position].is_interleaved = self.is_interleaved(place.role(), place.row_name());
            let [.., child] = &self.items[..=position] else { continue };
            let Some(parent) = child.parent else { continue };
            let first_start = child.first_start;
            let carried = if self.items[parent].is_stand_in() { child.heap() } else { child.carried };
            let parent = &mut self.items[parent];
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
}

impl<'a> Item<'a> {
    fn fill(&mut self, sums: &'a Sums) {
        self.sums = Some(sums);
        self.first_start = sums.times.first.map_or(u64::MAX, |(start, _)| start);
        self.carried = sums.rare().carried.only_heap();
    }

    pub fn label(&self) -> &'a Label {
        &self.place.label
    }

    pub fn role(&self) -> Role {
        self.place.role()
    }

    pub fn row_name(&self) -> &'a str {
        self.place.row_name()
    }

    /// The path of the layer that its calls were made in.
    pub fn caller(&self) -> Option<&'a str> {
        Some(self.place.parent.as_ref()?.layer_path()?)
    }

    pub fn stats(&self) -> Stats {
        self.sums.map(|sums| sums.stats).unwrap_or_default()
    }

    /// Without recursive calls.
    pub fn calls(&self) -> u64 {
        self.sums.map_or(0, |sums| sums.stats.timed_calls())
    }

    pub fn total_ns(&self) -> u64 {
        self.sums.map_or(0, |sums| sums.stats.total_ns)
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
            && self.place.key.detail == Key::STAND_IN
            && self.label().method.is_empty()
            && self.calls() == 0
    }
}
