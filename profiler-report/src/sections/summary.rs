//! The top of the report, and the totals of work, weights and memory.

use profiler_model::profile::{NoteKind, Peak, PeakOrigin, Profile, Run};

use super::cells::lead;
use super::{Context, excess, generation, headline, ops};
use crate::document::phrases::{LAUNCH_TIMES, first_non_finite, other_threads};
use crate::document::{Document, Style, Text};
use crate::rows::{self, Crowding, LayerRow, Pace, backward_is_partial, is_partial};
use crate::units::{self, joined};

const DEBUG_BUILD: &str = "This is a debug build, so its times say little. Run with --release.";

pub(super) fn write_title(run: &Run, out: &mut Document) {
    let rank = run.rank.map(|rank| match run.world_size {
        Some(ranks) => format!("rank {rank} of {ranks}"),
        None => format!("rank {rank}"),
    });
    let phase = run.phase.as_ref().map(|name| format!("phase {name}"));
    let unfinished = run.in_progress.then(|| "unfinished".into());
    let parts = [run.program.clone(), run.name.clone(), phase, rank, unfinished];
    out.heading("Profile", joined(", ", &parts).unwrap_or_default());
}

pub(super) fn write(context: &Context, out: &mut Document) {
    let profile = context.profile;
    out.field("Session", session(&profile.run));
    if profile.run.debug_build {
        out.field("Warning", Text::styled(Style::Warning, DEBUG_BUILD));
    }
    if let Some(crowding) = Crowding::of(profile) {
        out.field("Warning", Text::styled(Style::Warning, crowding.warning()));
    }
    if context.rows.has_only_launch_times() {
        out.field("Warning", Text::styled(Style::Warning, LAUNCH_TIMES));
    }
    if let Some(first) = &profile.first_non_finite {
        out.field("Warning", Text::styled(Style::Warning, first_non_finite(first)));
    }
    if let Some(overhead) = overhead(context).filter(|text| text.style() == Style::Warning) {
        out.field("Warning", Text::styled(Style::Warning, "The profiler itself takes ").join(overhead));
    }
    generation::write(profile, out);
    if !headline::is_mostly_generation(context) {
        headline::write_speed(context, out);
    }
    out.field("Time", time(context));
    out.field("", excess::explain(context.periods.whole));
    out.field(
        "Device",
        Pace::of(profile, context.rows)
            .map(|pace| lead(pace.title().into(), format!(": {}", pace.grounds()))),
    );
    if let Some(pattern) = &context.view.filter {
        out.field("Filter", filter(context, pattern));
    }
    headline::write_costs(context, out);
}

pub(super) fn write_totals(context: &Context, out: &mut Document) {
    let profile = context.profile;
    out.field("FLOPs", flops(context));
    if !profile.layers.is_empty() || profile.totals.params.is_some() {
        out.field("Params", params(profile));
    }
    out.field("Heap", heap(context));
    out.field("Limits", peaks(profile));
    out.field("Overhead", overhead(context));
}

fn session(run: &Run) -> Option<String> {
    let parts = [
        run.model.as_ref().map(|model| format!("model `{model}`")),
        run.mode.as_ref().map(|mode| format!("mode `{mode}`")),
        run.batch_size.map(|size| format!("batch size {}", units::exact(size))),
    ];
    joined(", ", &parts)
}

fn time(context: &Context) -> Text {
    let Profile { totals, run, .. } = context.profile;
    let clock = match totals.device_ns {
        Some(ns) if ns < totals.total_ns => format!(" of work, {} of it on the device,", units::time(ns)),
        Some(_) => " on the device".into(),
        None => String::new(),
    };
    let mut rest = format!("{clock} in {}", units::counted(totals.calls, "call"));
    if totals.backward_ns > 0 {
        rest += &format!(
            " ({} forward, {} backward)",
            units::time(totals.forward_ns),
            units::time(totals.backward_ns)
        );
    }
    if run.wall_ns > 0 {
        rest += &format!(", over {} of wall time", units::time(run.wall_ns));
    }
    let is_partial = totals.device.as_ref().is_some_and(|device| device.partial);
    lead(units::at_least(units::time(context.rows.whole_ns), is_partial), rest)
}

fn filter(context: &Context, pattern: &str) -> Text {
    let rest = match context.profile.layers.len() {
        0 => " matches no layer's path".into(),
        layers => {
            let time = ops::describe_time(context, context.rows.roots_ns);
            format!(" keeps {} with {time}", units::counted(layers, "layer"))
        }
    };
    lead(format!("`{pattern}`"), rest)
}

