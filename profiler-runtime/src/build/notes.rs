//! Says why figures are missing, and what to do about it.

use super::Circumstances;
use super::view::View;
use crate::collect::Recorded;
use crate::options::Stage;
use crate::site::Injection;
use crate::tally::{MAX_SIGNATURES_IN_ALL, MAX_SIGNATURES_OF_THREADS};
use crate::tree::{Naming, Role, names};
use profiler_model::adapters::Framework;
use profiler_model::config::Settings;
use profiler_model::profile::{Note, NoteKind, OTHER};
use profiler_model::sort::sort_by;

pub(super) fn all(
    recorded: &Recorded,
    view: &View<'_>,
    circumstances: &Circumstances,
    unseen: Vec<Note>,
) -> Vec<Note> {
    let settings = circumstances.settings();
    let mut notes = Vec::from_iter(Framework::notes());
    // Without an adapter every count is missing, and for that one reason.
    if notes.is_empty() {
        notes = unseen;
    }
    let mut note =
        |applies: bool, kind, message: &str| notes.extend(applies.then(|| Note::new(kind, message)));

    let paused = "Recording is paused, by `profiler::pause` or PROFILER_PAUSED. `profiler::resume` goes on.";
    note(settings.paused, NoteKind::Paused, paused);
    let waiting =
        "The step schedule has not reached an active step, or the program does not call `profiler::step`.";
    note(
        view.items.is_empty() && circumstances.options.stage() != Stage::Active,
        NoteKind::Settings,
        waiting,
    );
    let no_allocator = "Heap figures are missing: the counting allocator is not the global one. With the \
        `own-allocator` feature, install `profiler::Allocator::new(your_allocator)` as `#[global_allocator]`.";
    note(settings.memory && !circumstances.has_allocator, NoteKind::NoAllocator, no_allocator);
    let shared = "Other threads allocated while several threads had calls open, so the owner of those bytes is \
        ambiguous. Each such call was charged with them, as `other_thread_bytes`.";
    note(recorded.has_shared_bytes && circumstances.counts_heap(), NoteKind::SharedMemory, shared);

    for (is_on, missing, variable) in [
        (settings.layers, "Layers are", "PROFILER_LAYERS"),
        (settings.ops, "Operations, and their FLOPs, are", "PROFILER_OPS"),
        (
            settings.shapes || settings.values,
            "Shapes, and the FLOPs that follow from them, are",
            "PROFILER_SHAPES",
        ),
        (settings.memory, "Heap figures are", "PROFILER_MEMORY"),
    ] {
        note(
            !is_on,
            NoteKind::Settings,
            &format!("{missing} missing: {variable} or its `Config` method is off."),
        );
    }

    notes.extend(limits(recorded, view, settings).map(|message| Note::new(NoteKind::LimitReached, message)));
    notes.extend(interleaved(view).map(|message| Note::new(NoteKind::Interleaved, message)));
    if Injection::current().is_some() {
        notes.iter_mut().for_each(advise_without_features);
    }
    notes
}

fn limits(recorded: &Recorded, view: &View<'_>, settings: &Settings) -> impl Iterator<Item = String> {
    let Settings { max_trace_events, max_paths, max_depth, max_signatures, .. } = settings;
    let has = |naming| view.items.iter().any(|item| item.label().naming == naming);
    let ledger = &recorded.ledger;
    let dropped = ledger.events.dropped;
    let named = names::limit(settings);
    [
        (dropped > 0).then(|| {
            format!(
                "The trace was full at {max_trace_events} calls, and dropped {dropped} later ones. \
                 PROFILER_MAX_TRACE_EVENTS raises the limit."
            )
        }),
        has(Naming::SurplusPaths).then(|| {
            format!(
                "Calls past {max_paths} paths on a thread, or {max_depth} levels, are in rows named {OTHER}. \
                 Totals are right. PROFILER_MAX_PATHS and PROFILER_MAX_DEPTH raise the limits."
            )
        }),
        has(Naming::SurplusNames).then(|| {
            format!(
                "Names of scopes, phases, `name =` or supplied calls took {named} paths, so later names are one, \
                 {OTHER}, with all their layers. Totals are right. Leave a request's number out of its name, or raise \
                 PROFILER_MAX_PATHS, of which names get one part in 32."
            )
        }),
        ledger.folded.in_a_row.then(|| {
            format!(
                "Some rows had more shape signatures than are kept ({max_signatures} a row, \
                 PROFILER_MAX_SIGNATURES). The rest share one entry, and totals are right."
            )
        }),
        ledger.folded.in_all.then(|| {
            format!(
                "The rows together had more shape signatures than a report keeps ({MAX_SIGNATURES_IN_ALL}). Each \
                 row has its first ones, the rest share one entry, and totals are right. A flush starts anew."
            )
        }),
        ledger.folded.in_threads.then(|| {
            format!(
                "The threads together had more shape signatures than are kept between two reports \
                 ({MAX_SIGNATURES_OF_THREADS}, with each thread's counted apart). Each row has its first ones, \
                 the rest share one entry, and totals are right. A flush starts anew."
            )
        }),
        view.items.iter().any(|item| item.role() == Role::Layer && item.place.is_folded()).then(|| {
            format!("Layers whose `name =` was folded after it had been used have only their earlier calls; {OTHER} has the rest.")
        }),
    ]
    .into_iter()
    .flatten()
}

fn interleaved(view: &View<'_>) -> impl Iterator<Item = String> {
    const NAMED: usize = 3;
    let missing = [
        (Role::Phase, "phase", "It is unknown which calls were in which, so these phases are left out"),
        (Role::Scope, "scope", "Only their calls and total times are known"),
    ];
    missing.into_iter().filter_map(|(role, what, consequence)| {
        let crossed = view.items.iter().filter(|item| item.is_interleaved && item.role() == role);
        let mut names: Vec<_> = crossed.map(|item| item.name).collect();
        sort_by(&mut names, Ord::cmp);
        names.dedup();
        let first = names.get(..names.len().clamp(1, NAMED))?.join("`, `");
        let more = if names.len() > NAMED { format!(" and {} more", names.len() - NAMED) } else { String::new() };
        Some(format!(
            "The guards of the {what}s `{first}`{more} crossed others on one thread, as they do when tasks hold \
             them over an `await`. {consequence}. Give each task's future to `profiler::in_{what}` instead."
        ))
    })
}

/// The user of `layer-profiler run` sets no features, so advice about them would mislead.
fn advise_without_features(note: &mut Note) {
    let message = match note.kind {
        NoteKind::NoAllocator => {
            "Heap figures are missing: the program has a global allocator of its own that a macro declares, so it \
             cannot be wrapped. To get them, declare it as a plain `#[global_allocator] static`."
        }
        NoteKind::MissingAdapter | NoteKind::FrameworkVersion => {
            "Shapes, parameters and FLOPs are missing: the tensors are of a framework version or fork that the \
             adapter does not fit, or of a framework that no annotated crate depends on. On a GPU, times are then \
             only those of the launches."
        }
        _ => return,
    };
    note.message = message.into();
}
