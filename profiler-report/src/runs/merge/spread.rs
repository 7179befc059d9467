//! How the runs of a merged profile differ, and which of them straggles.

use std::collections::HashMap;

use profiler_model::population::Population;
use profiler_model::profile::{Member, Merged, Profile, Spread, Straggler};

use crate::runs::halves::{halves, model_passes, outer_calls};
use crate::runs::stats::centre_and_spread;

/// A straggler is slower than the others' median by this share,
const LEAST_LAG: f64 = 0.1;
/// and by this many of their standard deviations, which the slowest of 1,000 equals seldom is.
const LEAST_DEVIATIONS: f64 = 4.5;
/// This share is enough, however much the others differ.
const CLEAR_LAG: f64 = 0.5;

/// A single run, as a merged profile of one member.
pub(super) fn of_one(name: &str, profile: &Profile) -> Merged {
    let mut merged = Merged::default();
    let mut in_layers = 0.0;
    for half in halves(profile) {
        in_layers += if half.parent.is_none() { half.pass.total_ns as f64 } else { 0.0 };
        let own_ns = half.own_ns as f64 / outer_calls(half.pass);
        let mut spread = Spread::default();
        (spread.path, spread.backward, spread.runs) = (half.layer.path.clone(), half.backward, 1);
        (spread.mean_ns, spread.min_ns, spread.max_ns) = (own_ns, own_ns, own_ns);
        merged.spreads.push(spread);
    }
    let mut member = Member::default();
    (member.name, member.rank, member.host) = (name.into(), profile.run.rank, profile.run.host.clone());
    // Scopes around the model are left out: the ranks that wait for a straggler do so in those.
    member.pass_ns = (in_layers > 0.0).then(|| in_layers / model_passes(&[profile])[0]);
    merged.members.push(member);
    merged
}

/// Their members are about to follow ours.
pub(super) fn renumber(ours: &mut Merged, theirs: &mut Merged) {
    for spread in &mut theirs.spreads {
        spread.fastest += ours.members.len();
        spread.slowest += ours.members.len();
    }
}

pub(super) fn pool(ours: &mut Spread, theirs: &mut Spread) {
    let population = |of: &Spread| Population::with_std_dev(of.runs, of.mean_ns, of.std_dev_ns);
    let mut pooled = population(ours);
    pooled.merge(population(theirs));
    ours.mean_ns = pooled.mean;
    ours.std_dev_ns = pooled.std_dev();
    if theirs.min_ns < ours.min_ns {
        ours.fastest = theirs.fastest;
    }
    if theirs.max_ns > ours.max_ns {
        ours.slowest = theirs.slowest;
    }
}

pub(super) fn straggler(merged: &Merged, profile: &Profile) -> Option<Straggler> {
    let mut times: Vec<(usize, f64)> =
        merged.members.iter().enumerate().filter_map(|(at, member)| Some((at, member.pass_ns?))).collect();
    times.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    let (member, slowest_ns) = times.pop()?;
    let others: Vec<f64> = times.into_iter().map(|(_, ns)| ns).collect();
    let (median_ns, std_dev_ns) = centre_and_spread(&others)?;
    let least_lag = (LEAST_DEVIATIONS * std_dev_ns / median_ns).clamp(LEAST_LAG, CLEAR_LAG);
    if median_ns <= 0.0 || slowest_ns < median_ns * (1.0 + least_lag) {
        return None;
    }

    let calls: HashMap<_, _> =
        halves(profile).iter().map(|half| (half.key(), outer_calls(half.pass))).collect();
    let lost_ns = |spread: &Spread| {
        let calls = calls.get(&(spread.path.as_str(), spread.backward)).copied().unwrap_or(0.0);
        (spread.max_ns - spread.mean_ns) * calls
    };
    let its_worst = merged.spreads.iter().filter(|spread| spread.slowest == member && lost_ns(spread) > 0.0);
    let layer = its_worst.max_by(|one, other| lost_ns(one).total_cmp(&lost_ns(other)));

    let mut straggler = Straggler::default();
    (straggler.member, straggler.ratio) = (member, slowest_ns / median_ns);
    straggler.layer = layer.map(|spread| spread.path.clone());
    Some(straggler)
}
