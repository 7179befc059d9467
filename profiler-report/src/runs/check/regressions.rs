//! Picks the layers to test, and names those at fault.

use profiler_model::profile::Profile;

use super::noise::{NoiseModel, Significance};
use super::reading::Statistic::{FasterHalf, Mean};
use super::subjects::{FEWEST_CALLS, Subject, apart, subjects};
use super::{Check, Outcome, Slowdown};
use crate::runs::halves::timed;
use crate::runs::words::change;
use crate::units::percent;

/// The chance of a false alarm that the whole is allowed, and that all the layers share.
const FALSE_ALARMS: f64 = 0.01;
/// Noise this far past the limit would hide what the check is there to find.
const BEARABLE_CROWDING: f64 = 0.05;
/// Readings from histograms add up only roughly.
const READING_ERROR: f64 = 0.05;

pub(super) fn find(check: &Check, base: &[&Profile], new: &[&Profile], outcome: &mut Outcome) {
    let Some(mut subjects) = subjects(base, new) else {
        return outcome.doubts.push("The two sides have no layer in common.".into());
    };
    let rows = subjects.len();
    let first_token = apart("first token", [base, new], |run| {
        let generation = run.generation.as_ref()?;
        Some(timed(generation.requests, generation.first_token.as_ref()?))
    });
    let between_tokens = apart("between tokens", [base, new], |run| {
        let generation = run.generation.as_ref()?;
        Some(timed(generation.decode_passes, generation.between_tokens.as_ref()?))
    });
    let [first_token, between_tokens] = [first_token, between_tokens].map(|subject| {
        subjects.push(subject.filter(Subject::is_measurable)?);
        Some(subjects.len() - 1)
    });
    let whole = &subjects[0];
    let shares: Vec<f64> = subjects.iter().map(|subject| subject.share_of(whole)).collect();
    let is_tested = |&row: &usize| shares[row] >= check.min_share && subjects[row].is_measurable();
    let tested: Vec<usize> = (1..rows).filter(is_tested).collect();
    let noise = NoiseModel::new(check, &subjects, &shares);
    outcome.judged = tested.len();

    // Bonferroni's correction, weighted so that the layers which matter most are watched most closely.
    let all_shares: f64 = tested.iter().map(|&row| shares[row]).sum();
    let mut results: Vec<Option<Significance>> = subjects.iter().map(|_| None).collect();
    for &row in &tested {
        results[row] = Some(noise.test(row, FALSE_ALARMS * shares[row] / all_shares));
    }
    outcome.regressions = innermost(check, &subjects, &results, |result| result.slowdown.significant);
    if outcome.regressions.is_empty() {
        // A suspect would have failed if it were the only layer.
        outcome.suspects = innermost(check, &subjects, &results, |result| result.chance < FALSE_ALARMS);
    }

    if whole.too_short {
        return outcome.doubts.push("A pass is too short for the clock.".into());
    }
    if whole.calls < FEWEST_CALLS {
        return outcome.doubts.push(format!(
            "A side has only {} of the {FEWEST_CALLS} passes that are needed. Run the model more often, or \
             give more runs.",
            whole.calls
        ));
    }
    let judge = |row: usize| noise.test(row, FALSE_ALARMS).slowdown;
    (outcome.whole, outcome.first_token, outcome.between_tokens) =
        (Some(judge(0)), first_token.map(judge), between_tokens.map(judge));
    if outcome.wholes().any(|(_, whole)| whole.significant) || !outcome.regressions.is_empty() {
        return;
    }
    let ratios = outcome.wholes().map(|(what, whole)| (what, whole.new_ns / whole.base_ns));
    let past_limit = ratios.filter(|&(_, ratio)| ratio > 1.0 + check.max_regression).last();
    if noise.crowding > check.max_regression.ln_1p() + BEARABLE_CROWDING {
        outcome.doubts.push(
            "Even the faster calls took much longer than the fastest, as they do when other work keeps every \
             core busy. Record on a quieter machine, or give more runs a side."
                .into(),
        );
    } else if let Some((what, ratio)) = past_limit {
        outcome.doubts.push(format!(
            "{what} changed by {}, past the limit of {}, but identical runs can differ by as much. Give more \
             runs a side, taken in turns.",
            change(ratio),
            percent(check.max_regression),
        ));
    }
}

/// The flagged layers, less the ancestors that are within the limit once those are accounted for.
fn innermost(
    check: &Check,
    subjects: &[Subject],
    results: &[Option<Significance>],
    flagged: fn(&Significance) -> bool,
) -> Vec<Slowdown> {
    // What the flagged below a row add to a pass, by each statistic, since the two do not compare.
    let (mut explained_ns, mut found) = (vec![[0.0; 2]; subjects.len()], Vec::new());
    for (row, subject) in subjects.iter().enumerate().rev() {
        if let Some(Significance { slowdown, .. }) = results[row].as_ref().filter(|result| flagged(result)) {
            let expected_ns = slowdown.base_ns * slowdown.others_ratio.unwrap_or(1.0).max(1.0);
            let below_ns = explained_ns[row][usize::from(slowdown.by_mean)] / subject.calls_per_pass;
            let rest_ns = slowdown.new_ns - below_ns * (1.0 + READING_ERROR);
            if explained_ns[row] == [0.0; 2] || rest_ns > expected_ns * (1.0 + check.max_regression) {
                found.push(slowdown.clone());
            }
            for (explained, statistic) in explained_ns[row].iter_mut().zip([FasterHalf, Mean]) {
                *explained = subject.effect_ns(statistic).max(*explained);
            }
        }
        if let Some(parent) = subject.parent {
            explained_ns[parent] = [0, 1].map(|by| explained_ns[parent][by] + explained_ns[row][by]);
        }
    }
    found.sort_by(|one: &Slowdown, other| other.effect_ns.total_cmp(&one.effect_ns));
    found
}
