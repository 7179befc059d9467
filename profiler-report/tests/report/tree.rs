//! Folding, wrappers and cutting.

use profiler_model::profile::OpCategory::Elementwise;
use profiler_model::profile::{OTHER, Profile};
use profiler_report::View;

use crate::models::{bert, mlp_training, resnet18};
use crate::screen::*;
use crate::support::*;

fn net(children: impl IntoIterator<Item = Spec>) -> Profile {
    profile(&layer("Net", "Net", 10, children))
}

fn short(children: impl IntoIterator<Item = Spec>) -> String {
    render(&net(children), View::new())
}

fn block(index: usize, mlp_ns: u64) -> Spec {
    layer(
        &format!("layers.{index}"),
        "Block",
        1_000,
        [leaf("norm", "Norm", 2_000), leaf("mlp", "Mlp", mlp_ns)],
    )
}

#[test]
fn twins_fold_and_their_figures_add_up() {
    let text = short((0..6).map(|index| block(index, 7_000)));
    assert_rows(
        &text,
        "Layers",
        &["Net", "└ layers.0..5 ×6: Block", "  ├ norm: Norm", "  ├ mlp: Mlp", "  └ (rest)"],
    );
    assert_eq!(cell(&text, "Layers", "(rest)", "time"), "60.0µs");
    assert_eq!(cell(&text, "Layers", "layers.0..5", "time"), "600µs");
    assert_eq!(cell(&text, "Layers", "mlp", "time"), "420µs");
    assert!(!text.contains('!'), "{text}");
}

#[test]
fn a_block_that_differs_breaks_the_fold() {
    let linear = |index| Spec {
        params: Some(if index == 2 { 9 } else { 4 }),
        ..leaf(&format!("layers.{index}"), "Linear", 1_000)
    };
    let rows = ["Net", "├ layers.0..1 ×2:", "├ layers.2:", "├ layers.3..4 ×2:", "└ layers.6:"];
    assert_rows(&short([0, 1, 2, 3, 4, 6].map(linear)), "Layers", &rows);
}

/// Four blocks, each with what `extra` gives it inside its attention.
fn blocks_with(extra: impl Fn(usize) -> Option<Spec>) -> String {
    short((0..4).map(|index| {
        let weighted = |name| Spec { params: Some(64), ..leaf(name, "Linear", 5_000) };
        let attention = extra(index).into_iter().chain([weighted("query"), weighted("out")]);
        layer(
            &format!("layers.{index}"),
            "Block",
            100,
            [layer("attn", "Attn", 10, attention), weighted("mlp")],
        )
    }))
}

#[test]
fn a_block_that_differs_only_by_a_helper_stays_with_its_twins() {
    for odd in [0, 2, 3] {
        let text = blocks_with(|index| (index == odd).then(|| leaf("mask", "mask", 900)));
        let rows =
            ["Net", "└ layers.0..3 ×4:", "  ├ attn:", "  │ ├ mask (in 1 of 4)", "  │ ├ query:", "  │ └ out:"];
        assert_rows(&text, "Layers", &rows);
        assert_eq!(cell(&text, "Layers", "mask", "calls"), "10");
        assert_eq!(cell(&text, "Layers", "query", "calls"), "40");
    }
}

#[test]
fn a_block_with_more_weights_or_with_other_parts_is_no_twin() {
    let bias = Spec { params: Some(8), ..leaf("bias", "Embedding", 900) };
    let text = blocks_with(|index| (index == 0).then(|| bias.clone()));
    assert!(text.contains("layers.0: Block") && text.contains("layers.1..3 ×3"), "{text}");
    let text = blocks_with(|index| Some(leaf(if index < 2 { "window" } else { "scan" }, "Mixer", 900)));
    assert!(text.contains("layers.0..1 ×2") && text.contains("layers.2..3 ×2"), "{text}");
}

