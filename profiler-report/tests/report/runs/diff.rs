use profiler_report::runs::diff;
use profiler_report::{Report, View};
use serde_json::Value;

use super::simulate::*;
use crate::models::{bert, mlp_training};

#[test]
fn the_layer_that_changed_is_blamed_and_its_ancestors_are_not() {
    let changes = diff(&exact(10, |_| 1.0), &exact(37, only("Net.block4.mlp", 1.5)));
    assert_eq!((&*changes.layers[0].name, changes.layers[0].effect_ns), ("Net.block4.mlp", 1.5 * MS));
    assert!(changes.layers[1..].iter().all(|layer| layer.effect_ns == 0.0));
    assert_eq!((changes.new.time_ns - changes.base.time_ns, changes.common_ratio), (1.5 * MS, Some(1.0)));
    assert_eq!(changes.warnings, [""; 0]);
    assert!(changes.to_string().contains("`Net.block4.mlp`, +1.50ms of +1.50ms a pass."), "{changes}");
}

#[test]
fn rows_go_by_their_effect_and_not_by_their_ratio() {
    let factor = |path: &str| only("Net.block0.norm", 5.0)(path) * only("Net.block1.mlp", 0.5)(path);
    let changes = diff(&exact(10, |_| 1.0), &exact(10, factor));
    let first: Vec<_> = changes.layers[..2].iter().map(|layer| (&*layer.name, layer.effect_ns)).collect();
    assert_eq!(first, [("Net.block1.mlp", -1.5 * MS), ("Net.block0.norm", 0.4 * MS)]);
}

#[test]
fn added_and_removed_layers_count_towards_the_total() {
    let run = |paths: &[&str]| Report::new(record(paths, 4, |_, _| MS));
    let changes = diff(&run(&["Net", "Net.old"]), &run(&["Net", "Net.new", "Net.new.a", "Net.new.b"]));
    assert_eq!(changes.layers.iter().map(|layer| layer.effect_ns).sum::<f64>(), 2.0 * MS);
    let markdown = changes.to_markdown(&View::new());
    let section = markdown.split("### Added and removed").nth(1).unwrap();
    assert!(
        section.contains("| `Net.new` | added | \\+3.00ms |\n| `Net.old` | removed | \\-1.00ms |"),
        "{section}"
    );
    assert!(!section.contains("Net.new.a"));
}

#[test]
fn an_operation_is_charged_to_the_layer_that_calls_it() {
    let base = Report::new(bert());
    let new = edited(&base, |profile| {
        let op = profile.ops.iter_mut().find(|op| op.name == "to_dtype").unwrap();
        for ns in [&mut op.pass.self_ns, &mut op.callers[0].self_ns] {
            *ns += 70_000;
        }
    });
    let changes = diff(&base, &new);
    let firsts = [&changes.layers[0], &changes.ops[0]].map(|row| (&*row.name, row.effect_ns.round()));
    assert_eq!(firsts, [("BertModel", 7000.0), ("to_dtype", 7000.0)]);
}

#[test]
fn memory_work_and_shapes_are_compared_and_unlike_runs_get_warnings() {
    let base = edited(&Report::new(mlp_training()), |profile| profile.run.cpu = Some("Old CPU".into()));
    let new = edited(&base, |profile| {
        (profile.run.cpu, profile.run.debug_build) = (Some("New CPU".into()), false);
        forward(profile, "Mlp.layers.2").input_shapes = vec![vec![128, 256]];
        for path in ["Mlp", "Mlp.layers.2"] {
            *forward(profile, path).allocated_bytes.as_mut().unwrap() += 25_600;
            *forward(profile, path).flops.as_mut().unwrap() += 3_276_800;
        }
    });
    let changes = diff(&base, &new);
    let expected =
        ["debug in the base, release in", "Old CPU in the base, New CPU", "64×256 in the base, 128×256"];
    assert_eq!(changes.warnings.len(), 3);
    assert!(changes.warnings.iter().zip(expected).all(|(warning, part)| warning.contains(part)), "{changes}");

    let text = changes.to_markdown(&View::new());
    let section = text.split("### Memory and FLOPs").nth(1).unwrap();
    assert!(section.contains("| `Mlp.layers.2` | 2.56kB → 5.12kB | 328k → 655k |\n\n"), "{section}");
    assert!(section.contains("`Mlp.layers.2`: inputs 64×256 → 128×256") && !section.contains("`Mlp`"));
}

#[test]
fn a_view_narrows_the_text_and_json_has_every_row() {
    let changes = diff(&exact(10, |_| 1.0), &exact(10, |_| 1.2));
    let text = changes.render(&View::new().filter("block3").top(2).width(60));
    assert_eq!(text.lines().filter(|line| line.starts_with("Net.block3.")).count(), 2, "{text}");
    assert!(text.contains("2 more rows") && text.contains("median layer changed by +20%"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 60));
    let json: Value = serde_json::from_str(&changes.to_json()).unwrap();
    assert_eq!(
        (json["layers"].as_array().unwrap().len(), &json["layers"][0]["new"]["own_ns"]),
        (25, &3.6e6.into())
    );
}

