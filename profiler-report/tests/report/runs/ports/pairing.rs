use std::collections::BTreeSet;

use profiler_model::profile::Profile;
use profiler_report::Report;
use profiler_report::runs::{self, Diff, Evidence, LayerMap};
use tempfile::TempDir;

use super::decoder::{Attention, Decoder, Fault, WIDTH, original, port, with};
use super::tape::{Matrix, Tape};
use super::{assert_says, diff, pair, without_checkpoint_names, without_values};
use crate::runs::write;

fn bare(profile: Profile) -> Profile {
    without_values(without_checkpoint_names(profile))
}

type Strip = fn(Profile) -> Profile;

/// Each takes some evidence away, and leaves the next best.
const EVIDENCE: [(Strip, Evidence); 3] = [
    (without_values, Evidence::CheckpointName),
    (without_checkpoint_names, Evidence::Weights),
    (bare, Evidence::Order),
];

fn unmatched_weights(diff: &Diff) -> Vec<&str> {
    let layers = diff.comparison.unmatched_base.iter().chain(&diff.comparison.unmatched_new);
    layers.filter(|layer| layer.params > 0).map(|layer| &*layer.path).collect()
}

#[test]
fn layers_with_other_names_pair_by_checkpoint_name_or_weights_or_order() {
    let mut expected = BTreeSet::from(
        [("Decoder", "Model"), ("Decoder.lm_head", "Model.logits")]
            .map(|(base, new)| (base.into(), new.into())),
    );
    let in_a_block = [
        ("", ""),
        (".ln_1", ".before"),
        (".attn", ".mixer"),
        (".attn.query", ".mixer.wq"),
        (".attn.key", ".mixer.wk"),
        (".attn.value", ".mixer.wv"),
        (".attn.dense", ".mixer.wo"),
        (".ln_2", ".between"),
        (".mlp", ".ff"),
        (".mlp.fc1", ".ff.widen"),
        (".mlp.fc2", ".ff.narrow"),
    ];
    for index in 0..3 {
        expected.extend(
            in_a_block.map(|(base, new)| {
                (format!("Decoder.h.{index}{base}"), format!("Model.blocks.{index}{new}"))
            }),
        );
    }
    for (strip, evidence) in EVIDENCE {
        for is_quantised in [false, true] {
            let diff = diff(original().profile(), strip(Decoder { is_quantised, ..port() }.profile()));
            let pairs = diff.comparison.pairs.iter().map(|pair| (pair.base.clone(), pair.new.clone()));
            assert_eq!(pairs.collect::<BTreeSet<_>>(), expected);
            assert_eq!(pair(&diff, "Decoder.h.2.attn.key").evidence, evidence);
            // The activation is an operation in the port.
            assert_eq!(pair(&diff, "Decoder.h.0.mlp").base_parts, ["Decoder.h.0.mlp.act"]);
            assert_eq!((diff.comparison.unmatched_base.len(), diff.comparison.unmatched_new.len()), (0, 0));
        }
    }
}

#[test]
fn a_fused_layer_pairs_with_each_of_its_parts_on_either_side() {
    for (strip, _) in EVIDENCE {
        let fused = |decoder| Decoder { attention: Attention::Fused, ..decoder }.profile();
        let in_port = diff(original().profile(), strip(fused(port())));
        for part in ["query", "key", "value"] {
            let pair = pair(&in_port, &format!("Decoder.h.1.attn.{part}"));
            assert_eq!((&*pair.new, pair.fused), ("Model.blocks.1.mixer.qkv", true));
            assert_eq!((pair.base_ns.round(), pair.new_ns.round()), (100e3, 150e3));
        }
        let in_original = diff(fused(original()), strip(port().profile()));
        let parts = in_original.comparison.pairs.iter().filter(|pair| pair.base == "Decoder.h.1.attn.qkv");
        let parts: Vec<_> = parts.map(|pair| &pair.new["Model.blocks.1.".len()..]).collect();
        assert_eq!(parts, ["mixer.wq", "mixer.wk", "mixer.wv"]);
        assert_eq!([&in_port, &in_original].map(|diff| unmatched_weights(diff).len()), [0, 0]);
    }
}

