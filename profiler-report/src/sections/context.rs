//! What every section needs, and how a view chooses and orders rows.

use std::cmp::Ordering;

use profiler_model::profile::{OTHER, Profile};

use crate::rows::{Periods, Rows, Sums, Twins, filter};
use crate::slices::{order, pick};
use crate::{Sort, View};

pub(super) struct Context<'a> {
    pub profile: &'a Profile,
    pub rows: &'a Rows<'a>,
    pub twins: &'a [Twins],
    /// The rows for tables of single layers: each group of twins as one, unless the view unfolds them.
    pub joined: &'a Rows<'a>,
    /// Of the whole run, whatever the view's filter.
    pub periods: &'a Periods<'a>,
    pub view: &'a View,
    pub room: Room,
}

/// Works out what the sections read, and lends it to `write`.
pub(super) fn with_context(whole: &Profile, view: &View, write: &mut dyn FnMut(Context)) {
    let whole_rows = Rows::of(whole);
    let narrowed = view.filter.as_deref().map(|pattern| filter::narrow(whole, pattern));
    let narrowed_rows = narrowed.as_ref().map(|part| {
        let mut rows = Rows::of(part);
        rows.whole_ns = whole_rows.whole_ns;
        rows
    });
    let rows = narrowed_rows.as_ref().unwrap_or(&whole_rows);
    let twins = &rows.twins();
    let joined = (!view.unfold).then(|| rows.joined(twins, &whole.system));
    let joined = joined.as_ref().map(Rows::of_phase);
    write(Context {
        profile: narrowed.as_ref().unwrap_or(whole),
        rows,
        twins,
        joined: joined.as_ref().unwrap_or(rows),
        periods: &Periods::new(whole, &whole_rows),
        view,
        room: Room::Ample,
    });
}

/// What a report with many sections gives up to keep to its lines.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Room {
    Ample,
    /// Lists are half as long.
    Tight,
    /// The tables that only add detail to another are left out too.
    Short,
    /// So are the shapes.
    Least,
}

impl Context<'_> {
    pub fn is_within_depth(&self, layer: usize) -> bool {
        self.view.depth.is_none_or(|depth| self.rows.ancestors(layer).nth(depth - 1).is_none())
    }

    /// The length of a list in the short view.
    pub fn limit(&self, ample: usize) -> usize {
        if self.room == Room::Ample { ample } else { ample.div_ceil(2) }
    }

    /// The items to show, in their order. The short view keeps the `limit` heaviest and the `(other)` row.
    pub fn shown<'t, T>(
        &self,
        items: &'t [T],
        limit: usize,
        name_and_weight: impl Fn(&'t T) -> (&'t str, u64),
    ) -> Vec<&'t T> {
        let positions = self.shown_positions(items.len(), limit, &|item| name_and_weight(&items[item]));
        pick(&positions, |&item| items.get(item))
    }

    #[inline(never)]
    pub fn shown_positions<'t>(
        &self,
        count: usize,
        limit: usize,
        name_and_weight: &dyn Fn(usize) -> (&'t str, u64),
    ) -> Vec<usize> {
        let limit = self.limit(limit);
        // A line about one row saves nothing.
        if self.view.full || count <= limit + 1 {
            return (0..count).collect();
        }
        let importance = |item| {
            let (name, weight) = name_and_weight(item);
            (name == OTHER, weight)
        };
        let heaviest = &order(count, &|one, other| importance(other).cmp(&importance(one)))[..limit];
        let mut shown = order(limit, &|one, other| heaviest[one].cmp(&heaviest[other]));
        for item in &mut shown {
            *item = heaviest[*item];
        }
        shown
    }

    /// The positions of the view's top rows, in order.
    pub fn top(&self, sort: Sort, rows: &[(&str, Sums)]) -> Vec<usize> {
        let mut order = sort.order(rows);
        order.truncate(self.view.top.unwrap_or(usize::MAX));
        order
    }
}

impl Sort {
    /// The positions of rows with these names and figures, in order. What was not measured comes last.
    #[inline(never)]
    pub(super) fn order(self, rows: &[(&str, Sums)]) -> Vec<usize> {
        order(rows.len(), &|one, other| match self {
            Self::Name => natural(rows[one].0, rows[other].0),
            _ => self.figure(&rows[other].1).cmp(&self.figure(&rows[one].1)),
        })
    }

    fn figure(self, sums: &Sums) -> Option<u128> {
        let figure = match self {
            Self::Order | Self::Name => None,
            Self::Flops => return sums.flops,
            Self::Time => Some(sums.total_ns),
            Self::Own => Some(sums.own_ns),
            Self::SelfTime => Some(sums.self_ns),
            Self::Calls => Some(sums.calls),
            Self::Allocated => sums.allocated_bytes,
            Self::Peak => sums.peak_bytes,
            Self::Params => sums.params,
        };
        figure.map(u128::from)
    }

    pub(super) fn caption(self) -> &'static str {
        match self {
            Self::Order => "by first call",
            Self::Time => "by time, with children included",
            Self::Own => "by own time: self time plus the layer's operations and scopes",
            Self::SelfTime => "by self time",
            Self::Calls => "by calls",
            Self::Allocated => "by bytes allocated",
            Self::Peak => "by peak bytes",
            Self::Flops => "by FLOPs",
            Self::Params => "by parameters",
            Self::Name => "by name",
        }
    }
}

/// Sorts `layers.2` before `layers.10`.
fn natural(one: &str, other: &str) -> Ordering {
    fn runs(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run))
    }
    runs(one).cmp(runs(other))
}
