//! What is checked in a parsed file before it becomes a `Profile`, whose missing fields take defaults.

use profiler_model::profile::FORMAT_VERSION;
use serde_json::{Number, Value};

const DEEPEST_NESTING: usize = 64;
/// A row of two bytes, `{}`, takes a kilobyte in a `Profile`, so the file's size is no bound on memory.
const MOST_ROWS: usize = 1_000_000;
const MOST_RECORDS: usize = 20 * MOST_ROWS;
const REQUIRED: [&str; 3] = ["totals", "layers", "ops"];
/// Each list of rows, and the field that names a row.
const LISTS: [(&str, &str); 4] =
    [("layers", "path"), ("ops", "name"), ("scopes", "name"), ("phases", "name")];

pub(super) fn too_deep() -> String {
    format!("the nesting is deeper than the limit of {DEEPEST_NESTING} levels")
}

pub(super) fn prepare(file: &mut Value) -> Result<(), String> {
    let records = normalise(file, 0)?;
    check_version(file)?;
    if let Some(field) = REQUIRED.iter().find(|field| file.get(field).is_none()) {
        return Err(format!("this is not a whole profile: it has no `{field}`"));
    }
    let holders = list(file, "phases").iter().chain([&*file]);
    let rows = holders.flat_map(|holder| LISTS.map(|(rows, _)| list(holder, rows).len())).sum();
    for (count, limit, noun) in [(rows, MOST_ROWS, "rows"), (records, MOST_RECORDS, "records")] {
        if count > limit {
            return Err(format!("the profile has {count} {noun}, past the limit of {limit}"));
        }
    }
    for (rows, name) in LISTS {
        if let Some(position) = list(file, rows).iter().position(|row| row.get(name).is_none()) {
            return Err(format!("`{rows}[{position}]` is wrong: missing field `{name}`"));
        }
    }
    Ok(())
}

fn list<'a>(record: &'a Value, field: &str) -> &'a [Value] {
    record[field].as_array().map_or(&[], Vec::as_slice)
}

fn check_version(file: &Value) -> Result<(), String> {
    let version = file.get("format_version").ok_or("this is not a profile: it has no `format_version`")?;
    match version.as_u64() {
        None | Some(0) => Err("`format_version` is not a whole number from 1".into()),
        Some(version) if version > FORMAT_VERSION.into() => Err(format!(
            "the profile has format version {version}, which is newer than the {FORMAT_VERSION} that this \
             release reads; update layer-profiler"
        )),
        Some(_) => Ok(()),
    }
}

/// Makes integers of the counts that tools with only floats write as `10.0`. Returns the number of records.
fn normalise(value: &mut Value, depth: usize) -> Result<usize, String> {
    if depth > DEEPEST_NESTING {
        return Err(too_deep());
    }
    let mut records = usize::from(value.is_object());
    let mut descend = |inner| normalise(inner, depth + 1).map(|found| records += found);
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(&mut descend)?,
        Value::Object(fields) => fields.values_mut().try_for_each(&mut descend)?,
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0);
            if let Some(integer) = whole.and_then(|float| Number::from_i128(float as i128)) {
                *number = integer;
            }
        }
        _ => {}
    }
    Ok(records)
}
