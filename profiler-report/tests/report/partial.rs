//! Counts that the profile says are not whole.

use profiler_model::profile::*;
use profiler_report::{Format, View, analyse};

use crate::exports::bytes;
use crate::screen::*;
use crate::support::*;

/// `fc` has 64 of 256 loaded parameters and 1,000 FLOPs. `custom` takes half of the time and has no count.
pub fn net(is_whole: bool) -> Profile {
    let fc = Spec { flops: Some(100), params: Some(64), output: vec![2], ..leaf("fc", "Linear", 500) };
    let mut profile = profile(&layer("Net", "Net", 1, [fc, leaf("custom", "Custom", 500)]));
    for layer in &mut profile.layers {
        let complete = Some(is_whole || layer.kind == "Linear");
        layer.params_complete = complete;
        layer.forward.as_mut().unwrap().flops_complete = complete;
    }
    profile.layers[1].checkpoint_name = Some("model.dense".into());
    profile.totals.params_complete = Some(is_whole);
    profile.totals.flops_complete = Some(is_whole);
    profile.totals.loaded_params = Some(256);
    if !is_whole {
        profile.notes.push(Note::new(NoteKind::UnseenParams, "`Net.custom` may hold weights."));
    }
    let phase =
        make!(Phase { name: "run".into(), totals: profile.totals.clone(), layers: profile.layers.clone() });
    profile.phases.push(phase);
    analyse(&mut profile);
    profile
}

fn text(profile: &Profile, format: Format) -> String {
    String::from_utf8(bytes(profile, format)).unwrap()
}

#[test]
fn a_partial_count_is_a_lower_bound_in_every_table() {
    let text = render(&net(false), View::new().width(200));
    let column = |header| ["Net", "Linear", "Custom"].map(|row| cell(&text, "Layers", row, header));
    assert_eq!(column("FLOPs"), ["≥1.00k", "1.00k", "?"]);
    assert_eq!(column("FLOP/s"), ["≥99.9M", "200M", ""]);
    assert_eq!(column("params"), ["≥64", "64", "?"]);
    assert_eq!(["FLOPs", "FLOP/s"].map(|header| cell(&text, "Phases", "run", header)), ["≥1.00k", "≥99.9M"]);
}

#[test]
fn the_summary_marks_a_partial_total_and_refers_to_its_note() {
    let params = "Params ≥64 (256B) in layers that ran and expose them, of 256 loaded; shared ones once, no \
        buffers. The Notes say what is missing";
    let text = prose(&render(&net(false), View::new()));
    assert!(text.contains("FLOPs ≥1.00k forward; the count covers 50% of the time Params"), "{text}");
    assert!(text.contains(params), "{text}");
}

#[test]
fn a_whole_count_has_no_mark_however_little_of_the_time_it_covers() {
    let profile = net(true);
    let full = render(&profile, View::new().full(true));
    for text in [&render(&profile, View::new()), &full, &text(&profile, Format::Markdown)] {
        assert!(!text.contains('≥') && !text.contains("count covers") && !text.contains("expose"), "{text}");
    }
    assert!(prose(&full).contains("64 (256B) in layers that ran, of 256 loaded;"), "{full}");
    assert!(full.contains("model.dense"), "{full}");
}

#[test]
fn loaded_parameters_are_shown_only_where_some_are_idle() {
    let mut profile = net(true);
    profile.totals.loaded_params = Some(64);
    assert!(!render(&profile, View::new()).contains("loaded"));
}

#[test]
fn a_gap_in_a_backward_pass_marks_only_the_backward_total() {
    let mut profile = net(true);
    profile.totals.backward_flops = Some(2_000);
    profile.layers[2].backward = Some(make!(Pass { calls: 1, flops_complete: Some(false) }));
    let text = prose(&render(&profile, View::new()));
    assert!(text.contains("FLOPs 1.00k forward, ≥2.00k backward"), "{text}");
}

#[test]
fn the_exports_say_what_is_partial() {
    let profile = net(false);
    let markdown = text(&profile, Format::Markdown);
    let row = |name: &str| markdown.lines().find(|line| line.starts_with(&format!("| `{name}` "))).unwrap();
    assert!(row("Net").contains("| ≥64 | ≥1.00k |") && row("run").contains("≥1.00k"), "{markdown}");
    assert!(row("Net.custom").contains("| not counted | not counted |"), "{markdown}");

    let csv = text(&profile, Format::Csv);
    let lines = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
    let first = lines[0].iter().position(|&header| header == "flops_complete").unwrap();
    let marks = Vec::from_iter(lines[..3].iter().map(|fields| fields[first..first + 3].join(",")));
    assert_eq!(
        marks,
        ["flops_complete,params_complete,checkpoint_name", "false,false,", "true,true,model.dense"]
    );

    let gauges = text(&profile, Format::Prometheus);
    for sample in [
        "profiler_parameters_complete 0",
        "profiler_forward_flops_complete 0",
        "profiler_loaded_parameters 256",
        r#"profiler_layer_parameters_complete{layer="Net.custom",kind="Custom"} 0"#,
        r#"profiler_layer_flops_complete{layer="Net.fc",kind="Linear",pass="forward"} 1"#,
    ] {
        assert!(gauges.lines().any(|line| line == sample), "{sample} in\n{gauges}");
    }
}

#[test]
fn a_partial_count_does_not_make_a_product_slow() {
    let judged = |is_whole| {
        let fc = Spec { flops: Some(2_000_000), ..leaf("fc", "Linear", 1_000_000) };
        let mut profile = profile(&layer("Net", "Net", 1, [fc]));
        profile.layers[1].forward.as_mut().unwrap().flops_complete = Some(is_whole);
        profile.system.peak_flops = peak(1e12, PeakOrigin::Calibration);
        analyse(&mut profile);
        profile.findings.iter().any(|finding| finding.rule == FindingRule::SlowMatmul)
    };
    assert_eq!([true, false].map(judged), [true, false]);
}
