//! Comparing two implementations of one model.

mod decoder;
mod gate;
mod pairing;
mod tape;
mod times;
mod values;

use profiler_model::profile::Profile;
use profiler_report::Report;
use profiler_report::runs::{self, Diff, Pair};

fn diff(base: Profile, new: Profile) -> Diff {
    runs::diff(&Report::new(base), &Report::new(new))
}

/// In one line, whatever the terminal's width.
fn text(shown: &impl ToString) -> String {
    shown.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(shown: &impl ToString, expected: &str) {
    assert!(text(shown).contains(expected), "no {expected:?} in\n{}", shown.to_string());
}

#[track_caller]
fn pair<'a>(diff: &'a Diff, base: &str) -> &'a Pair {
    let pair = diff.comparison.pairs.iter().find(|pair| pair.base == base);
    pair.unwrap_or_else(|| panic!("{base} has no pair:\n{diff}"))
}

fn without_values(mut profile: Profile) -> Profile {
    (profile.weights, profile.sketched_calls) = Default::default();
    profile
}

fn without_checkpoint_names(mut profile: Profile) -> Profile {
    profile.layers.iter_mut().for_each(|layer| layer.checkpoint_name = None);
    profile
}
