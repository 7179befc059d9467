//! Files that a release saved. Every later release must open them as they are.

use std::fs;
use std::path::Path;

use profiler_report::runs::load;
use serde_json::Value;

fn assert_kept(saved: &Value, loaded: &Value, place: &str) {
    match (saved, loaded) {
        (Value::Object(saved), _) => {
            saved.iter().for_each(|(key, value)| assert_kept(value, &loaded[key], &format!("{place}.{key}")));
            assert!(loaded.is_object(), "{place} is gone");
        }
        (Value::Array(saved), Value::Array(loaded)) if saved.len() == loaded.len() => {
            saved
                .iter()
                .zip(loaded)
                .for_each(|(saved, loaded)| assert_kept(saved, loaded, &format!("{place}[]")));
        }
        _ => assert_eq!(saved, loaded, "{place}"),
    }
}

/// The one is made up to have rare fields, and the other is a run of the MLP example.
#[test]
fn format_1_opens_in_each_encoding_with_every_field() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for json in ["format-1.json", "format-1-mlp.json"].map(|name| fixtures.join(name)) {
        let saved: Value = serde_json::from_slice(&fs::read(&json).unwrap()).unwrap();
        assert_eq!(saved["format_version"], 1);
        for file in [json.with_extension("msgpack"), json] {
            let report = load(&file).unwrap();
            assert_kept(&saved, &serde_json::to_value(report.profile()).unwrap(), &file.to_string_lossy());
            assert!(report.to_string().contains(saved["layers"][0]["path"].as_str().unwrap()));
        }
    }
}
