//! Second entry points and groups, across runs.

use profiler_model::profile::Profile;
use profiler_report::runs::{Budgets, Check, Merger, Verdict, diff, load};
use profiler_report::{Format, Report, View};
use tempfile::tempdir;

use super::{encode, write};
use crate::paths::translator;

fn reloaded(profile: Profile) -> Report {
    let dir = tempdir().unwrap();
    load(write(&dir, "profile.json", encode(&Report::new(profile), Format::Json))).unwrap()
}

#[test]
fn a_diff_follows_parents_and_not_prefixes() {
    let run = reloaded(translator());
    let changes = diff(&run, &run);
    let text = changes.render(&View::new().filter("T5::encode").full(true));
    assert!(text.contains("T5.encoder.blocks.3.mlp") && !text.contains("T5#2"), "{text}");
    assert!(changes.to_html().contains(">encoder</button>"));
}

#[test]
fn merging_keeps_the_tree() {
    let mut merger = Merger::new();
    for name in ["a", "b"] {
        merger.add(name, &reloaded(translator()));
    }
    let merged = reloaded(merger.finish().profile().clone());
    assert!(
        merged
            .layers()
            .iter()
            .map(|layer| &layer.path)
            .eq(translator().layers.iter().map(|layer| &layer.path))
    );
    let group = merged.layer("T5.encoder.blocks.0").unwrap().forward.as_ref().unwrap();
    assert_eq!((group.calls, group.total_ns, &group.latency), (20, 30_000_000, &None));
}

#[test]
fn budgets_name_them_and_a_pattern_passes_over_what_a_group_lacks() {
    let judge = |path: &str, budget: &str| {
        let dir = tempdir().unwrap();
        let file = write(&dir, "budgets.toml", format!("[layers.\"{path}\"]\n{budget}"));
        let outcome = Check::new().budgets(Budgets::load(file).unwrap()).run(&[], &[reloaded(translator())]);
        (outcome.verdict, outcome.overruns.len())
    };
    assert_eq!(judge("T5::encode", "latency = '1ms'"), (Verdict::Failed, 1));
    assert_eq!(judge("T5#2.layers.*::prefill", "latency = '1ms'"), (Verdict::Failed, 2));
    assert_eq!(judge("T5.encoder.blocks.*", "latency = '1s'"), (Verdict::Passed, 0));
    assert_eq!(judge("T5.encoder.blocks.*", "latency_mean = '9.2ms'"), (Verdict::Failed, 1));
    assert_eq!(judge("T5.encoder.blocks.0", "latency = '1s'"), (Verdict::TooLittleData, 0));
}

#[test]
fn a_slow_first_call_in_a_group_is_no_regression() {
    let mut cold = translator();
    cold.layers[2].forward.as_mut().unwrap().total_ns *= 10;
    let outcome = Check::new().run(&[reloaded(translator())], &[reloaded(cold)]);
    assert_eq!((outcome.verdict, outcome.suspects.len()), (Verdict::Passed, 0), "{outcome}");
}
