//! What the report says around the tree.

use profiler_model::profile::*;
use profiler_report::View;

use crate::models::{bert, mlp_training, resnet18};
use crate::screen::*;
use crate::support::*;

#[track_caller]
fn assert_says(profile: &Profile, sentences: &[&str]) {
    let text = render(profile, View::new());
    for sentence in sentences {
        assert!(prose(&text).contains(sentence), "{sentence} in\n{text}");
    }
}

#[test]
fn the_summary_says_what_its_totals_cover() {
    let params = "22,565,376 (90.3MB) in layers that ran and expose them; shared ones once, no buffers";
    assert_says(&bert(), &[params, "6.84G forward", "the count covers 99% of the time", "at 31ns a call"]);
    assert_says(&mlp_training(), &["debug build", "685M forward, 1.37G backward"]);
}

#[test]
fn what_was_not_measured_is_never_zero() {
    let profile =
        make!(Profile { layers: vec![make!(Layer { path: "Net".into(), forward: Some(timed(900)) })] });
    assert_says(&profile, &["FLOPs not counted", "Params not counted", "Heap not measured"]);
    assert!(!render(&profile, View::new()).contains("0B"));
    let text = render(&bert(), View::new());
    assert_eq!(["FLOPs", "time"].map(|header| cell(&text, "Layers", "dropout", header)), ["?", "~2.40µs"]);
}

#[test]
fn operations_show_copies_callers_shapes_and_settings() {
    let callers = "gelu_erf from BertModel.encoder.layers.*.intermediate 2×16×1536 → 2×16×1536 f32 cpu";
    assert_says(
        &bert(),
        &["contiguous [copy]", "to_dtype [cast]", "Copies, casts and transfers take", callers],
    );
    assert_says(&resnet18(), &["kernel=3 stride=2", "For the roofline, set PROFILER_CALIBRATE=1"]);
}

#[test]
fn twins_take_one_place_among_the_slowest_layers() {
    let text = render(&bert(), View::new());
    let slowest = section(&text, "Slowest layers");
    assert_eq!(slowest.iter().filter(|row| row.contains("intermediate.dense")).count(), 1, "{text}");
}

#[test]
fn scopes_metrics_and_backward_time_are_shown() {
    let text = render(&mlp_training(), View::new());
    assert_eq!(cell(&text, "Scopes", "optimizer", "total"), "7.40ms");
    assert_eq!(cell(&text, "Metrics", "samples in load batch", "mean"), "64");
    assert_eq!(cell(&text, "Layers", "layers.0", "bwd"), "22.0ms");
}

#[test]
fn a_metric_with_a_nan_is_never_cut() {
    let metric = |index| make!(Metric { name: format!("m{index}"), non_finite: u64::from(index == 19) });
    let text = render(&make!(Profile { metrics: (0..20).map(metric).collect() }), View::new());
    assert_eq!(cell(&text, "Metrics", "m19", "NaN or ∞"), "1");
}

#[test]
fn an_empty_report_says_what_to_do_and_what_never_ran() {
    let mut profile = make!(Profile { never_ran: bert().never_ran });
    assert_says(&profile, &["Put #[profile_layer] on", "BertPooler::forward src/bert.rs:212"]);
    profile.notes.push(Note::new(NoteKind::Paused, "The note."));
    assert_says(&profile, &["recording is paused", "• The note."]);
}

#[test]
fn the_title_says_which_run_this_is() {
    let mut profile = bert();
    let run = &mut profile.run;
    (run.name, run.rank, run.world_size, run.in_progress) = (Some("baseline".into()), Some(2), Some(8), true);
    assert_says(&profile, &["Profile · minilm, baseline, rank 2 of 8, unfinished ─"]);
}

#[test]
fn colour_changes_nothing_but_colour() {
    let (plain, coloured) = (render(&bert(), View::new()), render(&bert(), View::new().color(true)));
    let mut pieces = coloured.split('\x1b');
    let start = pieces.next().unwrap().to_owned();
    let stripped = pieces.fold(start, |text, piece| text + piece.split_once('m').unwrap().1);
    assert!(coloured != plain && stripped == plain);
}

/// A loader allocated `by_others` of the 100 MB in calls, and as much of the peak while `Net.a` was open.
pub fn beside_a_loader(by_others: u64) -> Profile {
    let mut profile = profile(&layer("Net", "Net", 1, [leaf("a", "Linear", 500)]));
    (profile.totals.allocated_bytes, profile.totals.other_thread_bytes) =
        (Some(100_000_000), Some(by_others));
    let holder = |path: &str, bytes: u64, by_others: u64| {
        make!(Holder { layer: Some(path.into()), bytes: bytes, other_thread_bytes: by_others })
    };
    let holders = vec![holder("Net.a", by_others, by_others), holder("Net", 2_000_000, 0)];
    profile.memory.peak = Some(make!(HeapPeak { bytes: by_others + 2_000_000, holders: holders }));
    profile
}

