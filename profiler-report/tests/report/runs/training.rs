//! Steps, phases, tensor health and the heap in saved runs.

use profiler_model::profile::*;
use profiler_report::runs::{Budgets, Check, Merger, diff, load};
use profiler_report::{Format, Report};
use tempfile::tempdir;

use super::simulate::{edited, exact};
use super::{encode, write};
use crate::job::{MS, first_nan, health, in_training, steady};

fn job() -> Report {
    edited(&exact(10, |_| 1.0), |profile| *profile = in_training(profile.clone()))
}

/// Its steps take twice as long, its heap peaks at 9 MB, and its root's gradients are 4 times as large.
fn slower() -> Report {
    edited(&job(), |profile| {
        let steps = profile.steps.as_mut().unwrap();
        (steps.total_ns, steps.latency, steps.samples_per_second) =
            (400 * MS, steady(40 * MS, 10), Some(1600.0));
        profile.memory.peak.as_mut().unwrap().bytes = 9_000_000;
        profile.phases[1].pass.as_mut().unwrap().total_ns = 90 * MS;
        (profile.layers[0].health, profile.first_non_finite) = (health(4.0), first_nan("Net", 5));
        profile.run.batch_size = Some(128);
    })
}

fn reopened(report: &Report) -> Result<Report, String> {
    load(write(&tempdir().unwrap(), "run.json", encode(report, Format::Json)))
        .map_err(|error| error.to_string())
}

#[test]
fn ranks_add_up_and_the_worst_of_them_shows() {
    let mut merger = Merger::new();
    merger.add("a", &edited(&job(), |profile| profile.first_non_finite = first_nan("Net.block0", 9)));
    merger.add("b", &slower());
    let report = reopened(&merger.finish()).unwrap();
    let merged = report.profile();

    let steps = merged.steps.as_ref().unwrap();
    assert_eq!((steps.count, steps.samples, steps.samples_per_second), (20, 1280, Some(4800.0)));
    let latency = steps.latency.as_ref().unwrap();
    assert_eq!((latency.mean_ns, latency.std_dev_ns, latency.max_ns), (30e6, 10e6, 40 * MS));
    assert_eq!((steps.split.other.len(), steps.split.other[0].ns), (1, 80 * MS));

    let head = report.phase("eval").unwrap().layer("Net.head").unwrap().forward.clone().unwrap();
    assert_eq!((head.calls, head.total_ns), (20, 140_000));

    let values = merged.layers[0].health.clone().unwrap().gradients.unwrap();
    assert_eq!((values.mean_magnitude, values.min, values.zeros), (Some(2.5), Some(-16.0), 500));
    assert_eq!((values.sparsity, values.std_dev), (Some(0.25), None));
    assert_eq!(merged.first_non_finite, first_nan("Net", 5));

    let Memory { peak, allocations, sizes, growth, snapshots, .. } = &merged.memory;
    assert_eq!((peak.as_ref().unwrap().bytes, *allocations, sizes[0].count), (9_000_000, Some(2400), 1800));
    assert_eq!((growth.len(), snapshots.len(), snapshots[0].bytes), (1, 1, 9_000));
    assert_eq!((merged.run.model.as_deref(), merged.run.batch_size), (Some("mlp"), None));
}

#[test]
fn a_diff_covers_steps_phases_and_the_heap() {
    let text = crate::screen::prose(&diff(&job(), &slower()).to_string());
    for part in [
        "time a step 20.0ms 40.0ms 2×",
        "samples a second 3.20k 1.60k -50%",
        "allocations a pass 30 30",
        "peak of the heap 8.00MB 9.00MB +12%",
        "eval +3.00ms +50% 30.0ms → 45.0ms",
        "batch sizes differ: 64 in the base, 128 in the new run",
        "The first NaN was in a gradient of `Net`, in step 5.",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

#[test]
fn budgets_hold_allocations_steps_phases_and_the_heap() {
    let budgets = |text| Budgets::load(write(&tempdir().unwrap(), "budgets.toml", text));
    let text = "layers.Net.allocations = 29\nphases.eval.latency_mean = '40ms'\nsteps.latency_p95 = '25ms'\n\
                total = { allocations = 30, peak_heap = '8MB' }";
    let outcome = Check::new().budgets(budgets(text).unwrap()).run(&[], &[slower()]);
    let overruns: Vec<_> = outcome.overruns.iter().map(|over| (&*over.name, over.measured)).collect();
    assert_eq!(overruns, [("Net", 30.0), ("eval", 45e6), ("steps", 40e6), ("total", 9e6)]);

    for (text, cause) in [
        ("layers.Net.peak_heap = 1", "put it in [total]"),
        ("steps.allocated = 1", "only times"),
        ("total.allocations = '3kB'", "a number of blocks"),
    ] {
        assert!(budgets(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn a_record_that_contradicts_itself_is_refused() {
    assert_eq!(reopened(&job()).unwrap().profile(), job().profile());
    let refuses = |cause: &str, damage: fn(&mut Profile)| {
        let message = reopened(&edited(&job(), damage)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    };
    refuses("the phase `train` is listed twice", |run| run.phases[1].name = "train".into());
    refuses("in the phase `eval`, the layer `Net` is", |run| run.phases[1].layers[1].path = "Net".into());
    refuses("`steps` has 3 calls, but 10 in its histogram", |run| run.steps.as_mut().unwrap().count = 3);
    refuses("11 supplied calls among 10", |run| run.layers[0].forward.as_mut().unwrap().supplied_calls = 11);
    refuses("1250 zeros, NaN and infinities among 1000", |run| {
        run.layers[0].health.as_mut().unwrap().gradients.as_mut().unwrap().nans = 1000;
    });
}