#[test]
fn every_form_of_attention_pairs_with_every_other_and_agrees() {
    use Attention::*;
    for (base, new) in [Split, Fused, Flat, Sealed]
        .into_iter()
        .flat_map(|base| [Split, Fused, Flat, Sealed].map(|new| (base, new)))
    {
        let profiles = [Decoder { attention: base, ..original() }, Decoder { attention: new, ..port() }]
            .map(Decoder::profile);
        for strip in [std::convert::identity, without_checkpoint_names, bare] {
            let diff = diff(profiles[0].clone(), strip(profiles[1].clone()));
            assert_eq!(unmatched_weights(&diff), [""; 0], "{base:?} against {new:?}");
            assert_eq!(diff.comparison.first_divergence, None, "{base:?} against {new:?}");
            let block = |path: &str| path.split('.').nth(2).map(String::from);
            assert!(diff.comparison.pairs.iter().all(|pair| block(&pair.base) == block(&pair.new)), "{diff}");
        }
    }
}

#[test]
fn a_sealed_attention_pairs_by_its_weights_with_a_container_or_with_loose_layers() {
    let sealed = without_checkpoint_names(Decoder { attention: Attention::Sealed, ..port() }.profile());
    for (attention, base) in [(Attention::Split, "Decoder.h.1.attn"), (Attention::Flat, "Decoder.h.1.dense")]
    {
        let diff = diff(Decoder { attention, ..original() }.profile(), sealed.clone());
        let pair = pair(&diff, base);
        assert_eq!((&*pair.new, pair.evidence), ("Model.blocks.1.mixer", Evidence::Weights));
        assert!(pair.error.unwrap() < 1e-5 && pair.weights_error.unwrap() < 1e-9);
    }
}

/// Linear layers that keep the width, each with the weights of its key. A key that begins with `bn` is a batch norm.
fn chain(root: &str, layers: &[(&str, &str)], is_folded: bool) -> Profile {
    let (mut tape, x) = (Tape::default(), Matrix::random("x", [5, WIDTH], 1.0));
    let scale = Matrix::random("scale", [1, WIDTH], 1.0).map(|value| 2.0 + value);
    let scaled = |x: &Matrix| Matrix::new(x.shape, |row, column| x.at(row, column) * scale.at(0, column));
    tape.layer((root, root, 1), &x, |tape| {
        layers.iter().fold(x.clone(), |x, &(name, key)| {
            if key.starts_with("bn") {
                return tape.layer((name, "BatchNorm1d", 30), &x, |tape| {
                    tape.weight("", "f32", &scale);
                    scaled(&x)
                });
            }
            tape.layer((name, "Linear", 100), &x, |tape| {
                let weight = Matrix::random(key, [WIDTH; 2], 0.3);
                let weight = if is_folded && key == "a" { scaled(&weight) } else { weight };
                tape.weight("", "f32", &weight);
                Matrix::new(x.shape, |row, column| {
                    (0..WIDTH).map(|at| x.at(row, at) * weight.at(at, column)).sum()
                })
            })
        })
    });
    tape.profile(if root == "Net" { "torch" } else { "burn" })
}

#[test]
fn a_folded_batch_norm_is_part_of_the_layer_before_it() {
    let base = chain("Net", &[("fc1", "a"), ("bn", "bn"), ("fc2", "b")], false);
    let port = |is_folded| chain("Port", &[("first", "a"), ("second", "b")], is_folded);
    let folded = diff(base.clone(), port(true));
    let first = pair(&folded, "Net.fc1");
    assert_eq!(
        (&*first.new, first.base_ns, &first.base_parts[..]),
        ("Port.first", 130e3, &["Net.bn".into()][..])
    );
    assert_eq!((unmatched_weights(&folded).len(), &folded.comparison.first_divergence), (0, &None));

    let left_out = diff(base, port(false));
    assert_eq!(unmatched_weights(&left_out), ["Net.bn"]);
    assert_says(&left_out, "A layer that is left out: only the base has `Net.bn`.");
}

#[test]
fn where_order_and_shape_leave_a_choice_nothing_is_paired() {
    let base = chain("Net", &[("a", "a"), ("b", "b"), ("c", "c")], false);
    let new = chain("Port", &[("one", "a"), ("two", "c")], false);
    let blind = diff(bare(base.clone()), bare(new.clone()));
    assert_eq!(unmatched_weights(&blind), ["Net.a", "Net.b", "Net.c", "Port.one", "Port.two"]);

    let seeing = diff(base, new);
    assert_eq!((&*pair(&seeing, "Net.c").new, unmatched_weights(&seeing)), ("Port.two", vec!["Net.b"]));
    assert_says(&seeing, "1 layer with weights, which `--map` can pair");
}

