//! The totals at the top of the report.

use profiler_model::profile::{NoteKind, Peak, PeakOrigin, Profile, Run};

use super::cells::{lead, present};
use super::layout::{Page, Style, Text};
use super::{Context, ops, roots_ns, units};
use crate::rows::slowest_layer_position;

const DEBUG_BUILD: &str = "This is a debug build, so its times say little. Run with --release.";

pub(super) fn write_title(profile: &Profile, page: &mut Page) {
    let run = &profile.run;
    let rank = run.rank.map(|rank| match run.world_size {
        Some(ranks) => format!("rank {rank} of {ranks}"),
        None => format!("rank {rank}"),
    });
    let phase = run.phase.as_ref().map(|name| format!("phase {name}"));
    let parts = [
        run.program.as_deref(),
        run.name.as_deref(),
        phase.as_deref(),
        rank.as_deref(),
        run.in_progress.then_some("unfinished"),
    ];
    page.heading("Profile", &parts.into_iter().flatten().collect::<Vec<_>>().join(", "));
}

pub(super) fn write(context: &Context, page: &mut Page) {
    write_title(context.profile, page);
    page.labelled(lines(context));
}

pub(super) fn lines(context: &Context) -> Vec<(&'static str, Text)> {
    let profile = context.profile;
    let warning = profile.run.debug_build.then(|| Text::styled(Style::Warning, DEBUG_BUILD));
    let non_finite = profile.first_non_finite.as_ref().map(crate::document::phrases::first_non_finite);
    let lines = [
        ("Session", session(&profile.run)),
        ("Warning", warning),
        ("Warning", non_finite.map(|text| Text::styled(Style::Warning, text))),
        ("Time", Some(time(context))),
        ("Slowest", slowest_layer(context)),
        ("FLOPs", Some(flops(profile))),
        ("Params", (!profile.layers.is_empty() || profile.totals.params.is_some()).then(|| params(profile))),
        ("Heap", Some(heap(profile))),
        ("Limits", peaks(profile)),
        ("Overhead", overhead(context)),
        ("Filter", context.view.filter.as_deref().map(|pattern| filter(context, pattern))),
    ];
    present(lines)
}

fn session(run: &Run) -> Option<Text> {
    let parts = [
        run.model.as_ref().map(|model| format!("model `{model}`")),
        run.mode.as_ref().map(|mode| format!("mode `{mode}`")),
        run.batch_size.map(|size| format!("batch size {}", units::exact(size))),
    ];
    parts.into_iter().flatten().reduce(|text, part| text + ", " + &part).map(Text::plain)
}

fn time(context: &Context) -> Text {
    let Profile { totals, run, .. } = context.profile;
    let mut rest = format!(" in {}", units::counted(totals.calls, "call"));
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
    lead(units::time(context.whole_ns), rest)
}

fn slowest_layer(context: &Context) -> Option<Text> {
    const LONGEST_PATH: usize = 200;
    let position = slowest_layer_position(&context.profile.layers, &context.own_times)?;
    let (layer, own_ns) = (&context.profile.layers[position], context.own_times[position].both());
    let start = layer.path.ceil_char_boundary(layer.path.len().saturating_sub(LONGEST_PATH));
    let path = format!("{}{}", if start > 0 { "…" } else { "" }, &layer.path[start..]);
    Some(lead(
        path,
        format!(", {} of its own ({})", units::time(own_ns), units::percent(context.share(own_ns))),
    ))
}

fn filter(context: &Context, pattern: &str) -> Text {
    let rest = match context.profile.layers.len() {
        0 => " matches no layer's path".into(),
        layers => {
            let time = ops::describe_time(context, roots_ns(&context.profile.layers));
            format!(" keeps {} with {time}", units::counted(layers, "layer"))
        }
    };
    lead(format!("`{pattern}`"), rest)
}

fn flops(profile: &Profile) -> Text {
    let totals = &profile.totals;
    let amount = |count: u128| units::amount(count as f64);
    let counts = [
        totals.flops.map(|count| (amount(count), " forward")),
        totals.backward_flops.map(|count| (amount(count), " backward")),
        totals.elementwise_flops.filter(|&count| count > 0).map(|count| (amount(count), " element-wise")),
    ];
    let counts = counts.into_iter().flatten().map(|(figure, what)| lead(figure, what.into()));
    let Some(text) = counts.reduce(|text, next| text.then(Style::Plain, ", ").join(next)) else {
        return not_counted(
            profile,
            "no row has a known formula. Give one with `flops = expr` in its attribute",
        );
    };
    match totals.flop_coverage {
        Some(share) => {
            text.then(Style::Plain, format!("; the count covers {} of the time", units::percent(share)))
        }
        None => text,
    }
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
    let Some(params) = profile.totals.params else {
        return not_counted(
            profile,
            "no layer that ran exposes its weights. See `params = expr` and `LayerLike`",
        );
    };
    let size = profile.totals.param_bytes.map(|bytes| format!(" ({})", units::bytes(bytes as f64)));
    let covers = " in layers that ran and expose them; shared ones once, no buffers";
    lead(units::exact(params), size.unwrap_or_default() + covers)
}

fn heap(profile: &Profile) -> Text {
    let totals = &profile.totals;
    let Some(allocated) = totals.allocated_bytes else { return Text::plain("not measured") };
    let mut rest = String::from(" allocated");
    if let Some(net) = totals.net_bytes {
        rest += &format!(", {} net", units::signed_bytes(net));
    }
    if let Some(peak) = totals.peak_bytes {
        rest += &format!(", {} peak within a call", units::bytes(peak as f64));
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
    let share = context.share(overhead.total_ns);
    let text = format!(
        "about {} ({} of the time), at {} a call",
        units::time(overhead.total_ns),
        units::percent(share),
        units::time(overhead.per_call_ns.round() as u64),
    );
    Some(Text::styled(if share >= HEAVY { Style::Warning } else { Style::Plain }, text))
}
