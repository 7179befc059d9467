//! The timeline of single calls, as a profile holds it.

use super::Circumstances;
use crate::collect::Tree;
use crate::place::Role;
use crate::trace::{Event, Events};
use profiler_model::hash::FastMap;
use profiler_model::profile::{SubjectKind, TensorShape, Trace, TraceEvent, TraceSubject};
use profiler_model::signature::Packed;

pub(super) fn of(tree: &Tree, events: &Events, circumstances: &Circumstances) -> Option<Trace> {
    let settings = &circumstances.settings;
    if !settings.trace && events.kept.is_empty() {
        return None;
    }
    let mut trace = record!(Trace { capacity: settings.max_trace_events as u64, dropped: events.dropped });
    let mut in_order: Vec<_> = events.kept.iter().collect();
    in_order.sort_by_key(|event| event.start);
    let (mut subjects, mut threads) = (FastMap::default(), FastMap::default());
    for event in in_order {
        let subject = *subjects.entry((event.node, event.signature)).or_insert_with(|| {
            trace.subjects.push(subject_of(tree, event).unwrap_or_default());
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

fn subject_of(tree: &Tree, event: &Event) -> Option<TraceSubject> {
    let place = tree.node(event.node)?.place;
    let (kind, has_tensors) = match place.label.role {
        Role::Layer => (SubjectKind::Layer, true),
        Role::Op => (SubjectKind::Op, true),
        Role::Phase => (SubjectKind::Phase, false),
        _ => (SubjectKind::Scope, false),
    };
    let words = event.signature.filter(|_| has_tensors).and_then(|id| tree.signatures.get(id).as_deref());
    let shapes = |tensors: Vec<TensorShape>| tensors.into_iter().map(|tensor| tensor.shape).collect();
    let (inputs, outputs) = words
        .map(|words| Packed(words).unpack(&[]))
        .map(|seen| (shapes(seen.inputs), shapes(seen.outputs)))
        .unzip();
    Some(record!(TraceSubject {
        name: place.row_name().into(),
        kind: kind,
        backward: place.layer().is_some_and(|layer| layer.label.backward),
        input_shapes: inputs,
        output_shapes: outputs,
    }))
}
