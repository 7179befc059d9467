//! Reads the `run` record at the top of a saved `profile.json`, and none of the rows below it.
//!
//! It relies on the very layout that [`crate::json`] writes, so a file that was edited has no head.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use profiler_model::profile::FORMAT_VERSION;
use serde_json::Value;

const LONGEST_HEAD: u64 = 1 << 16;

/// The fields of a `Run` that order a history. Parsing into `Run` itself would make every profiled
/// program compile a deserializer.
pub(crate) struct Head {
    pub program: Option<String>,
    pub ended_unix_ms: Option<u64>,
    pub in_progress: bool,
    pub job: Option<String>,
    pub rank: Option<u64>,
    /// The user gave it a name, or narrowed it to a phase.
    pub is_labelled: bool,
}

pub(crate) fn read(file: &Path) -> Option<Head> {
    let mut lines = open(file)?.take(LONGEST_HEAD);
    let mut text = String::new();
    while !text.ends_with("\n  },\n") {
        lines.read_line(&mut text).ok().filter(|&length| length > 0)?;
    }
    text.replace_range(text.len() - ",\n".len().., "}");
    let head: Value = text.parse().ok()?;
    let run = &head["run"];
    (head["format_version"] == FORMAT_VERSION).then(|| Head {
        program: run["program"].as_str().map(Into::into),
        ended_unix_ms: run["ended_unix_ms"].as_u64(),
        in_progress: run["in_progress"] == true,
        job: run["job"].as_str().map(Into::into),
        rank: run["rank"].as_u64(),
        is_labelled: run["name"].is_string() || run["phase"].is_string(),
    })
}

/// Whether the run is of one process, and no result of `merge`. That is said below the rows.
pub(super) fn is_single(file: &Path) -> bool {
    let mut lines = open(file).into_iter().flat_map(BufRead::lines).map_while(Result::ok);
    lines.any(|line| line.starts_with(r#"  "merged":null"#))
}

fn open(file: &Path) -> Option<BufReader<File>> {
    // Opening a pipe would wait for its writer.
    let file = Some(file).filter(|file| file.is_file())?;
    File::open(file).ok().map(BufReader::new)
}
