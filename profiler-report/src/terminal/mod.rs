//! The terminal report, one module for each section.

mod cells;
mod figures;
mod layout;
mod lists;
mod ops;
mod shapes;
mod slowest;
mod summary;
mod tree;
mod units;

use profiler_model::profile::{NoteKind, OTHER, Profile};

use self::layout::{Page, Text};
use crate::analysis::{OwnTime, own_times, parents};
use crate::{Report, View};

/// Two screens. The tree gets what the other sections leave of them.
const LINES: usize = 100;
const FEWEST_TREE_ROWS: usize = 30;
/// The tree's heading, header, notices and legend.
const TREE_TRIMMINGS: usize = 8;

/// What every section needs.
struct Context<'a> {
    profile: &'a Profile,
    full: bool,
    parents: Vec<Option<usize>>,
    own_times: Vec<OwnTime>,
    /// The time of which every share is a part.
    whole_ns: u64,
}

pub(crate) fn render(report: &Report, view: &View) -> String {
    let context = Context::new(report.profile(), view.full);
    let mut page = Page::new(view);
    if report.is_empty() {
        write_empty(&context, &mut page);
        return page.finish();
    }
    summary::write(&context, report.slowest_layer(), &mut page);
    let tree_rows = (!view.full).then(|| {
        let mut trial = Page::new(view);
        write_below_tree(&context, &mut trial);
        LINES.saturating_sub(page.line_count() + trial.line_count() + TREE_TRIMMINGS).max(FEWEST_TREE_ROWS)
    });
    tree::write(&context, tree_rows, &mut page);
    write_below_tree(&context, &mut page);
    page.finish()
}

fn write_below_tree(context: &Context, page: &mut Page) {
    let slowest = slowest::layers(context);
    slowest::write(context, &slowest, page);
    ops::write(context, page);
    shapes::write(context, &slowest, page);
    lists::write_scopes(context, page);
    lists::write_metrics(context, page);
    lists::write_never_ran(context, page);
    lists::write_notes(context, page);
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
    fn new(profile: &'a Profile, full: bool) -> Self {
        let parents = parents(&profile.layers);
        // A layer that is still open has no time yet, so its children stand in for it.
        let mut below = vec![0_u64; parents.len()];
        let mut roots_ns = 0;
        for (position, layer) in profile.layers.iter().enumerate().rev() {
            let time = if layer.passes().next().is_some() { layer.total_ns() } else { below[position] };
            let sum = parents[position].map_or(&mut roots_ns, |parent| &mut below[parent]);
            *sum = sum.saturating_add(time);
        }
        let whole_ns = profile.totals.total_ns.max(roots_ns);
        Self { profile, full, parents, own_times: own_times(profile), whole_ns }
    }

    fn share(&self, ns: u64) -> f64 {
        if self.whole_ns == 0 { 0.0 } else { ns as f64 / self.whole_ns as f64 }
    }

    /// Splits rows into those to show, in their order, and those to cut. The short view keeps the
    /// `limit` heaviest and the `(other)` row.
    fn keep_heaviest<T>(
        &self,
        rows: impl IntoIterator<Item = T>,
        limit: usize,
        name_and_weight: impl Fn(&T) -> (&str, u64),
    ) -> (Vec<T>, Vec<T>) {
        let rows: Vec<T> = rows.into_iter().collect();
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

fn sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}