fn flops(context: &Context) -> Text {
    let profile = context.profile;
    let totals = &profile.totals;
    let is_unseen = |row: &LayerRow| row.has_whole_backward() && row.sums.flops_partial;
    let misses_backward =
        totals.backward_flops.unwrap_or(0) == 0 && context.rows.layers.iter().any(is_unseen);
    let counts = [
        (totals.flops, is_partial(totals.flops_complete), " forward"),
        (
            totals.backward_flops.filter(|_| !misses_backward),
            backward_is_partial(totals, &profile.layers),
            " backward",
        ),
        (totals.elementwise_flops.filter(|&count| count > 0), false, " element-wise"),
    ];
    let mut text = Text::default();
    for &(count, is_partial, what) in &counts {
        let Some(count) = count else { continue };
        if !text.is_empty() {
            text = text.then(Style::Plain, ", ");
        }
        text = text.join(lead(units::at_least(units::amount(count as f64), is_partial), what.into()));
    }
    if text.is_empty() {
        return not_counted(
            profile,
            "no row has a known formula. Give one with `flops = expr` in its attribute",
        );
    }
    if misses_backward {
        text = text.then(Style::Plain, "; the backward pass is not counted");
    }
    if let Some(share) = totals.flop_coverage.filter(|_| totals.flops_complete != Some(true)) {
        text = text.then(Style::Plain, format!("; the count covers {} of the time", units::percent(share)));
    }
    text.then(Style::Plain, refer_to_notes(profile, totals.flops_complete, NoteKind::UnseenFlops))
}

fn refer_to_notes(profile: &Profile, complete: Option<bool>, kind: NoteKind) -> &'static str {
    let is_explained = is_partial(complete) && profile.notes.iter().any(|note| note.kind == kind);
    if is_explained { ". The Notes say what is missing" } else { "" }
}

fn not_counted(profile: &Profile, usual_cause: &str) -> Text {
    let is_unread = |kind| matches!(kind, NoteKind::MissingAdapter | NoteKind::FrameworkVersion);
    let has_unread = profile.notes.iter().any(|note| is_unread(note.kind));
    let cause = if has_unread {
        "the framework's tensors could not be read. The Notes have the fix"
    } else {
        usual_cause
    };
    Text::plain(format!("not counted: {cause}"))
}

fn params(profile: &Profile) -> Text {
    let totals = &profile.totals;
    let Some(params) = totals.params else {
        return not_counted(
            profile,
            "no layer that ran exposes its weights. See `params = expr` and `LayerLike`",
        );
    };
    let mut rest =
        totals.param_bytes.map_or(String::new(), |bytes| format!(" ({})", units::bytes(bytes as f64)));
    rest += " in layers that ran";
    if totals.params_complete != Some(true) {
        rest += " and expose them";
    }
    if let Some(loaded) = totals.loaded_params.filter(|&loaded| loaded > params) {
        rest += &format!(", of {} loaded", units::exact(loaded));
    }
    rest += "; shared ones once, no buffers";
    rest += refer_to_notes(profile, totals.params_complete, NoteKind::UnseenParams);
    lead(units::at_least(units::exact(params), is_partial(totals.params_complete)), rest)
}

fn heap(context: &Context) -> Text {
    let totals = &context.profile.totals;
    let Some(allocated) = totals.allocated_bytes else { return Text::plain("not measured") };
    let mut rest = String::from(" allocated");
    if let Some(net) = totals.net_bytes {
        // The difference alone would read as the heap's growth, which frees between calls undo.
        let freed = allocated.saturating_sub_signed(net);
        rest += &format!(" and {} freed in calls", units::bytes(freed as f64));
    }
    if let Some(peak) = totals.peak_bytes {
        rest += &format!(", {} peak within a call", units::bytes(peak as f64));
    }
    if let Some(bytes) = rows::heap::other_thread_bytes(totals, context.rows) {
        rest += &format!(". {}", other_threads(bytes));
    }
    lead(units::bytes(allocated as f64), rest)
}

fn peaks(profile: &Profile) -> Option<Text> {
    let describe = |peak: &Option<Peak>, unit: &str| {
        let peak = peak.as_ref()?;
        let origin = if peak.origin == PeakOrigin::Calibration { "calibrated on the CPU" } else { "as set" };
        Some((units::amount(peak.per_second) + unit, origin))
    };
    let system = &profile.system;
    Some(Text::plain(
        match (describe(&system.peak_flops, " FLOP/s"), describe(&system.peak_bandwidth, "B/s")) {
            (Some((compute, origin)), Some((memory, same))) if origin == same => {
                format!("{compute} and {memory}, {origin}")
            }
            (Some((compute, first)), Some((memory, second))) => {
                format!("{compute} {first}, and {memory} {second}")
            }
            (Some((only, origin)), None) | (None, Some((only, origin))) => format!("{only}, {origin}"),
            (None, None) => return None,
        },
    ))
}

fn overhead(context: &Context) -> Option<Text> {
    /// From this share on, the profiler distorts what it measures.
    const HEAVY: f64 = 0.1;
    let overhead = context.profile.run.overhead.as_ref()?;
    let share = context.rows.share(overhead.total_ns);
    let mut text = format!(
        "about {} ({} of the time), at {} a call",
        units::time(overhead.total_ns),
        units::percent(share),
        units::rounded_time(overhead.per_call_ns),
    );
    if overhead.wait_ns > 0 {
        let of_wall = overhead.wait_ns as f64 / context.profile.run.wall_ns.max(overhead.wait_ns) as f64;
        let (time, share) = (units::time(overhead.wait_ns), units::percent(of_wall));
        text += &format!(
            ". Waiting for devices held the program for {time} more ({share} of the wall time), in which they worked"
        );
    }
    Some(Text::styled(if share >= HEAVY { Style::Warning } else { Style::Plain }, text))
}
