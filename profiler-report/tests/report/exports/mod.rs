//! Each format, read back by the program that is meant to read it.

mod api;
mod csv;
mod dot;
mod folded;
mod html;
mod json;
mod markdown;
#[cfg(feature = "msgpack")]
mod msgpack;
#[cfg(feature = "pprof")]
mod pprof;
mod prometheus;
mod sharing;
mod trace;

use std::io::{ErrorKind, Seek, Write};
use std::process::Command;

use profiler_model::profile::OpCategory::Matmul;
use profiler_model::profile::*;
use profiler_report::{Format, Report};

use crate::names::*;
use crate::support::*;

pub fn bytes(profile: &Profile, format: Format) -> Vec<u8> {
    let mut out = Vec::new();
    Report::new(profile.clone()).export(format, &mut out).unwrap();
    out
}

fn text(profile: &Profile, format: Format) -> String {
    String::from_utf8(bytes(profile, format)).unwrap()
}

/// The formats that this build has and that any profile can take.
pub fn formats() -> impl Iterator<Item = Format> {
    let optional = [
        (Format::MessagePack, cfg!(feature = "msgpack")),
        (Format::Pprof, cfg!(feature = "pprof")),
        (Format::Trace, false),
    ];
    Format::ALL.iter().copied().filter(move |&format| !optional.contains(&(format, false)))
}

/// Ten forward calls of `Net`, in which `blocks.0` calls `matmul`; one backward call of each, which
/// is not counted; and a scope outside both. The self times are 1, 2, 4, 8, 16 and 32 µs.
fn small() -> Profile {
    let matmul = Spec { flops: Some(48), ..op("matmul", Matmul, 400, &[&[2, 3], &[3, 4]], &[2, 4]) };
    let block = Spec { params: Some(12), ..layer("blocks.0", "Block", 200, [matmul]) };
    let mut profile = profile(&layer("Net", "Net", 100, [block]));
    profile.layers[0].backward = Some(make!(Pass { calls: 1, total_ns: 24_000, self_ns: 8_000 }));
    profile.layers[1].backward = Some(timed(16_000));
    for layer in &mut profile.layers {
        layer.backward.as_mut().unwrap().flops_complete = Some(false);
    }
    profile.scopes.push(make!(Scope { name: "load".into(), pass: timed(32_000) }));
    profile.totals.total_ns = 63_000;
    profile
}

/// Runs a program on `input`, and returns what it prints if it has no complaint. `None` where it is not
/// installed, unless `PROFILER_TEST_TOOLS=1` says that it must be.
fn run_tool(program: &str, arguments: &[&str], input: &[u8]) -> Option<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let path = file.path().to_str().unwrap();
    let arguments = arguments.iter().map(|&argument| if argument == "FILE" { path } else { argument });
    let mut command = Command::new(program);
    command.args(arguments).stdin(file.reopen().unwrap()).env("PYTHONWARNINGS", "ignore");
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let required = std::env::var_os("PROFILER_TEST_TOOLS").is_some_and(|value| value == "1");
            assert!(!required, "{program} is missing; run scripts/install-test-tools");
            eprintln!("skipped: {program} is missing; run scripts/install-test-tools");
            return None;
        }
        output => output.unwrap(),
    };
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stderr.is_empty(), "{program} complains: {stderr}{stdout}");
    Some(stdout.into())
}
