//! Sums nodes into rows: one for each layer path and direction, and one for each other name.

use super::Circumstances;
use super::device_time;
use super::pass::{self, RowSums};
use super::samples;
use super::sites;
use super::view::{Item, View};
use crate::site::Line;
use crate::tally::Named;
use crate::tree::Role;
use profiler_model::hash::FastMap;
use profiler_model::profile::{Caller, Metric, Op, OpCategory, Pass, Scope};
use profiler_model::rules::sum_known;
use profiler_model::sort::sort_by_key;
use std::cmp::Reverse;

pub(super) struct Rows<'a> {
    view: &'a View<'a>,
    pub circumstances: &'a Circumstances,
    rows: Vec<Row<'a>>,
    positions: FastMap<(Role, &'a str, bool), usize>,
    /// For each item, its row.
    row_of: Vec<Option<usize>>,
}

pub(super) struct Row<'a> {
    role: Role,
    pub name: &'a str,
    members: Vec<Member>,
    /// The phases and the helpers directly in it that have no row. Their self figures are its own.
    dissolved: Vec<usize>,
    first_start: u64,
}

#[derive(Clone, Copy)]
struct Member {
    item: usize,
    /// A finished call of the same row is around it, and has its time already.
    is_nested: bool,
}

impl<'a> Rows<'a> {
    pub fn of(view: &'a View<'a>, circumstances: &'a Circumstances) -> Self {
        let mut rows =
            Self { view, circumstances, rows: Vec::new(), positions: FastMap::default(), row_of: Vec::new() };
        view.items.iter().enumerate().for_each(|(position, item)| rows.add(position, item));
        rows
    }

    fn add(&mut self, position: usize, item: &Item<'a>) {
        let view = self.view;
        let role = item.role();
        if let Some(around) = self.row_around(position) {
            self.rows[around].dissolved.push(position);
        }
        if !item.part.has_row() {
            return self.row_of.push(None);
        }
        let name = item.name;
        let row = *self
            .positions
            .entry((role, name, role == Role::Layer && item.label().backward))
            .or_insert_with(|| {
                self.rows.push(Row {
                    role,
                    name,
                    members: Vec::new(),
                    dissolved: Vec::new(),
                    first_start: u64::MAX,
                });
                self.rows.len() - 1
            });
        self.row_of.push(Some(row));
        let is_nested = !item.is_interleaved
            && !self.rows[row].members.is_empty()
            && view
                .above(position)
                .any(|above| self.row_of[above] == Some(row) && view.items[above].calls() > 0);
        self.rows[row].members.push(Member { item: position, is_nested });
        self.rows[row].first_start = self.rows[row].first_start.min(item.first_start);
    }

    /// For an item that has no row among the layers, operations and scopes, the row that it is part of.
    fn row_around(&self, position: usize) -> Option<usize> {
        let has_row = |position: usize| {
            let item = &self.view.items[position];
            item.role() != Role::Phase && item.part.has_row()
        };
        let around =
            (!has_row(position)).then(|| self.view.above(position).find(|&above| has_row(above)))??;
        self.row_of[around]
    }

