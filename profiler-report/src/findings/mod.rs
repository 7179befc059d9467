//! The rules that turn measurements into findings. docs/findings.md states each condition.

mod attention;
mod bottlenecks;
mod churn;
mod cores;
mod critical_path;
mod draft;
mod facts;
mod gpus;
mod latency;
mod matmuls;
mod memory;
mod numerics;
mod operations;
mod purpose;
mod stalls;
mod weights;

use profiler_model::profile::{Finding, FindingKind, FindingRule, Note, NoteKind, Profile, Severity};

use self::draft::Draft;
use self::facts::Facts;
use crate::rows::Rows;
use crate::slices::{pick, sort_by};

const RULES: &[fn(&Facts) -> Option<Draft>] = &[
    numerics::non_finite,
    numerics::exploding_gradients,
    numerics::vanishing_gradients,
    operations::debug_build,
    operations::copies_and_casts,
    operations::elementwise_chains,
    operations::small_batches,
    attention::growing_prefix,
    attention::dominant,
    matmuls::far_below_roofline,
    weights::memory_bound,
    weights::sparse,
    cores::idle,
    cores::straggler,
    gpus::idle,
    gpus::throttled,
    gpus::nearly_full,
    stalls::data_loading,
    stalls::disk,
    stalls::transfers,
    stalls::communication,
    stalls::waiting,
    stalls::unattributed,
    latency::slow_first_call,
    latency::long_tail,
    memory::near_limit,
    memory::activation_peak,
    memory::fragmentation,
    churn::allocation_churn,
    bottlenecks::slow_outside_layers,
];

pub(crate) fn fill(profile: &mut Profile) {
    let mut thresholds = profile.thresholds.unwrap_or_default();
    for warning in thresholds.drop_bad_values() {
        profile.notes.push(Note::new(NoteKind::Settings, warning));
    }
    profile.thresholds = Some(thresholds);

    let rows = Rows::of(profile);
    let facts = Facts::new(profile, &rows, thresholds);
    let mut drafts = pick(RULES, |rule| rule(&facts));
    drafts.append(&mut memory::leaks(&facts));
    drafts.append(&mut bottlenecks::slow(&facts));
    drafts.append(&mut bottlenecks::hungry(&facts));
    let mut findings = Vec::new();
    for draft in drafts {
        findings.push(draft.finish());
    }
    sort_by(&mut findings, |one, other| {
        tier(one).cmp(&tier(other)).then(weight(other).total_cmp(&weight(one)))
    });
    profile.critical_path = critical_path::of(&rows, profile.steps.as_ref());
    profile.findings = findings;
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    WrongResults,
    /// No saving can be put on it, but it ends a run or spoils every time in it.
    Fault,
    Recommendation,
    Bottleneck,
}

fn tier(finding: &Finding) -> Tier {
    match (finding.kind, finding.rule) {
        _ if finding.severity == Severity::Critical => Tier::WrongResults,
        (FindingKind::Numerics | FindingKind::Leak, _) => Tier::Fault,
        (_, FindingRule::DebugBuild | FindingRule::MemoryPressure) => Tier::Fault,
        _ if finding.recommendation.is_some() => Tier::Recommendation,
        _ => Tier::Bottleneck,
    }
}

/// Equals keep the order of the rules.
fn weight(finding: &Finding) -> f64 {
    let saving = finding.recommendation.as_ref().and_then(|recommendation| recommendation.saving);
    match tier(finding) {
        Tier::Recommendation => saving.and_then(|saving| saving.share).unwrap_or(0.0),
        _ => f64::from(finding.severity as u8),
    }
}
