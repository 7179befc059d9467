use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// `Net`, with a fixed `body` of 4 ms and a `head` of the given time, in ten passes.
pub fn profile(head_ms: u64) -> Value {
    let pass = |total_ms: u64, self_ms: u64| json!({ "calls": 10, "total_ns": total_ms * 10_000_000, "self_ns": self_ms * 10_000_000, "peak_bytes": 5000 });
    let child =
        |path, kind, ms| json!({ "path": path, "parent": "Net", "kind": kind, "forward": pass(ms, ms) });
    json!({
        "format_version": 1,
        "run": { "program": format!("head{head_ms}") },
        "totals": { "calls": 30, "total_ns": (5 + head_ms) * 10_000_000, "peak_bytes": 5000 },
        "layers": [
            { "path": "Net", "kind": "Net", "forward": pass(5 + head_ms, 1) },
            child("Net.body", "Conv2d", 4),
            child("Net.head", "Linear", head_ms),
        ],
        "ops": [],
    })
}

/// A project's folder, in which the command runs.
pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Replaces the file in one step, as the profiler does.
    pub fn write(&self, name: &str, content: impl ToString) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path("next"), content.to_string()).unwrap();
        fs::rename(self.path("next"), self.path(name)).unwrap();
        self
    }

    /// Saves a run as `report()` would have at this second.
    pub fn save(&self, second: u32, profile: Value) -> &Self {
        let name = format!("profiles/2020-01-01T00-00-{second:02}.000Z/profile.json");
        // A run that does not say when it ended goes by its file's time.
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_577_836_800 + u64::from(second));
        let file = fs::File::options().write(true).open(self.write(&name, profile).path(&name));
        file.unwrap().set_modified(time).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_layer-profiler"));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PROFILER_"))
        {
            command.env_remove(name);
        }
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Standard output and then standard error, of a run that must end with `status`.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> String {
        let Output { status: found, stdout, stderr } = self.command(arguments).output().unwrap();
        let text = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert_eq!(found.code(), Some(status), "{arguments}: {text}");
        text
    }

    #[track_caller]
    pub fn says(&self, arguments: &str, status: i32, expected: &str) {
        let text = self.run(arguments, status);
        assert!(text.contains(expected), "{arguments}: no {expected:?} in\n{text}");
    }
}

pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}