#[test]
fn equal_weights_are_no_evidence() {
    let base = chain("Net", &[("a", "same"), ("b", "same"), ("c", "c")], false);
    let diff = diff(base, chain("Port", &[("one", "same"), ("two", "c")], false));
    assert!(
        diff.comparison.pairs.iter().all(|pair| pair.evidence != Evidence::Weights || pair.base == "Net.c")
    );
}

#[test]
fn weights_outrank_the_order_of_the_calls() {
    let base = chain("Net", &[("a", "a"), ("b", "b")], false);
    let diff = diff(base, chain("Port", &[("one", "b"), ("two", "a")], false));
    assert_eq!([&pair(&diff, "Net.a").new, &pair(&diff, "Net.b").new], ["Port.two", "Port.one"]);
    assert_eq!(diff.comparison.first_divergence.unwrap().new, "Port");
}

#[test]
fn two_other_models_share_no_layer_with_weights() {
    let diff = diff(original().profile(), chain("Port", &[("one", "a"), ("two", "b")], false));
    assert!(unmatched_weights(&diff).ends_with(&["Port.one", "Port.two"]), "{diff}");
}

fn mapped(map: impl AsRef<[u8]>, base: Profile, new: Profile) -> Result<Diff, runs::Error> {
    let folder = TempDir::new().unwrap();
    let map = LayerMap::load(write(&folder, "map.toml", map))?;
    Ok(runs::diff_with_map(&Report::new(base), &Report::new(new), &map))
}

#[test]
fn a_map_overrides_all_evidence_however_it_is_saved() {
    let map = "# Crossed.\n\"h.*.attn.key\" = \"blocks.*.mixer.wv\"\nDecoder.lm_head = []\n\"h.9\" = \"blocks.9\"\n";
    let utf16 = format!("\u{feff}{map}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [map.into(), format!("\u{feff}{}", map.replace('\n', "\r\n")).into_bytes(), utf16] {
        let diff = mapped(bytes, original().profile(), port().profile()).unwrap();
        let key = pair(&diff, "Decoder.h.2.attn.key");
        assert_eq!((&*key.new, key.evidence), ("Model.blocks.2.mixer.wv", Evidence::Map));
        assert!(unmatched_weights(&diff).contains(&"Decoder.lm_head"));
        assert_says(&diff, "The map's entry for `h.9` pairs nothing");
    }
}

#[test]
fn a_map_can_fuse() {
    let map = r#""h.*.attn.qkv" = ["blocks.*.mixer.wq", "blocks.*.mixer.wk", "blocks.*.mixer.wv"]"#;
    let diff = mapped(map, Decoder { attention: Attention::Fused, ..original() }.profile(), port().profile())
        .unwrap();
    assert_eq!(
        diff.comparison.pairs.iter().filter(|pair| pair.fused && pair.evidence == Evidence::Map).count(),
        9
    );
}

#[test]
fn a_bad_map_is_refused_with_its_cause() {
    for (map, cause) in [
        ("", "pairs no layer"),
        ("a = 1", "the value of `a` is no path"),
        ("\"a.*\" = \"b\"", "the same number of `*`"),
        ("a = \"b\"\nc -> d", "line 2 is not valid TOML"),
    ] {
        let error = mapped(map, Profile::default(), Profile::default()).unwrap_err();
        assert_says(&error, "map.toml");
        assert_says(&error, cause);
    }
}

#[test]
fn in_one_program_a_renamed_layer_is_neither_added_nor_removed() {
    let base = chain("Port", &[("a", "a"), ("b", "b"), ("c", "c")], false);
    let diff = diff(base, chain("Port", &[("a", "a"), ("b", "b"), ("head", "c")], false));
    assert!(
        !diff.comparison.is_port
            && diff.layers.iter().all(|layer| layer.base.is_some() && layer.new.is_some())
    );
    assert_says(&diff, "Renamed");
    assert_says(&diff, "The values agree");
}

#[test]
fn two_rust_runs_with_other_trees_compare_as_a_port_does() {
    let new = Decoder { attention: Attention::Flat, is_quantised: true, ..with(Fault::Slow) };
    let diff = diff(original().tape().profile("candle"), without_checkpoint_names(new.profile()));
    assert_eq!((unmatched_weights(&diff).len(), &diff.comparison.first_divergence), (0, &None));
    assert_eq!(diff.comparison.pairs[0].new, "Model.blocks.1.between");
    assert_says(&diff, "The element types differ: f32 in the base, q8_0 in the new run.");
    assert_says(&diff, "The values agree to the rounding of q8_0");
}
