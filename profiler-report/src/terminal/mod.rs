//! The terminal report, one module for each section.

pub(crate) mod cells;
mod figures;
pub(crate) mod filter;
pub(crate) mod findings;
pub(crate) mod health;
pub(crate) mod layout;
mod lists;
mod machine;
pub(crate) mod memory;
mod ops;
pub(crate) mod phases;
mod ranking;
mod shape_groups;
mod shapes;
mod slowest;
#[cfg(feature = "runs")]
mod spread;
pub(crate) mod steps;
mod summary;
mod sums;
mod tree;

use profiler_model::profile::{Layer, NoteKind, OTHER, Profile};

use self::layout::{Page, Text};
use crate::phase::no_such_phase;
use crate::rows::{OwnTime, own_times, parents};
pub(crate) use crate::units;
use crate::{Group, Report, Sort, View};

/// Two screens. The tree gets what the other sections leave of them.
const LINES: usize = 100;
/// Two tall screens. A report that is longer even with the smallest tree gives up detail.
const MOST_LINES: usize = 120;
const FEWEST_TREE_ROWS: usize = 30;
/// The tree's heading, header, notices and legend.
const TREE_TRIMMINGS: usize = 8;

/// What every section needs.
struct Context<'a> {
    profile: &'a Profile,
    view: &'a View,
    full: bool,
    parents: Vec<Option<usize>>,
    own_times: Vec<OwnTime>,
    whole_ns: u64,
    room: Room,
}

/// What a report with many sections gives up to keep to its lines.
#[derive(Clone, Copy, PartialEq)]
enum Room {
    Ample,
    /// Lists are half as long.
    Tight,
    /// The sections that only add detail to another are left out too.
    Least,
}

pub(crate) fn render(report: &Report, view: &View) -> String {
    let Some(name) = &view.phase else { return render_whole(report, view) };
    if let Some(phase) = report.phase(name) {
        return render_whole(&phase, view);
    }
    let mut page = Page::new(view);
    summary::write_title(report.profile(), &mut page);
    page.paragraph(Text::plain(format!("There is {}.", no_such_phase(report.profile(), name))));
    page.finish()
}

fn render_whole(report: &Report, view: &View) -> String {
    let whole = report.profile();
    let narrowed = view.filter.as_deref().map(|pattern| filter::narrow(whole, pattern));
    let mut context = Context::new(narrowed.as_ref().unwrap_or(whole), view, whole_ns(whole));
    let mut page = Page::new(view);
    if report.is_empty() {
        write_empty(&context, &mut page);
        return page.finish();
    }
    let is_limited = !view.full && view.depth.is_none() && view.top.is_none() && view.group.is_none();
    for room in [Room::Ample, Room::Tight, Room::Least] {
        (context.room, page) = (room, Page::new(view));
        summary::write(&context, &mut page);
        write_tables(&context, &mut page);
        findings::write(&context, &mut page);
        if !is_limited || page.line_count() <= MOST_LINES {
            break;
        }
    }
    page.finish()
}

/// The summary as labels and plain text.
pub(crate) fn summary_lines(profile: &Profile) -> Vec<(&'static str, String)> {
    let lines = summary::lines(&Context::new(profile, &View::new(), whole_ns(profile)));
    lines.into_iter().map(|(label, text)| (label, text.to_plain())).collect()
}

/// The time of which every share is a part.
pub(crate) fn whole_ns(profile: &Profile) -> u64 {
    profile.totals.total_ns.max(roots_ns(&profile.layers))
}

fn write_tables(context: &Context, page: &mut Page) {
    match (context.view.group, context.view.top) {
        (None, None) => return write_tree_and_details(context, page),
        (None, Some(_)) => ranking::write_top(context, page),
        (Some(Group::Kind), _) => ranking::write_kinds(context, page),
        (Some(Group::Shape), _) => shape_groups::write(context, page),
    }
    if context.view.group != Some(Group::Shape) {
        ops::write(context, page);
    }
    lists::write_notes(context, page);
}

fn write_tree_and_details(context: &Context, page: &mut Page) {
    let tree_rows = (!context.full && context.view.depth.is_none()).then(|| {
        let mut trial = Page::new(context.view);
        write_below_tree(context, &mut trial);
        findings::write(context, &mut trial);
        LINES.saturating_sub(page.line_count() + trial.line_count() + TREE_TRIMMINGS).max(FEWEST_TREE_ROWS)
    });
    tree::write(context, tree_rows, page);
    write_below_tree(context, page);
}

