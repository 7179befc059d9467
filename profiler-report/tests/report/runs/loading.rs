use std::fs::File;

use profiler_report::runs::{Check, Merger, diff, load};
use profiler_report::{Format, Report, View};
use serde_json::{Value, json};
use tempfile::tempdir;

use super::simulate::Dice;
use super::{encode, write};
use crate::job::in_training;
use crate::models::mlp_training;

fn sample() -> Report {
    let mut profile = in_training(mlp_training());
    profile.run.program = Some("größe 🦀".into());
    Report::new(profile)
}

fn json_text() -> String {
    String::from_utf8(encode(&sample(), Format::Json)).unwrap()
}

fn with(pointer: &str, value: Value) -> Vec<u8> {
    let mut file: Value = serde_json::from_str(&json_text()).unwrap();
    *file.pointer_mut(pointer).unwrap() = value;
    serde_json::to_vec(&file).unwrap()
}

#[test]
fn a_run_opens_from_its_folder_and_from_either_file() {
    let dir = tempdir().unwrap();
    let folder = sample().save(dir.path()).unwrap();
    let packed = write(&dir, "no extension", encode(&sample(), Format::MessagePack));
    for run in [folder.join("profile.json"), folder, packed] {
        assert_eq!(load(&run).unwrap().profile(), sample().profile(), "{run:?}");
    }
}