#[test]
fn twins_fold_when_they_alternate_or_run_backwards() {
    let pair =
        |index| [leaf(&format!("convs.{index}"), "Conv", 900), leaf(&format!("norms.{index}"), "Norm", 900)];
    assert_rows(
        &short((0..3).rev().flat_map(pair)),
        "Layers",
        &["Net", "├ convs.0..2 ×3:", "└ norms.0..2 ×3:"],
    );
}

#[test]
fn numbered_fields_fold_only_from_four_on() {
    let convs = |last| (1..=last).map(|index| leaf(&format!("conv{index}"), "Conv", 900));
    assert_rows(&short(convs(3)), "Layers", &["Net", "├ conv1:", "├ conv2:", "└ conv3:"]);
    assert_rows(&short(convs(4)), "Layers", &["Net", "└ conv1..4 ×4:"]);
}

#[test]
fn a_fold_names_the_layer_that_makes_one_twin_slow() {
    let text = short((0..6).map(|index| block(index, if index == 4 { 30_000 } else { 7_000 })));
    assert!(text.contains("! Net.layers.4.mlp takes 300µs; its twins' median is 70.0µs"), "{text}");
}

#[test]
fn a_wrapper_shares_a_row_with_its_only_child_unless_it_works_too() {
    let wrapper = |name, kind, self_ns| layer(name, kind, self_ns, [leaf("inner", "Linear", 50_000)]);
    let text =
        short([wrapper("a", "Linear", 100), wrapper("b", "Traced", 100), wrapper("c", "Gated", 40_000)]);
    let rows = ["Net", "├ a: Linear", "├ b › inner: Linear", "└ c: Gated", "  ├ inner: Linear", "  └ (rest)"];
    assert_rows(&text, "Layers", &rows);
    assert_eq!(cell(&text, "Layers", "a: Linear", "time"), "501µs");
}

#[test]
fn a_layer_that_is_still_open_shows_what_has_finished_below_it() {
    let mut profile = net([leaf("done", "Linear", 900)]);
    (profile.layers[0].forward, profile.totals.total_ns) = (None, 0);
    let text = render(&profile, View::new());
    assert_eq!(cell(&text, "Layers", "Net", "time"), "open");
    assert!(section(&text, "Layers")[2].contains("9.00µs  100%"), "{text}");
}

/// 301 layers of which no two fold, and `stage17.part3` is the slowest.
fn irregular() -> Profile {
    let stage = |stage: u64| {
        let part = |part: u64| {
            let self_ns = if (stage, part) == (17, 3) { 900_000 } else { 1_000 + 9 * stage + part };
            leaf(&format!("part{part}"), &format!("Kind{stage}x{part}"), self_ns)
        };
        layer(&format!("stage{stage}"), "Stage", 500, (0..9).map(part))
    };
    let (mut profile, bert) = (net((0..30).map(stage)), bert());
    (profile.ops, profile.never_ran) = (bert.ops, bert.never_ran);
    profile
}

#[test]
fn three_hundred_layers_fit_two_screens_and_keep_the_slowest() {
    let text = render(&irregular(), View::new());
    assert!(text.lines().count() <= 100, "{text}");
    let tree = section(&text, "Layers");
    assert!(tree.iter().any(|row| row.contains("part3: Kind17x3")), "{text}");

    let shown =
        tree.iter().filter(|row| row.starts_with("Net") || row.contains(": Stage") || row.contains(": Kind"));
    let notice = format!("Cut to fit, the fastest first: {} layers. PROFILER_FULL=1", 301 - shown.count());
    assert!(text.contains(&notice), "{notice} in\n{text}");
}

#[test]
fn the_full_view_unfolded_has_a_row_for_every_layer() {
    for profile in [irregular(), bert()] {
        let text = render(&profile, View::new().full(true).unfold(true).width(200));
        let rows = section(&text, "Layers")
            .into_iter()
            .filter(|row| row.contains(['├', '└']) && !row.contains(['(', '[']));
        assert_eq!(rows.count(), profile.layers.len() - 1);
        assert!(!text.contains('…') && !text.contains("PROFILER_FULL"), "{text}");
    }
}

