//! Second entry points, second models of one type, and rows that only group their children.

use profiler_model::profile::*;
use profiler_report::{Format, View, analyse};

use crate::exports::{bytes, formats};
use crate::screen::*;
use crate::support::*;

/// `T5::encode` runs `encoder`, which calls the children of its four blocks itself. The `T5#2` beside it
/// enters each of its two layers by `prefill`.
pub fn translator() -> Profile {
    let block = |index| {
        let mlp = leaf("mlp", "Mlp", if index == 2 { 9_000_000 } else { 1_000_000 });
        layer(&format!("blocks.{index}"), "Block", 0, [leaf("norm", "Norm", 500_000), mlp])
    };
    let encoder = layer("encoder", "Stack", 100_000, (0..4).map(block));
    let mut both = profile(&layer("T5", "T5", 100_000, [encoder, leaf("shared", "Embedding", 900_000)]));
    let entered = |index| {
        layer(
            &format!("layers.{index}"),
            "Layer",
            500_000,
            ["q", "k"].map(|name| leaf(name, "Linear", 500_000)),
        )
    };
    let second = profile(&layer("T5#2", "T5", 100_000, (0..2).map(entered)));
    both.totals.total_ns += second.totals.total_ns;
    both.layers.extend(second.layers);

    for layer in &mut both.layers {
        for path in [&mut layer.path].into_iter().chain(&mut layer.parent) {
            match path.as_str() {
                "T5" => *path += "::encode",
                "T5#2.layers.0" | "T5#2.layers.1" => *path += "::prefill",
                _ => {}
            }
        }
        if let ("Block", Some(group)) = (&*layer.kind, &mut layer.forward) {
            group.latency = None;
            group.signatures.clear();
        }
    }
    analyse(&mut both);
    both
}

#[test]
fn children_show_their_fields_and_twins_fold() {
    let text = render(&translator(), View::new());
    let labels = [
        "T5::encode",
        "├ encoder: Stack",
        "│ └ blocks.0..3 ×4: Block",
        "│   ├ norm: Norm",
        "│   └ mlp: Mlp",
        "└ shared: Embedding",
        "T5#2: T5",
        "├ layers.0..1::prefill ×2: Layer",
        "│ ├ q: Linear",
    ];
    assert_rows(&text, "Layers", &labels);
    assert!(text.contains("! T5.encoder.blocks.2.mlp takes 90.0ms"), "{text}");
}

#[test]
fn a_filter_keeps_what_an_entry_point_calls() {
    for (pattern, layers) in [("T5::encode", 15), ("T5#2", 7), ("layers.1::prefill", 3), ("*::prefill", 6)] {
        let text = prose(&render(&translator(), View::new().filter(pattern)));
        assert!(text.contains(&format!("keeps {layers} layers")), "{pattern} in {text}");
    }
}

#[test]
fn every_format_takes_them() {
    let profile = translator();
    let folded = String::from_utf8(bytes(&profile, Format::Folded)).unwrap();
    for stack in ["T5::encode;encoder;blocks.2;mlp 90000000", "T5#2;layers.1::prefill;q 5000000"] {
        assert!(folded.lines().any(|line| line == stack), "{stack} in\n{folded}");
    }
    assert!(formats().all(|format| !bytes(&profile, format).is_empty()));
    assert!(!render(&profile, View::new().full(true)).contains("NaN"));
    let blamed: Vec<_> = profile.findings.iter().filter_map(|finding| finding.path.as_deref()).collect();
    assert!(
        blamed.contains(&"T5.encoder.blocks.2.mlp") && !blamed.contains(&"T5.encoder.blocks.2"),
        "{blamed:?}"
    );
}
