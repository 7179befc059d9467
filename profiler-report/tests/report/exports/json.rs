use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::*;
use crate::models::{bert, mlp_training, resnet18};

const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/profile.schema.json");

/// What every profile of format 1 has. The other fields are optional, so that a file from an earlier
/// release stays valid when a record grows.
const REQUIRED: &[(&str, &str)] = &[
    ("", "format_version totals layers ops findings system"),
    ("/$defs/Totals", "params flops"),
    ("/$defs/Layer", "path kind params forward backward"),
    ("/$defs/Op", "name calls total_ns self_ns flops"),
    ("/$defs/Finding", "kind path severity message"),
    ("/$defs/System", "gpus"),
    (
        "/$defs/Pass",
        "calls total_ns self_ns input_shapes output_shapes flops allocated_bytes other_thread_bytes net_bytes \
         peak_bytes",
    ),
];

fn schema() -> Value {
    let tidy = |schema: &mut Schema| {
        schema.remove("default");
        // Strict validators reject Rust's names for number types.
        schema.remove("format");
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text.replace('\n', " ").replace("`None`", "`null`").replace("[`", "`").replace("`]", "`");
        }
    };
    let generator = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(tidy)).into_generator();
    let mut schema = generator.into_root_schema_for::<Profile>().to_value();
    for (record, fields) in REQUIRED {
        schema.pointer_mut(record).unwrap()["required"] = fields.split(' ').collect();
    }
    schema["properties"]["format_version"] =
        json!({ "description": "The version of the format.", "const": FORMAT_VERSION });
    schema.sort_all_objects();
    schema
}

#[test]
fn the_published_schema_is_current() {
    let current = serde_json::to_string_pretty(&schema()).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(PUBLISHED, &current).unwrap();
    }
    let published = std::fs::read_to_string(PUBLISHED).unwrap();
    assert!(
        published.lines().eq(current.lines()),
        "the profile's records changed; run scripts/update-schema"
    );
}

fn assert_valid(schema: &Value, instance: &Value) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(schema.to_string().as_bytes()).unwrap();
    let arguments = ["-i", "FILE", file.path().to_str().unwrap()];
    assert_eq!(run_tool("jsonschema", &arguments, instance.to_string().as_bytes()).unwrap_or_default(), "");
}

/// The schema with a list of valid profiles and one of invalid ones in place of its single profile, so
/// that one run of the validator checks them all.
fn of_lists(mut profile: Value) -> Value {
    let profile_object = profile.as_object_mut().unwrap();
    let (dialect, records) = (profile_object.remove("$schema"), profile_object.remove("$defs"));
    let lists = json!({ "valid": { "items": profile }, "invalid": { "items": { "not": profile } } });
    json!({ "$schema": dialect, "$defs": records, "properties": lists })
}

fn value(profile: &Profile) -> Value {
    serde_json::from_slice(&bytes(profile, Format::Json)).unwrap()
}

#[test]
fn profiles_validate_with_every_field_described_and_broken_ones_do_not() {
    let mut closed = schema();
    for record in closed["$defs"].as_object_mut().unwrap().values_mut() {
        record["additionalProperties"] = false.into();
    }
    closed["additionalProperties"] = false.into();
    let mut huge = small();
    huge.totals.flops = Some(1 << 100);
    let valid = [bert(), resnet18(), mlp_training(), hostile(), huge].map(|profile| value(&profile));
    let faults = [
        ("/format_version", json!(2)),
        ("/layers/0/forward/calls", json!(-1)),
        ("/layers/0", json!({ "path": "Net" })),
        ("/ops/0/flops", json!("many")),
    ];
    let invalid = faults.map(|(place, fault)| {
        let mut profile = value(&small());
        *profile.pointer_mut(place).unwrap() = fault;
        profile
    });
    assert_valid(&of_lists(closed), &json!({ "valid": valid, "invalid": invalid }));
}

#[test]
fn a_profile_loads_back_equal() {
    for profile in [bert(), mlp_training(), hostile()] {
        assert_eq!(serde_json::from_slice::<Profile>(&bytes(&profile, Format::Json)).unwrap(), profile);
    }
}

#[test]
fn what_was_not_measured_is_null() {
    let backward = &value(&small())["layers"][0]["backward"];
    assert_eq!((backward.get("flops"), backward.get("peak_bytes")), (Some(&Value::Null), Some(&Value::Null)));
}
