//! The user's arguments for `cargo run`, and the Cargo commands that are made of them.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, MetadataCommand};

/// The options of `cargo run` that take a value. Any other is handed on as a switch.
const WITH_VALUE: &[&str] = &[
    "--package",
    "--bin",
    "--example",
    "--features",
    "--jobs",
    "--profile",
    "--target",
    "--target-dir",
    "--manifest-path",
    "--message-format",
    "--color",
    "--config",
    "-Z",
];
const SHORT: &[(&str, &str)] =
    &[("-p", "--package"), ("-F", "--features"), ("-j", "--jobs"), ("-r", "--release"), ("-Z", "-Z")];
/// These say how any command reaches its packages.
const ENVIRONMENT: &[&str] = &["--config", "-Z", "--offline"];
const FEATURES: &[&str] = &["--features", "--all-features", "--no-default-features"];
/// These are about the user's own files, which a command in the shadow workspace does not use.
const REPLACED: &[&str] = &["--manifest-path", "--target-dir", "--locked"];

/// A workspace to run Cargo in, and the folder for its output.
pub struct Location {
    pub manifest: Utf8PathBuf,
    pub target_dir: Utf8PathBuf,
}

pub struct Cargo {
    /// By their long names.
    pub options: Vec<(String, Option<String>)>,
    program_arguments: Vec<OsString>,
}

impl Cargo {
    pub fn new(arguments: &[OsString]) -> Result<Self> {
        let (mut options, mut rest) = (Vec::new(), arguments.iter().peekable());
        let is_option = |argument: &&OsString| matches!(argument.as_encoded_bytes(), [b'-', _, ..]);
        let text = |argument: &OsString| {
            argument.to_str().map(String::from).with_context(|| format!("{argument:?} is not UTF-8"))
        };
        while let Some(argument) = rest.next_if(is_option).filter(|argument| *argument != "--") {
            let (name, mut value) = split(&text(argument)?);
            if value.is_none() && WITH_VALUE.contains(&&*name) {
                value = Some(text(rest.next().with_context(|| format!("Cargo's {name} needs a value"))?)?);
            }
            match &*name {
                "--frozen" => options.extend(["--locked", "--offline"].map(|name| (name.into(), None))),
                _ => options.push((name, value)),
            }
        }
        Ok(Self { options, program_arguments: rest.cloned().collect() })
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| name == option)?.1.as_deref()
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|(name, _)| name == option)
    }

    pub fn builds_for_debugging(&self) -> bool {
        !self.has("--release") && self.value("--profile").is_none_or(|profile| profile == "dev")
    }

    /// The manifest that a plain `cargo run` would start from.
    pub fn locate(&self) -> Result<Utf8PathBuf> {
        let mut command = self.command("locate-project", |name| name == "--manifest-path");
        Ok(answer(command.args(["--message-format", "plain"]))?.trim_end().into())
    }

    /// The members of the user's workspace. Without their dependencies, Cargo writes no lock file.
    pub fn members(&self, manifest: &Utf8Path) -> Result<Metadata> {
        let mut command = self.command("metadata", |name| ENVIRONMENT.contains(&name));
        metadata(command.args(["--no-deps", "--manifest-path", manifest.as_str()]))
    }

    /// All packages of a build. `is_users` says that the lock file is a copy of the user's.
    pub fn resolve(&self, location: &Location, is_users: bool) -> Result<Metadata> {
        let takes = |name: &str| {
            ENVIRONMENT.contains(&name) || FEATURES.contains(&name) || (is_users && name == "--locked")
        };
        let mut command = self.command("metadata", takes);
        command.args(["--manifest-path", location.manifest.as_str()]);
        command.args(["--filter-platform", self.value("--target").unwrap_or("host-tuple")]);
        metadata(command.env("CARGO_TARGET_DIR", &location.target_dir))
    }

    /// Builds what [`Self::run`] would, with messages as JSON on standard output.
    pub fn build(&self, location: &Location, executable: &str) -> Command {
        let mut command = self.compile("build", location, "--message-format");
        if !self.has("--bin") && !self.has("--example") {
            command.args(["--bin", executable]);
        }
        command.arg("--message-format=json").stdin(Stdio::null()).stdout(Stdio::piped());
        command
    }

    pub fn run(&self, location: &Location) -> Command {
        let mut command = self.compile("run", location, "--timings");
        command.arg("--").args(&self.program_arguments);
        command
    }

    fn compile(&self, subcommand: &str, location: &Location, without: &str) -> Command {
        let Location { manifest, target_dir } = location;
        let mut command = self.command(subcommand, |name| name != without && !REPLACED.contains(&name));
        command.args(["--manifest-path", manifest.as_str(), "--target-dir", target_dir.as_str()]);
        // A configured build folder would otherwise be shared with the user's plain builds.
        command.args(["--config", &format!("build.build-dir={}", toml::Value::from(target_dir.as_str()))]);
        command
    }

    /// It runs in the user's folder, which decides on the toolchain and on `.cargo/config.toml`.
    fn command(&self, subcommand: &str, takes: impl Fn(&str) -> bool) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.arg(subcommand);
        for (name, value) in self.options.iter().filter(|(name, _)| takes(name)) {
            command.arg(value.as_ref().map_or_else(|| name.clone(), |value| format!("{name}={value}")));
        }
        command
    }
}

fn split(argument: &str) -> (String, Option<String>) {
    let short = SHORT.iter().find_map(|&(short, long)| Some((long, argument.strip_prefix(short)?)));
    match short {
        Some((long, "")) => (long.into(), None),
        Some((long, value)) if WITH_VALUE.contains(&long) => {
            (long.into(), Some(value.trim_start_matches('=').into()))
        }
        _ => match argument.split_once('=') {
            Some((name, value)) => (name.into(), Some(value.into())),
            None => (argument.into(), None),
        },
    }
}

fn metadata(command: &mut Command) -> Result<Metadata> {
    let json = answer(command.arg("--format-version=1"))?;
    MetadataCommand::parse(json).context("cannot read the output of `cargo metadata`")
}

fn answer(command: &mut Command) -> Result<String> {
    let output = command
        .arg("--color=never")
        .stdin(Stdio::null())
        .output()
        .context("cannot start cargo; is it on the PATH?")?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{}", said.split_once("error: ").map_or(&*said, |(_, cause)| cause).trim_end());
    }
    Ok(String::from_utf8(output.stdout)?)
}
