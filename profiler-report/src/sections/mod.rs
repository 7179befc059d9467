//! What the report says, one module for each section. Each writes into a [`Document`].

mod cells;
mod context;
mod figures;
mod findings;
pub(crate) mod flat;
pub(crate) mod generation;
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

use self::context::{Context, Room};
use crate::document::{Document, Style};
use crate::rows::{self, Rows};
use crate::{Group, View, phase};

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
    let narrowed = view.filter.as_deref().map(|pattern| rows::filter::narrow(whole, pattern));
    let profile = narrowed.as_ref().unwrap_or(whole);
    let mut rows = Rows::of(profile);
    if narrowed.is_some() {
        rows.whole_ns = Rows::of(whole).whole_ns;
    }
    let mut context = Context { profile, rows: &rows, view, room: Room::Ample };
    let mut out = Document::default();
    if rows::is_empty(whole) {
        write_empty(&context, &mut out);
        return out;
    }
    let is_limited = !view.full && view.depth.is_none() && view.top.is_none() && view.group.is_none();
    for room in [Room::Ample, Room::Tight, Room::Least] {
        context.room = room;
        out = Document::default();
        summary::write_title(&profile.run, &mut out);
        summary::write(&context, &mut out);
        match (view.group, view.top) {
            (None, None) => write_tree_and_details(&context, height, &mut out),
            _ => write_ranking(&context, &mut out),
        }
        if !is_limited || height(&out) <= MOST_LINES {
            break;
        }
    }
    out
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
    lists::write_notes(context.profile, out);
    findings::write(context, out);
}

fn write_tree_and_details(context: &Context, height: Height, out: &mut Document) {
    let mut details = Document::default();
    write_details(context, &mut details);
    let tree_rows = (!context.view.full && context.view.depth.is_none())
        .then(|| LINES.saturating_sub(height(out) + height(&details) + TREE_TRIMMINGS).max(FEWEST_TREE_ROWS));
    tree::write(context, tree_rows, out);
    out.blocks.append(&mut details.blocks);
}

fn write_details(context: &Context, out: &mut Document) {
    let slowest = slowest::layers(context);
    steps::write(context, out);
    phases::write(context, out);
    slowest::write(context, &slowest, out);
    ops::write(context, out);
    native::write(context, out);
    if context.room != Room::Least {
        shapes::write(context, &slowest, out);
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
    if context.room == Room::Least {
        lists::cut_notice("Rates, shapes and the sizes of layers are left out to fit.", out);
    }
    findings::write(context, out);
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
