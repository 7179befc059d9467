//! How fast, where the time goes and what to fix, in the first forty lines.

use profiler_model::profile::*;
use profiler_report::{Format, Group, Report, View, analyse};

use crate::exports::bytes;
use crate::job::{MS, in_training, phase, steady};
use crate::models::{bert, mlp_training};
use crate::screen::*;
use crate::support::*;
use crate::tree::assert_adds_up;

#[track_caller]
fn assert_says(text: &str, sentences: &[&str]) {
    for sentence in sentences {
        assert!(prose(text).contains(sentence), "no {sentence:?} in\n{text}");
    }
}

/// A pass over `length` positions takes 1 ms in the head, and `length` times 0.7 ms in ten blocks.
fn decoder(length: u64) -> Profile {
    let shaped = |spec: Spec| Spec { inputs: vec![vec![1, length]], output: vec![1, length, 8], ..spec };
    let block = |index| {
        let parts = [leaf("attn", "Attention", 50_000 * length), leaf("mlp", "Mlp", 20_000 * length)];
        layer(&format!("blocks.{index}"), "Block", 0, parts.map(shaped))
    };
    let mut profile =
        profile(&shaped(layer("Lm", "Lm", 0, (0..10).map(block).chain([leaf("head", "Linear", MS)]))));
    let root = profile.layers[0].forward.as_mut().unwrap();
    root.latency = steady(root.total_ns / CALLS, CALLS);
    profile
}

/// The sum of the parts, of which those with a name are phases.
fn in_phases(parts: &[(Option<&str>, Profile)]) -> Profile {
    let mut whole = parts[0].1.clone();
    for (_, part) in &parts[1..] {
        whole.totals.total_ns += part.totals.total_ns;
        for (layer, more) in whole.layers.iter_mut().zip(&part.layers) {
            let (pass, more) = (layer.forward.as_mut().unwrap(), more.forward.as_ref().unwrap());
            pass.calls += more.calls;
            pass.total_ns += more.total_ns;
            pass.self_ns += more.self_ns;
            pass.signatures.extend(more.signatures.clone());
        }
    }
    whole.phases = parts.iter().filter_map(|(name, part)| Some(phase((*name)?, part.clone()))).collect();
    whole
}

#[test]
fn the_first_screen_has_the_speed_the_costs_a_finding_and_the_top_of_the_tree() {
    let mut busy = in_training(bert());
    busy.findings = vec![busy.findings[0].clone(); 3];
    for profile in [bert(), in_training(mlp_training()), busy] {
        for width in [80, 100] {
            let text = render(&profile, View::new().width(width));
            let screen: Vec<_> = text.lines().take(40).collect();
            let tree = screen.iter().position(|line| line.starts_with("Layers ·"));
            assert!(tree.is_some_and(|line| line < 30), "{text}");
            assert_says(&screen.join("\n"), &["Speed", "a pass of", "Slowest", "Findings"]);
        }
    }
}

#[test]
fn the_slowest_is_a_group_of_twins_and_not_the_largest_single_layer() {
    // Of 8 ms, the head takes 1 and each of ten attention layers 0.5.
    let sentences = [
        "Speed 8.00ms a pass of Lm on 1×10 (median of 10, at most 8.00ms)",
        "Parts blocks.*.attn 62%, blocks.*.mlp 25%, head 12%, in Lm",
        "Slowest Lm.blocks.*.attn ×10, 50.0ms of their own (62%)",
        "By kind Attention 62%, Mlp 25%, Linear 12%",
    ];
    let text = render(&decoder(10), View::new());
    assert_says(&text, &sentences);
    assert_rows(&text, "Slowest layers", &["Lm.blocks.*.attn ×10", "Lm.blocks.*.mlp ×10", "Lm.head"]);
    assert_eq!(["a pass", "time"].map(|header| cell(&text, "Layers", "attn", header)), ["5.00ms", "50.0ms"]);

    let top = |view: View| render(&decoder(10), view.top(1));
    assert_rows(&top(View::new()), "Top layers", &["Lm.blocks.*.attn ×10", "… 22 more layers."]);
    assert_rows(&top(View::new().unfold(true)), "Top layers", &["Lm.head", "… 31 more layers."]);
}

