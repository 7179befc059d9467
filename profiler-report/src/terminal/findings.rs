//! The last sections: the critical path, and what to fix.

use std::collections::HashSet;

use profiler_model::profile::{
    CriticalPath, Effort, Finding, Priority, Profile, Recommendation, Severity, Unit,
};

use super::layout::{Page, Style, Text};
use super::{Context, units};

const FINDINGS: usize = 3;
const INDENT: &str = "   ";

pub(super) fn write(context: &Context, page: &mut Page) {
    let profile = context.profile;
    if context.view.filter.is_some() {
        let paths: HashSet<&str> = profile.layers.iter().map(|layer| &*layer.path).collect();
        let is_kept = |finding: &&Finding| finding.path.as_deref().is_some_and(|path| paths.contains(path));
        return write_findings(context, profile.findings.iter().filter(is_kept).collect(), page);
    }
    if let Some(path) = profile.critical_path.as_ref().filter(|_| context.full) {
        write_critical_path(path, page);
    }
    if let Some(text) = all_clear(profile) {
        page.heading("Findings", "");
        page.paragraph(Text::plain(text));
    }
    write_findings(context, profile.findings.iter().collect(), page);
}

fn write_findings(context: &Context, findings: Vec<&Finding>, page: &mut Page) {
    if findings.is_empty() {
        return;
    }
    page.heading("Findings", "");
    // Each advice once, or the same fault in a row of twins would hide the others.
    let (mut advised, mut shown, mut cut) = (HashSet::new(), Vec::new(), Vec::new());
    for finding in findings {
        let is_repeat = finding.recommendation.is_some() && !advised.insert(finding.rule);
        let is_shown = context.full || (shown.len() < FINDINGS && !is_repeat);
        if is_shown { &mut shown } else { &mut cut }.push(finding);
    }
    let indent = || Text::plain(INDENT);
    for (number, finding) in (1..).zip(shown) {
        let style = if finding.severity >= Severity::High { Style::Warning } else { Style::Faint };
        let mut title = Text::styled(Style::Strong, &finding.title)
            .then(Style::Faint, " · ")
            .then(style, severity(finding.severity));
        if let Some(recommendation) = &finding.recommendation {
            title = title.then(Style::Faint, format!(" · {}", grades(recommendation)));
        }
        page.item(Text::styled(Style::Strong, format!("{number}. ")), title);
        let unnamed = finding.path.as_ref().filter(|&path| !finding.message.contains(path));
        let see = unnamed.map(|path| format!(" See `{path}`.")).unwrap_or_default();
        let line = place(finding).map(|place| format!(" {place}")).unwrap_or_default();
        page.item(indent(), Text::plain(format!("{}{see}", finding.message)).then(Style::Faint, line));
        let Some(recommendation) = &finding.recommendation else { continue };
        page.item(indent().then(Style::Accent, "→ "), Text::plain(&recommendation.advice));
        for line in recommendation.example.iter().filter(|_| context.full).flat_map(|code| code.lines()) {
            page.item(Text::plain(INDENT.repeat(2)), Text::styled(Style::Accent, line));
        }
    }
    if !cut.is_empty() {
        let mut seen = HashSet::new();
        let titles: Vec<_> =
            cut.iter().map(|finding| &*finding.title).filter(|&title| seen.insert(title)).collect();
        let (listed, rest) = titles.split_at(FINDINGS.min(titles.len()));
        let (count, rest) =
            (units::counted(cut.len(), "more finding"), if rest.is_empty() { "" } else { ", …" });
        page.cut_notice(&format!("… {count} ({}{rest}).", listed.join(", ")));
    }
}

fn write_critical_path(path: &CriticalPath, page: &mut Page) {
    let figures = |ns, share| Text::plain(format!("{:>7} {:>4}  ", units::time(ns), units::percent(share)));
    page.heading("Critical path", &path_caption(path));
    for stage in &path.stages {
        page.item(figures(stage.total_ns, stage.share), Text::styled(Style::Strong, &stage.name));
        for link in &stage.chain {
            page.item(figures(link.total_ns, link.share).then(Style::Faint, "› "), Text::plain(&link.name));
        }
    }
}

pub(crate) fn path_caption(path: &CriticalPath) -> String {
    let total = units::time(path.total_ns);
    match path.steps {
        Some(steps) => {
            format!("{total} in {}, with the slowest callee at each level", units::counted(steps, "step"))
        }
        None => format!("{total} in all, with the slowest callee at each level"),
    }
}

/// What to say of an analysed profile that has no findings.
pub(crate) fn all_clear(profile: &Profile) -> Option<String> {
    if !profile.findings.is_empty() || profile.thresholds.is_none() {
        return None;
    }
    if profile.run.phase.is_some() {
        return Some("Nothing to report in this phase.".into());
    }
    let gaps = [
        (profile.steps.is_none(), "leaks (call `profiler::step`)"),
        (profile.system.peak_flops.is_none(), "the roofline (PROFILER_CALIBRATE=1)"),
        (profile.layers.iter().all(|layer| layer.health.is_none()), "NaN in tensors (PROFILER_HEALTH=1)"),
    ];
    let gaps: Vec<_> = gaps.into_iter().filter_map(|(is_missing, what)| is_missing.then_some(what)).collect();
    let unchecked =
        if gaps.is_empty() { String::new() } else { format!(" Not checked: {}.", gaps.join(", ")) };
    Some(format!("Nothing to report.{unchecked}"))
}

/// Such as `saves up to 12.0ms (31%), low effort, high priority`.
pub(crate) fn grades(recommendation: &Recommendation) -> String {
    let saving = recommendation.saving.map(|saving| {
        let amount = if saving.unit == Unit::Bytes {
            units::bytes(saving.amount as f64)
        } else {
            units::time(saving.amount)
        };
        let share = saving.share.map(|share| format!(" ({})", units::percent(share))).unwrap_or_default();
        format!("saves up to {amount}{share}, ")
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

pub(crate) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Low => "low",
        Severity::Medium => "medium",
        Severity::High => "high",
        _ => "critical",
    }
}

pub(crate) fn place(finding: &Finding) -> Option<String> {
    finding.source.as_ref().map(crate::document::phrases::place)
}