#[test]
fn the_entry_past_a_limit_is_never_cut() {
    let distinct = (0..200).map(|index| leaf(&format!("f{index}"), &format!("K{index}"), 5_000));
    let text = short(distinct.chain([leaf(OTHER, "", 200)]));
    assert_eq!(cell(&text, "Layers", OTHER, "time"), "2.00µs");
    assert!(text.contains("(other) holds the layers past a limit: 10 calls, 2.00µs"), "{text}");
}

#[test]
fn the_full_view_keeps_twins_together_in_every_table() {
    let twins = |count| crate::job::in_training(net((0..count).map(|index| block(index, 7_000))));
    let lines = |count, view: View| {
        let mut profile = twins(count);
        profile.layers.iter_mut().for_each(|layer| layer.health = None);
        render(&profile, view).lines().count()
    };
    assert_eq!(lines(40, View::new().full(true)), lines(4, View::new().full(true)));
    assert!(lines(40, View::new().full(true).unfold(true)) > lines(4, View::new().full(true).unfold(true)));

    let text = render(&twins(40), View::new().full(true).width(300));
    let figure = |header| cell(&text, "Layers in detail", "Net.layers.*.mlp ×40", header);
    assert_eq!(["calls", "total", "mean", "max"].map(figure), ["400", "2.80ms", "7.00µs", "9.80µs"]);
    let text = render(&twins(40), View::new().unfold(true));
    assert!(text.contains("layers.39: Block") && !text.contains("Cut to fit"), "{text}");
}

#[test]
fn an_operation_that_matters_has_a_row_below_its_callers() {
    let ops = || [op("gelu", Elementwise, 3_000, &[], &[]), op("add", Elementwise, 50, &[], &[])];
    let block = |index| {
        layer(
            &format!("layers.{index}"),
            "Block",
            150,
            ops().into_iter().chain([leaf("up", "Linear", 6_800)]),
        )
    };
    let text = short((0..4).map(block));
    assert_rows(&text, "Layers", &["Net", "└ layers.0..3 ×4:", "  ├ up:", "  ├ gelu [op]", "  └ (rest)"]);
    assert_eq!(["gelu", "(rest)"].map(|row| cell(&text, "Layers", row, "time")), ["120µs", "8.00µs"]);
    assert_eq!(cell(&text, "Layers", "gelu", "a pass"), "12.0µs");
}

/// The depth and the nanoseconds under `header`, of each row of the tree.
pub fn times(text: &str, header: &str) -> Vec<(usize, f64)> {
    let lines = section(text, "Layers");
    let end = lines[0][..lines[0].find(&format!(" {header} ")).unwrap()].chars().count() + 1 + header.len();
    let row = |line: &&str| {
        let up_to_end: String = format!("{line:end$}").chars().take(end).collect();
        let cell = up_to_end.rsplit(' ').next()?.trim_start_matches('~');
        let units = [("ns", 1.0), ("µs", 1e3), ("ms", 1e6), ("s", 1e9)];
        let ns =
            units.iter().find_map(|(unit, size)| Some(cell.strip_suffix(unit)?.parse::<f64>().ok()? * size));
        Some((line.chars().take_while(|guide| "│├└ ".contains(*guide)).count() / 2, ns.unwrap_or(0.0)))
    };
    lines[1..].iter().filter(|line| line.contains('%') && !line.starts_with('!')).filter_map(row).collect()
}

/// Three digits leave each figure 0.5% off, and a rest of under 1% has no row.
#[track_caller]
pub fn assert_adds_up(text: &str, header: &str) {
    let rows = times(text, header);
    assert!(rows.len() > 2 && rows[0].1 > 0.0, "{text}");
    for (position, &(depth, ns)) in rows.iter().enumerate() {
        let below = rows[position + 1..].iter().take_while(|row| row.0 > depth);
        let children = below.filter(|row| row.0 == depth + 1).map(|row| row.1).reduce(|sum, ns| sum + ns);
        assert!(children.is_none_or(|sum| (sum - ns).abs() <= 0.02 * ns), "row {position} of\n{text}");
    }
}

