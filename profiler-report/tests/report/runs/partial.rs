//! Counts that are not whole, across runs.

use profiler_model::profile::{Profile, Totals};
use profiler_report::runs::{Merger, diff, load};
use profiler_report::{Format, Report, View};
use serde_json::Value;
use tempfile::tempdir;

use super::{encode, write};
use crate::partial::net;
use crate::screen::prose;

fn merged(runs: &[&Profile]) -> Profile {
    let mut merger = Merger::new();
    for &run in runs {
        merger.add("run", &Report::new(run.clone()));
    }
    merger.finish().profile().clone()
}

#[test]
fn a_merged_count_is_whole_only_if_every_run_says_so() {
    let (whole, partial, empty) = (net(true), net(false), Profile::default());
    let mut silent = net(true);
    (silent.totals.flops_complete, silent.totals.params_complete) = (None, None);
    for (one, other, expected) in [
        (&whole, &whole, Some(true)),
        (&whole, &partial, Some(false)),
        (&whole, &silent, None),
        (&partial, &silent, Some(false)),
        (&whole, &empty, Some(true)),
    ] {
        for runs in [[one, other], [other, one]] {
            let Totals { flops_complete, params_complete, loaded_params, .. } = merged(&runs).totals;
            assert_eq!((flops_complete, params_complete, loaded_params), (expected, expected, Some(256)));
        }
    }
    let layers = merged(&[&whole, &partial]).layers;
    let flags =
        layers.iter().map(|layer| (layer.params_complete, layer.forward.as_ref().unwrap().flops_complete));
    assert!(flags.eq([false, true, false].map(|flag| (Some(flag), Some(flag)))));
    assert_eq!(layers[1].checkpoint_name.as_deref(), Some("model.dense"));
}

#[test]
fn a_diff_gives_no_change_for_a_lower_bound() {
    let doubled = |is_whole| {
        let mut profile = net(is_whole);
        (profile.totals.flops, profile.totals.params) = (Some(2_000), Some(128));
        profile.layers[0].forward.as_mut().unwrap().flops = Some(2_000);
        prose(&diff(&Report::new(net(true)), &Report::new(profile)).render(&View::new().width(200)))
    };
    let (whole, partial) = (doubled(true), doubled(false));
    assert!(whole.contains("FLOPs a pass 100 200 2×") && !whole.contains('≥'), "{whole}");
    for words in
        ["FLOPs a pass 100 ≥200 ?", "parameters 64 ≥128 ?", "Net 0 → ≥100", "the change is not known"]
    {
        assert!(partial.contains(words), "{words} in {partial}");
    }
}

#[test]
fn a_file_from_before_the_fields_is_marked_by_its_counted_time() {
    fn forget(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, _| !key.ends_with("_complete"));
                fields.values_mut().for_each(forget);
            }
            Value::Array(items) => items.iter_mut().for_each(forget),
            _ => {}
        }
    }
    let dir = tempdir().unwrap();
    let saved = encode(&Report::new(net(true)), Format::Json);
    assert_eq!(load(write(&dir, "new.json", &saved)).unwrap().profile(), &net(true));

    let mut old: Value = serde_json::from_slice(&saved).unwrap();
    forget(&mut old);
    let old = load(write(&dir, "old.json", old.to_string())).unwrap();
    let flags = old.layers().iter().map(|layer| layer.forward.as_ref().unwrap().flops_complete);
    assert!(flags.eq([Some(false), None, Some(false)]));
    assert_eq!(old.profile().phases[0].totals.flops_complete, Some(false));
    assert!(old.to_string().contains("≥1.00k forward"), "{old}");
}
