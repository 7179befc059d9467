//! What the report says, one module for each section. Each writes into a [`Document`].

mod cells;
mod context;
mod device;
mod excess;
mod figures;
mod findings;
pub(crate) mod flat;
pub(crate) mod generation;
mod headline;
mod health;
mod layer_columns;
mod lists;
mod machine;
mod memory;
mod native;
mod ops;
mod phases;
mod ranking;
mod shape_groups;
mod shapes;
mod slowest;
#[cfg(feature = "runs")]
mod spread;
mod steps;
mod summary;
mod tree;

use profiler_model::profile::{NoteKind, Profile};

use self::context::{Context, Room, with_context};
use crate::document::{Document, Style};
use crate::{Group, View, phase, rows};

/// What has this share of the time is worth a line.
const MATTERS: f64 = 0.01;
/// Further findings stand above the tree while they end by this line, which leaves it a part of the first screen.
const LINES_ABOVE_TREE: usize = 24;
/// Two screens. The tree gets what the other sections leave of them.
const LINES: usize = 100;
/// Two tall screens. A report that is longer even with the smallest tree gives up detail.
const MOST_LINES: usize = 120;
const FEWEST_TREE_ROWS: usize = 30;
/// The tree's heading, header, notices and legend.
const TREE_TRIMMINGS: usize = 8;

/// How many lines a document takes in the layout that it is meant for.
type Height<'a> = &'a dyn Fn(&Document) -> usize;

/// The report in a view.
pub(crate) fn report(profile: &Profile, view: &View, height: Height) -> Document {
    let profile = &rows::by_device_time(profile);
    let Some(name) = &view.phase else { return whole_report(profile, view, height) };
    if let Some(phase) = phase::extract(profile, name) {
        return whole_report(&phase, view, height);
    }
    let mut out = Document::default();
    summary::write_title(&profile.run, &mut out);
    out.paragraph(Style::Plain, format!("There is {}.", phase::no_such_phase(profile, name)));
    out
}

fn whole_report(whole: &Profile, view: &View, height: Height) -> Document {
    let mut out = Document::default();
    with_context(whole, view, &mut |mut context| {
        if rows::is_empty(whole) {
            return write_empty(&context, &mut out);
        }
        let is_limited = view.cuts_tree() && view.top.is_none() && view.group.is_none();
        for room in [Room::Ample, Room::Tight, Room::Short, Room::Least] {
            context.room = room;
            out = Document::default();
            summary::write_title(&whole.run, &mut out);
            summary::write(&context, &mut out);
            match (view.group, view.top) {
                (None, None) => write_tree_and_details(&context, height, &mut out),
                _ => write_ranking(&context, &mut out),
            }
            if !is_limited || height(&out) <= MOST_LINES {
                break;
            }
        }
    });
    out
}

impl View {
    fn cuts_tree(&self) -> bool {
        !self.full && !self.unfold && self.depth.is_none()
    }
}

fn write_totals(context: &Context, out: &mut Document) {
    out.heading("Totals", "");
    summary::write_totals(context, out);
}

fn write_ranking(context: &Context, out: &mut Document) {
    match context.view.group {
        None => ranking::write_top(context, out),
        Some(Group::Kind) => ranking::write_kinds(context, out),
        Some(Group::Shape) => shape_groups::write(context, out),
    }
    if context.view.group != Some(Group::Shape) {
        ops::write(context, out);
    }
    write_totals(context, out);
    lists::write_notes(context.profile, out);
    findings::write_critical_path(context, out);
    findings::write(context, &|_| true, out);
}

fn write_tree_and_details(context: &Context, height: Height, out: &mut Document) {
    let mut details = findings::write(context, &|above| height(above) <= LINES_ABOVE_TREE, out);
    write_details(context, &mut details);
    let tree_rows = context
        .view
        .cuts_tree()
        .then(|| LINES.saturating_sub(height(out) + height(&details) + TREE_TRIMMINGS).max(FEWEST_TREE_ROWS));
    tree::write(context, tree_rows, out);
    out.blocks.append(&mut details.blocks);
}

fn write_details(context: &Context, out: &mut Document) {
    let slowest = slowest::layers(context);
    write_totals(context, out);
    steps::write(context, out);
    phases::write(context, out);
    slowest::write(context, &slowest, out);
    ops::write(context, out);
    device::write(context, out);
    native::write(context, out);
    if context.room != Room::Least {
        shapes::write(context, out);
    }
    lists::write_scopes(context, out);
    lists::write_metrics(context, out);
    health::write(context, out);
    memory::write(context, out);
    machine::write(context, out);
    #[cfg(feature = "runs")]
    spread::write(context, out);
    lists::write_never_ran(context, out);
    lists::write_notes(context.profile, out);
    if context.room >= Room::Short {
        let shapes = if context.room == Room::Least { ", shapes" } else { "" };
        lists::cut_notice(&format!("Rates{shapes} and the sizes of layers are left out to fit."), out);
    }
    findings::write_critical_path(context, out);
}

fn write_empty(context: &Context, out: &mut Document) {
    summary::write_title(&context.profile.run, out);
    let text = if context.profile.notes.iter().any(|note| note.kind == NoteKind::Paused) {
        "Nothing was recorded, and recording is paused. Resume it before the model runs."
    } else {
        "Nothing was recorded. Put #[profile_layer] on the model's forward function, and call \
         profiler::report() after the model has run. Each report() or flush() starts again from nothing."
    };
    out.paragraph(Style::Plain, text);
    lists::write_never_ran(context, out);
    lists::write_notes(context.profile, out);
}
