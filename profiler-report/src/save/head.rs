//! Reads the `run` record at the top of a saved `profile.json`, and none of the rows below it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use profiler_model::profile::{FORMAT_VERSION, Run};
use serde::Deserialize;

use super::PROFILE_FILE;

const LONGEST_HEAD: u64 = 1 << 16;

#[derive(Deserialize)]
struct Head {
    format_version: u32,
    run: Run,
}

/// `None` unless the folder holds a profile in the very layout that [`super::json`] writes.
pub(crate) fn read(folder: &Path) -> Option<Run> {
    // Opening a pipe would wait for its writer.
    let file = Some(folder.join(PROFILE_FILE)).filter(|file| file.is_file())?;
    let mut lines = BufReader::with_capacity(1 << 10, File::open(file).ok()?.take(LONGEST_HEAD));
    let mut text = String::new();
    while !text.ends_with("\n  },\n") {
        lines.read_line(&mut text).ok().filter(|&length| length > 0)?;
    }
    text.replace_range(text.len() - ",\n".len().., "}");
    let head: Head = serde_json::from_str(&text).ok()?;
    (head.format_version == FORMAT_VERSION).then_some(head.run)
}
