//! Parameters, FLOPs and rows of the models in `models`, all worked out by hand. A product of `[3, m]`
//! and `[m, n]` has `6 * m * n` FLOPs.

use profiler_model::profile::{Profile, Weight};
use serde_json::{Value, json};

use super::sandbox::{Outcome, Sandbox};

/// The model; its parameters that run, and all; its FLOPs; its rows.
const CASES: &[(&str, [u64; 2], u64, &str)] = &[
    ("raw", [72, 72], 384, "Scaled .fc"),
    ("hidden", [656, 656], 3_456, "Hidden .fc .lstm .norm"),
    ("erased", [192, 192], 1_152, "Erased .fc .seq .seq.0 .boxed"),
    ("kernel", [64, 64], 288, "Decode .q"),
    ("tied", [320, 320], 1_920, "Tied .embed .head"),
    ("tied_q", [320, 320], 1_920, "Tied .embed .head"),
    ("idle", [64, 256], 384, "Moe .experts.2"),
    ("setup", [64, 64], 384, "Rotary .fc"),
    ("elementwise", [64, 64], 384, "Normed .norm .fc"),
    (
        "reach",
        [384, 384],
        2_304,
        "Reach .layers.0 .layers.0.norm .layers.0.q .layers.0.mlp .layers.1 .layers.1.norm .layers.1.q .layers.1.mlp",
    ),
    ("wrapper", [128, 128], 768, "Wrapped .fc .out"),
    ("derived", [64 + 8; 2], 384, "Attention .norm .fused"),
    (
        "codec",
        [6 + 2 + 8 + 4 + 64, 6 + 2 + 8 + 4 + 192],
        2 * 16 * 3 + 2 * 2 * 64,
        "Codec .conv .block .block.norm .experts.1",
    ),
    (
        "inside",
        [84, 212],
        352,
        "load_and_run .codec .codec.conv .codec.block .codec.block.norm .codec.experts.1",
    ),
    ("gguf", [320, 320], 1_920, "Quantized .embed .head"),
    ("adapted", [64 + 32, 64 + 64], 384 + 2 * 96, "Adapted .low_rank"),
    ("macros", [64 + 16; 2], 384 + 96, "Hidden .Linear"),
];

/// A field of a row of a model.
const FIELDS: &[(&str, &str, &str, &str)] = &[
    ("erased", "Erased.boxed", "kind", "Linear"),
    ("wrapper", "Wrapped.fc", "kind", "Linear"),
    ("reach", "Reach.layers.1.mlp", "parent", "Reach.layers.1"),
    ("derived", "Attention", "checkpoint_name", "model.attn"),
    ("codec", "Codec", "checkpoint_name", "model"),
    ("codec", "Codec.block", "checkpoint_name", "model.block"),
    ("codec", "Codec.experts.1", "checkpoint_name", "model.experts.1"),
    ("gguf", "Quantized.head", "checkpoint_name", "token_embd"),
];

/// The weights of a model that get a sketch, each with its layer, its names in the checkpoint and its type.
const SKETCHED: &[(&str, &[&str])] = &[
    (
        "derived",
        &["Attention model.attn.scale f32", "Attention.fused model.attn.q.weight+model.attn.k.weight f32"],
    ),
    (
        "codec",
        &[
            "Codec.conv model.conv.weight_v+model.conv.weight_g f32",
            "Codec.block.norm model.block.norm.weight f32",
            "Codec.block.norm model.block.norm.bias f32",
            "Codec.block.norm model.block.norm.running_mean f32",
            "Codec.block.norm model.block.norm.running_var f32",
            "Codec.experts.1 model.experts.1.weight f32",
        ],
    ),
    ("macros", &["Hidden out.weight f32", "Hidden.Linear model.fc.weight f32"]),
    ("gguf", &["Quantized.embed token_embd.weight f32", "Quantized.head token_embd.weight q8_0"]),
];

fn check_sketches(sandbox: &Sandbox) {
    for &(model, expected) in SKETCHED {
        std::fs::remove_dir_all(sandbox.path("app/profiles")).unwrap();
        let mut command = sandbox.profiler(&format!("-- -- {model}"));
        Outcome::of(command.env("PROFILER_VALUES", "1").output().unwrap(), 0);
        let profile: Profile = serde_json::from_value(sandbox.profile()).unwrap();
        let describe =
            |weight: &Weight| format!("{} {} {}", weight.layer, weight.names.join("+"), weight.tensor.dtype);
        assert_eq!(profile.weights.iter().map(describe).collect::<Vec<_>>(), expected);
        for layer in &profile.layers {
            let call =
                profile.sketched_calls.iter().find(|call| call.layer == layer.path).expect(&layer.path);
            assert_eq!((call.inputs.len(), call.outputs.len()), (1, 1), "{}", layer.path);
        }
        // Its closure holds a variable, which may have been set since it was loaded.
        let has_note = profile.notes.iter().any(|note| note.message.contains("have no sketch"));
        assert_eq!(has_note, model == "codec", "{model}");
        let &(_, [params, _], ..) = CASES.iter().find(|case| case.0 == model).unwrap();
        assert_eq!(profile.totals.params, Some(params));
        assert!(profile.run.framework_version.unwrap().starts_with("0.11."));
    }
}

#[test]
fn every_weight_and_every_product_counts_once() {
    let sandbox = Sandbox::new("counts");
    sandbox
        .app("candle-core = '0.11'\ncandle-nn = '0.11'", include_str!("models/main.rs"))
        .write("app/src/loaded.rs", include_str!("models/loaded.rs"));
    let mut faults = Vec::new();
    for &(model, [params, loaded], flops, rows) in CASES {
        sandbox.run(&format!("-- -- {model}"), 0).omits("building again");
        let profile = sandbox.profile();
        let mut check = |what: &str, found: &Value, expected: Value| {
            if *found != expected {
                faults.push(format!("{model}: {what} is {found}, not {expected}"));
            }
        };
        for (total, expected) in [("params", params), ("loaded_params", loaded), ("flops", flops)] {
            check(total, &profile["totals"][total], expected.into());
        }
        for flag in ["params_complete", "flops_complete"] {
            check(flag, &profile["totals"][flag], true.into());
        }
        let root = rows.split(' ').next().unwrap();
        let paths = rows.split(' ').map(|row| if row == root { row.into() } else { format!("{root}{row}") });
        check("the tree", &json!(sandbox.rows()), paths.collect());
        for &(_, path, field, expected) in FIELDS.iter().filter(|(own, ..)| *own == model) {
            let row = profile["layers"].as_array().unwrap().iter().find(|row| row["path"] == path);
            check(&format!("{path}'s {field}"), row.map_or(&Value::Null, |row| &row[field]), expected.into());
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    check_sketches(&sandbox);
}
