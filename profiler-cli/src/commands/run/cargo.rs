//! The user's arguments for Cargo, and the Cargo commands that are made of them.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Metadata, MetadataCommand};

/// The options that take a value. Any other is handed on as a switch.
const WITH_VALUE: &[&str] = &[
    "--package",
    "--exclude",
    "--bin",
    "--example",
    "--test",
    "--bench",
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
const SHORT: &[(char, &str)] =
    &[('p', "--package"), ('F', "--features"), ('j', "--jobs"), ('r', "--release"), ('q', "--quiet")];
/// These say how any command reaches its packages.
const ENVIRONMENT: &[&str] = &["--manifest-path", "--config", "-Z", "--offline", "--locked"];
const FEATURES: &[&str] = &["--features", "--all-features", "--no-default-features"];
const TARGETS: &[&str] = &[
    "--lib",
    "--bin",
    "--bins",
    "--example",
    "--examples",
    "--test",
    "--tests",
    "--bench",
    "--benches",
    "--all-targets",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Subcommand {
    Run,
    Test,
    Bench,
}

pub struct Cargo {
    pub subcommand: Subcommand,
    /// By their long names.
    pub options: Vec<(String, Option<String>)>,
    program_arguments: Vec<OsString>,
}

impl Cargo {
    pub fn new(subcommand: Subcommand, arguments: &[OsString]) -> Result<Self> {
        let mut cargo = Self { subcommand, options: Vec::new(), program_arguments: Vec::new() };
        let mut rest = arguments.iter();
        let text = |argument: &OsString| {
            argument.to_str().map(String::from).with_context(|| format!("{argument:?} is not UTF-8"))
        };
        while let Some(argument) = rest.next().filter(|argument| *argument != "--") {
            if !matches!(argument.as_encoded_bytes(), [b'-', _, ..]) {
                cargo.program_arguments.push(argument.clone());
                // Cargo's options may follow the name of a test, but not a program's argument.
                if subcommand == Subcommand::Run {
                    break;
                }
                continue;
            }
            for (name, mut value) in split(&text(argument)?) {
                if value.is_none() && WITH_VALUE.contains(&&*name) {
                    let next = rest.next().with_context(|| format!("Cargo's {name} needs a value"))?;
                    value = Some(text(next)?);
                }
                match &*name {
                    "--frozen" => {
                        cargo.options.extend(["--locked", "--offline"].map(|name| (name.into(), None)))
                    }
                    _ => cargo.options.push((name, value)),
                }
            }
        }
        cargo.program_arguments.extend(rest.cloned());
        ensure!(!cargo.has("--doc"), "doctests cannot be profiled; make the code a test or an example");
        if subcommand == Subcommand::Test && !TARGETS.iter().any(|name| cargo.has(name)) {
            // rustdoc would not find the profiler, so doctests are left out.
            cargo.options.push(("--tests".into(), None));
        }
        Ok(cargo)
    }

    pub fn values<'a>(&'a self, option: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| name == option).filter_map(|(_, value)| value.as_deref())
    }

    pub fn value<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        self.values(option).next_back()
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|(name, _)| name == option)
    }

    pub fn profile(&self) -> &str {
        self.value("--profile").unwrap_or(match self.subcommand {
            _ if self.has("--release") => "release",
            Subcommand::Run => "dev",
            Subcommand::Test => "test",
            Subcommand::Bench => "bench",
        })
    }

    /// The members of the user's workspace. Without their dependencies, Cargo writes no lock file.
    pub fn members(&self) -> Result<Metadata> {
        self.metadata(self.command("metadata", |name| ENVIRONMENT.contains(&name)).arg("--no-deps"))
    }

    /// All packages of a build.
    pub fn resolve(&self, target: Option<&str>) -> Result<Metadata> {
        let mut command =
            self.command("metadata", |name| ENVIRONMENT.contains(&name) || FEATURES.contains(&name));
        self.metadata(command.args(["--filter-platform", target.unwrap_or("host-tuple")]))
    }

    /// Builds what [`Self::run`] would. `executable` is the one that `cargo run` would choose.
    pub fn build(&self, executable: &str) -> Command {
        const LEFT_OUT: &[&str] = &["--target-dir", "--message-format", "--no-run"];
        let is_run = self.subcommand == Subcommand::Run;
        let mut command =
            self.command(if is_run { "build" } else { self.name() }, |name| !LEFT_OUT.contains(&name));
        if !is_run {
            command.arg("--no-run");
        } else if !self.has("--bin") && !self.has("--example") {
            command.args(["--bin", executable]);
        }
        command
    }

    /// It lacks the [`Self::trailing_arguments`], so that options can be added.
    pub fn run(&self) -> Command {
        self.command(self.name(), |name| name != "--target-dir" && name != "--timings")
    }

    pub fn trailing_arguments(&self) -> impl Iterator<Item = OsString> {
        ["--".into()].into_iter().chain(self.program_arguments.iter().cloned())
    }

    fn name(&self) -> &'static str {
        match self.subcommand {
            Subcommand::Run => "run",
            Subcommand::Test => "test",
            Subcommand::Bench => "bench",
        }
    }

    fn metadata(&self, command: &mut Command) -> Result<Metadata> {
        command.envs(self.value("--target-dir").map(|folder| ("CARGO_TARGET_DIR", folder)));
        let json = answer(command.args(["--format-version=1", "--color=never"]))?;
        MetadataCommand::parse(json).context("cannot read the output of `cargo metadata`")
    }

    /// It runs in the user's folder, which decides on the toolchain and on `.cargo/config.toml`.
    fn command(&self, subcommand: &str, takes: impl Fn(&str) -> bool) -> Command {
        let mut command = Command::new(executable());
        command.arg(subcommand);
        for (name, value) in self.options.iter().filter(|(name, _)| takes(name)) {
            command.arg(value.as_ref().map_or_else(|| name.clone(), |value| format!("{name}={value}")));
        }
        command
    }
}

pub fn executable() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// The options in one argument, of which `-rp` has two.
fn split(argument: &str) -> Vec<(String, Option<String>)> {
    if argument.starts_with("--") {
        let (name, value) =
            argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
        return vec![(name.into(), value.map(Into::into))];
    }
    let mut options = Vec::new();
    for (at, letter) in argument.char_indices().skip(1) {
        let long = SHORT.iter().find(|(short, _)| *short == letter);
        let name = long.map_or_else(|| format!("-{letter}"), |(_, long)| (*long).into());
        let rest = &argument[at + letter.len_utf8()..];
        if WITH_VALUE.contains(&&*name) && !rest.is_empty() {
            options.push((name, Some(rest.strip_prefix('=').unwrap_or(rest).into())));
            break;
        }
        options.push((name, None));
    }
    options
}

/// The standard output of a command that must succeed.
pub fn answer(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output
        .with_context(|| format!("cannot start {}; is it on the PATH?", command.get_program().display()))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{}", said.split_once("error: ").map_or(&*said, |(_, cause)| cause).trim_end());
    }
    Ok(String::from_utf8(output.stdout)?)
}