#[test]
fn the_flame_graph_nests_its_frames_and_names_stay_text() {
    let name = "Net.<script>\"|\n";
    let run = |slow| Report::new(record(&["Net", "Net.a", name], 4, |path, _| only(name, slow)(path) * MS));
    let changes = diff(&run(1.0), &run(2.0));
    let page = changes.to_html();
    for frame in [
        "--left:0.0000000;--width:1.0000000;--depth:0;--tint:0%",
        "--left:0.0000000;--width:0.2500000;--depth:1;--tint:0%",
        "\"slower\" style=\"--left:0.2500000;--width:0.5000000;--depth:1;--tint:100%",
        ">&lt;script&gt;&quot;|\\n</button>",
    ] {
        assert!(page.contains(frame), "{frame}");
    }
    assert_eq!((page.matches("<script>").count(), page.contains("http")), (1, false));
    assert!(changes.to_markdown(&View::new()).contains("| `Net.<script>\"\\|\\n` |"));
}

#[test]
fn one_stall_does_not_hide_a_steady_change() {
    let new = record(&net(), 20, |path, pass| match (path, pass) {
        ("Net.block0.mlp", 7) => 50.0 * MS,
        _ => usual_ns(path) * only("Net.block4.mlp", 1.3)(path),
    });
    let text = diff(&exact(20, |_| 1.0), &Report::new(new)).to_string();
    assert!(text.contains("Largest change: `Net.block0.mlp`"), "{text}");
    assert!(text.contains("Largest beyond the noise: `Net.block4.mlp`, +900µs."), "{text}");
}

#[test]
fn a_diff_names_its_runs_and_their_phase() {
    let run = |name: &str, ended_unix_ms| {
        edited(&exact(4, |_| 1.0), |profile| {
            (profile.run.program, profile.run.name) = (Some("net".into()), Some(name.into()));
            (profile.run.ended_unix_ms, profile.run.phase) = (ended_unix_ms, Some("eval".into()));
            profile.run.host = Some("alices-laptop".into());
        })
    };
    let changes = diff(&run("before", Some(86_400_000)), &run("on alices-laptop", None));
    let page = changes.to_html();
    assert!(page.contains("base: net · before · 1970-01-02T00-00-00.000Z, phase eval"), "{page}");
    assert!(page.contains("new: net · on (host), phase eval") && !page.contains("alices"), "{page}");
    assert!(changes.to_string().contains("net · on alices-laptop, phase eval"), "{changes}");
    let whole = edited(&exact(4, |_| 1.0), |profile| profile.run.program = Some("net".into()));
    let expected = "The phases differ: the whole run in the base, eval in the new run.";
    assert_eq!(diff(&whole, &run("after", None)).warnings, [expected]);
}

#[test]
fn different_models_get_a_warning_before_their_figures() {
    let run = |paths: &[&str]| Report::new(record(paths, 4, |path, _| usual_ns(path)));
    let text = diff(&run(&["A", "A.mlp"]), &run(&["B", "B.mlp", "B.attention"])).to_string();
    let warning = text.find("no layer in common").expect(&text);
    assert!(warning < text.find("time a pass").unwrap() && !text.contains("Largest"), "{text}");

    let only_the_root = diff(&run(&["Net", "Net.mlp"]), &run(&["Net", "Net.attention"])).warnings;
    assert!(only_the_root[0].contains("only 1 layer in common, with 1.6% and 2.4%"), "{only_the_root:?}");
    assert_eq!(diff(&run(&["Net", "Net.mlp"]), &run(&["Net", "Net.mlp", "Net.attention"])).warnings, [""; 0]);
    assert_eq!(diff(&run(&[]), &run(&[])).warnings, [""; 0]);
}

#[test]
fn noise_and_small_changes_are_pale_and_code_has_no_backticks() {
    let tints = |page: &str| -> Vec<u32> {
        let tint = |rest: &str| rest.split('%').next().unwrap().parse().unwrap();
        page.split(";--tint:").skip(1).map(tint).filter(|&tint| tint > 0).collect()
    };
    let stalled = record(&net(), 20, |path, pass| match (path, pass) {
        ("Net.block0.mlp", 7) => 50.0 * MS,
        _ => usual_ns(path) * only("Net.block4.mlp", 1.01)(path),
    });
    let page = diff(&exact(20, |_| 1.0), &Report::new(stalled)).to_html();
    assert_eq!(tints(&page), [3]);
    assert!(page.contains("Largest change: <code>Net.block0.mlp</code>") && !page.contains('`'), "{page}");
}

#[test]
fn a_change_that_is_spread_over_twins_is_named_before_a_larger_one_in_a_single_layer() {
    use crate::support::{layer, leaf, profile};
    let run = |attention_ns: u64, head_ns: u64| {
        let blocks = (0..10).map(|index| leaf(&format!("blocks.{index}"), "Attention", attention_ns));
        Report::new(profile(&layer("Lm", "Lm", 0, blocks.chain([leaf("head", "Linear", head_ns)]))))
    };
    let text =
        crate::screen::prose(&diff(&run(1_000_000, 1_000_000), &run(2_000_000, 4_000_000)).to_string());
    assert!(text.contains("Largest change: `Lm.blocks.*` (10 layers), +10.0ms of +13.0ms a pass."), "{text}");
    assert!(text.contains("Largest in one layer: `Lm.head`, +3.00ms"), "{text}");
}
