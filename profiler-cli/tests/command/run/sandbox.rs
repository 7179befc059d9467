use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;
use std::{env, fs};

use serde_json::Value;

use crate::support::parse;

pub const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/run");
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
/// The profiler library's folder.
pub const LIBRARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// `Net` with two `Scale`s, whose functions are on lines 2 and 6.
pub const MODEL: &str = "pub struct Scale(pub f32);
impl Scale { pub fn forward(&self, x: &[f32]) -> Vec<f32> { x.iter().map(|x| x * self.0).collect() } }
pub struct Net { layers: Vec<Scale> }
impl Net {
    pub fn new() -> Self { Self { layers: vec![Scale(2.0), Scale(3.0)] } }
    pub fn forward(&self, x: &[f32]) -> Vec<f32> {
        self.layers.iter().fold(x.to_vec(), |x, layer| layer.forward(&x))
    }
}
";
pub const MODEL_ROWS: [&str; 3] = ["Net", "Net.layers.0", "Net.layers.1"];

/// A folder of packages, with the program in `app`. Its path is stable, so that builds do not pile up.
pub struct Sandbox {
    root: PathBuf,
    name: &'static str,
}

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// `name` is also the program's, which must be unique in the target folder.
    pub fn new(name: &'static str) -> Self {
        let checkout = BuildHasherDefault::<DefaultHasher>::default().hash_one(TARGET);
        let root =
            env::temp_dir().canonicalize().unwrap().join(format!("layer-profiler-{checkout:x}-{name}"));
        let _ = fs::remove_dir_all(&root);
        Self { root, name }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// `rest` continues the `[package]` table.
    pub fn package(&self, folder: &str, name: &str, rest: &str) -> &Self {
        let version =
            if rest.contains("version = '") || rest.contains("version.") { "" } else { "version = '1.0.0'" };
        self.write(
            &format!("{folder}/Cargo.toml"),
            &format!("[package]\nname = '{name}'\nedition = '2021'\n{version}\n{rest}"),
        )
    }

    pub fn app(&self, dependencies: &str, main: &str) -> &Self {
        self.package("app", self.name, &format!("[dependencies]\n{dependencies}"))
            .write("app/src/main.rs", main)
    }

    /// Starts from the profiler's own lock file, so that the frameworks' dependencies are built once.
    pub fn with_known_versions(&self) -> &Self {
        self.write("app/Cargo.lock", &fs::read_to_string(format!("{LIBRARY}/Cargo.lock")).unwrap())
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PROFILER_")) {
            command.env_remove(name);
        }
        command.args(arguments.split_whitespace()).current_dir(self.path("app"));
        command.envs([
            ("CARGO_TARGET_DIR", TARGET),
            ("XDG_CACHE_HOME", CACHE),
            ("CARGO_PROFILE_DEV_DEBUG", "0"),
            ("CARGO_INCREMENTAL", "0"),
        ]);
        command.envs([
            ("CARGO_TERM_COLOR", "never"),
            ("PROFILER_PEAK_FLOPS", "1e11"),
            ("PROFILER_PEAK_BANDWIDTH", "1e10"),
        ]);
        command
    }

    pub fn profiler(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_layer-profiler"), &format!("run {arguments}"))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Outcome {
        let _ = fs::remove_dir_all(self.path("app/profiles"));
        Outcome::of(self.profiler(arguments).output().unwrap(), status)
    }

    #[track_caller]
    pub fn tool(&self, program: &str, arguments: &str) -> Outcome {
        Outcome::of(self.command(program, arguments).output().unwrap(), 0)
    }

    /// The profile of the last run, which must have saved just one.
    #[track_caller]
    pub fn profile(&self) -> Value {
        let runs: Vec<_> = fs::read_dir(self.path("app/profiles")).unwrap().flatten().collect();
        assert_eq!(runs.len(), 1);
        parse(&fs::read_to_string(runs[0].path().join("profile.json")).unwrap())
    }

    #[track_caller]
    pub fn rows(&self) -> Vec<String> {
        let profile = self.profile();
        profile["layers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|layer| layer["path"].as_str().unwrap().into())
            .collect()
    }

    /// Where a plain build takes a package from.
    pub fn folder_of(&self, package: &str) -> PathBuf {
        let metadata = parse(&self.tool("cargo", "metadata --format-version 1").stdout);
        let found = metadata["packages"].as_array().unwrap().iter().find(|found| found["name"] == package);
        Path::new(found.unwrap()["manifest_path"].as_str().unwrap()).parent().unwrap().into()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.root);
    }
}

impl Outcome {
    #[track_caller]
    pub fn of(output: Output, status: i32) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn says(&self, expected: &str) -> &Self {
        assert!(self.stderr.contains(expected), "no {expected:?} in\n{}", self.stderr);
        self
    }

    /// The packages that were compiled for the program, which is after the profiler's own build.
    pub fn compiled(&self) -> Vec<&str> {
        let lines = self.stderr.lines().skip_while(|line| !line.contains("Finished"));
        lines.filter_map(|line| line.trim().strip_prefix("Compiling ")?.split(' ').next()).collect()
    }

    #[track_caller]
    pub fn omits(&self, unwanted: &str) -> &Self {
        assert!(!self.stderr.contains(unwanted), "{unwanted:?} in\n{}", self.stderr);
        self
    }
}

/// The content and the time of every file below `folder`, except for saved runs.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.metadata().unwrap() {
        found if found.is_dir() => files_in(&path),
        found => BTreeMap::from([(path.clone(), (fs::read(path).unwrap(), found.modified().unwrap()))]),
    };
    paths.filter(|path| !path.ends_with("profiles")).flat_map(read).collect()
}