fn write_below_tree(context: &Context, page: &mut Page) {
    let slowest = slowest::layers(context);
    steps::write(context, page);
    phases::write(context, page);
    slowest::write(context, &slowest, page);
    ops::write(context, page);
    if context.room != Room::Least {
        shapes::write(context, &slowest, page);
    }
    lists::write_scopes(context, page);
    lists::write_metrics(context, page);
    health::write(context, page);
    memory::write(context, page);
    machine::write(context, page);
    #[cfg(feature = "runs")]
    spread::write_spread(context.profile, page);
    lists::write_never_ran(context, page);
    lists::write_notes(context, page);
    if context.room == Room::Least {
        page.cut_notice("Rates, shapes and the sizes of layers are left out to fit.");
    }
}

fn write_empty(context: &Context, page: &mut Page) {
    summary::write_title(context.profile, page);
    let paused = context.profile.notes.iter().any(|note| note.kind == NoteKind::Paused);
    page.paragraph(Text::plain(if paused {
        "Nothing was recorded, and recording is paused. Resume it before the model runs."
    } else {
        "Nothing was recorded. Put #[profile_layer] on the model's forward function, and call \
         profiler::report() after the model has run. Each report() or flush() starts again from nothing."
    }));
    lists::write_never_ran(context, page);
    lists::write_notes(context, page);
}

impl<'a> Context<'a> {
    fn new(profile: &'a Profile, view: &'a View, whole_ns: u64) -> Self {
        let (parents, own_times) = (parents(&profile.layers), own_times(profile));
        Self { profile, view, full: view.full, parents, own_times, whole_ns, room: Room::Ample }
    }

    fn sort_or(&self, default: Sort) -> Sort {
        self.view.sort.unwrap_or(default)
    }

    /// The positions of the layers above this one, the nearest first.
    fn ancestors(&self, layer: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[layer], |&ancestor| self.parents[ancestor])
    }

    fn layers_within_depth(&self) -> impl Iterator<Item = usize> {
        let is_within = |layer, depth: usize| self.ancestors(layer).nth(depth - 1).is_none();
        (0..self.parents.len())
            .filter(move |&layer| self.view.depth.is_none_or(|depth| is_within(layer, depth)))
    }

    /// Sorts the rows, keeps the view's top ones, and returns how many that dropped.
    fn rank<T>(&self, rows: &mut Vec<T>, place: impl Fn(&T) -> sums::Place) -> usize {
        rows.sort_by_cached_key(place);
        rows.drain(self.view.top.unwrap_or(usize::MAX).min(rows.len())..).count()
    }

    fn share(&self, ns: u64) -> f64 {
        if self.whole_ns == 0 { 0.0 } else { ns as f64 / self.whole_ns as f64 }
    }

    /// The length of a list in the short view.
    fn limit(&self, ample: usize) -> usize {
        if self.room == Room::Ample { ample } else { ample.div_ceil(2) }
    }

    /// Splits rows into those to show, in their order, and those to cut. The short view keeps the
    /// `limit` heaviest and the `(other)` row.
    fn keep_heaviest<T>(
        &self,
        rows: impl IntoIterator<Item = T>,
        limit: usize,
        name_and_weight: impl Fn(&T) -> (&str, u64),
    ) -> (Vec<T>, Vec<T>) {
        let (rows, limit): (Vec<T>, _) = (rows.into_iter().collect(), self.limit(limit));
        // A line about one row saves nothing.
        if self.full || rows.len() <= limit + 1 {
            return (rows, Vec::new());
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.select_nth_unstable_by_key(limit, |&row| {
            let (name, weight) = name_and_weight(&rows[row]);
            (name != OTHER, std::cmp::Reverse(weight), row)
        });
        let (mut shown, mut cut) = (Vec::new(), Vec::new());
        for (position, row) in rows.into_iter().enumerate() {
            if order[..limit].contains(&position) { shown.push(row) } else { cut.push(row) }
        }
        (shown, cut)
    }
}

/// The time of the outermost layers. One that is still open has none yet, so its children stand in.
fn roots_ns(layers: &[Layer]) -> u64 {
    let mut below = vec![0_u64; layers.len()];
    let mut roots_ns = 0;
    for (position, (layer, parent)) in layers.iter().zip(parents(layers)).enumerate().rev() {
        let time = if layer.passes().next().is_some() { layer.total_ns() } else { below[position] };
        let sum = parent.map_or(&mut roots_ns, |parent| &mut below[parent]);
        *sum = sum.saturating_add(time);
    }
    roots_ns
}

fn sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}
