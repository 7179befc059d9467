//! The timeline of single calls, as a profile holds it.

use super::Circumstances;
use super::layout::{Layout, Part};
use super::view::Basis;
use crate::tally::{Event, Ledger, QueueEvent};
use crate::tree::{PlaceId, Role};
use profiler_model::hash::FastMap;
use profiler_model::profile::{DeviceEvent, SubjectKind, TensorShape, Trace, TraceEvent, TraceSubject};
use profiler_model::sort::sort_by_key;

pub(super) fn of(Basis { ledger, layout, .. }: Basis<'_>, circumstances: &Circumstances) -> Option<Trace> {
    let settings = circumstances.settings();
    let events = &ledger.events;
    if !settings.trace && events.kept.is_empty() {
        return None;
    }
    let mut trace = record!(Trace { capacity: settings.max_trace_events as u64, dropped: events.dropped });
    let mut in_order: Vec<_> = events.kept.iter().filter(|event| has_events(layout, event.place)).collect();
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
    add_device_events(&mut trace, ledger, layout);
    Some(trace)
}

fn add_device_events(trace: &mut Trace, ledger: &Ledger, layout: &Layout) {
    trace.dropped_device_events = ledger.activity.dropped_events;
    let mut in_order = Vec::from_iter(&ledger.activity.events);
    sort_by_key(&mut in_order, |event| event.start);
    let (mut subjects, mut kernels) = (FastMap::default(), FastMap::default());
    for &QueueEvent { place, ref name, queue: (device, stream), start, duration_ns } in in_order {
        let subject = place.and_then(|place| {
            *subjects.entry(place).or_insert_with(|| {
                let mut around = ledger.rows.get(&place)?.place.ancestry();
                let place = around.find(|place| has_events(layout, place.id))?.id;
                trace.subjects.push(subject_of(ledger, layout, &Event { place, ..Event::default() })?);
                Some(trace.subjects.len() as u32 - 1)
            })
        });
        let kernel = name.as_deref().map(|name| {
            *kernels.entry(name).or_insert_with(|| {
                trace.kernels.push(name.into());
                trace.kernels.len() as u32 - 1
            })
        });
        let queue = stream.map_or_else(|| device.to_string(), |stream| format!("{device} stream {stream}"));
        let queue = trace.queues.iter().position(|known| *known == queue).unwrap_or_else(|| {
            trace.queues.push(queue);
            trace.queues.len() - 1
        });
        trace.device_events.push(record!(DeviceEvent {
            subject: subject,
            kernel: kernel,
            queue: queue as u32,
            start_ns: start,
            duration_ns: duration_ns,
        }));
    }
}

fn has_events(layout: &Layout, place: PlaceId) -> bool {
    layout.placement(place).is_none_or(|placement| matches!(placement.part, Part::Whole | Part::Wrapper))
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
