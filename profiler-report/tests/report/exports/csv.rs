use std::collections::HashMap;

use super::*;

fn read(profile: &Profile) -> Vec<HashMap<String, String>> {
    ::csv::Reader::from_reader(&bytes(profile, Format::Csv)[..]).deserialize().map(Result::unwrap).collect()
}

#[test]
fn each_pass_is_a_record_and_what_was_not_measured_is_empty() {
    let headers = ["type", "name", "kind", "pass", "calls", "self_ns", "params", "flops", "input_shapes"];
    let records = read(&small());
    let fields: Vec<_> = records.iter().map(|record| headers.map(|header| &*record[header])).collect();
    let expected = [
        ["layer", "Net", "Net", "forward", "10", "1000", "", "480", "[]"],
        ["layer", "Net", "Net", "backward", "1", "8000", "", "", "[]"],
        ["layer", "Net.blocks.0", "Block", "forward", "10", "2000", "12", "480", "[]"],
        ["layer", "Net.blocks.0", "Block", "backward", "1", "16000", "12", "", "[]"],
        ["op", "matmul", "matmul", "", "10", "4000", "", "480", "[[2,3],[3,4]]"],
        ["scope", "load", "", "", "1", "32000", "", "", "[]"],
    ];
    assert_eq!(fields, expected);
}

#[test]
fn numbers_are_exact_and_keep_their_sign() {
    let mut profile = small();
    (profile.ops[0].pass.flops, profile.ops[0].pass.net_bytes) = (Some((1 << 100) + 1), Some(-5));
    let op = &read(&profile)[4];
    assert_eq!([&op["flops"], &op["net_bytes"]], ["1267650600228229401496703205377", "-5"]);
}

#[test]
fn names_stay_text_and_none_is_a_formula() {
    let records = read(&hostile());
    assert_eq!(records.len(), 3 * HOSTILE_NAMES.len());
    for (record, name) in records.iter().zip(HOSTILE_NAMES.iter().cycle()) {
        assert_eq!(record["name"].strip_prefix('\'').unwrap_or(&record["name"]), *name);
        assert!(record.values().all(|field| !field.trim_start().starts_with(['=', '+', '-', '@'])));
    }
}

#[test]
fn a_layer_has_its_sizes_and_its_gradients() {
    let bytes = bytes(&crate::job::in_training(small()), Format::Csv);
    let mut records = ::csv::Reader::from_reader(&bytes[..]).into_deserialize();
    let block: std::collections::HashMap<String, String> = records.nth(2).unwrap().unwrap();
    let columns = ["name", "allocations", "gradient_bytes", "gradient_min", "activation_sparsity"];
    assert_eq!(columns.map(|column| &*block[column]), ["Net.blocks.0", "300", "48", "-8", ""]);
}