#[test]
fn the_rows_below_a_row_add_up_to_it() {
    for profile in [bert(), resnet18(), mlp_training(), irregular()] {
        for view in
            [View::new(), View::new().width(80), View::new().depth(3), View::new().full(true).width(250)]
        {
            let text = render(&profile, view);
            assert_adds_up(&text, "time");
            assert_adds_up(&text, "a pass");
        }
    }
}

#[test]
fn children_that_ran_at_once_are_said_to_exceed_their_parent() {
    let mut profile = net([leaf("a", "A", 5_000), leaf("b", "B", 5_000)]);
    profile.layers[0].forward.as_mut().unwrap().total_ns = 60_000;
    let text = render(&profile, View::new());
    assert_rows(&text, "Layers", &["Net ∥", "├ a:", "└ b:"]);
}

#[test]
fn shares_that_pass_the_whole_are_explained() {
    // Ten passes of 10 µs: 9 in `a`, and 1 in `b`.
    let whole = profile(&layer("Net", "Net", 0, [leaf("a", "A", 9_000), leaf("b", "B", 1_000)]));
    let with_more = |calls: u64, ns: u64| {
        let mut profile = whole.clone();
        let pass = profile.layers[1].forward.as_mut().unwrap();
        (pass.calls, pass.total_ns, pass.self_ns) = (CALLS + calls, 90_000 + ns, 90_000 + ns);
        prose(&render(&profile, View::new()))
    };
    let unfinished = "The last pass of `Net` is unfinished. Its calls that had ended count in their own rows and \
                      not in this time";
    for (text, sentence) in [
        (with_more(1, 9_000), format!("{unfinished}, so shares add up to 109%.")),
        (with_more(1, 100), format!("{unfinished}.")),
        (with_more(10, 90_000), "Shares add up to 190%: layers ran at once, or a pass is unfinished.".into()),
    ] {
        assert!(text.contains(&sentence), "no {sentence:?} in\n{text}");
    }
    // One pass called `a` twice.
    for text in [with_more(0, 0), with_more(1, 0)] {
        assert!(!text.contains("unfinished") && !text.contains("add up to"), "{text}");
    }
}

#[test]
fn the_full_report_breaks_a_long_path_between_its_names() {
    let inner = layer("cross_attn", "Cross", 100, [leaf("cross_attention", "Attention", 900)]);
    let root =
        layer("T5ForConditionalGeneration", "T5", 100, [layer("decoder_stack", "Stack", 100, [inner])]);
    let text = render(&profile(&root), View::new().full(true));
    assert!(text.lines().any(|line| line.trim() == "cross_attention"), "{text}");
}

#[test]
fn twins_agree_on_whether_they_have_flops() {
    let dropout = |name, flops| Spec { flops, ..leaf(name, "Dropout", 900) };
    let mut profile = net([dropout("first", Some(0)), dropout("second", None)]);
    let column = |profile: &Profile| {
        ["first", "second"].map(|row| cell(&render(profile, View::new()), "Layers", row, "FLOPs"))
    };
    assert_eq!(column(&profile), ["0", "0"]);
    profile.layers[2].forward.as_mut().unwrap().flops_complete = Some(false);
    assert_eq!(column(&profile), ["?", "?"]);
}

#[test]
fn a_long_name_keeps_its_end_and_its_kind_gives_way_first() {
    let name = |end| format!("a_very_long_name_of_a_field_in_the_feed_forward_{end}");
    let children = [
        leaf("attention", "DistilBertMultiHeadedCausalSelfAttention", 900),
        leaf(&name("gate"), "QuantizedLinear", 900),
        leaf(&name("down"), "QuantizedLinear", 900),
    ];
    let text = render(&net(children), View::new().width(70));
    let rows = section(&text, "Layers");
    assert!(rows[2].contains("attention: …") && rows[2].contains("SelfAttention "), "{text}");
    assert!(rows[3].contains("forward_gate ") && rows[4].contains("forward_down "), "{text}");
}
