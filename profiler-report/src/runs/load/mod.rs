//! From a file to a profile: read, parse into a tree of values, check, convert, validate.
//!
//! Both encodings go through the one tree, so a `Profile`'s deserializer is compiled once.

mod migrate;
mod text;
mod tree;
mod validate;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use profiler_model::profile::Profile;
use serde::Deserialize;
use serde_json::Value;

use self::text::CUT_OFF;
use super::Error;
use crate::Report;
use crate::units::counted;

pub(super) const FILE_NAMES: [&str; 2] = ["profile.json", "profile.msgpack"];
const LARGEST_FILE: u64 = 1 << 30;

/// Opens a saved run, given as its folder, its JSON file or its MessagePack file.
///
/// The encoding is told from the content. JSON may be UTF-8 or UTF-16, with or without a byte-order
/// mark, and fields that this release does not know are ignored.
///
/// # Errors
///
/// If the file is missing, empty, cut off, no profile, inconsistent or of a newer format, or has more
/// than 1 GiB, 64 levels of nesting or 1,000,000 rows.
pub fn load(run: impl AsRef<Path>) -> Result<Report, Error> {
    let file = profile_file(run.as_ref())?;
    let profile = read(&file, LARGEST_FILE).and_then(decode).map_err(|cause| Error::new(&file, cause))?;
    Ok(Report::new(profile))
}

/// The file that holds a run's profile: the path itself, unless it is a folder.
///
/// # Errors
///
/// If the path is a folder without a profile.
pub fn profile_file(run: &Path) -> Result<PathBuf, Error> {
    if !run.is_dir() {
        return Ok(run.into());
    }
    file_in(run).ok_or_else(|| Error::new(run, "the folder holds no profile.json or profile.msgpack"))
}

pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// A file of settings, as editors save it.
pub(super) fn toml_file(path: &Path) -> Result<toml::Table, String> {
    const LARGEST_FILE: u64 = 1 << 20;
    let bytes = read(path, LARGEST_FILE)?;
    let text =
        text::trim(&text::decode(&bytes)?).replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {} is not valid TOML: {}", 1 + before.matches('\n').count(), error.message())
    })
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("the file is larger than the limit of {} MiB", limit >> 20);
    let file = File::open(path).map_err(|cause| cause.to_string())?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size > limit {
        return Err(too_large());
    }
    // A pipe has no size to go by.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn decode(bytes: Vec<u8>) -> Result<Profile, String> {
    let parsed = match bytes[..] {
        // MessagePack's markers of a map.
        [0x80..=0x8f | 0xde | 0xdf, ..] => parse_msgpack(&bytes),
        _ => text::decode(&bytes).and_then(|text| parse_json(text::trim(&text))),
    };
    let mut file = parsed.map_err(|cause| foreign(&bytes).unwrap_or(cause))?;
    drop(bytes);
    tree::prepare(&mut file)?;
    let says_what_is_whole = file["totals"].get("flops_complete").is_some();
    let mut profile = serde_path_to_error::deserialize(file)
        .map_err(|error| format!("`{}` is wrong: {}", error.path(), error.inner()))?;
    validate::profile(&profile).map_err(|cause| format!("the profile is inconsistent: {cause}"))?;
    if !says_what_is_whole {
        migrate::mark_partial_flops(&mut profile);
    }
    Ok(profile)
}

fn parse_json(text: &str) -> Result<Value, String> {
    let first_line = text.trim_start().lines().next().ok_or("the file is empty")?;
    text.parse().map_err(|cause: serde_json::Error| match cause.to_string() {
        _ if !first_line.starts_with('{') => {
            format!("this is not a profile: it starts with `{first_line:.40}`")
        }
        _ if cause.is_eof() => CUT_OFF.into(),
        message if message.starts_with("recursion limit") => tree::too_deep(),
        message => format!("this is not valid JSON: {message}"),
    })
}

fn parse_msgpack(mut bytes: &[u8]) -> Result<Value, String> {
    use rmp_serde::decode::Error::{DepthLimitExceeded, InvalidDataRead, InvalidMarkerRead};

    let mut parser = rmp_serde::Deserializer::new(&mut bytes);
    // serde_json's limit. The default could overflow a small stack.
    parser.set_max_depth(128);
    match Value::deserialize(&mut parser) {
        Ok(file) if bytes.is_empty() => Ok(file),
        Ok(_) => Err(format!("the data ends, but is followed by {}", counted(bytes.len(), "stray byte"))),
        Err(InvalidDataRead(_) | InvalidMarkerRead(_)) => Err(CUT_OFF.into()),
        Err(DepthLimitExceeded) => Err(tree::too_deep()),
        Err(cause) => Err(cause.to_string()),
    }
}

/// Names the type of a file that did not parse.
fn foreign(bytes: &[u8]) -> Option<String> {
    let what = match infer::get(bytes)?.mime_type() {
        "text/html" => "a web page",
        other => other,
    };
    Some(format!("this is {what}, not a profile in JSON or MessagePack"))
}
