//! The rules that turn measurements into findings. docs/findings.md states each condition.

mod advice;
mod attention;
mod bottlenecks;
mod causes;
mod churn;
mod cores;
mod critical_path;
mod draft;
mod facts;
mod gpus;
mod growth;
mod kernels;
mod latency;
mod launches;
mod losses;
mod memory;
mod numerics;
mod purpose;
mod sizes;
mod stalls;
mod weights;

use profiler_model::profile::{CriticalPath, FindingKind, FindingRule, Note, NoteKind, Profile, Severity};

use self::draft::Draft;
use self::facts::Facts;
use crate::rows::Rows;
use crate::slices::{heaviest, pick, sort_by, total};

type Rule = fn(&Facts) -> Option<Draft>;

const RULES: &[Rule] = &[
    numerics::non_finite,
    numerics::exploding_gradients,
    numerics::vanishing_gradients,
    debug_build,
    cores::crowded,
    attention::growing_prefix,
    cores::straggler,
    launches::idle_device,
    gpus::throttled,
    gpus::nearly_full,
    stalls::data_loading,
    stalls::disk,
    stalls::transfers,
    stalls::communication,
    stalls::waiting,
    stalls::unattributed,
    memory::near_limit,
    growth::retained,
    churn::within_calls,
];

/// A process that lacks cores shows all of these, whatever its model does.
const RULES_OF_PACE: &[Rule] = &[
    sizes::small_batches,
    weights::memory_bound,
    cores::idle,
    cores::waiting_pool,
    latency::slow_first_call,
    latency::long_tail,
];

pub(crate) fn fill(profile: &mut Profile) {
    let mut thresholds = profile.thresholds.unwrap_or_default();
    for warning in thresholds.drop_bad_values() {
        profile.notes.push(Note::new(NoteKind::Settings, warning));
    }
    profile.thresholds = Some(thresholds);

    let rows = Rows::of(profile);
    let mut drafts = drafts(&Facts::new(profile, &rows, thresholds));
    sort_by(&mut drafts, |one, other| tier(one).cmp(&tier(other)).then(other.weight.total_cmp(&one.weight)));
    let mut findings = Vec::new();
    for draft in drafts {
        findings.push(draft.finish());
    }
    profile.critical_path = critical_path(&rows, profile);
    profile.findings = findings;
}

/// The critical path through `rows`, which are the profile's own or their sums by twins.
pub(crate) fn critical_path(rows: &Rows, profile: &Profile) -> Option<CriticalPath> {
    let steps = profile.steps.as_ref().filter(|_| !rows.is_queued());
    critical_path::of(rows, steps).filter(|_| !rows.has_only_launch_times() && !rows.is_blurred())
}

/// Causes come first, and what they may explain is then left out.
fn drafts(facts: &Facts) -> Vec<Draft> {
    let mut drafts = pick(RULES, |rule| rule(facts));
    let mut explained = losses::explained(facts);
    // A copy also faults pages in, and each group of a convolution is a product.
    let explained_share = total(&explained, |of| match of.finding.rule {
        FindingRule::SlowMatmul | FindingRule::ScalarFunction => 0.0,
        _ => of.finding.share.unwrap_or(0.0),
    });
    let faults = churn::across_calls(facts).filter(|faults| faults.weight / 3.0 > explained_share);
    // What slows the whole process comes after the advice for a line of the model, unless it costs far more.
    let advised = pick(&explained, |of| of.finding.recommendation.is_some().then_some(of.weight));
    let top_advised = heaviest(&advised, |&weight| weight).copied().unwrap_or(1.0);
    drafts.append(&mut explained);
    if facts.crowding.is_none() && !facts.rows.has_only_launch_times() {
        drafts.append(&mut pick(RULES_OF_PACE, |rule| rule(facts)));
        let of_all = [cores::core_count(facts).filter(|reads| reads.weight > explained_share / 3.0), faults];
        for mut draft in of_all.into_iter().flatten() {
            if top_advised >= draft.weight / 2.0 {
                draft.weight = draft.weight.min(top_advised);
            }
            drafts.push(draft);
        }
        let slows_all = |draft: &Draft| {
            matches!(draft.finding.rule, FindingRule::SmallBatches | FindingRule::CoreCount)
                && draft.weight >= 0.3
        };
        if !drafts.iter().any(slows_all) {
            drafts.append(&mut losses::unexplained(facts));
        }
    }
    drafts.extend(bottlenecks::slow_outside_layers(facts));
    let mut places = Vec::from_iter(bottlenecks::own_code(facts));
    places.append(&mut bottlenecks::slow(facts));
    places.append(&mut bottlenecks::hungry(facts));
    places.extend(memory::activation_peak(facts));
    let is_asked_for = facts.thresholds.bottleneck_share.or(facts.thresholds.bottleneck_percentile).is_some();
    for place in places {
        // Page faults name the layer that allocates most, and say nothing of its code.
        let is_code = place.finding.rule == FindingRule::UnattributedTime;
        let names_it = |Draft { finding, .. }: &Draft| {
            finding.layers.iter().any(|path| Some(path) == place.finding.path.as_ref())
                && !(is_code && finding.rule == FindingRule::AllocationChurn)
        };
        if is_asked_for || !drafts.iter().any(names_it) {
            drafts.push(place);
        }
    }
    drafts
}

fn debug_build(facts: &Facts) -> Option<Draft> {
    let run = &facts.profile.run;
    (run.debug_build && facts.profile.totals.calls > 0).then(|| {
        let command = if run.unedited { "layer-profiler run -- --release" } else { "cargo run --release" };
        let message = format!(
            "The program was built with debug assertions, and so most likely without optimisation. That slows \
             some layers far more than others. Profile with `{command}` before you act on any time here."
        );
        Draft::new(FindingKind::Compute, FindingRule::DebugBuild, "Debug build", message).severity(Severity::High)
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    WrongResults,
    /// It ends a run, or spoils every time in it.
    Fault,
    Loss,
    Bottleneck,
}

fn tier(Draft { finding, .. }: &Draft) -> Tier {
    use FindingRule::*;
    match finding.rule {
        _ if finding.severity == Severity::Critical => Tier::WrongResults,
        _ if finding.kind == FindingKind::Numerics => Tier::Fault,
        DebugBuild | BusyMachine | Oversubscribed | MemoryPressure => Tier::Fault,
        SlowLayer | HungryLayer | ActivationPeak => Tier::Bottleneck,
        _ => Tier::Loss,
    }
}