#[test]
fn the_critical_path_leads_through_twins_and_not_to_the_largest_single_layer() {
    let mut profile = decoder(10);
    analyse(&mut profile);
    let path =
        |view: View| prose(&section(&render(&profile, view.full(true)), "Critical path")[2..].join(" "));
    assert_eq!(path(View::new()), "70.0ms 88% › Lm.blocks.* ×10 50.0ms 62% › Lm.blocks.*.attn ×10");
    assert_eq!(path(View::new().unfold(true)), "10.0ms 12% › Lm.head");
}

#[test]
fn a_twin_that_is_far_slower_than_the_others_is_named() {
    let twins =
        [MS, 4 * MS, MS].iter().zip(0..).map(|(&ns, index)| leaf(&format!("layers.{index}"), "Mlp", ns));
    let text = render(&profile(&layer("Net", "Net", 0, twins)), View::new());
    assert_says(&text, &["Net.layers.* ×3, 60.0ms of their own (100%), of which 40.0ms in Net.layers.1"]);
}

#[test]
fn a_part_keeps_the_name_of_its_list() {
    let block = |index| layer(&format!("layers.{index}"), "Block", 3 * MS, [leaf("q", "Linear", MS)]);
    let text = render(&profile(&layer("Net", "Net", 0, (0..2).map(block))), View::new());
    assert_says(&text, &["Parts layers.* itself 75%, layers.*.q 25%, in Net"]);
}

#[test]
fn tokens_lead_and_the_speed_follows_only_where_they_are_a_small_part_of_the_run() {
    // The run takes 80 ms.
    let summary = |decode_ns| {
        let mut profile = decoder(10);
        profile.generation = Some(make!(Generation { model: "Lm".into(), decode_ns: decode_ns }));
        let text = render(&profile, View::new());
        ["Requests", "Speed", "Time"].map(|label| text.find(&format!("\n{label} ")))
    };
    assert!(matches!(summary(70 * MS), [Some(tokens), None, Some(time)] if tokens < time));
    assert!(matches!(summary(5 * MS), [Some(tokens), Some(speed), _] if tokens < speed));
}

#[test]
fn twins_hold_the_peak_together() {
    let mut profile = decoder(10);
    let holder = |path: String, bytes| make!(Holder { layer: Some(path), bytes: bytes });
    let mut holders = vec![holder("Lm.head".into(), 3_000), holder("Lm.blocks.2.mlp".into(), 2_000)];
    holders.extend((0..5).map(|block| holder(format!("Lm.blocks.{block}.attn"), 1_000)));
    profile.memory.peak = Some(make!(HeapPeak { bytes: 10_000, holders: holders }));
    let held = "Held by `Lm.blocks.*.attn ×5` 5.00kB, `Lm.head` 3.00kB, `Lm.blocks.2.mlp` 2.00kB";
    assert_says(&render(&profile, View::new()), &[held]);
    assert_says(&render(&profile, View::new().unfold(true)), &["`Lm.blocks.0.attn` 1.00kB, and 4 more"]);
}

#[test]
fn each_phase_has_its_own_pass_and_no_sum_stands_under_the_shape_of_one() {
    let profile = in_phases(&[(Some("prefill"), decoder(40)), (Some("decode"), decoder(1))]);
    let text = render(&profile, View::new());
    assert_says(
        &text,
        &[
            "prefill: 29.0ms a pass of Lm on 1×40",
            "decode: 1.70ms a pass of Lm on 1×1",
            "sums over all phases",
        ],
    );
    let attention = ["prefill", "decode", "time"].map(|header| cell(&text, "Layers", "attn", header));
    assert_eq!(attention, ["20.0ms", "500µs", "205ms"]);
    assert!(
        section(&text, "Layers").iter().any(|row| row.contains("attn") && row.contains("1×1–40×8")),
        "{text}"
    );
    assert_adds_up(&text, "decode");
    assert!(text.lines().count() <= render(&decoder(1), View::new()).lines().count() + 8, "{text}");

    let filtered = render(&profile, View::new().filter("attn"));
    assert_eq!(cell(&filtered, "Layers", "attn", "decode"), "500µs");
    let markdown = String::from_utf8(bytes(&profile, Format::Markdown)).unwrap();
    assert!(
        markdown.contains("- **Speed:** `prefill`: 29.0ms") && markdown.contains("\n  - `decode`: 1.70ms")
    );
}