#[test]
fn other_threads_bytes_are_said_to_be_theirs_and_no_layer_holds_them() {
    let in_rows = "The total and the rows include 54.0MB from threads with no open call";
    let at_peak = "other threads 54.0MB, `Net` 2.00MB. The other threads had no open call";
    let profile = beside_a_loader(54_000_000);
    assert_says(&profile, &[in_rows, at_peak]);
    assert_rows(&render(&profile, View::new().full(true)), "At the peak", &["(other threads)", "Net"]);
    assert!(!prose(&render(&beside_a_loader(20_000), View::new())).contains("no open call"));
}

#[test]
fn other_threads_bytes_are_mentioned_where_they_fill_a_single_row() {
    let mut profile = beside_a_loader(3_000_000);
    let pass = profile.layers[1].forward.as_mut().unwrap();
    (pass.allocated_bytes, pass.other_thread_bytes) = (Some(3_000_000), Some(3_000_000));
    assert_says(&profile, &["the rows include 3.00MB from threads with no open call"]);
}

#[test]
fn the_summary_says_what_calls_freed_and_claims_no_growth() {
    let mut profile = beside_a_loader(0);
    profile.totals.net_bytes = Some(4_500_000);
    assert_says(&profile, &["Heap 100MB allocated and 95.5MB freed in calls"]);
}

#[test]
fn by_shape_covers_what_costs_most_be_it_an_operation_or_a_kind_of_layer() {
    let shaped = |spec: Spec| Spec { inputs: vec![vec![8]], output: vec![8], ..spec };
    let costs = [("relu", 4_000), ("exp", 2_000), ("tanh", 1_500), ("sqrt", 1_200), ("neg", 10)];
    let ops = costs.map(|(name, ns)| op(name, OpCategory::Elementwise, ns, &[&[8]], &[8]));
    let convs = ["a", "b"].map(|name| shaped(leaf(name, "Conv2d", 2_500)));
    let text = render(&profile(&layer("Net", "Net", 10, ops.into_iter().chain(convs))), View::new());
    let banners = section(&text, "By shape").into_iter().skip(1).filter(|line| !line.starts_with(' '));
    let names: Vec<_> = banners.map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names, ["Conv2d", "relu", "exp", "tanh", "sqrt"], "{text}");
    assert_eq!(cell(&text, "By shape", "8 → 8", "time"), "50.0µs");
}

#[test]
fn the_shapes_of_a_growing_context_share_a_row() {
    let product = |inputs: &[&[u64]], output: &[u64]| op("matmul", OpCategory::Matmul, 1_000, inputs, output);
    let token = |n| [product(&[&[1, 64], &[64, n]], &[1, n]), product(&[&[1, n], &[n, 64]], &[1, 64])];
    let model = profile(&layer("Net", "Net", 10, (41..=60).flat_map(token)));
    let text = render(&model, View::new());
    assert_eq!(cell(&text, "By shape", "1×64, 64×41–60 → 1×41–60", "calls"), "200");
    assert_eq!(cell(&text, "By shape", "1×41–60, 41–60×64 → 1×64", "calls"), "200");
    let grouped = render(&model, View::new().group(profiler_report::Group::Shape));
    assert_eq!(cell(&grouped, "Operations by shape", "1×64, 64×41–60 → 1×41–60", "calls"), "200");
    assert!(render(&model, View::new().full(true).unfold(true)).contains("1×64, 64×47 → 1×47"));
}

#[test]
fn a_source_path_is_never_broken_or_shortened() {
    let file = "crates/my models/src/transformers/encoder/attention_with_a_long_name.rs";
    let mut profile = bert();
    let source = make!(Source { file: file.into(), line: 77 });
    profile.layers.iter_mut().for_each(|layer| layer.source = Some(source.clone()));
    profile.findings[0].source = Some(source.clone());
    profile.never_ran[0].source = source;
    for (width, full) in [(60, false), (80, false), (100, false), (170, false), (60, true), (100, true)] {
        let text = render(&profile, View::new().width(width).full(full));
        let whole = text.matches(&format!("{file}:77")).count();
        assert!(whole >= 2 && whole == text.matches("crates/").count(), "{text}");
        assert_eq!(whole, text.matches(":77").count(), "{text}");
    }
}

#[test]
fn long_names_on_one_line_give_way_alike() {
    let caller = |name| layer(name, name, 1, [op("softmax", OpCategory::Elementwise, 900, &[&[8]], &[8])]);
    let callers = ["encoder_self_attention", "decoder_cross_attention"].map(caller);
    let model = profile(&layer("AModelWithAVeryLongNameForConditionalGeneration", "Net", 1, callers));
    let text = render(&model, View::new());
    let banner = section(&text, "By shape")[1];
    assert!(
        banner.contains("encoder_self_attention") && banner.contains("decoder_cross_attention"),
        "{text}"
    );
}

#[test]
fn a_crowded_report_gives_up_its_rates_before_its_shapes() {
    let mut stages = Vec::new();
    let mut profile = bert();
    for note in 0..25 {
        // Each takes two lines.
        profile.notes.push(Note::new(NoteKind::Other, format!("Note {note}. ").repeat(15)));
        let text = render(&profile, View::new());
        stages.push(["Rates ·", "By shape ·"].map(|title| text.contains(title)));
    }
    stages.dedup();
    assert_eq!(stages, [[true, true], [false, true], [false, false]]);
}