    /// The rows of one role, in the order in which they first ran.
    pub fn in_order(&self, role: Role) -> Vec<&Row<'a>> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| row.role == role).collect();
        sort_by_key(&mut rows, |row| row.first_start);
        rows
    }

    pub fn layer_pass(&self, path: &'a str, backward: bool) -> Option<Pass> {
        self.pass(&self.rows[*self.positions.get(&(Role::Layer, path, backward))?])
    }

    /// `None` where no call has finished.
    pub fn pass(&self, row: &Row<'_>) -> Option<Pass> {
        let mut sums = RowSums::default();
        for (item, is_nested) in self.items(row) {
            sums.add(item, is_nested);
        }
        for dissolved in row.dissolved.iter().filter_map(|&position| self.view.items[position].sums) {
            sums.add_dissolved(dissolved);
        }
        sums.into_pass(self.circumstances)
    }

    pub fn ops(&self) -> Vec<Op> {
        let op = |row: &Row<'_>| {
            let formula =
                self.items(row).find_map(|(item, _)| item.label().op?.work).map(|work| work.formula);
            let category = formula.map_or(OpCategory::Other, |formula| formula.category());
            Some(record!(Op {
                name: row.name.into(),
                category: category,
                pass: self.pass(row)?,
                callers: self.callers(row),
                sites: sites::of(self.items(row), self.circumstances),
            }))
        };
        let mut ops: Vec<_> = self.in_order(Role::Op).into_iter().filter_map(op).collect();
        sort_by_key(&mut ops, |op| Reverse(op.pass.self_ns));
        ops
    }

    pub fn scopes(&self) -> Vec<Scope> {
        let scope = |row: &Row<'_>| {
            Some(record!(Scope { name: row.name.into(), pass: self.pass(row)?, callers: self.callers(row) }))
        };
        self.in_order(Role::Scope).into_iter().filter_map(scope).collect()
    }

    /// The numbers that no finished row holds.
    pub fn loose_metrics(&self) -> Vec<Metric> {
        let has_calls = |row: &Row<'_>| self.items(row).any(|(item, _)| item.calls() > 0);
        let finished: Vec<_> = self.rows.iter().map(has_calls).collect();
        let is_loose = |&(position, item): &(usize, &Item<'_>)| {
            let own = self.row_of[position].filter(|_| item.role() != Role::Phase);
            own.or_else(|| self.row_around(position)).is_none_or(|row| !finished[row])
        };
        let loose = self.view.items.iter().enumerate().filter(is_loose).filter_map(|(_, item)| item.sums);
        let mut metrics = Named::default();
        for sums in self.view.outside.into_iter().chain(loose) {
            pass::add_metrics(&mut metrics, sums);
        }
        pass::to_records(&metrics)
    }

    fn items(&self, row: &Row<'_>) -> impl Iterator<Item = (&Item<'a>, bool)> {
        row.members.iter().map(|member| (&self.view.items[member.item], member.is_nested))
    }

    fn callers(&self, row: &Row<'_>) -> Vec<Caller> {
        let mut callers: Vec<(Caller, u64, Option<Line>)> = Vec::new();
        let mut positions = FastMap::default();
        for (item, is_nested) in self.items(row).filter(|(item, _)| item.stats().calls > 0) {
            let stats = item.stats();
            let layer = item.caller;
            let backward = item.place.is_backward();
            let position = *positions.entry((layer, backward)).or_insert_with(|| {
                callers.push((record!(Caller { layer: layer.map(Into::into), backward: backward }), 0, None));
                callers.len() - 1
            });
            let (caller, slowest_ns, line) = &mut callers[position];
            caller.calls += stats.calls;
            caller.total_ns = caller.total_ns.saturating_add(if is_nested { 0 } else { item.total_ns() });
            caller.self_ns =
                caller.self_ns.saturating_add(if item.is_interleaved { 0 } else { stats.self_ns });
            if let Some(sums) = item.sums.filter(|_| !item.is_interleaved) {
                caller.functions.extend_from_slice(&sums.rare().functions);
            }
            if let Some((ns, self_ns)) = device_time::times_of(item) {
                sum_known(&mut caller.device_ns, Some(if is_nested { 0 } else { ns }));
                sum_known(&mut caller.device_self_ns, Some(self_ns));
            }
            if line.is_none() || item.total_ns() > *slowest_ns {
                *slowest_ns = item.total_ns();
                *line = item.label().line;
            }
        }
        sort_by_key(&mut callers, |(caller, ..)| Reverse(caller.total_ns));
        let with_source = |(mut caller, _, line): (Caller, u64, Option<Line>)| {
            caller.source = line.map(Into::into);
            caller.functions = samples::listed(caller.functions);
            caller
        };
        callers.into_iter().map(with_source).collect()
    }
}
