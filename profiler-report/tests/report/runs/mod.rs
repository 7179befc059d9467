mod budgets;
mod check;
mod diff;
mod fixtures;
mod history;
mod loading;
mod merge;
mod partial;
mod paths;
mod ports;
mod simulate;
mod training;

use std::fs;
use std::path::PathBuf;

use profiler_report::{Format, Report};
use tempfile::TempDir;

fn encode(report: &Report, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    report.export(format, &mut bytes).unwrap();
    bytes
}

fn write(dir: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.path().join(name);
    fs::write(&path, bytes).unwrap();
    path
}
