//! Says why figures are missing, and what to do about it.

use super::Circumstances;
use super::view::View;
use crate::collect::Books;
use crate::injection::Injection;
use profiler_model::adapters::Framework;
use profiler_model::profile::{Note, NoteKind, OTHER};

pub(super) fn all(books: &Books, view: &View<'_>, circumstances: &Circumstances) -> Vec<Note> {
    let (settings, mut notes) = (&circumstances.settings, Vec::from_iter(Framework::notes()));
    let mut note =
        |applies: bool, kind, message: &str| notes.extend(applies.then(|| Note::new(kind, message)));

    let paused = "Recording is paused, by `profiler::pause` or PROFILER_PAUSED. `profiler::resume` goes on.";
    note(settings.paused, NoteKind::Paused, paused);
    let waiting =
        "The step schedule has not reached an active step, or the program does not call `profiler::step`.";
    note(view.items.is_empty() && !circumstances.is_active, NoteKind::Settings, waiting);
    let no_allocator = "Heap figures are missing: the counting allocator is not the global one. With the \
        `own-allocator` feature, install `profiler::Allocator::new(your_allocator)` as `#[global_allocator]`.";
    note(settings.memory && !circumstances.has_allocator, NoteKind::NoAllocator, no_allocator);
    let shared = "Pool threads allocated while several threads had calls open, so the owner of those bytes is \
        ambiguous. Each such call was charged with them, as `other_thread_bytes`.";
    note(books.has_shared_bytes && circumstances.counts_heap(), NoteKind::SharedMemory, shared);

    for (is_on, missing, variable) in [
        (settings.layers, "Layers are", "PROFILER_LAYERS"),
        (settings.ops, "Operations, and their FLOPs, are", "PROFILER_OPS"),
        (settings.shapes, "Shapes, and the FLOPs that follow from them, are", "PROFILER_SHAPES"),
        (settings.memory, "Heap figures are", "PROFILER_MEMORY"),
    ] {
        note(
            !is_on,
            NoteKind::Settings,
            &format!("{missing} missing: {variable} or its `Config` method is off."),
        );
    }

    let (dropped, capacity) = (books.ledger.events.dropped, settings.max_trace_events);
    let full_trace = format!(
        "The trace was full at {capacity} calls, and dropped {dropped} later ones. PROFILER_MAX_TRACE_EVENTS raises the limit."
    );
    note(dropped > 0, NoteKind::LimitReached, &full_trace);

    let (paths, depth, signatures) = (settings.max_paths, settings.max_depth, settings.max_signatures);
    let past_paths = format!(
        "Calls past {paths} paths on a thread, or {depth} levels, are in rows named {OTHER}. Totals are right. \
         PROFILER_MAX_PATHS and PROFILER_MAX_DEPTH raise the limits."
    );
    note(view.items.iter().any(|item| item.label().is_other), NoteKind::LimitReached, &past_paths);
    let mut kept = view.items.iter().filter_map(|item| item.sums).flat_map(|sums| sums.signatures.keys());
    let past_signatures = format!(
        "Some rows had more shape signatures than are kept ({signatures} a row, PROFILER_MAX_SIGNATURES). The \
         rest share one entry, and totals are right."
    );
    note(kept.any(|&id| view.tree.signatures.get(id).is_none()), NoteKind::LimitReached, &past_signatures);
    if Injection::current().is_some() {
        notes.iter_mut().for_each(advise_without_features);
    }
    notes
}

/// The user of `layer-profiler run` sets no features, so advice about them would mislead.
fn advise_without_features(note: &mut Note) {
    let message = match note.kind {
        NoteKind::NoAllocator => {
            "Heap figures are missing: the program has a global allocator of its own. To get them, run it \
             without its `#[global_allocator]`."
        }
        NoteKind::MissingAdapter => {
            "Shapes, parameters and FLOPs are missing: the tensors are of a framework version that has no \
             adapter, or of a framework that no annotated crate depends on."
        }
        _ => return,
    };
    note.message = message.into();
}
