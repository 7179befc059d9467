//! Profiles a program without an edit to it.
//!
//! Cargo builds the user's own workspace with this command as its compiler `wrapper`, which swaps some
//! crates for `copies`. `program` finds those crates, `annotate` rewrites their sources and `frameworks`
//! adds the adapters. `library` chooses the profiler to link, `cache` builds it apart, and `compile` builds
//! the program. This process then becomes `cargo run`, so that the program's streams, signals and exit
//! status are its own.

mod annotate;
mod build_script;
mod cache;
mod cargo;
mod compile;
mod config;
mod copies;
mod failures;
mod frameworks;
mod library;
mod lock_file;
mod plan;
mod program;
mod progress;
mod source;
mod workspace;
pub mod wrapper;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, ensure};
use glob::Pattern;
use profiler_model::config::Settings;

use self::annotate::Selection;
use self::cargo::{Cargo, Subcommand};
use self::library::Library;
use self::plan::Plan;
use self::program::Program;
use self::workspace::Workspace;
use crate::context::Context;
use crate::output;

/// The name by which a copy reaches the profiler. `profiler` might be taken.
const SHIM: &str = "layer_profiler_shim";

/// What Cargo itself exits with.
const BUILD_FAILED: u8 = 101;

const EXAMPLES: &str = "\
Examples:
  layer-profiler run -- --release
  layer-profiler run --crate candle-transformers -- --release --example bert -- --prompt Hello
  layer-profiler run --crate my-model --function 'Decoder::step*' -- --release
  layer-profiler run --cargo bench -- --bench decode

Copies of the crates are annotated and built under the target folder. Your sources, Cargo.toml and
Cargo.lock stay as they are. The exit status is the program's, or 101 if the build fails.";

/// Build, run and profile a program, with no edit to it or to its dependencies
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A package to annotate, from any source; repeat it for more [default: the program's own]
    #[arg(long = "crate", value_name = "NAME", value_delimiter = ',')]
    crates: Vec<String>,
    /// Also record these functions: NAME, TYPE::NAME or MODULE::NAME, where * stands for any text
    #[arg(long = "function", value_name = "PATTERN")]
    functions: Vec<Pattern>,
    /// Leave these functions alone
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<Pattern>,
    /// Also sample the native functions that each row's CPU time goes to, as PROFILER_SAMPLE_CPU=1 does
    #[arg(long)]
    sample: bool,
    /// The Cargo command to profile
    #[arg(long, value_name = "COMMAND", default_value = "run")]
    cargo: Subcommand,
    /// The profiler library: a folder, or a git URL with an optional #COMMIT [default: the one that
    /// the program depends on, or else the one that this command was installed from]
    #[arg(long, value_name = "SOURCE")]
    profiler: Option<String>,
    /// The arguments of the Cargo command, and after a second `--` those of the program
    #[arg(last = true, value_name = "CARGO_ARGUMENT")]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options, context: &Context) -> Result<ExitCode> {
    ensure!(cfg!(unix), "`run` needs Linux, macOS or another Unix; here, add the attributes by hand");
    let cargo = Cargo::new(options.cargo, &options.arguments)?;
    let workspace = Workspace::open(&cargo)?;
    let program = Program::find(&workspace.tree, &cargo)?;
    let library = Library::find(options.profiler.as_deref(), &program)?;
    let selection = Selection { extra: &options.functions, skipped: &options.skip };
    let mut plan = Plan::new(&program, &options.crates, &selection, &context.dir)?;
    plan.announce(&cargo);

    let profiler = cache::build(&library, &workspace)?;
    let Some(build) = compile::build(&mut plan, profiler, &workspace)? else {
        return Ok(ExitCode::from(BUILD_FAILED));
    };
    if cargo.has("--no-run") {
        return Ok(ExitCode::SUCCESS);
    }
    if !workspace.config.is_optimized() {
        output::warn("this is a debug build; for times that mean something, add --release after `--`");
    }
    let mut command = build.apply(cargo.run(), &workspace);
    command.envs(context.variables.iter().cloned());
    command.envs(options.sample.then_some(("PROFILER_SAMPLE_CPU", "1")));
    if cargo.subcommand != Subcommand::Run {
        anchor_runs_folder(&mut command, context)?;
    }
    build.hand_over_lock_file(&mut command, &workspace)?;
    Err(replace_process(command.args(cargo.trailing_arguments())))
}

/// Cargo runs a test in its package's folder, where `show` would not look for the run.
fn anchor_runs_folder(command: &mut Command, context: &Context) -> Result<()> {
    let option = |name: &str| context.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
    let (settings, _) = Settings::from_variables(|name| option(name).cloned().or_else(|| env::var_os(name)));
    if let Some(folder) = settings.save_dir() {
        command.env("PROFILER_DIR", std::path::absolute(folder).context("cannot find the current folder")?);
    }
    Ok(())
}

/// Returns only if that fails.
fn replace_process(command: &mut Command) -> anyhow::Error {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = std::io::Error::from(std::io::ErrorKind::Unsupported);
    anyhow::Error::new(error).context(format!("cannot start {}", command.get_program().display()))
}
