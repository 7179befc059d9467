//! The timeline of single calls, as a profile holds it.

use super::Circumstances;
use super::layout::{Layout, Part};
use super::view::Basis;
use crate::tally::{Event, Ledger};
use crate::tree::Role;
use profiler_model::hash::FastMap;
use profiler_model::profile::{SubjectKind, TensorShape, Trace, TraceEvent, TraceSubject};
use profiler_model::sort::sort_by_key;

pub(super) fn of(Basis { ledger, layout, .. }: Basis<'_>, circumstances: &Circumstances) -> Option<Trace> {
    let settings = circumstances.settings();
    let events = &ledger.events;
    if !settings.trace && events.kept.is_empty() {
        return None;
    }
    let mut trace = record!(Trace { capacity: settings.max_trace_events as u64, dropped: events.dropped });
    let has_row = |event: &&Event| {
        layout
            .placement(event.place)
            .is_none_or(|placement| matches!(placement.part, Part::Whole | Part::Wrapper))
    };
    let mut in_order: Vec<_> = events.kept.iter().filter(has_row).collect();
    sort_by_key(&mut in_order, |event| event.start);
    let (mut subjects, mut threads) = (FastMap::default(), FastMap::default());
    for event in in_order {
        let subject = *subjects.entry((event.place, event.signature_hash)).or_insert_with(|| {
            trace.subjects.push(subject_of(ledger, layout, event).unwrap_or_default());
            trace.subjects.len() as u32 - 1
        });
        let thread = *threads.entry(event.thread).or_insert_with(|| {
            trace.threads.push(events.thread_names.get(&event.thread).map_or("", |name| name).into());
            trace.threads.len() as u32 - 1
        });
        trace.events.push(record!(TraceEvent {
            subject: subject,
            thread: thread,
            start_ns: event.start,
            duration_ns: event.duration_ns,
            allocated_bytes: circumstances.counts_heap().then_some(event.allocated),
            net_bytes: circumstances.counts_heap().then_some(event.net),
            detached: event.is_detached,
        }));
    }
    Some(trace)
}

fn subject_of(ledger: &Ledger, layout: &Layout, event: &Event) -> Option<TraceSubject> {
    let place = &ledger.rows.get(&event.place)?.place;
    let (kind, has_tensors) = match place.label.role {
        Role::Layer => (SubjectKind::Layer, true),
        Role::Op => (SubjectKind::Op, true),
        Role::Phase => (SubjectKind::Phase, false),
        _ => (SubjectKind::Scope, false),
    };
    let words = ledger.words_of(event.place, event.signature_hash).filter(|_| has_tensors);
    let shapes = |tensors: Vec<TensorShape>| tensors.into_iter().map(|tensor| tensor.shape).collect();
    let (inputs, outputs) =
        words.map(|words| words.unpack(&[])).map(|seen| (shapes(seen.inputs), shapes(seen.outputs))).unzip();
    Some(record!(TraceSubject {
        name: layout
            .placement(place.id)
            .and_then(|placement| placement.path.as_ref())
            .unwrap_or(place.row_name())
            .to_string(),
        kind: kind,
        backward: place.is_backward(),
        input_shapes: inputs,
        output_shapes: outputs,
    }))
}