#[test]
fn a_file_that_went_through_an_editor_is_the_same_run() {
    let (dir, text) = (tempdir().unwrap(), json_text());
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    // A `Value` sorts its keys.
    let mut sorted: Value = serde_json::from_str(&text).unwrap();
    sorted["comment"] = json!({ "by": ["someone", null] });
    sorted["layers"][1]["forward"]["later_field"] = json!(1.5);
    sorted["scopes"][0]["later_field"] = json!([{}]);
    let variants = [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
        format!("\n\t{text}\n\n\u{1a}").into_bytes(),
        serde_json::to_vec_pretty(&sorted).unwrap(),
        text.replace(":1,", ":1.0,").replace("\"calls\":10,", "\"calls\":1e1,").into_bytes(),
    ];
    for (position, bytes) in variants.iter().enumerate() {
        assert_eq!(load(write(&dir, "run.json", bytes)).unwrap().profile(), sample().profile(), "{position}");
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let (dir, text, packed) = (tempdir().unwrap(), json_text(), encode(&sample(), Format::MessagePack));
    let nested = |levels| format!("{{\"deep\":{}{},{}", "[".repeat(levels), "]".repeat(levels), &text[1..]);
    let many =
        format!(r#"{{"format_version":1,"totals":{{}},"ops":[],"layers":[{}{{}}]}}"#, "0,".repeat(1_000_000));
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (vec![], "empty"),
        ("\u{feff} \r\n".into(), "empty"),
        (text[..text.len() - 100].into(), "cut off"),
        (text.as_bytes()[..text.find('🦀').unwrap() + 2].into(), "cut off"),
        (packed[..packed.len() - 9].into(), "cut off"),
        ([&packed[..], b"\n"].concat(), "1 stray byte"),
        (text.repeat(2).into(), "not valid JSON: trailing characters"),
        (b"{\n\"run\":{\"program\":\"gr\xf6\xdfe\"}}".into(), "line 2 is not UTF-8"),
        ("<!doctype html>".into(), "a web page"),
        ("path,calls\n".into(), "not a profile"),
        (vec![0x1f, 0x8b, 8, 0], "gzip"),
        (r#"{"traceEvents":[]}"#.into(), "no `format_version`"),
        (r#"{"format_version":1,"totals":{}}"#.into(), "no `layers`"),
        (r#"{"layers":"new shape","format_version":2}"#.into(), "version 2, which is newer"),
        (with("/format_version", json!("1")), "not a whole number"),
        (with("/layers/2/forward/calls", json!(-1)), "`layers[2].forward.calls` is wrong"),
        (with("/layers/2/forward/calls", json!(9.5)), "floating point `9.5`"),
        (with("/layers/3", json!({})), "`layers[3]` is wrong: missing field `path`"),
        (with("/layers/3/path", json!("Mlp.layers.0")), "`Mlp.layers.0` is listed twice"),
        (with("/layers/1/parent", json!("Gone")), "parent `Gone`"),
        (with("/layers/1/forward/self_ns", json!(u64::MAX)), "above its total"),
        (with("/layers/1/forward/calls", json!(11)), "11 calls, but 10 in its histogram"),
        (with("/scopes/0/calls", json!(0)), "scope `load batch` took 3100000 ns in no calls"),
        (nested(100_000).into(), "limit of 64 levels"),
        ([&[0x81, 0xa1, b'a'], &[0x91; 100_000][..]].concat(), "limit of 64 levels"),
        (vec![0x81, 0xa1, b'a', 0xdd, 0xff, 0xff, 0xff, 0xff], "cut off"),
        (format!("{},\"phases\":[{many}]}}", &many[..many.len() - 1]).into(), "2000003 rows"),
    ];
    for (bytes, cause) in cases {
        let message = load(write(&dir, "bad.json", bytes)).unwrap_err().to_string();
        assert!(message.contains("bad.json: ") && message.contains(cause), "{cause}: {message}");
    }
    assert!(load(write(&dir, "deep.json", nested(63))).is_ok());

    File::create(dir.path().join("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(load(dir.path().join("huge")).unwrap_err().to_string().contains("limit of 1024 MiB"));
    assert!(load(dir.path()).unwrap_err().to_string().contains("holds no profile.json"));
}

/// Whatever opens must also survive all that can be done with it.
fn exercise(damaged: &Report, sound: &Report) {
    let view = View::new().full(true);
    let changes = diff(sound, damaged);
    let outcome = Check::new().run(std::slice::from_ref(sound), &[damaged.clone(), damaged.clone()]);
    let mut merger = Merger::new();
    [damaged, sound, damaged].into_iter().for_each(|run| merger.add("run", run));
    let merged = merger.finish();
    let texts = [
        damaged.to_string(),
        merged.render(&view),
        damaged.render(&View::new().phase("train")),
        changes.render(&view),
        changes.to_html(),
        outcome.to_string(),
    ];
    assert!(texts.iter().all(|text| !text.is_empty()));
}

#[test]
fn damaged_bytes_give_a_profile_or_an_error_that_names_the_file() {
    let (dir, mut dice, sound) = (tempdir().unwrap(), Dice::new(1), sample());
    for format in [Format::Json, Format::MessagePack] {
        let (original, mut refused) = (encode(&sound, format), 0);
        for _ in 0..150 {
            let mut bytes = original.clone();
            let at = dice.below(bytes.len());
            let end = bytes.len().min(at + dice.below(200));
            match dice.below(4) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..end)),
                2 => drop(bytes.splice(at..at, original[at..end].iter().copied())),
                _ => bytes[at] = dice.below(256) as u8,
            }
            match load(write(&dir, "damaged", bytes)) {
                Ok(report) => exercise(&report, &sound),
                Err(error) => refused += usize::from(error.to_string().contains("damaged: ")),
            }
        }
        assert!((75..150).contains(&refused), "{format}: {refused}");
    }
}

fn leaves(value: &Value, pointer: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| leaves(value, format!("{pointer}/{key}"), all))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, value)| leaves(value, format!("{pointer}/{at}"), all))
        }
        _ => all.push(pointer),
    }
}

#[test]
fn extreme_values_never_panic() {
    let (dir, mut dice, sound) = (tempdir().unwrap(), Dice::new(2), sample());
    let mut merger = Merger::new();
    ["a", "b"].into_iter().for_each(|name| merger.add(name, &sound));
    let original = serde_json::to_value(merger.finish().profile()).unwrap();
    let mut pointers = Vec::new();
    leaves(&original, String::new(), &mut pointers);
    let extremes =
        [json!(0), json!(1), json!(u64::MAX), json!(u64::MAX), json!(i64::MIN), json!(1e308), json!(null)];
    let mut opened = 0;
    for _ in 0..300 {
        let mut file = original.clone();
        *file.pointer_mut(&pointers[dice.below(pointers.len())]).unwrap() =
            extremes[dice.below(extremes.len())].clone();
        if let Ok(report) = load(write(&dir, "extreme", file.to_string())) {
            exercise(&report, &sound);
            opened += 1;
        }
    }
    assert!((75..300).contains(&opened), "{opened}");
}
