//! What to fix, and the critical path.

use profiler_model::profile::{
    CriticalPath, Effort, Finding, Priority, Profile, Recommendation, Severity, Unit,
};

use super::{Context, cells, lists};
use crate::document::{Block, Document, Style, Text};
use crate::rows::Rows;
use crate::{findings, units};

const FINDINGS: usize = 3;
const INDENT: &str = "   ";

/// Writes the first finding, and further ones while `out` still `fits`. Returns a section with the others.
pub(super) fn write(context: &Context, fits: &dyn Fn(&Document) -> bool, out: &mut Document) -> Document {
    let profile = context.profile;
    let full = context.view.full;
    let mut later = Document::default();
    if let Some(text) = all_clear(profile) {
        out.heading("Findings", "");
        out.paragraph(Style::Plain, text);
    } else if !profile.findings.is_empty() {
        out.heading("Findings", "");
    }
    let mut advised = Vec::new();
    let mut shown = 0;
    let mut cut_titles: Vec<&str> = Vec::new();
    for finding in &profile.findings {
        // Each advice once, or the same fault in a row of twins would hide the others.
        let is_repeat = finding.recommendation.is_some() && advised.contains(&finding.rule);
        if full || (shown < FINDINGS && !is_repeat) {
            shown += 1;
            if later.blocks.is_empty() {
                let before = out.blocks.len();
                write_finding(shown, finding, full, out);
                if shown > 1 && !fits(out) {
                    later.heading("More findings", "");
                    later.blocks.extend(out.blocks.drain(before..));
                }
            } else {
                write_finding(shown, finding, full, &mut later);
            }
            if finding.recommendation.is_some() && !is_repeat {
                advised.push(finding.rule);
            }
        } else if cut_titles.len() <= FINDINGS && !cut_titles.contains(&&*finding.title) {
            cut_titles.push(&finding.title);
        }
    }
    if let Some(beyond) = cut_titles.get_mut(FINDINGS) {
        *beyond = "…";
    }
    if !cut_titles.is_empty() {
        let count = units::counted(profile.findings.len() - shown, "more finding");
        lists::cut_notice(
            &format!("… {count} ({}).", units::list(", ", &cut_titles, <&str>::to_string)),
            if later.blocks.is_empty() { out } else { &mut later },
        );
    }
    if !later.blocks.is_empty() {
        out.paragraph(Style::Faint, "More findings follow the tree.");
    }
    later
}

fn write_finding(number: usize, finding: &Finding, full: bool, out: &mut Document) {
    let style = if finding.severity >= Severity::High { Style::Warning } else { Style::Faint };
    let mut title = Text::styled(Style::Strong, &*finding.title)
        .then(Style::Faint, " · ")
        .then(style, severity(finding.severity));
    if let Some(recommendation) = &finding.recommendation {
        title = title.then(Style::Faint, format!(" · {}", grades(recommendation)));
    }
    out.push(Block::Item(Text::styled(Style::Strong, format!("{number}. ")), title));

    let unnamed =
        finding.path.as_ref().filter(|&path| finding.layers.len() <= 1 && !finding.message.contains(path));
    let see = unnamed.map(|path| format!(" See `{path}`.")).unwrap_or_default();
    let message =
        Text::plain(format!("{}{see} ", finding.message)).join(cells::source(finding.source.as_ref()));
    out.push(Block::Item(Text::plain(INDENT), message));

    let Some(recommendation) = &finding.recommendation else { return };
    out.push(Block::Item(
        Text::plain(INDENT).then(Style::Accent, "→ "),
        Text::plain(&*recommendation.advice),
    ));
    if let Some(example) = recommendation.example.as_ref().filter(|_| full) {
        out.push(Block::Code(example.clone()));
    }
}

pub(super) fn write_critical_path(context: &Context, out: &mut Document) {
    if !context.view.full || context.profile.critical_path.is_none() {
        return;
    }
    // The profile's own path is through single layers, so it turns to a head beside thirty blocks.
    let Some(path) = &findings::critical_path(context.joined, context.profile) else { return };
    let figures = |ns, share| Text::plain(format!("{:>7} {:>4}  ", units::time(ns), units::percent(share)));
    out.heading("Critical path", path_caption(path));
    for stage in &path.stages {
        out.push(Block::Item(
            figures(stage.total_ns, stage.share),
            Text::styled(Style::Strong, &*stage.name),
        ));
        for link in &stage.chain {
            let marker = figures(link.total_ns, link.share).then(Style::Faint, "› ");
            out.push(Block::Item(marker, Text::plain(&*link.name)));
        }
    }
}

pub(super) fn path_caption(path: &CriticalPath) -> String {
    let total = units::time(path.total_ns);
    match path.steps {
        Some(steps) => {
            let is_estimated = path.stages.iter().any(|stage| stage.estimated);
            let estimate = if is_estimated { ", estimated from calls in and outside the steps" } else { "" };
            let steps = units::counted(steps, "step");
            format!("{total} in {steps}, with the slowest callee at each level{estimate}")
        }
        None => format!("{total} in all, with the slowest callee at each level"),
    }
}

/// What to say of an analysed profile that has no findings.
pub(super) fn all_clear(profile: &Profile) -> Option<String> {
    if !profile.findings.is_empty() || profile.thresholds.is_none() {
        return None;
    }
    if profile.run.phase.is_some() {
        return Some("Nothing to report in this phase.".into());
    }
    let rows = Rows::of(profile);
    let gaps = [
        rows.has_only_launch_times().then(|| "speed (the times are those of launches)".into()),
        rows.is_blurred().then(|| "the speed of single layers (PROFILER_DEVICE_EXACT=1)".into()),
        profile.steps.is_none().then(|| "leaks (call `profiler::step`)".into()),
        profile
            .system
            .peak_flops
            .is_none()
            .then(|| "this machine's own limits (PROFILER_CALIBRATE=1, once)".into()),
        profile
            .layers
            .iter()
            .all(|layer| layer.health.is_none())
            .then(|| "NaN in tensors (PROFILER_HEALTH=1)".into()),
    ];
    let unchecked =
        units::joined(", ", &gaps).map(|gaps| format!(" Not checked: {gaps}.")).unwrap_or_default();
    Some(format!("Nothing to report.{unchecked}"))
}

/// Such as `saves about 12.0ms (31%), low effort, high priority`.
pub(super) fn grades(recommendation: &Recommendation) -> String {
    let saving = recommendation.saving.map(|saving| {
        let amount = if saving.unit == Unit::Bytes {
            units::bytes(saving.amount as f64)
        } else {
            units::time(saving.amount)
        };
        let share = saving.share.map(|share| format!(" ({})", units::percent(share))).unwrap_or_default();
        format!("saves about {amount}{share}, ")
    });
    let effort = match recommendation.effort {
        Effort::Low => "low",
        Effort::Medium => "medium",
        _ => "high",
    };
    let priority = match recommendation.priority {
        Priority::Low => "low",
        Priority::Medium => "medium",
        _ => "high",
    };
    format!("{}{effort} effort, {priority} priority", saving.unwrap_or_default())
}

pub(super) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Low => "low",
        Severity::Medium => "medium",
        Severity::High => "high",
        _ => "critical",
    }
}
