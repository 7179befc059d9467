//! Steps, phases, tensor health and the heap, as a report shows them.

use profiler_model::profile::*;
use profiler_report::{Report, View};

use crate::job::*;
use crate::models::{bert, mlp_training};
use crate::screen::*;
use crate::support::*;

fn job() -> Profile {
    in_training(mlp_training())
}

#[track_caller]
fn assert_says(text: &str, sentences: &[&str]) {
    for sentence in sentences {
        assert!(prose(text).contains(sentence), "no {sentence:?} in\n{text}");
    }
}

#[test]
fn a_step_is_split_into_its_parts() {
    let text = render(&job(), View::new());
    assert_says(
        &text,
        &[
            "model `mlp`, mode `training`, batch size 64",
            "10 steps with 640 samples, apart from 1 warm-up step",
            "Latency 20.0ms median",
            "3.20k samples a second",
            "Warm-up 100ms a step",
            "forward 10.0ms 50%",
            "backward 5.00ms 25%",
            "optimizer 4.00ms 20%",
            "(unattributed) 1.00ms 5.0%",
        ],
    );
    let full = render(&job(), View::new().full(true));
    assert_eq!(cell(&full, "Step by step", "1 (warm-up)", "forward"), "50.0ms");
    assert_eq!(cell(&full, "Step by step", "2..11", "other"), "4.00ms");
}

#[test]
fn a_phase_is_a_report_of_its_own() {
    let whole = Report::new(job());
    let eval = whole.phase("eval").unwrap();
    assert_eq!(
        eval.slowest_layer().map(|layer| (&*layer.path, layer.total_ns())),
        Some(("Net.head", 70_000))
    );
    assert_eq!((eval.totals().total_ns, eval.profile().run.wall_ns), (80_000, 60 * MS));
    assert!(eval.layer("Mlp").is_none() && eval.profile().steps.is_none() && eval.phase("eval").is_none());
    assert!(whole.phase("train").unwrap().layers()[0].forward.as_ref().unwrap().rates.is_some());

    let text = whole.render(&View::new().phase("eval"));
    assert!(text.starts_with("Profile · phase eval") && text == eval.render(&View::new()), "{text}");
    assert_says(
        &whole.render(&View::new().phase("test")),
        &[r#"no phase "test": the run has "train", "eval"."#],
    );
    assert_eq!(cell(&whole.to_string(), "Phases", "eval", "in calls"), "80.0µs");
    assert_eq!(cell(&whole.render(&View::new().full(true)), "By phase", "Net.head", "total"), "70.0µs");
}

#[test]
fn a_phase_that_began_inside_a_layer_has_that_layers_children_as_roots() {
    let mut profile = job();
    profile.phases[1].layers.remove(0);
    assert_eq!(Report::new(profile).phase("eval").unwrap().layers()[0].parent, None);
}

#[test]
fn a_short_report_keeps_a_nan_and_both_extremes_of_the_gradients() {
    let mut profile = in_training(bert());
    let path = profile.layers[70].path.clone();
    profile.layers[70].health.as_mut().unwrap().gradients.as_mut().unwrap().nans = 12;
    profile.first_non_finite = first_nan(&path, 7);
    let text = render(&profile, View::new());
    assert_says(&text, &[&format!("The first NaN was in a gradient of `{path}`, in step 7.")]);
    let rows = section(&text, "Tensor health").join("\n");
    assert_says(&rows, &["1 2 8 25%", "71 142 8 25% 12", "139 278 8 25%"]);

    let full = render(&profile, View::new().full(true).width(200));
    assert_eq!(section(&full, "Tensor health").len(), 1 + 139);
    assert_says(
        &section(&full, "Gradient norms").join("\n"),
        &["first last lowest highest BertModel 9 8 3 9"],
    );
}

#[test]
fn the_heap_has_its_peak_its_holders_and_its_blocks() {
    let full = render(&job(), View::new().full(true));
    assert_says(
        &full,
        &[
            "Peak 8.00MB live at 150ms, in step 4, under `Mlp.layers.2` (backward)",
            "Held by `Mlp.layers.2` (backward) 6.00MB, no layer 2.00MB",
            "`Mlp.layers.2` 4.00kB a step since step 3",
            "1,200 allocated, 1,100 freed, 100 live (3.00MB), most often 64B to 127B",
            "`pool` 7.00kB (highest 9.00kB)",
            "(no layer) 2.00MB 25%",
            "4.10kB to 8.19kB 300 25%",
            // 784 × 512 weights and 512 biases, of 4 bytes each.
            "Mlp.layers.0 1.61MB 2.00kB 1.61MB 131kB 131kB",
        ],
    );
}

#[test]
fn times_that_are_not_the_profilers_own_are_marked_and_cores_are_counted() {
    let children =
        ["foreign", "queued", "busy"].map(|name| Spec { flops: Some(9), ..leaf(name, name, 1_000) });
    let mut profile = profile(&layer("Net", "Net", 0, children));
    let [_, foreign, queued, busy] = &mut profile.layers[..] else { unreachable!() };
    foreign.forward.as_mut().unwrap().supplied_calls = 1;
    queued.forward.as_mut().unwrap().launch_time = true;
    busy.forward.as_mut().unwrap().cpu_ns = Some(17_500);
    profiler_report::analyse(&mut profile);

    let text = render(&profile, View::new());
    let times = ["foreign", "queued", "busy"].map(|row| cell(&text, "Layers", row, "time"));
    assert_eq!(times, ["†10.0µs", "»10.0µs", "10.0µs"]);
    assert_eq!(["busy", "queued"].map(|row| cell(&text, "Layers", row, "cores")), ["1.75", ""]);
    assert_eq!(["busy", "queued"].map(|row| cell(&text, "Layers", row, "FLOP/s")), ["9.00M", ""]);
    assert_says(&text, &["† supplied by the program", "» launch time"]);
}

#[test]
fn a_run_with_every_record_still_takes_about_two_screens() {
    for profile in [job(), in_training(bert())] {
        let text = render(&profile, View::new());
        assert!(text.lines().count() <= 120, "{text}");
    }
}

#[test]
fn steps_alone_are_a_report() {
    let report = Report::new(make!(Profile { steps: Some(steps("data")) }));
    assert!(!report.is_empty());
    assert_says(&report.to_string(), &["data 4.00ms 20%"]);
}