#[test]
fn calls_outside_the_only_phase_have_a_pass_of_their_own() {
    let text = render(&in_phases(&[(None, decoder(10)), (Some("eval"), decoder(1))]), View::new());
    assert_says(&text, &["eval: 1.70ms a pass", "(no phase): 8.00ms a pass of Lm (mean of 10)"]);
    assert_eq!(
        ["eval", "(no phase)"].map(|header| cell(&text, "Layers", "attn", header)),
        ["500µs", "5.00ms"]
    );
}

#[test]
fn a_phase_that_holds_every_call_or_only_the_warm_up_adds_no_column() {
    let mut profile = in_phases(&[(Some("run"), decoder(10))]);
    profile.phases.push(phase(WARM_UP, decoder(40)));
    assert_eq!(cell(&render(&profile, View::new()), "Layers", "attn", "a pass"), "5.00ms");
}

#[test]
fn the_passes_of_a_function_that_drives_the_model_are_the_models() {
    let model = Spec { params: Some(9), ..leaf("model", "Lm", MS) };
    let mut profile = profile(&layer("generate", "generate", MS, [model]));
    profile.layers[0].forward.as_mut().unwrap().calls = 1;
    let text = render(&profile, View::new());
    assert_says(&text, &["a pass of generate.model (median of 10"]);
    assert_eq!(cell(&text, "Layers", "model", "a pass"), "1.00ms");
}

#[test]
fn no_layer_is_blamed_for_a_backward_pass_that_was_timed_as_a_whole() {
    let conv = |name, ns| Spec { flops: Some(1_000), ..leaf(name, "Conv2d", ns) };
    let mut profile = profile(&layer("Cnn", "Cnn", 0, [conv("stem", 2 * MS), conv("head", MS)]));
    // As under burn. Only half of the forward passes were followed by one.
    let backward = make!(Pass { calls: 5, total_ns: 70 * MS, self_ns: 70 * MS, flops: Some(0) });
    profile.layers[0].backward = Some(backward);
    (profile.totals.total_ns, profile.totals.backward_flops) = (100 * MS, Some(0));
    analyse(&mut profile);

    let text = render(&profile, View::new());
    assert_says(
        &text,
        &[
            "Slowest Cnn.stem, 20.0ms of its own (20%) That leaves out the backward pass (70%)",
            "20.0k forward; the backward pass is not counted",
        ],
    );
    assert_rows(&text, "Layers", &["Cnn", "├ stem:", "├ head:", "└ (backward)"]);
    assert_eq!(["Cnn", "(backward)"].map(|row| cell(&text, "Layers", row, "a pass")), ["17.0ms", "14.0ms"]);
    assert_rows(&text, "Slowest layers", &["Cnn.stem", "Cnn.head"]);
    assert!(profile.findings.iter().all(|finding| finding.path.as_deref() != Some("Cnn")), "{text}");
    assert_rows(&render(&profile, View::new().top(2)), "Top layers", &["Cnn.stem", "Cnn.head"]);
    assert_rows(&render(&profile, View::new().group(Group::Kind)), "Kinds", &["Conv2d", "Cnn"]);
    assert_eq!(Report::new(profile).slowest_layer().unwrap().path, "Cnn.stem");
}

#[test]
fn the_tokens_of_several_requests_are_said_to_be_sums() {
    for (requests, end) in [(1, "7 new Speed"), (2, "7 new in all Speed")] {
        let mut profile = decoder(10);
        profile.generation = Some(make!(Generation {
            model: "Lm".into(),
            requests: requests,
            prompt_tokens: 14,
            new_tokens: 7
        }));
        assert_says(&render(&profile, View::new()), &[&format!("with 14 prompt tokens and {end}")]);
    }
}
