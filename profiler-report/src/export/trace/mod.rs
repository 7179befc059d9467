//! Chrome's trace format, as Perfetto reads it.

mod counters;
mod events;
mod nesting;

use std::io::{self, ErrorKind, Write};

use profiler_model::profile::{Step, SubjectKind, Trace, TraceEvent, TraceSubject};

use self::events::{Events, Slice, quoted};
use self::nesting::{Interval, nest};
use crate::redact::Redacted;
use crate::slices::pick;
use crate::units::joined;

pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let missing = match (&profile.run.phase, &profile.merged) {
        (None, None) => "the run has no timeline of single calls; record it with PROFILER_TRACE=1",
        _ => "only a single, whole run has a timeline, and not a phase or a merged run",
    };
    let trace = profile.trace.as_ref().ok_or_else(|| io::Error::new(ErrorKind::NotFound, missing))?;
    let steps = profile.steps.as_ref().map_or(&[][..], |steps| &steps.history);
    let starts =
        trace.events.iter().map(|event| event.start_ns).chain(steps.iter().map(|step| step.start_ns));
    let metadata = format!(r#""capacity":{},"dropped_events":{}"#, trace.capacity, trace.dropped);
    let mut events = Events::begin(out, starts.fold(profile.run.started_ns, u64::min), &metadata)?;

    let program = profile.run.program.as_deref().unwrap_or("program");
    match trace.dropped {
        0 => events.name_process(program),
        dropped => {
            events.name_process(&format!("{program} (the trace was full: {dropped} later calls dropped)"))
        }
    }?;
    write_steps(steps, &mut events)?;
    write_calls(trace, &mut events)?;
    write_device_work(trace, &mut events)?;
    counters::write(profile, &mut events)?;
    events.end()
}

/// The track of the steps. Those of the threads follow it.
const STEP_TRACK: u64 = 1;

fn write_steps(steps: &[Step], events: &mut Events<'_>) -> io::Result<()> {
    if !steps.is_empty() {
        events.name_track(STEP_TRACK, "steps")?;
    }
    let length = |step: &Step| step.end_ns.saturating_sub(step.start_ns).max(step.total_ns);
    let intervals = pick(steps, |step| Some(Interval::new(STEP_TRACK, step.start_ns, length(step), false)));
    for (position, interval) in nest(&intervals) {
        let step = &steps[position];
        let name = match step.count {
            0 | 1 => format!("step {}", step.number),
            count => format!("steps {} to {}", step.number, step.number.saturating_add(count - 1)),
        };
        let args = format!(
            r#""backward_ns":{},"forward_ns":{},"samples":{},"warmup":{}"#,
            step.split.backward_ns, step.split.forward_ns, step.samples, step.warmup
        );
        events.slice(&Slice { name: &name, category: "step", interval, args: &args })?;
    }
    Ok(())
}

fn write_calls(trace: &Trace, events: &mut Events<'_>) -> io::Result<()> {
    let track_of = |thread: u64| STEP_TRACK + 1 + thread;
    for (thread, name) in (0..).zip(&trace.threads) {
        events.name_track(track_of(thread), name)?;
    }
    let interval = |event: &TraceEvent| {
        Interval::new(track_of(event.thread.into()), event.start_ns, event.duration_ns, event.detached)
    };
    for (position, interval) in nest(&pick(&trace.events, |event| Some(interval(event)))) {
        let event = &trace.events[position];
        let Some(subject) = trace.subjects.get(event.subject as usize) else { continue };
        events.slice(&Slice {
            name: &name_of(subject),
            category: category_of(subject),
            interval,
            args: &args_of(event, subject),
        })?;
    }
    Ok(())
}

/// Each queue has a track, after those of the threads. A kernel names its row, and a window is named by it.
fn write_device_work(trace: &Trace, events: &mut Events<'_>) -> io::Result<()> {
    let track_of = |queue: u64| STEP_TRACK + 1 + trace.threads.len() as u64 + queue;
    for (queue, name) in (0..).zip(&trace.queues) {
        events.name_track(track_of(queue), name)?;
    }
    let intervals = pick(&trace.device_events, |event| {
        Some(Interval::new(track_of(event.queue.into()), event.start_ns, event.duration_ns, false))
    });
    for (position, interval) in nest(&intervals) {
        let event = &trace.device_events[position];
        let row = event.subject.and_then(|subject| trace.subjects.get(subject as usize)).map(name_of);
        let kernel = event.kernel.and_then(|kernel| trace.kernels.get(kernel as usize));
        let Some(name) = kernel.or(row.as_ref()) else { continue };
        let args =
            kernel.and(row.as_ref()).map(|row| format!(r#""row":{}"#, quoted(row))).unwrap_or_default();
        events.slice(&Slice { name, category: "device", interval, args: &args })?;
    }
    Ok(())
}

fn name_of(subject: &TraceSubject) -> String {
    let is_backward_layer = subject.backward && subject.kind == SubjectKind::Layer;
    format!("{}{}", subject.name, if is_backward_layer { " (backward)" } else { "" })
}

fn category_of(subject: &TraceSubject) -> &'static str {
    match subject.kind {
        SubjectKind::Layer => "layer",
        SubjectKind::Op => "op",
        SubjectKind::Phase => "phase",
        _ => "scope",
    }
}

/// Shapes are text, since Perfetto would show each number of a nested list on a line of its own.
fn args_of(event: &TraceEvent, subject: &TraceSubject) -> String {
    let args = [
        event.allocated_bytes.map(|bytes| format!(r#""allocated_bytes":{bytes}"#)),
        subject.input_shapes.as_ref().map(|shapes| format!(r#""inputs":"{shapes:?}""#)),
        event.net_bytes.map(|bytes| format!(r#""net_bytes":{bytes}"#)),
        subject.output_shapes.as_ref().map(|shapes| format!(r#""outputs":"{shapes:?}""#)),
    ];
    joined(",", &args).unwrap_or_default()
}
